"""Every kind's outputs, against the golden values and its plain formula."""

import pickle

import numpy as np
import pytest

from fasttf import Layer
from tests.distance.reference import plain_cdist
from tests.helpers import GOLDEN, assert_same_bits, golden_cases
from tests.layers import cases
from tests.layers.cases import KINDS, Case, names_in, random_case

pytestmark = pytest.mark.usefixtures("isa")


@pytest.mark.parametrize("name", GOLDEN["layers"])
def test_golden(name):
    for (X,), values, expected in golden_cases("layers", name):
        result = Layer.from_params(name, **values)(X)
        np.testing.assert_allclose(result, expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("name", KINDS)
def test_every_tile_edge(name, dtype):
    for d, m in cases.EDGE_SHAPES:
        random_case(name, d, m).check_forward(dtype)


@pytest.mark.parametrize("label", cases.VARIANTS)
def test_options_and_optional_arrays(label, dtype):
    cases.variant_case(label).check_forward(dtype)


@pytest.mark.parametrize("label", cases.METRIC_LABELS)
def test_every_metric(label, dtype):
    case = cases.metric_case("radial", label)
    metric, parameters = case.options["metric"], case.options["metric_params"]
    r = plain_cdist(case.X, case.arrays["t"], metric, **parameters)
    np.testing.assert_allclose(case.Y, abs(r) / case.arrays["b"], 1e-10, 1e-12)
    for name in ("radial", "gaussian", "normalized_gaussian"):
        cases.metric_case(name, label).check_forward(dtype)


@pytest.mark.parametrize("label", ["cityblock", "weighted p=3", "mahalanobis", "cosine"])
def test_every_distance_layer_takes_a_metric(label, dtype):
    for name in names_in("distance"):
        cases.metric_case(name, label).check_forward(dtype)


@pytest.mark.parametrize("name", KINDS)
def test_a_nan_spoils_its_whole_row_and_no_other(name, dtype):
    case = random_case(name)
    layer, X = case.layer(dtype), case.X.astype(dtype)
    expected = layer(X)
    rows, features = [0, 5, 12], [0, 4, 8]
    X[rows, features] = expected[rows] = np.nan
    assert_same_bits(layer(X), expected)


@pytest.mark.parametrize("name", KINDS)
def test_a_drawn_layer_matches_its_formula_and_pickles(name, dtype):
    layer, X = Layer(name, 9, 21, 0, dtype), random_case(name).X
    Case(name, X, layer.astype("float32").params).check_forward(dtype)
    assert_same_bits(pickle.loads(pickle.dumps(layer))(X), layer(X))


@pytest.mark.parametrize("name", KINDS)
def test_nothing_is_written_outside_out(name, dtype):
    case = random_case(name)
    layer, fenced = case.layer(dtype), np.full((15, 23), 99, dtype)
    layer(case.X, out=fenced[1:-1, 1:-1])
    assert_same_bits(fenced, np.pad(layer(case.X), 1, constant_values=99))


@pytest.mark.parametrize("steepness", [50, 500, 1e4])
@pytest.mark.parametrize("name", names_in("window"))
def test_steep_windows(name, steepness, dtype):
    cases.steep_case(name, steepness).check_forward(dtype, cases.steep_tolerance(steepness, dtype))


@pytest.mark.parametrize("name", names_in("window"))
def test_windows_of_a_thousand_features(name, dtype):
    case = random_case(name, 1000, 5)
    assert np.median(abs(case.Y)) > 0.1
    # Each factor near 1 may be rounded the same way.
    case.check_forward(dtype, 1000 * np.finfo(dtype).eps)


@pytest.mark.parametrize("name", ["bicentral", "bicentral_two_slopes", "bicentral_rotated"])
def test_a_windows_tails_keep_their_digits(name, dtype):
    _, arrays = cases.random_inputs(name, 1, 3, 0)
    case = Case(name, np.linspace(-50, 50, 41)[:, None], arrays)
    np.testing.assert_allclose(case.layer(dtype)(case.X), case.Y, 300 * np.finfo(dtype).eps)


@pytest.mark.parametrize("name", names_in("ellipsoid", "per-feature", "window"))
def test_one_remote_feature(name, dtype):
    cases.remote_case(name).check_forward(dtype)


@pytest.mark.parametrize("name", ["gaussian", "multivariate_gaussian", "bicentral", "gaussian_bar"])
def test_centres_far_from_the_origin(name, dtype):
    X, arrays = cases.random_inputs(name, 9, 21, 13)
    Case(name, X + 1e4, arrays | {"t": arrays["t"] + 1e4}).check_forward(dtype)


@pytest.mark.parametrize("distance", [1e2, 1e4, 1e12])
def test_normalized_gaussians_far_from_every_centre(distance, dtype):
    X, arrays = cases.random_inputs("normalized_gaussian", 3, 70, 13)
    X, arrays["b"][41] = X * distance, 2 * arrays["b"].max()
    Y = Layer.from_params("normalized_gaussian", dtype, **arrays)(X)
    np.testing.assert_allclose(Y, np.eye(70)[[41] * 13], atol=1e-30)


@pytest.mark.parametrize("name", ["cubic_bspline", "quadratic_bspline"])
def test_splines_are_exactly_zero_beyond_their_support(name, dtype):
    layer = Layer.from_params(name, dtype, t=[[1.0, 0.0]], b=0.5)
    assert not layer([[2, 0], [1, -1.001], [1e9, 0]]).any()
