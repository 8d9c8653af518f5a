"""Reports on the bands of a network's units."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fasttf import Concat, Layer, Network, OneHot, Scale, analysis
from fasttf.analysis import Categories, Interval, Tie, banding

PATTERNS = np.array(list(itertools.product([0, 1], repeat=3)))
PARITY = Network(
    [
        Layer.from_params("value_unit", w=[[-0.47, 0.47, -0.47]]),
        Layer.from_params("value_unit", w=[[3]], bias=-1.5),
    ]
)


def unit(*w, **settings):
    return Network([Layer.from_params("value_unit", w=[w])], **settings)


def test_the_papers_parity_network():
    (hidden,) = banding(PARITY, PATTERNS, np.where(PATTERNS.sum(axis=1) % 2, "odd", "even"))
    assert hidden.is_banded
    assert_allclose([band.mean for band in hidden.bands], [0.0623, 0.4996, 1], atol=5e-5)
    assert [band.classes for band in hidden.bands] == [{"even": 1}, {"odd": 4}, {"even": 3}]
    assert [band.region for band in hidden.bands] == ["zero", "banding", "trigger"]
    assert hidden.region_counts == {"zero": 1, "banding": 4, "trigger": 3}
    assert_allclose(hidden.bands[1].planes, [-(3**-0.5), 3**-0.5])
    assert "x[0] = 1 AND x[1] = 0 AND x[2] = 1" in str(hidden)


def test_it_says_when_a_unit_does_not_band():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    for w in [0.5, 0.5, 0.5], [0, 0, 0]:
        report = banding(unit(*w), X)
        assert not report[0].is_banded
        assert "does not band" in str(report)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("gap", [0, 0.05])
def test_every_hidden_unit_agrees_with_the_definitions(dtype, gap):
    rng = np.random.default_rng(1)
    X, y = rng.integers(2, size=(3000, 6)).astype(float), rng.integers(12, size=3000)
    names, scale = ("value_unit", "tanh", "sine"), Scale(np.full(6, 0.5), 2)
    hidden = Concat(
        [Layer(name, 6, n, 0, dtype) for name, n in zip(names, (2, 1, 34), strict=True)]
    )
    report = banding(Network([scale, hidden, Layer("linear", 37, 1, 0, dtype)]), X, y, gap)
    assert [(u.layer, u.unit) for u in report] == [(0, 0), (0, 1), *((2, i) for i in range(34))]
    for found, activity in zip(report, np.delete(hidden(scale(X)), 2, axis=1).T, strict=True):
        labels, means, counts = analysis.bands(activity, gap)
        if gap:  # otherwise a last bit may join or part two bands
            assert [band.count for band in found.bands] == counts.tolist()
            assert_allclose([band.mean for band in found.bands], means, atol=1e-5)
            assert found.bands[0].classes == pd.Series(y[labels == 0]).value_counts().to_dict()
        assert sum(band.count for band in found.bands) == len(X)
        assert found.region_counts["trigger"] == np.count_nonzero(activity >= 0.95)


@pytest.mark.parametrize("n_rows", [40, 1000, 30_000])
def test_definite_features_hold_in_every_row_of_their_band(n_rows):
    rng = np.random.default_rng(2)
    on, x, noise = np.arange(n_rows) % 2, *rng.normal(size=(2, n_rows))
    table = pd.DataFrame(
        {
            "on": on,
            "x": x,
            "tied": np.where(on, 3 - 2 * x, noise),
            "fixed": np.where(on, noise, 0.1),
        }
    )
    table["nearly tied"], table["nearly fixed"] = x, 7.0
    table.loc[[n_rows - 6, n_rows - 5], ["nearly tied", "nearly fixed"]] = 8
    low, high = banding(unit(1, 0, 0, 0, 0, 0), table)[0].bands
    assert low.definite_features == (Interval("on", 1, 1), Tie("x", "tied", -2, 3))
    assert str(low.definite_features[1]) == "tied = 3 - 2 * x"
    assert high.definite_features == (Interval("on", 0, 0), Interval("fixed", 0.1, 0.1))


def test_definite_features_name_categories():
    colours = ["red", "green", "blue", "grey", "\x1b[2J"]
    table = pd.DataFrame({"colour": colours * 2, "size": ["big", "small", "big", "big", None] * 2})
    layer = Layer.from_params("value_unit", w=[[0, 0, 0.5, 0.5, 2, 0, 0, 0]])
    net = Network(
        [OneHot([range(5), [0, 1, np.nan]]), layer],
        feature_names=table.columns,
        categories={"colour": colours, "size": ["big", "small"]},
    )
    report = banding(net, table[["size", "colour"]])
    low, middle, high = (band.definite_features for band in report[0].bands)
    assert low == (Categories("colour", ("\x1b[2J",)), Categories("size", (None,)))
    assert middle == (Categories("colour", ("blue", "grey")), Categories("size", ("big",)))
    assert "(size is big exactly when colour is red)" in map(str, high)
    assert "\x1b" not in str(report)


def test_refusals():
    with pytest.raises(
        ValueError, match=r"value_unit, lorentzian, sine\. This network's are: tanh"
    ):
        banding(Layer("tanh", 3, 2), PATTERNS)
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        banding(PARITY, [[0, np.nan, 1]])
    with pytest.raises(ValueError, match="8 rows, but y has 2"):
        banding(PARITY, PATTERNS, [0, 1])
    with pytest.raises(TypeError, match="fitted estimator"):
        banding("value_unit", PATTERNS)
