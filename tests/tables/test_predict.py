"""`fasttf predict`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fasttf
from fasttf._tables import text_files
from tests.helpers import megabytes_grown, random_network, run_python
from tests.tables.conftest import CLEAN, TABLE, X, parsed

PREDICT = "predict", "model.ftf", "data.csv"


def test_the_bits_are_pythons(command, net):
    out, err = command(*PREDICT, "--proba", "--keep", "ID")
    found = parsed(out, dtype={"id": str})
    assert list(found) == ["id", "prediction", "proba_big", "proba_small"]
    assert found.id.tolist() == TABLE.id.tolist()
    assert_array_equal(found.prediction, net.predict(X))
    assert_array_equal(found.iloc[:, 2:], net.predict_proba(X))
    assert not err


@pytest.mark.parametrize("name", ["out.csv", "out.CSV.gz", "out.tsv", "out.parquet"])
@pytest.mark.parametrize("n_rows", [0, 120])
def test_formats(name, n_rows, command, net):
    assert command(*PREDICT, "-o", name, data=TABLE[:n_rows].to_csv()) == ("", "")
    found = pd.read_parquet(name) if "parquet" in name else pd.read_csv(name)
    assert found.prediction.tolist() == net.predict(X)[:n_rows].tolist()


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "i2"])
def test_arrays_go_by_position(dtype, command):
    net, rows = random_network([3, 5, 2], "float64"), np.arange(-30, 30).reshape(20, 3) / 4
    net.save("model.ftf")
    np.save("rows.npy", np.asfortranarray(rows.astype(dtype)))
    found = parsed(command("predict", "model.ftf", "rows.npy")[0])
    assert list(found) == ["prediction_0", "prediction_1"]
    assert_array_equal(found, net(rows.astype(dtype).astype(float)))


def test_a_first_row_of_numbers_is_not_lost_as_a_header(command):
    random_network([2, 1], "float32").save("model.ftf")
    assert "--no-header" in command(*PREDICT, data="1.5,2\n3,4\n", status=1)[1]
    assert len(parsed(command(*PREDICT, "--no-header", data="1.5,2\n3,4\n")[0])) == 2
    assert len(parsed(command(*PREDICT, "--keep", "id", data="a,id,b\n3,x,4\n")[0])) == 1
    err = command(*PREDICT, data="a,b\n1,2\n\n3,NA\n", status=1)[1]
    assert "line 4, column 'b': the value is missing" in err


def test_unseen_categories_are_counted(command, net):
    out, err = command(*PREDICT, data=CLEAN + "1,0,0,pink,\n2,0,0,pink,\n3,0,0,teal,\n")
    assert "'colour' has categories that the model has not seen in 3 rows: 'pink', 'teal'" in err
    assert len(parsed(out)) == 123
    strict = [fasttf.OneHot([[0, 1]]), fasttf.Layer("linear", 2, 1)]
    fasttf.Network(strict, feature_names=["c"], categories={"c": ["1", "b"]}).save("model.ftf")
    err = command(*PREDICT, data="c\n1\nb\npink\n", status=1)[1]
    assert "line 4, column 'c': the model does not know the category 'pink'" in err


def test_rows_with_no_values_are_counted(command):
    out, err = command(*PREDICT, data=CLEAN + "7,-,?,,\n8,,,,\n")
    assert "no value that the model uses: 2, the first at line 122" in err
    assert len(parsed(out)) == 122


def test_categories_that_are_easily_confused(command):
    coding = fasttf.OneHot([[0, 1, np.nan], np.float32([0.1, 0.2])])
    layer = fasttf.Layer.from_params("linear", w=[[1, 2, 3, 10, 20]])
    names = {"feature_names": "ab", "categories": {"a": ["", "2"]}}
    fasttf.Network([coding, layer], **names).save("model.ftf")
    assert command(*PREDICT, data="a,b\n2.0,0.1\n,0.2\n")[0].split() == ["prediction", "12", "23"]
    pd.DataFrame({"a": ["", None], "b": [0.1, 0.1]}).to_parquet("data.parquet")
    assert command("predict", "model.ftf", "data.parquet")[0].split() == ["prediction", "11", "13"]


def test_redirected_streams_are_not_replaced(command, monkeypatch):
    Path("log.csv").write_text(CLEAN)
    with monkeypatch.context() as patch, open("log.csv") as source:
        patch.setattr(sys, "stdin", source)
        assert "it is the input" in command("predict", "model.ftf", "-o", "log.csv", status=1)[1]
    with monkeypatch.context() as patch, open("log.csv", "a") as sink:
        patch.setattr(sys, "stdout", sink)
        command(*PREDICT, "-o", f"/dev/fd/{sink.fileno()}")
    assert Path("log.csv").read_text().startswith(CLEAN + "prediction\n")


def test_text_stays_text_in_a_spreadsheet(command):
    ids = ["=1+1", "-5", "+", "@x", 'a,"b"', "-cmd"]
    data = TABLE[:6].assign(**{"=id": ids}).to_csv()
    found = parsed(command(*PREDICT, "--keep", "=id", data=data)[0])
    assert found["'=id"].tolist() == ["'=1+1", "-5", "+", "'@x", 'a,"b"', "'-cmd"]
    found = parsed(command(*PREDICT, "--keep", "=id", "--verbatim", data=data)[0])
    assert found["=id"].tolist() == ids


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failed_run_harms_no_file(name, command, monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK_BYTES", 300)
    command(*PREDICT, "-o", name, data=CLEAN + "9,x,1,red,big\n", status=1)
    assert {path.name for path in Path().iterdir()} == {"model.ftf", "data.csv"}
    Path(name).write_text("precious")
    command(*PREDICT, "-o", name, data=CLEAN + "9,x,1,red,big\n", status=1)
    assert Path(name).read_text() == "precious"
    assert "it is the input" in command(*PREDICT, "-o", "data.csv", status=1)[1]


def test_a_private_file_stays_private(command):
    Path("out.csv").touch(0o600)
    command(*PREDICT, "-o", "out.csv")
    assert Path("out.csv").stat().st_mode & 0o777 == 0o600


def test_standard_input_and_light_imports(command, tmp_path):
    code = """
        import sys
        from fasttf.cli import main
        sys.stdin = open(sys.argv[1])
        assert main(["predict", sys.argv[2], "--proba", "--keep", "id"]) == 0
        assert not {"pandas", "sklearn", "scipy"} & sys.modules.keys()
    """
    expected = command(*PREDICT, "--proba", "--keep", "id", data=TABLE.to_csv(na_rep="NA"))[0]
    assert run_python(code, tmp_path / "data.csv", tmp_path / "model.ftf").stdout == expected


def test_memory_does_not_follow_the_rows(tmp_path):
    random_network([16, 8, 1], "float32").save(tmp_path / "model.ftf")
    setup = f"""
        import os, subprocess
        from fasttf.cli import main
        line = ",".join(["0.123456789012345"] * 16)
        feed = subprocess.Popen(f"yes {{line}} | head -n 2000000", shell=True, stdout=-1)
        sys.stdin = open(feed.stdout.fileno(), closefd=False)
        words = ["predict", {str(tmp_path / "model.ftf")!r}, "--no-header", "-o", os.devnull]
    """
    assert megabytes_grown(setup, "assert main(words) == 0") < 400  # of 576 MB
