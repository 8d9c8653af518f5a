"""Follows a run from epoch to epoch: its history, its best parameters, and when to stop."""

import math
import time
from collections.abc import Callable

from fasttf._core import engine
from fasttf._inputs import Array, find_non_finite
from fasttf.training.history import History

# A loss this many times the first one will not come back.
_BLOWN_UP = 1e8


class Diverged(Exception):
    pass


class Monitor:
    def __init__(
        self,
        objective: engine.Objective,
        start: Array,
        first_loss: float,
        validation: engine.Examples | None,
        patience: int | None,
    ) -> None:
        self._objective, self._validation, self._patience = objective, validation, patience
        self._worst_loss = _BLOWN_UP * (1 + first_loss)
        self._best_loss = objective.evaluate(start, validation, None) if validation else first_loss
        self._clock = time.perf_counter()
        self.best, self.history = start.copy(), History()
        self.report: Callable[[str], None] = lambda _: None

    def goes_on_after(self, parameters: Array, loss: float, rate_factor: float) -> bool:
        history, judged = self.history, loss
        if self._validation:
            judged = self._objective.evaluate(parameters, self._validation, None)
        is_finite = math.isfinite(judged) and find_non_finite(parameters[None], "", None) is None
        if not (loss <= self._worst_loss and is_finite):
            raise Diverged
        if judged < self._best_loss:
            self.best[:], self._best_loss = parameters, judged
            history.best_epoch = len(history.loss)
        history.loss.append(loss)
        history.validation_loss += [judged] if self._validation else []
        history.rate_factor.append(rate_factor)
        history.seconds.append(time.perf_counter() - self._clock)
        self._clock += history.seconds[-1]
        self.report(f"loss {loss:.4g}" + f", validation {judged:.4g}" * bool(self._validation))
        since_best = (
            len(history.loss) - 1 - (-1 if history.best_epoch is None else history.best_epoch)
        )
        history.stopped_early = self._patience is not None and since_best >= self._patience
        return not history.stopped_early
