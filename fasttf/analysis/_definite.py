"""A band's definite features: inputs that are constant, or perfectly correlated, inside it."""

import math
from functools import cache, partial

import numpy as np

from fasttf._inputs import Array
from fasttf._statistics import evenly
from fasttf.analysis._columns import Columns, equals
from fasttf.analysis._conditions import Categories, Interval, Tie
from fasttf.columns import Select

# A few rows rule out most features, so that only the rest are read from all of a large band.
_SAMPLE_ROWS = 64, 2048
_COLUMNS_AT_ONCE = 16  # memory gives a cache line of each row, however few are wanted
_PERFECT = 1 - 1e-11


def _rounded(value: float, scale: float) -> float:
    return round(float(value), 5 - math.floor(math.log10(scale))) + 0.0


def _turned(rows: Array, group: int) -> Array:
    """Some neighbouring columns, in Fortran order."""
    some = rows[:, group * _COLUMNS_AT_ONCE :][:, :_COLUMNS_AT_ONCE]
    if some.flags.f_contiguous:
        return some
    turned = np.empty(some.shape, some.dtype, "F")
    return Select(some.shape[1], range(some.shape[1]))(some, turned)


def _leaders(values: list[Array]) -> Array:
    """For each feature that varies, the first that it is perfectly correlated with."""
    if len(values) < 2:
        return np.arange(len(values))
    centered = np.array(values, float)
    with np.errstate(invalid="ignore", over="ignore"):
        centered -= centered.mean(axis=1, keepdims=True)
        centered /= abs(centered).max(axis=1, keepdims=True)
        products = centered @ centered.T
        norms = np.sqrt(products.diagonal())
        are_tied = abs(products) >= _PERFECT * np.outer(norms, norms)
    return np.asarray((are_tied | np.eye(len(values), dtype=bool)).argmax(axis=1))


class DefiniteFeatures:
    """A feature is a numeric column, or whether a nominal column has one value."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._turned = cache(partial(_turned, columns.rows))
        self._codes = {i: np.unique(self._whole(i)) for i in columns.used if i in columns.nominal}
        self._features: list[tuple[int, float | None]] = [
            (i, code) for i in columns.used for code in self._codes.get(i, [None])
        ]

    def _whole(self, position: int) -> Array:
        group, place = divmod(position, _COLUMNS_AT_ONCE)
        return self._turned(group)[:, place]

    def _read(self, features: list[int], members: Array) -> list[Array]:
        is_large = len(members) > _SAMPLE_ROWS[-1]
        rows = None if is_large else self._columns.rows[members]
        column = cache(lambda i: self._whole(i).take(members) if rows is None else rows[:, i])
        pairs = (self._features[feature] for feature in features)
        return [column(i) if code is None else equals(column(i), code) for i, code in pairs]

    def within(self, members: Array) -> tuple[Interval | Categories | Tie, ...]:
        features = list(range(len(self._features)))
        samples = [members[evenly(len(members), n)] for n in _SAMPLE_ROWS if n < len(members)]
        for sample in [*samples, members]:
            values = dict(zip(features, self._read(features, sample), strict=True))
            constant = {f: own[0] for f, own in values.items() if equals(own, own[0]).all()}
            varying = [f for f in features if f not in constant]
            leaders = [varying[i] for i in _leaders([values[f] for f in varying])]
            ties = [(lead, f) for lead, f in zip(leaders, varying, strict=True) if lead != f]
            features = sorted({*constant, *(f for tie in ties for f in tie)})
        found = (self._tie(*tie, *map(values.__getitem__, tie)) for tie in ties)
        return *self._constants(constant), *self._without_repeats(list(filter(None, found)))

    def _constants(self, constant: dict[int, float]) -> list[Interval | Categories]:
        columns, found = self._columns, {}
        are_in = {i: np.ones(len(codes), bool) for i, codes in self._codes.items()}
        for feature, value in constant.items():
            i, code = self._features[feature]
            if code is None:
                bounds = (math.inf, -math.inf) if math.isnan(value) else [columns.number(value)] * 2
                found[i] = Interval(columns.name(i), bounds[0], bounds[1], math.isnan(value))
            elif not value:
                are_in[i] &= ~equals(self._codes[i], code)
        subsets = {
            i: columns.among(i, self._codes[i], own) for i, own in are_in.items() if not own.all()
        }
        return [(found | subsets)[i] for i in sorted(found | subsets)]

    def _side(self, feature: int) -> object:
        i, code = self._features[feature]
        name = self._columns.name(i)
        return name if code is None else Categories(name, (self._columns.category(i, code),))

    def _tie(self, first: int, second: int, x: Array, y: Array) -> Tie | None:
        # Any two points lie on a line, and two values of one column exclude each other.
        is_chance = len(x) == 2 and not np.isin([x, y], (0, 1)).all()
        if is_chance or self._features[first][0] == self._features[second][0]:
            return None
        (x0, y0), (x1, y1) = ((float(x[i]), float(y[i])) for i in (x.argmin(), x.argmax()))
        slope = (y1 - y0) / (x1 - x0)
        intercept = _rounded(y0 - slope * x0, max(abs(y0), abs(y1)))
        return Tie(self._side(first), self._side(second), _rounded(slope, abs(slope)), intercept)

    @staticmethod
    def _without_repeats(ties: list[Tie]) -> list[Tie]:
        """Where a column has two values in the band, a tie with one is a tie with the other."""
        kept: dict[object, Tie] = {}
        for tie in sorted(ties, key=lambda tie: tie.slope < 0):
            kept.setdefault((tie.first, getattr(tie.second, "column", tie.second)), tie)
        return list(kept.values())
