"""Epochs of Adam in float32, beside scikit-learn and PyTorch. Each contender runs several."""

import warnings
from functools import lru_cache, partial

import numpy as np
from sklearn.neural_network import MLPClassifier

import fasttf
from bench.conftest import contest
from bench.runtimes import torch

# The hidden layer, the widths, the rows and the batch size.
NETWORKS = {
    "tanh 16-100-26, 15,000 rows, batch 200": ("tanh", (16, 100, 26), 15_000, 200),
    "relu 180-64-3, 2,000 rows, batch 32": ("relu", (180, 64, 3), 2_000, 32),
    "logistic 300-500-10, 5,000 rows, batch 500": ("logistic", (300, 500, 10), 5_000, 500),
}
BICENTRAL = {
    "bicentral 16-100-26, 15,000 rows, batch 200": ("bicentral", (16, 100, 26), 15_000, 200)
}
TORCH_FUNCTIONS = {"tanh": torch.tanh, "relu": torch.relu, "logistic": torch.sigmoid}


@lru_cache(1)
def problem(name, widths, n_rows, _, dtype="float32"):
    (d, m, k), rng = widths, np.random.default_rng(0)
    X = rng.standard_normal((n_rows, d), dtype)
    y = (X @ rng.normal(size=(d, k))).argmax(axis=1)
    layers = [fasttf.Layer(name, d, m, 0, dtype), fasttf.Layer("softmax", m, k, 0, dtype)]
    return fasttf.initialize(fasttf.Network(layers, classes=range(k)), X, y), X, y


def with_fasttf(case, epochs):
    net, X, y = problem(*case)
    settings = {"batch_size": case[3], "learning_rate": 1e-3, "schedule": "constant"}
    return partial(fasttf.train, net, X, y, epochs=epochs, **settings)


def with_scikit_learn(case, epochs):
    _, X, y = problem(*case)
    model = MLPClassifier(case[1][1:2], case[0], batch_size=case[3], max_iter=epochs, alpha=0)

    def call():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model.fit(X, y)

    return call


def bicentral(x, t, b, s):
    z, width, slope = x[:, None] - t, b.exp(), s.exp()
    return (torch.sigmoid(slope * (width + z)) * torch.sigmoid(slope * (width - z))).prod(-1)


def with_torch(prepare, case, epochs):
    net, X, y = problem(*case)
    X, y = torch.from_numpy(X), torch.from_numpy(y)
    hidden, head = (
        [torch.tensor(array, requires_grad=True) for array in layer.params.values()]
        for layer in net.layers
    )
    optimizer = torch.optim.Adam(hidden + head, fused=True)
    linear = torch.nn.functional.linear

    @prepare
    def loss(x, labels):
        function = TORCH_FUNCTIONS.get(case[0])
        values = function(linear(x, *hidden)) if function else bicentral(x, *hidden)
        return torch.nn.functional.cross_entropy(linear(values, *head), labels)

    @torch.enable_grad()
    def call():
        for _ in range(epochs):
            order = torch.randperm(len(X))
            for x, labels in zip(X[order].split(case[3]), y[order].split(case[3]), strict=True):
                optimizer.zero_grad()
                loss(x, labels).backward()
                optimizer.step()

    return call


CONTENDERS = {
    "fasttf": with_fasttf,
    "scikit-learn": with_scikit_learn,
    "PyTorch": partial(with_torch, lambda function: function),
    "torch.compile": partial(with_torch, partial(torch.compile, dynamic=False)),
}


@contest(NETWORKS, CONTENDERS)
def test_perceptrons(race, workload, contender):
    race(CONTENDERS[contender](NETWORKS[workload], 10), share=10)


@contest(BICENTRAL, ["fasttf", "PyTorch", "torch.compile"])
def test_bicentral(race, workload, contender):
    epochs = 10 if contender == "fasttf" else 1
    race(CONTENDERS[contender](BICENTRAL[workload], epochs), share=epochs)
