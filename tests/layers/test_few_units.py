"""A layer of few units runs its lanes over the rows of a tall batch, and no bit may show it."""

import numpy as np
import pytest

from fasttf import Layer, Network
from tests.helpers import assert_same_bits, random_layer, unaligned
from tests.layers.cases import KINDS, Case, random_inputs

pytestmark = pytest.mark.usefixtures("isa")


def in_short_batches(stage, X):
    return np.vstack([stage(X[first : first + 3].copy()) for first in range(0, len(X), 3)])


@pytest.mark.parametrize("name", KINDS)
def test_a_tall_batch_has_the_bits_of_short_ones(name, dtype):
    for d, m in (1, 1), (2, 1), (3, 2), (4, 3), (9, 1), (37, 3), (2, 7), (3, 19), (2, 47):
        X, arrays = random_inputs(name, d, m, 437)
        X[5, 0], X[430, -1], X[100] = np.nan, np.inf, 1e30
        layer, X = Layer.from_params(name, dtype, **arrays), X.astype(dtype)
        assert_same_bits(layer(X), in_short_batches(layer, X))


@pytest.mark.parametrize("name", ["bicentral", "gaussian_bar", "multivariate_gaussian"])
def test_missing_features_are_left_out(name, dtype):
    X, arrays = random_inputs(name, 4, 1, 200)
    X[::3, 1] = X[::5, 3] = np.nan
    layer = Layer.from_params(name, dtype, **arrays, missing="marginalize")
    assert np.isfinite(layer(X)).all()
    assert_same_bits(layer(X), in_short_batches(layer, X))


@pytest.mark.parametrize("name", ["tanh", "gaussian", "conical", "bicentral_rotated"])
def test_values_and_gradients_follow_the_formula(name, dtype):
    for m in 1, 3:
        case = Case(name, *random_inputs(name, 3, m, 421))
        case.check_forward(dtype)
        case.check_backward(dtype)


@pytest.mark.parametrize("d", [2, 7, 16, 33, 256, 259, 601, 1024])
def test_fortran_order_has_the_bits_of_c_order(d, dtype):
    X = np.random.default_rng(d).normal(size=(1571, d)).astype(dtype)
    columns = np.asfortranarray(X)
    layouts = columns, columns[:47], columns[3:52], columns[:, ::-1], columns[::2], unaligned(X.T).T
    for m in 1, 2, 3:
        layer = random_layer("tanh", d, m, dtype)
        for stage in layer, Network([layer, random_layer("linear", m, 2, dtype)]):
            for rows in *layouts, columns.astype(np.float32), columns.astype(float):
                assert_same_bits(stage(rows), stage(rows.copy("C")))
        out = np.empty((len(X), m), dtype, "F")
        assert_same_bits(layer(columns, out), layer(X))


def test_the_first_bad_row_of_fortran_order_is_named(dtype):
    net = Network([random_layer("logistic", 9, 1, dtype)], classes=["no", "yes"])
    X = np.zeros((500, 9), dtype, "F")
    X[301, 2], X[77, 6], X[78, 8] = np.nan, np.inf, np.nan
    with pytest.raises(ValueError, match="infinity at row 77, column 6"):
        net.predict(X)


@pytest.mark.parametrize("name", ["tanh", "gaussian"])
@pytest.mark.parametrize("d", [1, 16, 17])
def test_a_few_rows_through_many_units_have_the_bits_of_many(name, d, dtype):
    X, arrays = random_inputs(name, d, 1219, 12)
    layer, X = Layer.from_params(name, dtype, **arrays), X.astype(dtype)
    for n_rows in range(1, 6):
        assert_same_bits(layer(X[:n_rows]), layer(X)[:n_rows])


@pytest.mark.parametrize(("d", "m"), [(48, 3), (257, 2), (300, 4), (515, 7), (700, 8), (600, 67)])
def test_units_of_many_features_have_the_bits_that_one_row_gives(d, m, dtype):
    case = Case("tanh", *random_inputs("tanh", d, m, 11))
    case.check_forward(dtype)
    layer, X = case.layer(dtype), case.X.astype(dtype)
    for stage in layer, Network([random_layer("relu", d, d, dtype), layer]):
        assert_same_bits(stage(X), in_short_batches(stage, X))
