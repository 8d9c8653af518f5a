"""The commands after a fault or a signal."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tests.helpers import ROOT, run_python
from tests.tables.conftest import CLEAN

ROWS = CLEAN.split("\n", 1)[1]
PREDICT = "predict", "model.ftf", "-o", "out.csv"


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@contextmanager
def fed_and_left_idle(folder, head, threads, hang_up="SIG_DFL", words=PREDICT):
    """The command on a pipe that stays open, after `head` and enough rows to start on."""
    code = f"""if True:
        import os, signal, sys
        from fasttf._tables import text_files
        from fasttf.cli import main
        os.chdir({str(folder)!r})
        text_files.BLOCK_BYTES = 4096
        signal.signal(signal.SIGINT, signal.default_int_handler)  # whatever this run inherits
        signal.signal(signal.SIGHUP, signal.{hang_up})
        sys.exit(main())
    """
    settings = {"cwd": ROOT, "env": os.environ | {"OMP_NUM_THREADS": threads}, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", code, *words], stdin=-1, stderr=-1, **settings
    ) as process:
        process.stdin.write(head + ROWS * 2)
        process.stdin.flush()
        try:
            yield process
        finally:
            process.kill()


def signal_once_it_writes(process, number, folder):
    while not list(folder.glob(".fasttf-*")) and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(number)


@pytest.mark.parametrize(
    ("number", "threads"), [(signal.SIGTERM, "1"), (signal.SIGINT, "2"), (signal.SIGHUP, "2")]
)
def test_a_signal_leaves_no_draft_and_waits_for_no_input(number, threads, command, tmp_path):
    with fed_and_left_idle(tmp_path, CLEAN, threads) as process:
        signal_once_it_writes(process, number, tmp_path)
        assert (process.wait(60), process.stderr.read()) == (128 + number, "")
    assert names_in(tmp_path) == ["model.ftf"]


def test_ctrl_c_ends_training_that_waits_for_rows(tmp_path):
    words = "train", "-", "--target", "kind", "-o", "model.ftf"
    # Far more than a pipe holds, so the command is deep in its reading when the writing ends.
    with fed_and_left_idle(tmp_path, CLEAN + ROWS * 100, "1", words=words) as process:
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, "")
    assert not names_in(tmp_path)


def test_an_ignored_signal_stays_ignored(command, tmp_path):
    with fed_and_left_idle(tmp_path, CLEAN, "2", hang_up="SIG_IGN") as process:
        signal_once_it_writes(process, signal.SIGHUP, tmp_path)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 1 + 3 * 120


@pytest.mark.parametrize("row", ["9,x,1,red,big\n", "9,1\n"])
def test_a_fault_waits_for_no_input(row, command, tmp_path):
    with fed_and_left_idle(tmp_path, CLEAN + row, "2") as process:
        assert process.wait(60) == 1
        assert process.stderr.read().startswith("fasttf: line 122")
    assert names_in(tmp_path) == ["model.ftf"]


# Ctrl-C as the main thread enters a given function, while the draft exists.
INTERRUPTING = """
    import glob, os, signal, sys, weakref
    import fasttf
    from fasttf.cli import main

    def interrupt(*_):
        signal.raise_signal(signal.SIGINT)

    def watch(frame, event, _):
        if event == "call" and frame.f_code.co_name == sys.argv[2] and glob.glob(".fasttf-*"):
            sys.setprofile(None)
            weakref.finalize(set(), interrupt) if sys.argv[3] == "finalizer" else interrupt()

    os.chdir(sys.argv[1])
    fasttf.set_num_threads(2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.setprofile(watch)
    sys.exit(main(["predict", "model.ftf", "data.csv", "-o", "out.csv"]))
"""


@pytest.mark.parametrize(
    ("function", "manner"),
    [("_acquire_restore", "plain"), ("submit", "finalizer")],
)
def test_ctrl_c_where_an_exception_would_do_harm(function, manner, command, tmp_path):
    (tmp_path / "data.csv").write_text(CLEAN)
    (tmp_path / "out.csv").write_text("earlier")
    result = run_python(INTERRUPTING, tmp_path, function, manner, check=False)
    assert (result.returncode, result.stderr) == (130, "")
    assert names_in(tmp_path) == ["data.csv", "model.ftf", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "earlier"
