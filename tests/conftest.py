import numpy as np
import pytest

import fasttf
from fasttf._core import engine


@pytest.fixture(params=engine.available_isas())
def isa(request):
    """Runs the test on every kernel set that this CPU has."""
    earlier = engine.current_isa()
    engine.select_isa(request.param)
    yield request.param
    engine.select_isa(earlier)


@pytest.fixture(params=[np.float32, np.float64], ids=["float32", "float64"])
def dtype(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    fasttf.set_num_threads(None)
