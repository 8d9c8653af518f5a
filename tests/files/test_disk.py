"""Saving is atomic, and respects what was there."""

import os
import threading

import numpy as np
import pytest

import fasttf
from fasttf import Layer
from tests.files.reference import saved, sealed, stage_record
from tests.helpers import assert_same_bits, megabytes_grown, run_python

SMALL, LARGE = Layer("tanh", 2, 2, 0), Layer("tanh", 300, 301, 0)


@pytest.mark.parametrize("convert", [str, os.fsencode, lambda path: path])
@pytest.mark.parametrize("name", ["mod\u00e8le \u6a21\u578b.ftf", "x" * 255])
def test_any_path(convert, name, tmp_path):
    LARGE.save(convert(tmp_path / name))
    assert saved(fasttf.load(convert(tmp_path / name))) == saved(LARGE)
    assert os.listdir(tmp_path) == [name]


def test_a_layer_and_its_arrays_outlive_the_network_and_the_file(tmp_path):
    path, X = tmp_path / "model.ftf", np.ones((3, 301))
    last = Layer("gaussian", 301, 200, 0)
    fasttf.Network([LARGE, last]).save(path)
    layer, w = fasttf.load(path).layers[1], fasttf.load(path).layers[0].params["w"]
    path.write_bytes(bytes(path.stat().st_size))
    assert_same_bits(w, LARGE.params["w"])
    assert_same_bits(layer.backward(X, X[:, :200])[0], last.backward(X, X[:, :200])[0])
    assert saved(layer) == saved(last)


def test_arrays_of_another_dtype_or_left_out(tmp_path):
    w, bias = np.eye(2, dtype=np.float32), np.array([0.5, 2])
    for arrays, expected in ({"w": w, "bias": bias}, [1.5, 3]), ({"w": w}, [1, 1]):
        (tmp_path / "model.ftf").write_bytes(sealed(stage_record("linear", arrays)))
        assert fasttf.load(tmp_path / "model.ftf")([[1, 1]]).tolist() == [expected]


def test_loading_takes_twice_the_file_and_gives_it_back(tmp_path):
    path = tmp_path / "model.ftf"
    Layer("tanh", 2500, 2500, 0, "float64").save(path)
    work = f"for _ in range(4): fasttf.load({str(path)!r})"
    assert megabytes_grown("", work) < 2.5 * path.stat().st_size / 2**20


def test_errors_name_the_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.ftf"):
        fasttf.load(tmp_path / "absent.ftf")
    with pytest.raises(FileNotFoundError, match="absent"):
        SMALL.save(tmp_path / "absent" / "model.ftf")
    for call in (fasttf.load, SMALL.save):
        with pytest.raises(IsADirectoryError):
            call(tmp_path)
        with pytest.raises(ValueError, match="NUL"):
            call(f"{tmp_path}/a\0b")


def test_a_pipe_is_neither_waited_on_nor_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for call in (fasttf.load, SMALL.save):
        with pytest.raises(ValueError, match="not a regular file"):
            call(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    target, link = tmp_path / "model.ftf", tmp_path / "latest.ftf"
    target.touch(0o600)
    link.symlink_to(target)
    SMALL.save(link)
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (saved(SMALL), 0o600)


def test_a_link_may_lead_to_a_file_that_is_not_there_yet(tmp_path):
    (tmp_path / "latest.ftf").symlink_to("model.ftf")
    (tmp_path / "loop.ftf").symlink_to("loop.ftf")
    SMALL.save(tmp_path / "latest.ftf")
    assert (tmp_path / "model.ftf").read_bytes() == saved(SMALL)
    with pytest.raises(OSError, match="symbolic links"):
        SMALL.save(tmp_path / "loop.ftf")


def test_a_failed_save_leaves_the_old_file_alone(tmp_path):
    SMALL.save(tmp_path / "model.ftf")
    code = """
        import resource, sys, fasttf
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        fasttf.Layer("tanh", 100, 100).save(sys.argv[1])
    """
    assert "File too large" in run_python(code, tmp_path / "model.ftf", check=False).stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [saved(SMALL)]


def test_a_reader_sees_one_whole_model_while_others_save(tmp_path):
    path = tmp_path / "model.ftf"
    SMALL.save(path)
    writers = [threading.Thread(target=model.save, args=[path]) for model in (SMALL, LARGE) * 8]
    for writer in writers:
        writer.start()
        assert fasttf.load(path).n_inputs in (2, 300)
    for writer in writers:
        writer.join()
    assert os.listdir(tmp_path) == ["model.ftf"]


def test_loading_starts_no_threads(tmp_path):
    Layer("gaussian", 200, 5000).save(tmp_path / "model.ftf")
    code = """
        import os, sys, fasttf
        fasttf.set_num_threads(4)
        before = len(os.listdir("/proc/self/task"))
        fasttf.load(sys.argv[1])
        assert len(os.listdir("/proc/self/task")) == before
    """
    assert run_python(code, tmp_path / "model.ftf").returncode == 0
