"""Distance matrices and neighbour search."""

from functools import cache, partial

import faiss
import numkong
import numpy as np
import pykdtree.kdtree
import scipy.spatial.distance
from sklearn.neighbors import NearestNeighbors

from bench.conftest import THREADS, contest
from bench.runtimes import torch
from fasttf import distance

faiss.omp_set_num_threads(THREADS)
N, WIDTHS = 2000, (8, 64, 512)
FAISS_METRICS = {
    "euclidean": faiss.METRIC_L2,
    "cityblock": faiss.METRIC_L1,
    "chebyshev": faiss.METRIC_Linf,
}
POWERS = {"euclidean": 2, "cityblock": 1, "chebyshev": np.inf}


@cache
def rows(n, d, dtype=np.float32):
    return np.random.default_rng(n).standard_normal((2, n, d), dtype)


def with_faiss(name, XA, XB):
    def call():
        distances = faiss.pairwise_distances(XA, XB, FAISS_METRICS[name])
        return np.sqrt(distances, distances) if name == "euclidean" else distances

    return call


def with_torch(name, XA, XB):
    pair = torch.from_numpy(XA), torch.from_numpy(XB)
    return partial(torch.cdist, *pair, POWERS[name], "donot_use_mm_for_euclid_dist")


MATRICES = {
    "fasttf": lambda name, XA, XB: partial(distance.cdist, XA, XB, name),
    "SciPy": lambda name, XA, XB: partial(scipy.spatial.distance.cdist, XA, XB, name),
    "faiss": with_faiss,
    "faiss, squared": lambda name, XA, XB: partial(faiss.pairwise_distances, XA, XB),
    "PyTorch": with_torch,
    "NumKong": lambda name, XA, XB: partial(
        numkong.cdist, XA, XB, name, threads=THREADS, out_dtype="float32"
    ),
}


def race_matrix(race, contender, name, d):
    XA, XB = rows(N, d)
    # The slow ones do a tenth of the rows, and their time is scaled up.
    share = 0.1 if contender in ("SciPy", "PyTorch") and d > 8 else 1
    XA = XA[: int(N * share)]
    expected = distance.cdist(XA, XB, "sqeuclidean" if "squared" in contender else name)
    race(MATRICES[contender](name, XA, XB), expected, 1e-4, share)


def matrix_workloads(names, suffix=""):
    return {f"{name}, {N:,} x {N:,} x {d}{suffix}": (name, d) for name in names for d in WIDTHS}


ABSOLUTE = matrix_workloads(["cityblock", "chebyshev"])
EXACT = matrix_workloads(["euclidean"], ", beside peers that subtract")
CANCELLING = matrix_workloads(["euclidean"], ", beside faiss's dot products")


@contest(ABSOLUTE, ["fasttf", "faiss", "PyTorch", "SciPy"])
def test_absolute_differences(race, workload, contender):
    race_matrix(race, contender, *ABSOLUTE[workload])


@contest(EXACT, ["fasttf", "NumKong", "PyTorch", "SciPy"])
def test_euclidean(race, workload, contender):
    race_matrix(race, contender, *EXACT[workload])


@contest(CANCELLING, ["fasttf", "faiss, squared"])
def test_euclidean_beside_dot_products(race, workload, contender):
    race_matrix(race, contender, *CANCELLING[workload])


SHAPES = {
    f"{name}, float64, {n_a:,} x {n_b:,} x {d}": (name, n_a, n_b, d)
    for name in ("euclidean", "cosine")
    for n_a, n_b in ((1, 100_000), (10, 10))
    for d in WIDTHS
}


@contest(SHAPES, ["fasttf", "SciPy"])
def test_lopsided_and_tiny(race, workload, contender):
    name, n_a, n_b, d = SHAPES[workload]
    XA, XB = rows(n_a, d, float)[0], rows(n_b, d, float)[1]
    race(MATRICES[contender](name, XA, XB), distance.cdist(XA, XB, name), 1e-13)


FINGERPRINTS = {f"jaccard, bool, {n} x 20,000 x 1,024": n for n in (1, 100)}


