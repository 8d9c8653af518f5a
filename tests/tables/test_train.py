"""`fasttf train`, `compare` and `inspect --data`."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fasttf
from fasttf.estimators import TransferClassifier
from tests.tables.conftest import CLEAN, TABLE, X, parsed

KIND = "data.csv", "--target", "KIND", "--ignore", "id"


def trained(command, *flags, **settings):
    out, err = command("train", *flags, "-o", "new.ftf", "--json", **settings)
    return json.loads(out), fasttf.load("new.ftf"), err


def test_the_model_is_the_estimators_on_all_rows(command):
    report, net, err = trained(command, *KIND, "--hidden", "bicentral:6+s1:2,tanh:3", "--seed", "4")
    model = TransferClassifier([[("bicentral", 6), ("s1", 2)], ("tanh", 3)], random_state=4)
    assert_allclose(net.predict_proba(X), model.fit(X, TABLE.kind).predict_proba(X), rtol=1e-9)
    assert (report["nominal_columns"], report["classes"]) == (["colour"], ["big", "small"])
    assert report["held_out"]["n_rows"] == 24
    assert report["held_out"]["score"] > 0.85
    assert not err


def test_the_score_is_on_rows_that_were_not_fitted(command):
    noise = np.random.default_rng(0).normal(size=(200, 30)).round(2)
    data = "\n".join(",".join(map(str, [*row[1:], row[0] > 0])) for row in noise)
    report, net, _ = trained(command, "data.csv", "--no-header", "--target", "29", data=data)
    assert report["held_out"]["score"] < 0.75
    assert np.mean((net.predict(noise[:, 1:]) == "True") == (noise[:, 0] > 0)) > 0.9


@pytest.mark.parametrize(
    ("y", "flags", "classes"),
    [
        ([1, 2, 3], [], [1, 2, 3]),
        ([1, 2, 3], ["--task", "regression"], None),
        ([0.5, 1.5], [], None),
        ([0.5, 1.5], ["--task", "classification"], ["0.5", "1.5"]),
        (["01", "1"], ["--nominal", "kind"], ["01", "1"]),
        (["01", "02"], [], ["01", "02"]),
        (["none", "missing"], [], ["missing", "none"]),
        (["None", "Mild"], [], ["Mild", "None"]),
        (["yes", "yes", "Yes ", "no"], [], ["no", "yes"]),
        (["a", "A"], [], ["A", "a"]),
    ],
)
def test_the_task(y, flags, classes, command):
    data = TABLE.assign(kind=np.resize(y, 120)).to_csv(index=False)
    assert trained(command, *KIND, "--epochs", "1", *flags, data=data)[0]["classes"] == classes


def test_what_is_left_out_is_told(command):
    report, _, err = trained(command, *KIND, data=TABLE.assign(kind=TABLE.kind[3:]).to_csv())
    assert (report["n_rows"], report["numeric_columns"]) == (117, ["Mass (kg)", "age"])
    assert "target is missing: 3" in err
    assert "no name: 1" in err


def test_a_class_of_one_row_is_told(command):
    assert "typos: 'bigg'" in trained(command, *KIND, data=CLEAN + "9,1,4,red,bigg\n")[2]


def test_a_column_with_typos_is_nominal_only_if_asked(command):
    data = CLEAN + "9,1,4o,red,big\n"
    assert "--nominal" in command("train", *KIND, "-o", "new.ftf", data=data, status=1)[1]
    assert not Path("new.ftf").exists()
    assert "age" in trained(command, *KIND, "--nominal", "age", data=data)[0]["nominal_columns"]


def test_regression_round_trip(command):
    data = TABLE.assign(kind=3 * TABLE["Mass (kg)"] + 100).to_csv(index=False)
    assert "Held-out R^2: 0.9" in command("train", *KIND, "-o", "new.ftf", data=data)[0]
    found = parsed(command("predict", "new.ftf", "data.csv", "--keep", "kind", data=data)[0])
    assert_allclose(found.prediction, found.kind, atol=0.5)


def test_compare(command):
    words = "compare", *KIND, "--functions", "tanh,gaussian", "--folds", "2", "--parameters", "60"
    results = json.loads(command(*words, "--json")[0])
    assert {result["function"] for result in results} == {"tanh", "gaussian"}
    assert f"{results[0]['score']:.4f}" in command(*words)[0]


def test_inspect_adds_rules_or_bands(command):
    words = "inspect", "new.ftf", "--data", "data.csv", "--target", "kind"
    trained(command, *KIND, "--crisp")
    assert "IF " in command(*words)[0]
    assert json.loads(command(*words, "--json")[0])["rules"]["accuracy"] > 0.95
    trained(command, *KIND, "--hidden", "value_unit:2")
    assert "Unit 1 of layer 0" in command(*words)[0]
    units = json.loads(command(*words, "--json")[0])["bands"]["units"]
    assert sum(band["classes"].get("big", 0) for band in units[0]["bands"]) == sum(
        TABLE.kind == "big"
    )
    assert "bicentral" in command("inspect", "model.ftf", "--data", "data.csv", status=1)[1]


def test_a_slip_in_the_options_is_one_line(command, capsys):
    with pytest.raises(SystemExit):
        command("train", *KIND, "-o", "new.ftf", "--hidden", "bicentrl:3")
    (line,) = capsys.readouterr().err.splitlines()
    assert "NAME:UNITS" in line


def test_booleans_are_spelled_alike_from_any_file(command):
    table = TABLE.assign(kind=TABLE.kind == "big")
    table.to_parquet("data.parquet")
    for name in "data.csv", "data.parquet":
        report = trained(command, name, *KIND[1:], data=table.to_csv(index=False))[0]
        assert report["classes"] == ["False", "True"]
    out = command("predict", "new.ftf", "data.parquet", "--keep", "kind")[0]
    assert set(out.replace(",", " ").split()[2:]) == {"False", "True"}


def test_durations_are_not_taken_for_numbers(command):
    TABLE.assign(age=np.arange(120).astype("m8[ms]")).to_parquet("data.parquet")
    training = "train", "data.parquet", *KIND[1:], "-o", "new.ftf"
    for words in training, ("predict", "model.ftf", "data.parquet"):
        assert "column 'age' holds durations" in command(*words, status=1)[1]
    command(*training, "--ignore", "age")


def test_a_nominal_column_of_numbers_may_be_numbers_in_python(command):
    table = TABLE.assign(grade=np.resize([3, 10, 2.5, np.nan], 120), flag=TABLE.age > 40)
    data, flags = table.to_csv(index=False), ("--nominal", "grade", "--nominal", "flag")
    net = trained(command, *KIND, *flags, data=data)[1]
    expected = parsed(command("predict", "new.ftf", "data.csv", "--proba", data=data)[0])
    for types in {}, {"grade": str, "flag": str}:
        rows = parsed(data, dtype=types).drop(columns=["id", "kind"])
        assert_allclose(net.predict_proba(rows), expected.iloc[:, 1:], rtol=1e-12)


def test_slips_in_names_are_pointed_out(command):
    err = command("train", "data.csv", "--target", "color", "-o", "new.ftf", status=1)[1]
    assert "the nearest to 'color' is 'colour'" in err
    err = command("predict", "data.csv", "model.ftf", status=1)[1]
    assert "'data.csv': this is not a fasttf model file" in err
