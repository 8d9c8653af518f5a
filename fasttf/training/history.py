"""What training reports, and the two ways in which it may end early."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class History:
    """One entry for each epoch, or for each iteration of L-BFGS. Losses leave out weight decay."""

    loss: list[float] = field(default_factory=list)
    """The mean over the epoch's batches, each before its step."""
    validation_loss: list[float] = field(default_factory=list)
    rate_factor: list[float] = field(default_factory=list)
    """The schedule's, at the epoch's first step."""
    seconds: list[float] = field(default_factory=list)
    best_epoch: int | None = None
    """The index of the lowest validation loss, or else loss; None if the start was the best."""
    stopped_early: bool = False


class _Stopped(BaseException):
    """`network` has the best parameters so far, and `history` what came before."""

    def __init__(self, message: str, network: Any = None, history: History | None = None) -> None:
        super().__init__(message)
        self.network, self.history = network, history


class DivergenceError(_Stopped, ValueError):
    """The loss or the parameters blew up, or the steps threw every unit off the data."""


class Interrupted(_Stopped, KeyboardInterrupt):
    """Ctrl-C during training."""
