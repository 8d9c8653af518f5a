"""The `fasttf` command."""

import itertools
import json
import os
import subprocess
import sys

import numpy as np
import pytest

import fasttf
from fasttf._catalogue import OUTPUTS
from fasttf.benchmarks import distances, exact, layers, networks
from fasttf.cli import main
from tests import reference
from tests.helpers import ROOT, run_python


@pytest.fixture(autouse=True)
def _narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_list_names_everything(capsys):
    assert main(["list"]) == 0
    text = capsys.readouterr().out
    assert "…" not in text
    words = set(text.split())
    assert words >= {name for kind in fasttf.catalogue() for name in kind.arrays}
    assert words >= {kind.name for kind in fasttf.catalogue()} | set(OUTPUTS)


def test_demo(capsys):
    assert main(["demo"]) == 0
    text = capsys.readouterr().out
    for part in ("answers agree: all 1,797 labels", "rows/s", "one row"):
        assert part in text


def test_bench_sigmoids(tmp_path, capsys):
    report, picture = tmp_path / "r[1].json", tmp_path / "r.PNG"
    threads = fasttf.build_info()["threads"]
    assert main(["bench", "sigmoids", "--json", str(report), "--plot", str(picture)]) == 0
    assert fasttf.build_info()["threads"] == threads
    text = capsys.readouterr().out
    assert "factor of 2-3" in text
    assert "…" not in text
    assert picture.read_bytes().startswith(b"\x89PNG")

    results = json.loads(report.read_text())
    ours = [r for r in results["arrays"] if not r["function"].startswith("scalar")]
    dtypes = ["float32", "float64"]
    cases = itertools.product(exact.FORMULAS, ["value", "derivative"], dtypes, ["cache", "memory"])
    assert {(r["function"], r["quantity"], r["dtype"], r["place"]) for r in ours} == set(cases)
    assert all(0 < r["worst_ulp"] <= 4 for r in ours if r["quantity"] == "value")
    assert len(results["networks"]) == 18
    for record in results["networks"]:
        assert 0 < record["worst_absolute_error"] < 20 * np.finfo(record["dtype"]).eps
    assert len(results["claim"]) == 16
    assert all(r["holds"] == (r["factor"] >= 2) for r in results["claim"])


@pytest.mark.parametrize("is_derivative", [False, True])
@pytest.mark.parametrize("name", exact.FORMULAS)
def test_the_benchmarks_reference_agrees_with_mpmath(name, is_derivative):
    x, m = np.linspace(-10, 10, 30), reference.MPMATH
    rounded = reference.formulas(m)[name][is_derivative](m.array(x), s=1).astype(float)
    formula = exact.FORMULAS[name][is_derivative]
    assert exact.worst_ulp(formula, x, rounded) <= 0.5
    assert exact.worst_ulp(formula, x, rounded + 3 * np.spacing(rounded)) >= 2.5


@pytest.mark.parametrize(
    ("option", "name", "message"),
    [
        ("--json", "absent/r.json", "folder does not exist"),
        ("--json", ".", "it is a folder"),
        ("--plot", "r.txt", ".png, .svg or .pdf"),
    ],
)
def test_a_bad_destination_is_one_line(tmp_path, capsys, option, name, message):
    assert main(["bench", option, str(tmp_path / name)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("module", "command", "extra", "package"),
    [
        ("sklearn", "demo", "sklearn", "scikit-learn"),
        ("matplotlib", "bench --plot r.png", "plot", "matplotlib"),
    ],
)
def test_a_missing_extra_is_one_line(module, command, extra, package):
    code = f"import sys; sys.modules[{module!r}] = None; import fasttf.__main__"
    result = run_python(code, *command.split(), check=False)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert f'pip install {package}, or pip install ".[{extra}]"' in line


@pytest.mark.parametrize("is_script", [False, True])
def test_a_bad_kernel_set_is_one_line(is_script, tmp_path):
    (tmp_path / "fasttf").write_text("from fasttf.cli import main; main()")
    words = [sys.executable, *([tmp_path / "fasttf"] if is_script else ["-m", "fasttf"]), "list"]
    environment = os.environ | {"FASTTF_ISA": "mmx", "PYTHONPATH": str(ROOT)}
    result = subprocess.run(words, env=environment, capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith("fasttf: FASTTF_ISA=mmx is not a kernel set")


@pytest.mark.parametrize("has_scipy", [True, False])
def test_bench_distances(has_scipy, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(distances, "_SECONDS_PER_CALL", 0)
    if not has_scipy:
        monkeypatch.setitem(sys.modules, "scipy", None)
    report, picture = tmp_path / "r.json", tmp_path / "r.svg"
    assert main(["bench", "distances", "--json", str(report), "--plot", str(picture)]) == 0
    text = capsys.readouterr().out
    assert ("Install SciPy" not in " ".join(text.split())) == has_scipy
    assert "…" not in text
    assert "<svg" in picture.read_text()
    records = json.loads(report.read_text())["distances"]
    assert {record["metric"].split()[0] for record in records} == set(fasttf.distance.METRIC_NAMES)
    compared = [record for record in records if record["speedup_over_scipy"]]
    assert bool(compared) == has_scipy
    assert all(record["worst_relative_difference"] < 1e-5 for record in compared)


def test_bench_layers(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(layers, "SHAPES", [(16, 128, 6), (128, 16, 3)])
    report, picture = tmp_path / "r.json", tmp_path / "r.svg"
    assert main(["bench", "layers", "--json", str(report), "--plot", str(picture)]) == 0
    text, names = capsys.readouterr().out, {kind.name for kind in fasttf.catalogue()}
    assert "…" not in text
    assert set(text.split()) >= names
    assert "<svg" in picture.read_text()
    records = json.loads(report.read_text())["layers"]
    assert {(r["layer"], r["features"]) for r in records} == set(
        itertools.product(names, (16, 128))
    )
    assert all(r["forward_seconds"] > 0 and r["backward_seconds"] > 0 for r in records)


def test_bench_networks(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(networks, "N_ROWS", 50)
    monkeypatch.setattr(networks, "N_CENTERS", 40)
    report, picture = tmp_path / "r.json", tmp_path / "r.svg"
    assert main(["bench", "networks", "--json", str(report), "--plot", str(picture)]) == 0
    text, records = capsys.readouterr().out, json.loads(report.read_text())["networks"]
    assert "…" not in text
    assert "<svg" in picture.read_text()
    assert {record["peer"] for record in records} == {"NumPy", "scikit-learn", "SciPy"}
    assert all(record["model"] in text and record["speedup"] > 0 for record in records)
    assert max(record["worst_difference"] for record in records) < 1e-4
