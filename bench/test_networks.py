"""Logistic networks with a linear last layer, and a converted scikit-learn pipeline."""

import itertools
import warnings
from functools import cache, partial

import numpy as np
import scipy.special
from sklearn.datasets import make_classification
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fasttf
from bench.conftest import THREADS, contest
from bench.fma_peak import arithmetic_alone
from bench.runtimes import jax, torch, with_jax, with_onnxruntime, with_openvino

TUNED = [((16, 64, 64, 1), 48_000), ((64, 256, 256, 1), 9_600), ((784, 1024, 1024, 1), 960)]
UNTUNED = [((7, 33, 19, 3), 100_003), ((300, 50, 10), 5_000), ((20, 5_000, 2), 2_000)]
FROM_MEMORY = [((100, 32, 1), 200_000), ((784, 10), 20_000)]
SMALL_BATCHES = [((16, 64, 64, 1), 1), ((100, 130, 130, 5), 37), ((784, 1024, 1024, 1), 1)]


def named(shapes, suffix=""):
    return {
        f"{'-'.join(map(str, widths))}, {n:,} row{'s' * (n > 1)}{suffix}": (widths, n)
        for widths, n in shapes
    }


BESIDE_PEERS = named(TUNED + UNTUNED + FROM_MEMORY + SMALL_BATCHES)
BESIDE_PEAK = named(TUNED, ", beside the FMA peak")
IN_FLOAT64 = named(TUNED, ", float64 beside float32")


def make_problem(widths, n_rows):
    rng = np.random.default_rng(0)
    layers = [
        (rng.normal(0, d**-0.5, (d, m)).astype(np.float32), rng.standard_normal(m, np.float32))
        for d, m in itertools.pairwise(widths)
    ]
    return layers, rng.standard_normal((n_rows, widths[0]), np.float32)


def plain_formula(logistic, layers, x):
    for w, bias in layers[:-1]:
        x = logistic(x @ w + bias)
    return x @ layers[-1][0] + layers[-1][1]


def with_fasttf(layers, x):
    names = ["logistic"] * (len(layers) - 1) + ["linear"]
    stages = [
        fasttf.Layer.from_params(name, x.dtype, w=w.T, bias=bias)
        for name, (w, bias) in zip(names, layers, strict=True)
    ]
    return partial(fasttf.Network(stages), x)


def with_numpy(layers, x):
    *hidden, (last_w, last_bias) = layers
    buffers = [np.empty((len(x), len(bias)), np.float32) for _, bias in hidden]
    steps = [(w, bias, y) for (w, bias), y in zip(hidden, buffers, strict=True)]
    single_row = len(x) == 1

    def call():
        values = x
        for w, bias, y in steps:
            values = np.add(np.dot(values, w, y), bias, y)
            if single_row:
                scipy.special.expit(y, y)
            else:
                np.reciprocal(np.add(np.exp(np.negative(y, y), y), 1, y), y)
        return np.dot(values, last_w) + last_bias

    return call


def with_torch(layers, x):
    x = torch.from_numpy(x)
    steps = [
        (torch.from_numpy(w), torch.from_numpy(bias), torch.empty(len(x), len(bias)))
        for w, bias in layers
    ]

    def call():
        values = x
        for w, bias, y in steps[:-1]:
            values = torch.addmm(bias, values, w, out=y).sigmoid_()
        w, bias, y = steps[-1]
        return torch.addmm(bias, values, w, out=y)

    return call


def through_onnx(runtime, layers, x):
    operations = [step for layer in layers for step in (("Gemm", layer), ("Sigmoid", []))][:-1]
    return runtime(operations, x, np.zeros((len(x), len(layers[-1][1])), np.float32))


CONTENDERS = {
    "fasttf": with_fasttf,
    "NumPy": with_numpy,
    "PyTorch": with_torch,
    "ONNX Runtime": partial(through_onnx, with_onnxruntime),
    "OpenVINO": partial(through_onnx, with_openvino),
    "JAX": partial(with_jax, partial(plain_formula, jax.nn.sigmoid)),
}


@contest(BESIDE_PEERS, CONTENDERS)
def test_beside_peers(race, workload, contender):
    layers, x = make_problem(*BESIDE_PEERS[workload])
    race(CONTENDERS[contender](layers, x), plain_formula(scipy.special.expit, layers, x), 1e-4)


@contest(BESIDE_PEAK, ["fasttf", "its FMAs alone"])
def test_beside_peak(race, workload, contender):
    layers, x = make_problem(*BESIDE_PEAK[workload])
    n_products = len(x) * sum(w.size for w, _ in layers)
    race(with_fasttf(layers, x) if contender == "fasttf" else arithmetic_alone(n_products, THREADS))


@contest(IN_FLOAT64, ["fasttf", "fasttf in float32"])
def test_float64(race, workload, contender):
    layers, x = make_problem(*IN_FLOAT64[workload])
    race(with_fasttf(layers, x.astype(np.float64) if contender == "fasttf" else x))


@cache
def fitted_pipeline():
    X, y = make_classification(50_000, 36, n_informative=12, n_classes=6, random_state=0)
    pipeline = make_pipeline(StandardScaler(), MLPClassifier(max_iter=20, random_state=0))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pipeline.fit(X[:2000], y[:2000]), X


PIPELINE = {
    "36-100-6 pipeline, float64, 50,000 rows": np.ascontiguousarray,
    "36-100-6 pipeline, float64, 50,000 rows in Fortran order": np.asfortranarray,
    "36-100-6 pipeline, float64, 1 row": lambda X: X[:1],
}


@contest(PIPELINE, ["fasttf", "scikit-learn"])
def test_converted_pipeline(race, workload, contender):
    pipeline, rows = fitted_pipeline()
    X = PIPELINE[workload](rows)
    model = fasttf.convert(pipeline) if contender == "fasttf" else pipeline
    race(partial(model.predict_proba, X), pipeline.predict_proba(X), 1e-12)
