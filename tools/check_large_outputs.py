"""Checks every element of results that have more than 2^31, against NumPy. `make large` runs it.

Each result takes 8.6 GB. The inputs are small whole numbers, so most answers are exact.
"""

import numpy as np

import fasttf
from fasttf.distance import cdist, pdist

LIMIT = 2**31
PERIOD = 1_000_003  # a prime, so that an index which wraps finds another value


def points(n_rows):
    return np.random.default_rng(n_rows).integers(0, 1000, (n_rows, 2)).astype(np.float32)


def cityblock(row, rows):
    return abs(rows[:, 0] - row[0]) + abs(rows[:, 1] - row[1])


def output_function():
    period = np.linspace(-8, 8, PERIOD, dtype=np.float32)
    expected = fasttf.outputs.tanh(period)
    np.testing.assert_allclose(expected, np.tanh(period.astype(float)), 4 * np.finfo("f").eps)
    x = np.tile(period, LIMIT // PERIOD + 1)
    return fasttf.outputs.tanh(x, out=x), (expected for _ in range(len(x) // PERIOD))


def softmax():
    period = points(PERIOD) / 100
    expected = fasttf.outputs.softmax(period)
    np.testing.assert_allclose(expected[:, 0], 1 / (1 + np.exp(np.diff(period)[:, 0])), 1e-5)
    x = np.tile(period, (LIMIT // period.size + 1, 1))
    return fasttf.outputs.softmax(x, out=x), (expected for _ in range(len(x) // PERIOD))


def matrix():
    X = points(46_341)
    return cdist(X, X, "cityblock"), (cityblock(row, X) for row in X)


def pairs(n_rows):
    X = points(n_rows)
    return pdist(X, "cityblock"), (cityblock(row, X[i + 1 :]) for i, row in enumerate(X))


def layer(n_rows, n_units):
    X, w = points(n_rows), points(n_units) - 500
    blocks = np.array_split(X, 4096)
    return fasttf.Layer.from_params("relu", w=w)(X), (np.maximum(rows @ w.T, 0) for rows in blocks)


CASES = {
    "tanh": output_function,
    "softmax": softmax,
    "cdist of 46,341 rows": matrix,
    "pdist of 46,342 rows, where n (n - 1) passes 2^31": lambda: pairs(46_342),
    "pdist of 65,537 rows": lambda: pairs(65_537),
    "a wide layer": lambda: layer(46_400, 46_341),
    "a narrow layer": lambda: layer(2**31 // 63 + 1000, 63),
}


def check(name, result, pieces):
    flat, start = result.reshape(-1), 0
    for piece in pieces:
        if not np.array_equal(flat[start : start + piece.size], piece.ravel()):
            raise SystemExit(f"{name}: wrong among the {piece.size:,} elements from {start:,}")
        start += piece.size
    if start != flat.size:
        raise SystemExit(f"{name}: {flat.size:,} elements where {start:,} were expected")
    print(f"{name}: all {start:,} elements are right", flush=True)


if __name__ == "__main__":
    for name, case in CASES.items():
        check(name, *case())
