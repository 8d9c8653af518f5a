"""Trains any network by gradient descent. Whole epochs run in C."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fasttf._core import engine
from fasttf._inputs import FLOAT64, Array
from fasttf._progress import progress_bar
from fasttf._statistics import evenly
from fasttf._targets import as_matrix, held_out_rows
from fasttf._trees import layers_of
from fasttf.stage import Stage, checked_count, restored
from fasttf.training import lbfgs
from fasttf.training.crispness import penalty_of, window_edges
from fasttf.training.history import DivergenceError, History, Interrupted
from fasttf.training.monitor import Diverged, Monitor
from fasttf.training.problem import Problem, as_examples
from fasttf.training.rates import PerArray, Schedule, array_rules, fitting_rates, rate_factors

__all__ = ["DivergenceError", "History", "Interrupted", "train"]

_OPTIMIZERS = "adam", "sgd", "lbfgs"
_FIRST_LOSS_ROWS = 1024

# A run that ends with this many times its first loss has diverged, though it may be finite.
_WORST_ENDING = 1e3

# So has one whose loss rose by this factor, if its values then have only this share of the targets'
# variance: the steps threw every unit off the data, and the biases alone have settled.
_OVERSHOOT, _LEAST_VARIANCE = 1.05, 1e-3


def _subset(arrays: list[Any], chosen: Any) -> list[Any]:
    return [None if array is None else array[chosen] for array in arrays]


def _split(
    problem: Problem, arrays: list[Any], validation: Any, generator: np.random.Generator
) -> tuple[list[Any], list[Any] | None]:
    if validation is None:
        return arrays, None
    if isinstance(validation, Sequence) and len(validation) in (2, 3):
        return arrays, problem.read(*validation)
    if not isinstance(validation, float) or not 0 < validation < 1:
        raise ValueError("validation must be (X, y), or a share of the rows between 0 and 1")
    fitting, held = held_out_rows(arrays[1], validation, generator)
    return _subset(arrays, fitting), _subset(arrays, held)


def _check_settings(optimizer: str, momentum: float, noise: float, penalty: float) -> None:
    if optimizer not in _OPTIMIZERS:
        raise ValueError(f"optimizer must be one of {', '.join(_OPTIMIZERS)}, got {optimizer!r}")
    if not 0 <= momentum < 1:
        raise ValueError(f"momentum must be at least 0 and below 1, got {momentum}")
    if not 0 <= noise < math.inf:
        raise ValueError(f"noise must be finite and not negative, got {noise}")
    if (noise or penalty) and optimizer == "lbfgs":
        raise ValueError("lbfgs needs a loss that stays the same, so it takes no noise or crisp")


def _noise_table(noise: float, trained: Stage, generator: np.random.Generator) -> Array | None:
    if not noise:
        return None
    values = generator.normal(0, noise, engine.NOISE_RUNS + trained.n_inputs)
    return np.asarray(values - values.mean(), trained.dtype)


def _is_flat(values: Array, targets: Array) -> bool:
    wanted = as_matrix(targets, values.shape[1]).var(axis=0, dtype=float)
    return bool(values.var(axis=0, dtype=float).sum() < _LEAST_VARIANCE * wanted.sum())


def train(
    net: Stage,
    X: Any,
    y: Any,
    loss: str | None = None,
    optimizer: str = "adam",
    epochs: int = 100,
    batch_size: int = 64,
    seed: int | np.random.Generator | None = 0,
    *,
    learning_rate: PerArray | None = None,
    schedule: str | Schedule = "cosine",
    momentum: float = 0.9,
    weight_decay: PerArray = 0,
    noise: float = 0,
    crisp: bool | float = False,
    sample_weight: Any = None,
    validation: Any = None,
    patience: int | None = None,
    progress: bool | None = None,
) -> tuple[Any, History]:
    """A copy of `net` trained on from its present parameters, and the history of the run.

    `loss` is "squared", "cross_entropy" or "value_unit", and `optimizer` "adam", "sgd" or "lbfgs".
    `learning_rate` and `weight_decay` are one number, a dictionary by the name of an array, or a
    list of those nested as `net.layers` is. A rate of 0 fixes an array, and Adam's default rates
    suit each array's scale. `noise` is the deviation of what is added to the first layer's input.

    `crisp` steepens and widens a first layer of bicentral units, for `fasttf.analysis.rules`. It is
    True, or the penalty on each window edge that lies inside the data; True is 0.001.

    `validation` is (X, y) or a share of the rows. With it, the epoch that does best there is the
    one returned. `patience` stops the run after that many epochs with no new best.

    One seed gives the same result on any number of threads. DivergenceError, and the
    KeyboardInterrupt of a Ctrl-C, carry the best network so far as `.network`.
    """
    penalty = penalty_of(crisp)
    _check_settings(optimizer, momentum, noise, penalty)
    epochs, batch_size = checked_count(epochs, "epochs"), checked_count(batch_size, "batch_size")
    patience = None if patience is None else checked_count(patience, "patience")
    generator, problem = np.random.default_rng(seed), Problem(net, loss)
    arrays, held = _split(problem, problem.read(X, y, sample_weight), validation, generator)
    trained = problem.trained.astype(FLOAT64) if optimizer == "lbfgs" else problem.trained
    read = partial(as_examples, dtype=trained.dtype)

    def default_rates() -> Sequence[Any]:
        is_adam = optimizer == "adam"
        return fitting_rates(trained, arrays[0]) if is_adam else [{}] * len(layers_of(trained))

    rules = array_rules(net, learning_rate, weight_decay, default_rates)
    objective = engine.Objective(trained, rules, problem.loss, problem.omits_last_output)
    parameters, examples, n_rows = objective.read_parameters(), read(*arrays), len(arrays[0])
    some_rows, some_targets = _subset(arrays[:2], evenly(n_rows, _FIRST_LOSS_ROWS))
    sample = read(some_rows, some_targets, None)
    first_loss = objective.evaluate(parameters, sample, None)
    if not math.isfinite(first_loss):
        raise ValueError(
            f"the loss is {first_loss} before any training; scale X and y, and start from "
            "fasttf.initialize"
        )
    monitor = Monitor(objective, parameters, first_loss, read(*held) if held else None, patience)

    def descend() -> None:
        table, is_adam = _noise_table(noise, trained, generator), optimizer == "adam"
        shuffling = int(generator.integers(2**63))
        descent = engine.Descent(
            objective, parameters, is_adam, momentum, batch_size, table, shuffling
        )
        n_steps = -(-n_rows // batch_size)
        if penalty:
            descent.sharpen(window_edges(trained, arrays[0]), penalty, epochs * n_steps)
        for epoch in range(epochs):
            factors = rate_factors(schedule, epoch, epochs, n_steps)
            mean_loss = descent.run_epoch(examples, factors)
            if not monitor.goes_on_after(parameters, mean_loss, float(factors[0])):
                break

    def network_at(point: Array) -> Any:
        model = objective.model_at(point)
        return net if model is None else problem.with_trained(model)

    def is_flat(point: Array) -> bool:
        model = objective.model_at(point)
        return model is not None and _is_flat(restored(model)(some_rows), some_targets)

    history = monitor.history
    try:
        with progress_bar(progress, epochs) as monitor.report:
            if optimizer == "lbfgs":
                lbfgs.minimize(objective, parameters, examples, epochs, monitor)
            else:
                descend()
        result = monitor.best if held or history.stopped_early else parameters
        if not objective.evaluate(result, sample, None) <= _WORST_ENDING * (1 + first_loss):
            raise Diverged
        has_overshot = max(history.loss, default=0) > _OVERSHOOT * first_loss
        if learning_rate is not None and has_overshot and is_flat(result):
            raise Diverged(", and left a network that gives all rows nearly the same answer")
    except Diverged as ending:
        message = (
            f"training diverged after {len(history.loss)} epochs{ending}. Try a lower "
            "learning_rate, X and y scaled to a deviation of about 1, or a start from "
            "fasttf.initialize"
        )
        raise DivergenceError(message, network_at(monitor.best), history) from None
    except KeyboardInterrupt:
        message = "the best network so far is this exception's .network"
        raise Interrupted(message, network_at(monitor.best), history) from None
    return network_at(result), history
