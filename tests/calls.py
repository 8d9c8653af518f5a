"""One call of each kind that reaches the engine, for the tests of memory and threads."""

import io
import pickle

import numpy as np

import fasttf
from fasttf import Concat, Layer, Network, Scale, outputs
from fasttf.distance import HeterogeneousMetric, Index, cdist, kneighbors, pdist
from tests.files.reference import saved, sealed, stage_record
from tests.helpers import random_layer


def refusal(error, function, *arguments, **keywords):
    def call():
        try:
            function(*arguments, **keywords)
        except error as caught:
            return str(caught)
        raise AssertionError(f"{function} raised no {error.__name__}")

    return call


def make_calls(n, folder):
    """Calls on n rows and n units, and the objects that they share."""
    rng = np.random.default_rng(0)
    X, y, w = rng.random((n, 3)), np.arange(n) % 2, np.array([1.0, 2, 3])
    narrow, integers, gaps = X.astype(np.float32), (X * 9).astype(int), X * [1, np.nan, 1]
    out, dY, VI = np.empty_like(X), np.ones((n, n)), np.eye(3) + 0.25
    window, radial = Layer("bicentral", 3, n, 0), Layer("gaussian", 3, n, 0)
    stages = [Scale(w), Concat([window, radial]), random_layer("softmax", 2 * n, 2, float)]
    net = Network(stages, classes=[0, 1], feature_names="abc")
    index, mixed = Index(X), HeterogeneousMetric("hvdm", [0]).fit(integers, y)
    data, pickled, path = saved(net), pickle.dumps(net), f"{folder}/model.ftf"
    malformed = sealed(stage_record("Sum", {}, [("tanh", {"w": X}), ("tanh", {"w": gaps})]))
    net.save(path)
    calls = {
        "output": lambda: outputs.s1(X, s=2.0),
        "output with out": lambda: outputs.tanh(X, out=out),
        "output of integers": lambda: outputs.multistep(integers, thresholds=w),
        "softmax": lambda: outputs.softmax(narrow),
        "derivative": lambda: outputs.derivative("erf", narrow),
        "cdist": lambda: cdist(X, narrow, "minkowski", p=3, w=w),
        "cdist with a matrix": lambda: cdist(X, X, "mahalanobis", VI=VI),
        "pdist with a default": lambda: pdist(X, "seuclidean"),
        "mixed metric": lambda: pdist(integers, mixed),
        "search": lambda: kneighbors(X, X, n // 2),
        "index": lambda: index.kneighbors(narrow, n // 2),
        "new index": lambda: len(Index(X, "cosine")),
        "layer": lambda: radial(narrow),
        "new layer": lambda: Layer.from_params("multistep", w=X).params["w"],
        "backward": lambda: window.backward(X, dY),
        "network": lambda: net(integers),
        "labels": lambda: net.predict(X),
        "probabilities": lambda: net.predict_proba(narrow),
        "jacobian": lambda: net.jacobian(X),
        "new network": lambda: Network(stages).n_outputs,
        "training": lambda: saved(fasttf.train(net, X, y, epochs=1)[0]),
        "load": lambda: fasttf.load(path).n_outputs,
        "pickle": lambda: pickle.dumps(net),
        "unpickle": lambda: pickle.loads(pickled).n_outputs,
        "bad parameter": refusal(ValueError, outputs.multistep, X, thresholds=-w),
        "bad keyword": refusal(TypeError, cdist, X, X, gain=w),
        "bad out": refusal(ValueError, radial, X, out=out[:1]),
        "bad query": refusal(ValueError, index.kneighbors, gaps, 1),
        "bad row": refusal(ValueError, net.predict, gaps),
        "bad layer": refusal(ValueError, Layer.from_params, "multistep", w=X, bias=np.nan),
        "bad tree": refusal(ValueError, Network, [stages[2], window]),
        "damaged file": refusal(ValueError, lambda: fasttf.load(io.BytesIO(data[:-8]))),
        "malformed file": refusal(ValueError, lambda: fasttf.load(io.BytesIO(malformed))),
        "absent file": refusal(OSError, fasttf.load, f"{folder}/absent.ftf"),
    }
    arrays = [X, y, w, narrow, integers, gaps, out, dY, VI]
    return calls, [*arrays, X.dtype, narrow.dtype, *stages, window, radial, net, index, mixed, path]