def with_packed_bits(XA, XB):
    packed = np.packbits(XA, 1), np.packbits(XB, 1)
    return numkong.cdist(*packed, "jaccard", dtype="uint1", threads=THREADS, out_dtype="float32")


@contest(FINGERPRINTS, ["fasttf", "NumKong", "SciPy"])
def test_fingerprints(race, workload, contender):
    XB = rows(20_000, 1024)[0] > 0.5
    XA = XB[: FINGERPRINTS[workload] if contender != "SciPy" else 1]
    is_packed = contender == "NumKong"
    call = (
        partial(with_packed_bits, XA, XB) if is_packed else MATRICES[contender]("jaccard", XA, XB)
    )
    race(call, distance.cdist(XA, XB, "jaccard"), 1e-6, len(XA) / FINGERPRINTS[workload])


SEARCHES = {
    f"{k} nearest of {n_stored:,} x {d}, {n_queries:,} quer{'ies' if n_queries > 1 else 'y'}": (
        k,
        n_stored,
        d,
        n_queries,
    )
    for k, n_stored, d, n_queries in [
        (10, 20_000, 32, 2000),
        (100, 7_001, 300, 500),
        (5, 100_000, 64, 1),
        (1, 64, 100, 200_000),
    ]
}


@contest(SEARCHES, ["fasttf", "faiss", "scikit-learn"])
def test_search(race, workload, contender):
    """Each has its index built beforehand."""
    k, n_stored, d, n_queries = SEARCHES[workload]
    queries, stored = rows(n_queries, d)[0], rows(n_stored, d)[1]
    expected = distance.kneighbors(queries, stored, k)[0]
    if contender == "faiss":
        index = faiss.IndexFlatL2(d)
        index.add(stored)
        race(lambda: index.search(queries, k)[0], expected**2, 1e-4)
        return
    is_ours = contender == "fasttf"
    index = distance.Index(stored) if is_ours else NearestNeighbors(algorithm="brute").fit(stored)
    race(lambda: index.kneighbors(queries, k)[0], expected, 1e-4)


FEW_COLUMNS = {
    f"{k} nearest of 100,000 x {d}, {n:,} queries, with building the index": (k, d, n)
    for k, d, n in [(1, 2, 100_000), (10, 3, 100_000), (5, 6, 10_000)]
}


@contest(FEW_COLUMNS, ["fasttf", "SciPy", "pykdtree"])
def test_search_of_few_columns(race, workload, contender):
    k, d, n_queries = FEW_COLUMNS[workload]
    queries, stored = rows(n_queries, d)[0], rows(100_000, d)[1]
    search = {
        "fasttf": lambda: distance.kneighbors(queries, stored, k),
        "SciPy": lambda: scipy.spatial.KDTree(stored, balanced_tree=False).query(
            queries, k, workers=THREADS
        ),
        "pykdtree": lambda: pykdtree.kdtree.KDTree(stored).query(queries, k),
    }[contender]
    race(lambda: search()[0].reshape(-1, k), distance.kneighbors(queries, stored, k)[0], 1e-4)


@cache
def mixed_table():
    """13 continuous and 12 nominal columns of 2 to 24 values, with 10% gaps and 5 classes."""
    rng = np.random.default_rng(0)
    complete = rng.normal(size=(110_000, 25))
    complete[:, 13:] = rng.integers(0, np.arange(2, 26, 2), (110_000, 12))
    gaps = rng.uniform(size=complete.shape) < 0.1
    return complete, np.where(gaps, np.nan, complete), rng.integers(0, 5, 110_000)


MIXED = {
    f"{name}, float64, 5 nearest of 100,000 x 25, 10,000 queries": name
    for name in ("hvdm", "gower")
}


@contest(MIXED, ["fasttf", "our euclidean"])
def test_mixed_search(race, workload, contender):
    complete, X, y = mixed_table()
    metric = distance.HeterogeneousMetric(MIXED[workload], range(13, 25)).fit(X, y)
    X, metric = (X, metric) if contender == "fasttf" else (complete, "euclidean")
    race(lambda: distance.kneighbors(X[:10_000], X[10_000:], 5, metric)[0])
