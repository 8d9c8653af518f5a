"""fasttf inspect, embed and config."""

import json
import re

import pytest

from fasttf import Layer, Network
from fasttf.cli import main
from tests.files.reference import SAMPLES

TABLE = next(path for path in SAMPLES if path.stem == "table")


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_inspect_takes_any_model(path, capsys):
    assert main(["inspect", str(path)]) == 0
    assert "parameters, in float" in capsys.readouterr().out
    assert main(["inspect", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["stage"]["layers"]


def test_inspect_shows_stages_columns_and_classes(capsys):
    main(["inspect", str(TABLE)])
    shown = capsys.readouterr().out
    for part in ("24 parameters", "softmax 7 -> 3  w 3x7", "'colour': 'red', 'blue'", "3 classes"):
        assert part in shown
    assert "'id': unused" in shown


def test_names_stay_text(tmp_path, capsys):
    odd = ["\x1b[2J[bold]x", "*/ \x9b1m"]
    path = tmp_path / '1 *"\x1b.ftf'
    Network([Layer("softmax", 2, 2)], classes=odd, feature_names=odd).save(path)
    main(["inspect", str(path)])
    main(["embed", str(path)])
    shown = capsys.readouterr().out
    assert "[bold]x" in shown
    assert "unsigned char model_1_ftf[" in shown
    assert not {"\x1b", "\x9b"} & set(shown)


def test_embed_writes_the_files_bytes(tmp_path):
    assert main(["embed", str(TABLE), "-o", str(tmp_path / "m.h"), "--name", "weights"]) == 0
    header = (tmp_path / "m.h").read_text()
    assert f"weights[{TABLE.stat().st_size}]" in header
    assert bytes.fromhex("".join(re.findall("0x(..),", header))) == TABLE.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["embed", "model.ftf", "-o", "model.ftf"], "it is the input"),
        (["embed", "model.ftf", "--name", "x[]; int y"], "C identifier"),
        (["embed", "notes.txt", "-o", "model.h"], "not a fasttf model file"),
        (["inspect", "absent.ftf"], "No such file"),
        (["config"], "--cflags"),
    ],
)
def test_slips_get_one_line_and_change_nothing(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    files = {"model.ftf": TABLE.read_bytes(), "notes.txt": b"notes", "model.h": b"earlier"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert main(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files
