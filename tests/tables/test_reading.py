"""Tables as people save them give the result of a clean one, or a message that names the cause."""

import gzip
import io
from pathlib import Path

import pytest

from fasttf._tables import text_files
from tests.tables.conftest import CLEAN, TABLE

HEADER, BODY = CLEAN.split("\n", 1)
PREDICT = "predict", "model.ftf", "data.csv", "--proba"
TRAIN = "train", "data.csv", "--target", "kind", "--ignore", "id", "--epochs", "1", "-o", "new.ftf"


def saved(**settings):
    return TABLE.to_csv(index=False, **settings)


def as_parquet(table):
    stream = io.BytesIO()
    table.to_parquet(stream, row_group_size=50)
    return stream.getvalue()


ALIKE = {
    "semicolons": (saved(sep=";"),),
    "tabs": (saved(sep="\t"),),
    "pipes": (saved(sep="|"),),
    "mark and CRLF": ("\ufeff" + saved(lineterminator="\r\n"),),
    "CR": (saved(lineterminator="\r"),),
    "quoted": (saved(quoting=1),),
    "spaces": (CLEAN.replace(",", " , "),),
    "empty rows": (f"\n,,,,\n{HEADER}\n\n,,,,\n  \n{BODY}\n , ,,,\n\n",),
    "no last newline": (CLEAN.rstrip(),),
    "trailing separators": (CLEAN.replace("\n", ",\n"),),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0),),
    "Parquet": (as_parquet(TABLE),),
    "Parquet categories": (as_parquet(TABLE.astype({"colour": "category", "age": "Int8"})),),
    **{f"gaps as {gap}": (saved(na_rep=gap),) for gap in ("NA", "?", "NaN", "#N/A", "NULL", " ")},
    "decimal comma": (saved(sep=";", decimal=","), "--decimal-comma"),
    "UTF-16": (saved(sep="\t").encode("utf-16"), "--encoding", "utf-16"),
    "title": ("Weights, 2026\n\n" + CLEAN, "--skip", "1"),
}


@pytest.mark.parametrize("name", ALIKE)
def test_the_same_predictions_and_the_same_model(name, command):
    data, *flags = ALIKE[name]
    assert command(*PREDICT, *flags, data=data) == command(*PREDICT)
    command(*TRAIN)
    expected = Path("new.ftf").read_bytes()
    command(*TRAIN, *flags, data=data)
    assert Path("new.ftf").read_bytes() == expected


def test_order_case_and_extra_columns_do_not_matter(command):
    other = TABLE.iloc[:, ::-1].assign(note='a: "b", c\nd', colour=TABLE.colour.str.upper())
    assert command(*PREDICT, data=other.rename(columns=str.upper).to_csv()) == command(*PREDICT)


REFUSED = {
    "decimal comma": (saved(sep=";", decimal=","), "--decimal-comma"),
    "UTF-16": (CLEAN.encode("utf-16"), "--encoding"),
    "Latin-1 far down": ((CLEAN + "9,1,1,grün,big\n").encode("cp1252"), "--encoding"),
    "title": ("Weights\n" + CLEAN, "--skip"),
    "padded title": ("Weights,,,,\n" + CLEAN, "--skip"),
    "no header": (BODY, "--no-header"),
    "typo": (CLEAN + "\n \n9,1.o,1,red,big\n", "line 124, column 'Mass (kg)': '1.o'"),
    "infinity": (CLEAN + "9,1,inf,red,big\n", "line 122, column 'age': 'inf'"),
    "thousands": (CLEAN + '9,"1,234.5",1,red,big\n', "line 122, column 'Mass (kg)'"),
    "totals": (CLEAN + "Total,3.5,4000,,\n", "line 122 looks like a row of totals"),
    "stray quote": (CLEAN.replace(",big\n", ',"big\n', 1), "is not closed there"),
    "two stray quotes": (CLEAN.replace(",red,", ',"red,', 2), "--multiline"),
    "short row": (CLEAN + "9,1\n", "line 122 has 2 cells"),
    "column twice": (
        TABLE.rename(columns={"colour": "age"}).to_csv(),
        "more than one column 'age'",
    ),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-40], "damaged"),
    "cut Parquet": (as_parquet(TABLE)[:-40], "damaged"),
    "workbook": (b"PK\3\4rest", "workbook"),
    "empty": ("\n", "empty"),
}


@pytest.mark.parametrize("words", [PREDICT, TRAIN], ids=["predict", "train"])
@pytest.mark.parametrize("name", REFUSED)
def test_the_cause_is_named(name, words, command):
    data, cause = REFUSED[name]
    out, err = command(*words, data=data, status=1)
    assert cause in err
    assert not out


@pytest.mark.parametrize("size", range(200, 1100, 97))
def test_blocks_may_end_anywhere(size, command, monkeypatch):
    data = TABLE.assign(note="two\nlines").to_csv(index=False, lineterminator="\r\n")
    expected = command(*PREDICT)
    monkeypatch.setattr(text_files, "BLOCK_BYTES", size)
    assert command(*PREDICT, data=data) == expected
    assert "line 123, column 'age'" in command(*PREDICT, data=CLEAN + " \n9,1,x,,\n", status=1)[1]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_header_may_hold_other_separators(separator, command):
    data = TABLE.rename(columns={"id": "id; or, key"}).to_csv(index=False, sep=separator)
    assert command(*PREDICT, data=data) == command(*PREDICT)


def test_a_cell_may_look_like_rows_if_the_user_says_so(command):
    data = TABLE.assign(kind="a\n,,,,b").to_csv(index=False)
    assert command(*PREDICT, "--multiline", data=data) == command(*PREDICT)


def test_a_path_is_neither_a_pattern_nor_sql(command):
    Path("d1.csv").write_text(HEADER + "\n")
    for name in "d[1].csv", "d*.csv", "it's; --.csv":
        Path(name).write_text(CLEAN)
        assert command("predict", "model.ftf", name, "--proba") == command(*PREDICT)
