import fcntl

import numpy as np
import pytest

import fasttf
from fasttf._core import engine
from tests.helpers import ROOT, run


@pytest.fixture(scope="session")
def c_build():
    """The C library and its tests, brought up to date where the Makefile keeps them."""
    folder = ROOT / "build" / "c"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "build.ninja").exists():
            run("cmake", "-S", ROOT / "tests" / "c", "-G", "Ninja", cwd=folder)
        run("cmake", "--build", ".", cwd=folder)
    return folder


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
