"""Cross-validates transfer functions under equal conditions."""

import math
import time
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import KFold, StratifiedKFold, check_cv
from sklearn.utils import _safe_indexing

from fasttf._catalogue import UNTRAINED_ARRAYS
from fasttf._inputs import Array, as_cells, column_names
from fasttf._progress import progress_bar
from fasttf._timing import time_in_turns
from fasttf._trees import layers_of
from fasttf.estimators._preparation import preparation
from fasttf.estimators.networks import TransferClassifier, TransferRegressor
from fasttf.layer import Layer
from fasttf.stage import Stage
from fasttf.training import DivergenceError

USUAL_FUNCTIONS = (
    *("logistic", "tanh", "s1", "s2", "relu", "value_unit"),
    *("gaussian", "multivariate_gaussian", "gaussian_bar", "conical", "bicentral"),
)
_USUAL_UNITS = 128
_TIMED_ROWS = 4096


class Result(NamedTuple):
    """How one function did in `compare`."""

    function: str
    score: float
    """Accuracy, or R^2, over all held-out rows. NaN if training diverged."""
    standard_error: float
    n_units: int
    n_parameters: int
    """Trainable ones, the last layer's included."""
    fit_seconds: float
    """The mean for a fold."""
    rows_per_second: float
    """Of `network_.predict` on encoded rows."""


def count_parameters(stage: Stage) -> int:
    return sum(
        # A quadratic form is symmetric.
        array.size if name != "Q" else (array.size + array.size // layer.n_inputs) // 2
        for layer in layers_of(stage)
        for name, array in layer.params.items()
        if name not in UNTRAINED_ARRAYS
    )


def _accuracy(truth: Array, answers: Array) -> tuple[float, float]:
    share = float(np.mean(truth == answers))
    return share, math.sqrt(share * (1 - share) / len(truth))


def _explained_share(truth: Array, answers: Array) -> tuple[float, float]:
    truth, answers = (np.reshape(values, (len(truth), -1)) for values in (truth, answers))
    spreads = truth.var(axis=0)
    errors = np.mean(np.square(truth - answers) / np.where(spreads > 0, spreads, 1), axis=1)
    return 1 - float(errors.mean()), float(errors.std() / math.sqrt(len(errors)))


def score_with_error(truth: Array, answers: Array, classifies: bool) -> tuple[float, float]:
    return (_accuracy if classifies else _explained_share)(truth, answers)


def _rows_per_second(network: Any, X: Any) -> float:
    rows = network.encode(X)
    rows = np.resize(rows, (_TIMED_ROWS, rows.shape[1]))
    return _TIMED_ROWS / time_in_turns({0: partial(network.predict, rows)}, 3)[0].seconds


def _cross_validate(estimator: Any, X: Any, y: Array, folds: list[Any]) -> tuple[float, ...]:
    """The score, its standard error, the time to fit and the speed."""
    answers, seconds = [], []
    for fitting, held in folds:
        rows, start = _safe_indexing(X, fitting), time.perf_counter()
        try:
            estimator.fit(rows, y[fitting])
        except DivergenceError:
            return (math.nan,) * 4
        seconds.append(time.perf_counter() - start)
        answers.append(estimator.predict(_safe_indexing(X, held)))
    tested = np.concatenate([held for _, held in folds])
    score, error = score_with_error(y[tested], np.concatenate(answers), is_classifier(estimator))
    error *= math.sqrt(len(tested) / len(np.unique(tested)))  # a row tested again is no new row
    speed = _rows_per_second(estimator.network_, _safe_indexing(X, folds[-1][1]))
    return score, error, float(np.mean(seconds)), speed


def is_classification(y: Array, task: str | None) -> bool:
    if task not in (None, "classification", "regression"):
        raise ValueError(f"task must be 'classification' or 'regression', got {task!r}")
    if task is not None or y.dtype.kind not in "iuf":
        return task != "regression"
    # Many different whole numbers are counts or prices.
    return y.ndim == 1 and (y % 1 == 0).all() and len(np.unique(y)) <= max(2, math.sqrt(len(y)))


def compare(
    X: Any,
    y: Any,
    functions: Iterable[str | tuple[str, Mapping[str, Any]]] = USUAL_FUNCTIONS,
    *,
    n_parameters: int | None = None,
    cv: Any = 5,
    groups: Any = None,
    task: str | None = None,
    random_state: int = 0,
    progress: bool | None = None,
    **settings: Any,
) -> list[Result]:
    """Networks with one hidden layer of each function, on the same folds, best first.

    A function is a layer's name, or its name and options. Each gets as many units as fit in
    `n_parameters`, by default those of 128 tanh units. `cv` is a number of shuffled folds, or
    anything that scikit-learn takes, with `groups` if that needs them. `task` is "classification"
    or "regression", if `y` should not decide. Other `settings` go to the estimator.
    `pandas.DataFrame(results)` makes a table.
    """
    X, y = as_cells(X, "X") if column_names(X) is None else X, np.asarray(y)
    y = y.ravel() if y.shape[1:] == (1,) else y
    classifies = is_classification(y, task)
    n_outputs = len(np.unique(y)) if classifies else y.size // len(y)
    n_outputs -= classifies and n_outputs == 2
    if isinstance(cv, int):
        cv = (StratifiedKFold if classifies else KFold)(cv, shuffle=True, random_state=random_state)
    folds = list(check_cv(cv, y, classifier=classifies).split(X, y, groups))
    width = preparation(X, settings.get("nominal"), True)[0].n_outputs
    if n_parameters is None:
        n_parameters = _USUAL_UNITS * (width + 1 + n_outputs) + n_outputs

    items = [functions] if isinstance(functions, str) else functions
    named = [(item, {}) if isinstance(item, str) else item for item in items]
    costs = [count_parameters(Layer(name, width, 1, **options)) for name, options in named]
    kind, results = TransferClassifier if classifies else TransferRegressor, []
    with progress_bar(progress, len(named)) as report:
        for (name, options), cost in zip(named, costs, strict=True):
            n_units = max((n_parameters - n_outputs) // (cost + n_outputs), 1)
            estimator = kind([(name, n_units, options)], random_state=random_state, **settings)
            score, error, seconds, speed = _cross_validate(estimator, X, y, folds)
            label = name + "".join(f", {key}={value!r}" for key, value in options.items())
            count = n_units * (cost + n_outputs) + n_outputs
            results.append(Result(label, score, error, n_units, count, seconds, speed))
            report(label)
    return sorted(
        results, key=lambda result: math.inf if math.isnan(result.score) else -result.score
    )
