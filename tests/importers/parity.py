"""Data for the source models, and the comparison with them."""

import io

import numpy as np
from sklearn.datasets import make_classification

import fasttf
from tests.files.reference import saved

ALL, LABELS = make_classification(400, 7, n_informative=5, n_classes=4, random_state=0)
X, UNSEEN, FOUR = ALL[:200], ALL[200:], LABELS[:200]
TWO = np.array(["no", "yes"])[FOUR % 2]
REAL = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 4 + 3
TARGETS = {"one": REAL, "column": REAL[:, None], "two": np.column_stack([REAL, X[:, 3] ** 2])}


def assert_parity(model, rows=UNSEEN, tolerance=1e-11, dtype=None):
    """Also after a trip through a file. The tolerance is a share of the largest value."""
    converted = fasttf.convert(model, dtype)
    methods = "predict", "predict_proba", "decision_function", "transform"
    for net in (converted, fasttf.load(io.BytesIO(saved(converted)))):
        for method in filter(lambda name: hasattr(model, name), methods):
            theirs = getattr(model, method)(rows)
            theirs = theirs.toarray() if hasattr(theirs, "toarray") else np.asarray(theirs)
            ours = getattr(net, "__call__" if method == "transform" else method)(rows)
            assert ours.shape == theirs.shape, method
            if method == "predict" and net.classes_ is not None:
                assert ours.dtype == theirs.dtype
                assert np.array_equal(ours, theirs)
            else:
                bound = tolerance * np.abs(theirs).max()
                np.testing.assert_allclose(ours, theirs, 0, bound, err_msg=method)
    return converted
