"""ONNX files, good and bad, in Python and on the command line."""

import pickle
import sys

import numpy as np
import onnx
import pytest

import fasttf
from fasttf.cli import main
from tests.importers.converting import assert_close
from tests.importers.graphs import build

W = np.arange(12.0).reshape(4, 3) / 10
MODEL = build(lambda g, x: g.Tanh(g.MatMul(x, W)))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "folder").mkdir()
    onnx.save(MODEL, tmp_path / "folder" / "model.onnx")
    return tmp_path / "folder" / "model.onnx"


@pytest.fixture
def side_file(path):
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="w", size_threshold=0)
    return path.with_name("w")


def error_of_command(path, capsys, output=None):
    assert main(["convert", str(path), "-o", str(output or path.with_name("out.ftf"))]) == 1
    assert not path.with_name("out.ftf").exists()
    (line,) = capsys.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize(("flags", "name"), [([], "float32"), (["--dtype", "float64"], "float64")])
def test_the_command(path, capsys, flags, name):
    output = path.with_suffix(".ftf")
    assert main(["convert", str(path), "-o", str(output), *flags]) == 0
    assert capsys.readouterr().out == f"Wrote {str(output)!r}: inputs 4, outputs 3, {name}\n"
    network = fasttf.load(output)
    assert network.dtype == name
    assert_close(network(np.eye(4)), np.tanh(W))


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.write_bytes(b""), "is not an ONNX model"),
        (lambda path: path.write_text("a,b\n1,2\n"), "is not an ONNX model"),
        (lambda path: path.write_bytes(pickle.dumps({})), "it is a pickle"),
        (lambda path: pytest.importorskip("torch").save({}, path), "such as a .pt"),
        (lambda path: fasttf.Layer("relu", 2, 2).save(path), "a fasttf model already"),
        (lambda path: onnx.save(build(lambda g, x: g.Cos(x)), path), "cannot convert 'Cos'"),
    ],
)
def test_a_wrong_file_gets_one_line(path, capsys, write, message):
    write(path)
    assert message in error_of_command(path, capsys)


def test_the_command_keeps_its_input(path, capsys):
    assert "it is the input" in error_of_command(path, capsys, output=path)


def test_the_command_names_the_extra_that_it_needs(path, capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "fasttf.importers.onnx_graphs", raising=False)
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "this needs onnx" in error_of_command(path, capsys)


def test_a_file_that_is_cut_short(path):
    model = onnx.load(path)
    del model.opset_import[1:]
    data = model.SerializeToString()
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match="cut short"):
            fasttf.convert(path)


def test_a_side_file_is_found_from_any_working_folder(path, side_file, monkeypatch):
    monkeypatch.chdir(side_file.parent.parent)
    assert_close(fasttf.convert("folder/model.onnx")(np.eye(4)), np.tanh(W))


def test_a_side_file_that_is_short_or_missing(path, side_file, capsys):
    side_file.write_bytes(b"1234")
    assert "keeps weights in 'w', which cannot be read" in error_of_command(path, capsys)
    side_file.unlink()
    assert "keeps weights in 'w', which is missing" in error_of_command(path, capsys)


@pytest.mark.parametrize("value", ["-1", "49", str(2**70), "many"])
@pytest.mark.parametrize("key", ["offset", "length"])
def test_weights_that_lie_beyond_the_side_file(path, side_file, key, value):
    model = onnx.load(path, load_external_data=False)
    (entry,) = (entry for entry in model.graph.initializer[0].external_data if entry.key == key)
    entry.value = value
    path.write_bytes(model.SerializeToString())
    with pytest.raises(ValueError, match="keeps weights in 'w', which cannot be read"):
        fasttf.convert(path)


def test_a_model_in_memory_has_no_folder(path, side_file, monkeypatch):
    monkeypatch.chdir(side_file.parent)
    with pytest.raises(ValueError, match="pass the model's path"):
        fasttf.convert(onnx.load(path, load_external_data=False))


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_a_side_file_outside_the_folder_is_not_read(path, side_file, tmp_path, way):
    side_file.symlink_to(side_file.rename(tmp_path / "w"))
    model = onnx.load(path, load_external_data=False)
    locations = {"relative": "../w", "absolute": str(tmp_path / "w"), "link": "w"}
    model.graph.initializer[0].external_data[0].value = locations[way]
    path.write_bytes(model.SerializeToString())
    with pytest.raises(ValueError, match="outside its folder"):
        fasttf.convert(path)


def test_only_a_whole_model_converts():
    with pytest.raises(TypeError, match=r"^cannot convert GraphProto"):
        fasttf.convert(MODEL.graph)
