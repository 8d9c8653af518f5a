"""Workloads for distance matrices, neighbour searches and mixed tables."""

from functools import partial

import faiss
import numkong
import numpy as np
import pykdtree.kdtree
import scipy.spatial
from sklearn.neighbors import NearestNeighbors

from bench.conftest import THREADS
from bench.runtimes import jax, torch
from bench.sweep import formula_peers as peers
from bench.sweep.draws import MOST_ROWS, Workload, after_reading, array_of
from fasttf import distance
from tests.layers import formulas

faiss.omp_set_num_threads(THREADS)
BOOLEAN = ["dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
NOT_IN_SCIPY = ["quadratic", "canberra_abs_sum", "centered_cosine", "chisquare", "kendall"]
IN_SCIPY = [name for name in distance.METRIC_NAMES if name not in NOT_IN_SCIPY]
NOT_IN_JAX = [*BOOLEAN, "braycurtis", "jensenshannon"]
POWERS = {"euclidean": 2, "cityblock": 1, "chebyshev": np.inf}
FAISS = {
    "euclidean": faiss.METRIC_L2,
    "sqeuclidean": faiss.METRIC_L2,
    "cityblock": faiss.METRIC_L1,
    "chebyshev": faiss.METRIC_Linf,
    "canberra": faiss.METRIC_Canberra,
    "braycurtis": faiss.METRIC_BrayCurtis,
}
# Half of the draws are from the metrics that people mostly use.
COMMON = ["euclidean", "sqeuclidean", "cosine", "cityblock"]


def _metric(draw, names=distance.METRIC_NAMES):
    """A name, and the limits on the terms and the features of its workloads."""
    name = draw.pick(draw.pick([COMMON, list(names)]))
    if name in ("kendall", "mahalanobis", "quadratic"):
        return name, 3e6, (100, 2)
    least = 3 if name in ("correlation", "chisquare", "jensenshannon") else 1 + ("cosine" in name)
    return name, 2e8 if name in COMMON else 2e7, (2000, least)


def _parameters(draw, name, d):
    spread = draw.normal(d, d).astype(float) if name in ("mahalanobis", "quadratic") else np.eye(1)
    form = spread @ spread.T / d + np.eye(len(spread))
    return {
        "minkowski": {"p": draw.pick([1.5, 3, 4, 2.7])},
        "seuclidean": {"V": draw.rng.uniform(0.5, 2, d)},
        "mahalanobis": {"VI": form},
        "quadratic": {"Q": form},
        "centered_cosine": {"mean": draw.rng.normal(size=d)},
        "chisquare": {"col_sums": draw.rng.uniform(0.5, 2, d)},
    }.get(name, {})


def _rows(draw, name, n, d):
    rows = draw.values(n, d)
    if name in [*BOOLEAN, "hamming"]:
        return draw.arranged(rows > 0)
    return draw.arranged(abs(rows) if name in ("jensenshannon", "chisquare") else rows)


def _by_products(name, xp, a, b):
    """The form that cancels for close rows, which most libraries use all the same."""
    products, norms = a @ b.T, [xp.einsum("ij,ij->i", rows, rows) for rows in (a, b)]
    if name == "cosine":
        return 1 - products * (norms[0] ** -0.5)[:, None] * norms[1] ** -0.5
    squares = xp.clip(norms[0][:, None] + norms[1] - 2 * products, 0, None)
    return xp.sqrt(squares) if name == "euclidean" else squares


def _with_faiss(name, a, b):
    squares = faiss.pairwise_distances(a, b, FAISS[name])
    return np.sqrt(squares, squares) if name == "euclidean" else squares


def _with_numkong(name, a, b):
    plain, metric = map(np.ascontiguousarray, (a, b)), name.replace("cosine", "angular")
    return numkong.cdist(*plain, metric, threads=THREADS, out_dtype=a.dtype.name)


def _on_arrays(function, *tables, **keywords):
    return lambda: after_reading(partial(function, *map(array_of, tables), **keywords), *tables)


def _power(name, parameters):
    return parameters.get("p", POWERS.get(name))


def cdist(draw):
    name, *limits = _metric(draw)
    n, d, m = draw.shape(*limits)
    n, m = draw.rng.permutation([n, m]).tolist()
    A, B, parameters = _rows(draw, name, n, d), _rows(draw, name, m, d), _parameters(draw, name, d)
    is_real, out = array_of(A).dtype != bool, np.empty((n, m))
    rivals = {}
    if name not in NOT_IN_SCIPY:
        rivals["SciPy"] = _on_arrays(
            scipy.spatial.distance.cdist, A, B, metric=name, out=out, **parameters
        )
    if name in ("euclidean", "sqeuclidean", "cosine"):
        rivals |= peers.array_peers(partial(_by_products, name), A, array_of(B))
        if not peers.IS_HELD_BACK:
            rivals["NumKong"] = _on_arrays(partial(_with_numkong, name), A, B)
    elif name not in NOT_IN_JAX and is_real:
        narrow = jax.tree.map(lambda value: np.asarray(value, draw.dtype), parameters)
        formula = partial(formulas.distance, peers.JAX, metric=name, **narrow)
        rivals["JAX"] = partial(peers.in_jax, formula, A, array_of(B))
    if name in FAISS and draw.dtype == np.float32:
        rivals["faiss"] = _on_arrays(partial(_with_faiss, name), A, B)
    if _power(name, parameters):
        with_torch = partial(torch.cdist, p=_power(name, parameters))
        rivals["torch.cdist"] = partial(peers.in_torch, with_torch, A, array_of(B))
    own = out.astype(draw.dtype if is_real else float)
    call = partial(distance.cdist, A, B, name, out=own, **parameters)
    return Workload(f"{name}, {n} x {m} x {d}", call, rivals)


def pdist(draw):
    name, most_terms, features = _metric(draw, IN_SCIPY)
    d = draw.count(*features)
    n = draw.count(min(int((2 * most_terms / d) ** 0.5), 4000), 2)
    X, parameters = _rows(draw, name, n, d), _parameters(draw, name, d)
    rivals = {"SciPy": _on_arrays(scipy.spatial.distance.pdist, X, metric=name, **parameters)}
    if _power(name, parameters):
        with_torch = partial(torch.pdist, p=_power(name, parameters))
        rivals["PyTorch"] = partial(peers.in_torch, lambda x: with_torch(x.contiguous()), X)
    return Workload(f"{name}, {n} x {d}", partial(distance.pdist, X, name, **parameters), rivals)


def _faiss_index(name, k, stored):
    index = faiss.IndexFlat(stored.shape[1], FAISS[name])
    index.add(stored)
    finish = np.sqrt if name == "euclidean" else np.asarray
    return lambda queries: finish(index.search(queries, k)[0])


def _tree(p, k, stored):
    tree = scipy.spatial.KDTree(stored, balanced_tree=False)
    return partial(tree.query, k=k, p=p, workers=THREADS)


def _pykdtree(name, k, stored):
    tree = pykdtree.kdtree.KDTree(np.ascontiguousarray(stored))
    is_squared = name == "sqeuclidean"
    return lambda queries: tree.query(np.ascontiguousarray(queries), k, sqr_dists=is_squared)


def _brute_force(name, parameters, k, stored):
    return (
        NearestNeighbors(n_neighbors=k, algorithm="brute", metric=name, **parameters)
        .fit(stored)
        .kneighbors
    )


def _own_index(name, parameters, k, stored):
    return partial(distance.Index(stored, name, **parameters).kneighbors, k=k)


def neighbors(draw):
    name, most_terms, features = _metric(
        draw, ["chebyshev", "minkowski", "canberra", "correlation"]
    )
    n, d, m = draw.shape(most_terms, features, (MOST_ROWS, 2))
    k, is_indexed = draw.count(min(m, 100)), draw.pick([True, False])
    Q, S, parameters = _rows(draw, name, n, d), _rows(draw, name, m, d), _parameters(draw, name, d)
    builders = {"scikit-learn": partial(_brute_force, name, parameters, k)}
    if name in FAISS and draw.dtype == np.float32:
        builders["faiss"] = partial(_faiss_index, name, k)
    if _power(name, parameters) and d <= 16:
        builders["SciPy's k-d tree"] = partial(_tree, _power(name, parameters), k)
    if name in ("euclidean", "sqeuclidean") and d <= 16:
        builders["pykdtree"] = partial(_pykdtree, name, k)

    def prepare(build):
        if is_indexed:
            return _on_arrays(build(array_of(S)), Q)()
        return _on_arrays(lambda queries, stored: build(stored)(queries), Q, S)()

    call = partial(distance.kneighbors, Q, S, k, name, **parameters)
    if is_indexed:
        call = partial(_own_index(name, parameters, k, S), Q)
    title = f"{name}, {k} nearest of {m} x {d}{' indexed' * is_indexed}, {n} queries"
    return Workload(title, call, {peer: partial(prepare, way) for peer, way in builders.items()})


def _mixed_formula(name, xp, a, b, ranges):
    """A range of 0 marks a nominal column."""
    z = abs(a[:, None] - b)
    terms = xp.where(ranges > 0, z * (1 / ranges), xp.sign(z))
    is_missing = xp.isnan(z)
    if name == "heom":
        return xp.sqrt(xp.where(is_missing, 1, terms**2).sum(-1))
    return xp.where(is_missing, 0, terms).sum(-1) / (~is_missing).sum(-1)


def mixed_table(draw):
    name = draw.pick(["heom", "gower"])
    draw.range = "normal"
    n, d, m = draw.shape(1e7, (200, 2), (50_000, 4))
    n_continuous = draw.count(d - 1)
    rows = draw.normal(n + m, d)
    is_nominal = np.arange(d) >= n_continuous
    if draw.pick([True, False]):
        draw.rng.shuffle(is_nominal)
    rows[:, is_nominal] = draw.rng.integers(0, 5, (n + m, d - n_continuous))
    rows[:-4][draw.rng.random((n + m - 4, d)) < 0.05] = np.nan
    A, B = draw.arranged(rows[:n]), draw.arranged(rows[n:])
    metric = distance.HeterogeneousMetric(name, np.flatnonzero(is_nominal)).fit(B)
    ranges = np.where(is_nominal, 0, np.nanmax(rows[n:], 0) - np.nanmin(rows[n:], 0))
    rivals = peers.array_peers(partial(_mixed_formula, name), A, array_of(B), ranges)
    return Workload(f"{name}, {n} x {m} x {d}", partial(distance.cdist, A, B, metric), rivals)
