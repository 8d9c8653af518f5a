"""What the tests of the PyTorch and ONNX importers share. It needs neither library."""

import io

import numpy as np

import fasttf
from tests.files.reference import saved


def convert(model, dtype=None):
    """After a trip through a file."""
    return fasttf.load(io.BytesIO(saved(fasttf.convert(model, dtype))))


def kinds(network):
    return [getattr(stage, "name", type(stage).__name__) for stage in network.layers]


def assert_close(actual, expected, dtype=np.float32):
    tolerance = 2e-5 if dtype == np.float32 else 1e-12
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
