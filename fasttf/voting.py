"""Stages that turn a classifier's values into one for each class. They have no gradient.

One-against-one values come in the order of the pairs (0, 1), (0, 2), ..., (1, 2), ...
"""

from fasttf.stage import Stage, checked_count

__all__ = ["Coupling", "Shares", "Votes"]


class _Tally(Stage):
    __slots__ = ()

    def _count(self, kind: str, n_classes: int, **texts: str) -> None:
        self._create(kind, {"n_classes": checked_count(n_classes, "n_classes", 2)}, texts)

    def __repr__(self) -> str:
        graded = ", graded=True" if self._options().get("count") == "graded" else ""
        return f"{type(self).__name__}({self.n_outputs}{graded})"


class Votes(_Tally, stored=True):
    """How many pairs each class wins. A positive value is a vote for the first of its pair.

    With `graded`, so is 0, and `s / (3 * (abs(s) + 1))` is added for a class's summed lead `s`.
    """

    __slots__ = ()

    def __init__(self, n_classes: int, graded: bool = False) -> None:
        self._count("Votes", n_classes, count="graded" if graded else "plain")


class Coupling(_Tally, stored=True):
    """Class probabilities from that of the first class in each pair, as LIBSVM finds them."""

    __slots__ = ()

    def __init__(self, n_classes: int) -> None:
        self._count("Coupling", n_classes)


class Shares(_Tally, stored=True):
    """Each value over the row's sum, or equal shares where that is 0."""

    __slots__ = ()

    def __init__(self, n_classes: int) -> None:
        self._count("Shares", n_classes)
