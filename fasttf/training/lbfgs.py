"""SciPy's L-BFGS-B on the engine's loss and gradient."""

import importlib.util
import math
from contextlib import ExitStack
from typing import Any

import numpy as np

from fasttf._core import engine
from fasttf._extras import require
from fasttf._inputs import Array
from fasttf.training.monitor import Monitor


def minimize(
    objective: engine.Objective,
    parameters: Array,
    examples: engine.Examples,
    n_iterations: int,
    monitor: Monitor,
) -> None:
    """Moves the float64 `parameters` in place."""
    require("scipy", "sklearn")
    from scipy import optimize

    least, most, rates, decays = objective.describe_parameters()
    decays = decays * (rates > 0)
    ceiling = 1e6 * (1 + objective.evaluate(parameters, examples, None))

    def penalty(point: Array) -> float:
        return float(np.sum(decays * point * point)) / 2

    def loss_and_gradient(point: Array) -> tuple[float, Array]:
        gradient = np.zeros_like(point)
        loss = objective.evaluate(np.ascontiguousarray(point), examples, gradient) + penalty(point)
        # The line search backs off from a high value, but gives up at NaN.
        is_sound = math.isfinite(loss + gradient.sum())
        return (loss, gradient) if is_sound else (ceiling, np.zeros_like(point))

    def after_iteration(intermediate_result: Any) -> None:
        parameters[:] = intermediate_result.x
        if not monitor.goes_on_after(parameters, intermediate_result.fun - penalty(parameters), 1):
            raise StopIteration

    with ExitStack() as limits:
        if importlib.util.find_spec("threadpoolctl"):
            from threadpoolctl import threadpool_limits

            # Its dot products would otherwise round by the number of threads.
            limits.enter_context(threadpool_limits(1, "blas"))
        optimize.minimize(
            loss_and_gradient,
            parameters.copy(),
            method="L-BFGS-B",
            jac=True,
            bounds=optimize.Bounds(least, most) if (least == 0).any() else None,
            callback=after_iteration,
            options={"maxiter": n_iterations, "maxfun": 50 * n_iterations, "gtol": 1e-9},
        )
