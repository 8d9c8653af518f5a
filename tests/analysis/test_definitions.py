"""The catalogue's functions for bands and boxes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttf import Layer, analysis
from tests.helpers import GOLDEN

NAMES = "window_rules", "rules_fire", "trigger_feature", "trigger_plane", "band_planes"
CASES = [
    (name, case) for name in (*NAMES, "regions", "bands") for case in GOLDEN["utilities"][name]
]


@pytest.mark.parametrize(("name", "case"), CASES)
def test_golden(name, case):
    args = [arg if isinstance(arg, str) else np.array(arg, float) for arg in case["args"]]
    found, expected = getattr(analysis, name)(*args, **case["kwargs"]), case["expected"]
    parts = zip(found, expected, strict=True) if isinstance(found, tuple) else [(found, expected)]
    for actual, wanted in parts:
        assert actual.shape == np.shape(wanted)
        assert_allclose(actual, np.array(wanted, float), rtol=1e-14, atol=1e-16)


@pytest.mark.parametrize("output", ["value_unit", "lorentzian", "sine"])
def test_a_unit_has_the_activity_of_its_planes(output):
    rng = np.random.default_rng(0)
    w, bias, levels = rng.normal(size=(6, 4)), rng.normal(size=6), rng.uniform(0.01, 1, 6)
    layer = Layer.from_params(output, w=w, bias=bias)
    normals = w / np.linalg.norm(w, axis=1, keepdims=True)
    for distances in analysis.band_planes(output, levels, w, bias).T:
        assert_allclose(layer(normals * distances[:, None]).diagonal(), levels, rtol=1e-12)
    assert_allclose(layer(normals * analysis.trigger_plane(output, w, bias)[:, None]).diagonal(), 1)


def test_a_steep_unit_is_its_box():
    rng = np.random.default_rng(0)
    t, b, X = rng.normal(size=(5, 3)), rng.normal(0.3, 0.2, (5, 3)), rng.normal(size=(400, 3))
    fires = analysis.rules_fire(X, *analysis.window_rules(t, b))
    assert 0.05 < fires.mean() < 0.95
    assert_array_equal(fires, Layer.from_params("bicentral", t=t, b=b, s=20)(X) > 0.5)


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("trigger_plane", ("tanh", [[1]]), "value_unit, lorentzian, sine do"),
        ("trigger_plane", ("sine", [[1, 1], [0, 0]]), "unit 1 has weights of 0"),
        ("band_planes", ("value_unit", 1.5, [[1]]), "from 0 to 1"),
        ("band_planes", ("sine", [0.1, 0.2], [[1]] * 3), "each of the 3 units"),
        ("regions", ("relu", [0]), "has no regions"),
        ("regions", ("sine", [np.nan]), "must be finite"),
        ("regions", ("sine", [0], 0.9, 0.2), "0 < eps < 1 - tol"),
        ("bands", ([0, np.inf],), "must be finite"),
        ("bands", (np.ones((3, 2)),), "one unit's values"),
        ("bands", ([1], -1), "gap must be"),
        ("rules_fire", (np.ones((3, 2)), [[0]], [[1]]), r"shape \(n_rules, 2\)"),
    ],
)
def test_refusals(name, args, message):
    with pytest.raises(ValueError, match=message):
        getattr(analysis, name)(*args)
