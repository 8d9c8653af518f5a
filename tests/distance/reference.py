"""The metrics that SciPy lacks, and some that it rounds badly, in plain or exact arithmetic."""

import itertools
from collections import Counter

import mpmath
import numpy as np
import scipy.spatial.distance

from fasttf.distance import METRIC_NAMES
from tests.reference import MPMATH

BOOLEAN = ["dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
OURS_ALONE = ["quadratic", "canberra_abs_sum", "centered_cosine", "chisquare", "kendall"]
UNWEIGHTED = [*OURS_ALONE, "seuclidean", "mahalanobis", "jensenshannon"]
COSINES = ["cosine", "correlation", "centered_cosine"]

# A label, the metric, and what to do to the parameters that `case_parameters` draws.
CASES = {name: (name, {}) for name in METRIC_NAMES}
CASES |= {f"weighted {name}": (name, {"w": ...}) for name in METRIC_NAMES if name not in UNWEIGHTED}
CASES |= {f"p={p}": ("minkowski", {"p": p}) for p in (0.2, 0.5, 1.5, 2.7, 3, 7.5, 40)}
CASES |= {f"weighted p={p}": ("minkowski", {"p": p, "w": ...}) for p in (1.5, 3, np.inf)}
CASES |= {
    f"{kind} Q": ("quadratic", {"Q": kind}) for kind in ("indefinite", "singular", "diagonal")
}


def case_parameters(label, d, rng):
    """The metric's name and its parameters, with none left to default to the rows' statistics."""
    name, changes = CASES[label]
    square, positive = rng.normal(size=(d, d)), rng.uniform(0.5, 2, d)
    definite = square @ square.T / d + np.eye(d)
    forms = {
        "indefinite": square,
        "singular": np.outer(square[0], square[0]),
        "diagonal": square[0],
        None: definite,
    }
    parameters = {
        "seuclidean": {"V": positive},
        "mahalanobis": {"VI": definite},
        "centered_cosine": {"mean": square[0]},
        "chisquare": {"col_sums": positive},
    }.get(name, {}) | changes
    if name == "quadratic":
        parameters["Q"] = forms[changes.get("Q")]
    if "w" in changes:
        parameters["w"] = positive * (np.arange(d) % 5 != 3)
    return name, parameters


def case_rows(name, n, d, dtype, rng):
    if name in [*BOOLEAN, "hamming"]:
        return rng.integers(0, 2 + (name == "hamming"), (n, d)).astype(dtype)
    rows = rng.normal(size=(n, d))
    if name in ("chisquare", "jensenshannon"):
        rows = np.maximum(rows + 1, 0) + (np.arange(d) == 0)
    return (np.round(rows, 1) if name == "kendall" else rows).astype(dtype)


def _shares(rows):
    totals = rows.sum(axis=-1, keepdims=True)
    return rows / np.where(totals == 0, 1, totals)


def _form(z, Q):
    return ((z * Q if Q.ndim == 1 else z @ Q) * z).sum(axis=-1)


def _kendall(x, y):
    signs = [np.sign(rows[..., None] - rows[..., None, :]) for rows in (x, y)]
    d = x.shape[-1]
    return 1 - np.einsum("aij,bij->ab", signs[0][:, 0], signs[1][0]) / (d * (d - 1))


def plain_cdist(XA, XB, name, **parameters):
    """SciPy's where it has the metric; the rest in long double."""
    XA, XB = XA.astype(float), XB.astype(float)
    if name == "centered_cosine":
        return plain_cdist(XA - parameters["mean"], XB - parameters["mean"], "cosine")
    if name == "yule" and "w" in parameters:  # SciPy 1.15's compiled one truncates the weights
        pair = scipy.spatial.distance.yule
        return scipy.spatial.distance.cdist(XA != 0, XB != 0, pair, **parameters)
    if name not in OURS_ALONE:
        with np.errstate(all="ignore"):
            return scipy.spatial.distance.cdist(XA, XB, name, **parameters)
    x, y = XA[:, None].astype(np.longdouble), XB[None].astype(np.longdouble)
    with np.errstate(all="ignore"):
        return {
            "quadratic": lambda Q: _form(x - y, Q),
            "canberra_abs_sum": lambda: np.where(x == y, 0, abs(x - y) / abs(x + y)).sum(axis=-1),
            "chisquare": lambda col_sums: _form(_shares(x) - _shares(y), 1 / col_sums),
            "kendall": lambda: _kendall(x, y),
        }[name](**parameters).astype(float)


def _exact_pair(x, y, name, w, parameters):
    def angle(a, b):
        return 1 - (w * a) @ b / mpmath.sqrt((w * a) @ a * ((w * b) @ b))

    def divergence(p, q):
        return sum(a * mpmath.log(2 * a / (a + b)) for a, b in zip(p, q, strict=True) if a)

    z, p = x - y, mpmath.mpf(parameters.get("p", 2))
    given = {key: MPMATH.array(value) for key, value in parameters.items()}
    if name == "chebyshev" or p == mpmath.inf:
        return max(abs(z[w > 0]))
    return {
        "euclidean": lambda: mpmath.sqrt(w @ z**2),
        "sqeuclidean": lambda: w @ z**2,
        "cityblock": lambda: w @ abs(z),
        "minkowski": lambda: (w @ abs(z) ** p) ** (1 / p),
        "seuclidean": lambda: mpmath.sqrt(sum(z**2 / given["V"])),
        "mahalanobis": lambda: mpmath.sqrt(z @ given["VI"] @ z),
        "quadratic": lambda: (z * given["Q"] if given["Q"].ndim == 1 else z @ given["Q"]) @ z,
        "canberra": lambda: w @ (abs(z) / (abs(x) + abs(y))),
        "canberra_abs_sum": lambda: sum(abs(z) / abs(x + y)),
        "braycurtis": lambda: w @ abs(z) / (w @ abs(x + y)),
        "cosine": lambda: angle(x, y),
        "correlation": lambda: angle(x - w @ x / sum(w), y - w @ y / sum(w)),
        "centered_cosine": lambda: angle(x - given["mean"], y - given["mean"]),
        "chisquare": lambda: sum((x / sum(x) - y / sum(y)) ** 2 / given["col_sums"]),
        "jensenshannon": lambda: mpmath.sqrt(
            abs(divergence(x / sum(x), y / sum(y)) + divergence(y / sum(y), x / sum(x))) / 2
        ),
    }[name]()


def exact_cdist(XA, XB, name, w=None, **parameters):
    w = MPMATH.array(np.ones(XA.shape[1]) if w is None else w)
    pairs = itertools.product(MPMATH.array(XA), MPMATH.array(XB))
    distances = [float(_exact_pair(x, y, name, w, parameters)) for x, y in pairs]
    return np.reshape(distances, (len(XA), len(XB)))


class _Column:
    """One column's term in a heterogeneous metric, value by value."""

    def __init__(self, name, values, y, is_nominal, q=1, norm="n2", n_bins=None):
        self.name, self.is_nominal, self.q, self.norm = name, is_nominal, q, norm
        self.classes, self.known = sorted(set(y)), values[~np.isnan(values)]
        self.n_bins = n_bins or max(5, len(self.classes))
        self.low, self.high = min(self.known, default=0), max(self.known, default=0)
        self.counts = Counter(zip(map(self.category, values), y, strict=True))

    def category(self, value):
        if np.isnan(value):
            return "missing"
        if self.is_nominal or self.high == self.low:
            return value if self.is_nominal else 0
        width = (self.high - self.low) / self.n_bins
        inside = self.low <= value <= self.high
        return min(np.floor((value - self.low) / width), self.n_bins - 1) if inside else "outside"

    def shares(self, category):
        counts = np.array([self.counts[category, label] for label in self.classes])
        return counts / max(counts.sum(), 1)

    def probabilities(self, value):
        if self.name != "ivdm" or self.is_nominal or np.isnan(value) or self.high == self.low:
            return self.shares(self.category(value))
        bins = np.arange(-1, self.n_bins + 1)
        middles = self.low + (bins + 0.5) * (self.high - self.low) / self.n_bins
        by_class = np.transpose([self.shares(b) for b in bins])
        return np.array([np.interp(value, middles, heights) for heights in by_class])

    def term(self, a, b):
        has_gap, name = np.isnan(a) or np.isnan(b), self.name
        if name in ("dvdm", "ivdm") or (self.is_nominal and name in ("vdm", "hvdm")):
            gaps = abs(self.probabilities(a) - self.probabilities(b))
            if name != "hvdm":
                return sum(gaps ** (self.q if name == "vdm" else 2))
            norms = {"n1": sum(gaps) ** 2, "n2": gaps @ gaps, "n3": len(gaps) * gaps @ gaps}
            return 1 if has_gap else norms[self.norm]
        if has_gap:
            return np.nan if name == "gower" else 1
        if self.is_nominal or name == "vdm":
            return float(a != b) if self.is_nominal else abs(a - b) ** self.q
        if self.high == self.low:
            return 0
        spread = 4 * self.known.std() if name == "hvdm" else self.high - self.low
        return (abs(a - b) / spread) ** (1 if name == "gower" else 2)


def plain_heterogeneous(name, X, y, nominal, XA, XB, **options):
    columns = [_Column(name, values, y, j in nominal, **options) for j, values in enumerate(X.T)]
    terms = np.array(
        [
            [list(map(_Column.term, columns, a, b, strict=True)) for b in XB.astype(float)]
            for a in XA.astype(float)
        ]
    )
    if name == "gower":
        with np.errstate(invalid="ignore"):
            return np.nansum(terms, axis=2) / (~np.isnan(terms)).sum(axis=2)
    return terms.sum(axis=2) ** (1 if name == "vdm" else 0.5)
