"""The loader trusts nothing."""

import io

import numpy as np
import pytest

import fasttf
from tests.files.reference import SAMPLES, sealed, stage_record, text, words
from tests.helpers import megabytes_grown

TABLE = next(path for path in SAMPLES if path.stem == "table").read_bytes()
LINEAR = "linear", {"w": [[1.0]]}
HUGE = 2**62


def load(data):
    return fasttf.load(io.BytesIO(data))


def test_a_file_cut_at_any_length(tmp_path):
    for length in range(len(TABLE)):
        with pytest.raises(ValueError, match=r"cut short|empty"):
            load(TABLE[:length])
    for length in (0, 5, 24, 31, len(TABLE) - 8):
        (tmp_path / "cut.ftf").write_bytes(TABLE[:length])
        with pytest.raises(ValueError, match=r"cut short|empty"):
            fasttf.load(tmp_path / "cut.ftf")


def test_any_flipped_byte(rng):
    for position in range(len(TABLE)):
        data = bytearray(TABLE)
        data[position] ^= 1 << rng.integers(8)
        with pytest.raises(ValueError, match=r"damaged|not a fasttf model"):
            load(data)


@pytest.mark.parametrize("data", [TABLE + b"\n", TABLE.replace(b"\r\n", b"\n"), b"a,b\n1,2\n" * 9])
def test_other_files(data):
    with pytest.raises(ValueError, match=r"damaged|not a fasttf model"):
        load(data)


def test_a_newer_version_names_both():
    with pytest.raises(ValueError, match=r"format version 2, .* up to version 1"):
        load(sealed(stage_record(*LINEAR), version=2))


def test_a_huge_number_in_any_field_with_a_right_checksum():
    body, n_refused = TABLE[24:-8], 0
    for position in range(0, len(body), 8):
        try:
            load(sealed(body[:position] + words(HUGE) + body[position + 8 :]))
        except ValueError:
            n_refused += 1
    assert n_refused > len(body) / 8 * 0.8  # the rest are numbers, and this is the bits of 2.0


def nested(depth):
    return (text("Network") + words(0, 1)) * depth + stage_record(*LINEAR)


def network(**arrays):
    return stage_record("Network", arrays, [("logistic", LINEAR[1])])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (stage_record("linear", {"w": text("float32") + words(2, HUGE, 4)}), "larger than the"),
        (stage_record("linear", {"w": text("float32") + words(2, HUGE, 0)}), "impossible shape"),
        (stage_record("linear", {"w": text("int8") + words(0, 0)}), "unknown type"),
        (stage_record("linear", {"w": np.ones((1, 1, 1, 1))}), "too many dimensions"),
        (stage_record("linear", {"w": [[np.nan]]}), "w must be finite"),
        (stage_record("linear", {"w": ("text",)}), "no text named 'w'"),
        (stage_record("mahalanobis_gaussian", {"t": [[0] * 9], "Q": 1}), "not stored whole"),
        (stage_record("lstm\x1b[2J", {}), r"no stage or layer named 'lstm\?\[2J'"),
        (stage_record("Select", {"n_inputs": 2, "columns": [2]}), "from 0 to 1, got 2"),
        (stage_record("FunctionalLink", {"n_inputs": 1e4, "degree": 9}), "gives at most"),
        (stage_record(*LINEAR, [LINEAR]), "takes no children"),
        (stage_record(*LINEAR) + words(0), "bytes follow"),
        (text("Network") + words(0, HUGE), "larger than the file"),
        (nested(100_000), "nested at most 64 deep"),
        (network(columns=("a", "b")), "columns must be a list of 1"),
        (network(classes=("a", "b", "c")), "3 classes"),
        (network(classes=("a", "a")), "different labels"),
        (network(classes=("a", "b"), class_types=("<U999999999",)), "unknown types"),
        (network(classes=("1", "300"), class_types=("|i1",)), "300"),
        (network(classes=("a", "b"), heads=("predict",)), "at least one stage"),
        (network(categories=("a", "a"), category_counts=[2]), "twice"),
        (network(categories=("a",), category_counts=[2]), "list of 2"),
        (network(unused_columns=[1]), "out of range"),
        (network(output_shape=[1e18]), "do not make"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_files_with_a_right_checksum(body, message):
    with pytest.raises(ValueError, match=f"^the model file .*{message}"):
        load(sealed(body))


def test_a_small_file_takes_little_memory_whatever_it_describes():
    setup = """
        import io
        from tests.files.reference import sealed, stage_record
        data = sealed(stage_record("FunctionalLink", {"n_inputs": 1000, "degree": 3}))
    """
    assert megabytes_grown(setup, "assert fasttf.load(io.BytesIO(data)).n_outputs > 1e8") < 2
