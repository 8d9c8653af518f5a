"""Every way to install: the sdist, the wheel and a git URL."""

import os
import shutil
import sys

import pytest

from fasttf._core import engine
from tests.helpers import ROOT, run

SCORE_A_NETWORK = """
import math, sys, fasttf
assert fasttf.__file__.startswith(sys.prefix)
net = fasttf.Network([fasttf.Layer.from_params("tanh", w=[[1, 2]])])
assert abs(net([[0.1, 0.2]] * 100_000) - math.tanh(0.5)).max() < 1e-15
assert sys.float_info.min / 4 > 0
print(fasttf.build_info()["openmp"])
"""


@pytest.fixture(scope="module")
def archives(c_build, tmp_path_factory):
    """The sdist of a clean copy, and the wheel made from that around the C library as built."""
    folder = tmp_path_factory.mktemp("dist")
    built = shutil.ignore_patterns(
        ".*", "build", "dist", "*.so", "*.a", "*.egg-info", "__pycache__"
    )
    source = shutil.copytree(ROOT, folder / "source", ignore=built)
    command = sys.executable, "-m", "build", "--outdir", folder
    run(*command, cwd=source, FASTTF_PREBUILT=str(c_build / "fasttf"))
    return folder


@pytest.fixture(autouse=True)
def _no_checkout_on_the_path(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def install_and_score(interpreter, requirement, folder, **environment):
    """From a new virtual environment with the base install alone; says whether OpenMP is in."""
    python = folder / "venv" / "bin" / "python"
    run(interpreter, "-m", "venv", "venv", cwd=folder)
    run(python, "-m", "pip", "install", requirement, cwd=folder, **environment)
    assert "logistic" in run(python.with_name("fasttf"), "list", cwd=folder)
    flags = run(python.with_name("fasttf"), "config", "--cflags", "--libs", cwd=folder).split()
    run("cc", ROOT / "examples" / "from_arrays.c", *flags, cwd=folder)
    assert run("./a.out", cwd=folder) == "0 1 1 0\n"
    assert list(folder.glob("venv/lib/*/site-packages/fasttf/c_library.pxd"))
    return run(python, "-c", SCORE_A_NETWORK, cwd=folder) == "True\n"


def test_the_wheel_built_from_the_sdist(archives, tmp_path):
    (wheel,) = archives.glob("*.whl")
    assert install_and_score(sys.executable, wheel, tmp_path) == engine.HAS_OPENMP


def test_a_git_url_without_openmp_and_with_hostile_flags(archives, tmp_path):
    """The one build from nothing. It starts from the sdist, to show that no C file is missing."""
    (sdist,) = archives.glob("*.tar.gz")
    run("tar", "-xf", sdist, cwd=tmp_path)
    (source,) = tmp_path.iterdir()
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "source"]):
        run("git", *step, cwd=source)
    flags = {"CFLAGS": "-Ofast -ffast-math", "LDFLAGS": "-ffast-math", "FASTTF_OPENMP": "OFF"}
    interpreter = os.environ.get("FASTTF_TEST_PYTHON", sys.executable)
    assert not install_and_score(interpreter, f"git+{source.as_uri()}", tmp_path, **flags)
