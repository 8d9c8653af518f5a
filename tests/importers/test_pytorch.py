"""Converted PyTorch modules against their source."""

import copy

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from torch import nn

import fasttf
import fasttf.torch
from tests.importers.converting import assert_close, convert, kinds
from tests.importers.dense import (
    ACTIVATIONS,
    assert_matches_module,
    batch_norm,
    random_chain,
)

OTHERS = [
    (nn.Softplus(2.0, threshold=1.0), "softplus"),
    (nn.Softplus(threshold=np.inf), "softplus"),
    (nn.Softshrink(0.7), "linear"),
    (nn.Softshrink(0.0), "linear"),
]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def in_precision(module, dtype):
    return copy.deepcopy(module).to(getattr(torch, np.dtype(dtype).name))


@pytest.mark.parametrize(("activation", "layer"), ACTIVATIONS + OTHERS, ids=str)
def test_an_activation_joins_the_layer_before_it_or_stands_alone(activation, layer, dtype):
    model = in_precision(nn.Sequential(nn.Linear(4, 9), nn.Dropout(), activation), dtype)
    model[0].weight.data *= 3
    network = convert(model)
    assert network.dtype == dtype
    assert kinds(network)[0] == layer
    assert not any(isinstance(stage, fasttf.Activation) for stage in network.layers)
    assert_matches_module(network, model)
    model = in_precision(nn.Sequential(activation, nn.Linear(4, 2)), dtype)
    assert_matches_module(convert(model), model)


@pytest.mark.parametrize("seed", range(60))
def test_random_chains(seed, dtype):
    model = in_precision(random_chain(seed), dtype)
    assert_matches_module(convert(model), model)


def test_a_lone_module_and_one_that_is_used_twice():
    linear = nn.Linear(3, 3, bias=False)
    for model in linear, batch_norm(3), nn.Sequential(linear, nn.Tanh(), linear):
        assert_matches_module(convert(model), model)


def test_a_slope_for_each_column():
    model = nn.Sequential(nn.Linear(3, 4), nn.PReLU(4))
    model[1].weight.data = torch.tensor([-1, 0, 0.3, 2])
    assert_matches_module(convert(model), model)


@pytest.mark.parametrize("affine", [True, False])
def test_batch_norm_is_a_scale_that_keeps_the_digits_of_a_large_offset(affine):
    model = nn.Sequential(batch_norm(2, affine=affine), nn.Linear(2, 3)).double().eval()
    model[0].running_mean += 1e9
    network, X = convert(model, "float32"), 1e9 + np.array([[0.25, -1.5]])
    assert (kinds(network), network.dtype) == (["Scale", "linear"], np.float32)
    assert_close(network(X), model(torch.tensor(X)).detach().numpy())


def test_images_are_given_flattened():
    dropouts = nn.Dropout1d(), nn.AlphaDropout(), nn.FeatureAlphaDropout(), nn.Identity()
    model = nn.Sequential(nn.Dropout2d(), nn.Flatten(), nn.Linear(12, 3), *dropouts, nn.ReLU())
    network = convert(model)
    assert kinds(network) == ["relu"]
    assert_matches_module(network, model, (2, 3, 2))


def test_fasttf_layers_stay_as_they_are():
    model = nn.Sequential(fasttf.torch.Layer("bicentral", 3, 5), nn.Linear(5, 2))
    model[0].t.data += 0.5
    assert_matches_module(convert(model), model)
    wide = convert(model, "float64")
    assert (kinds(wide), wide.dtype) == (["bicentral", "linear"], np.float64)


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_half_precision_becomes_float32(half):
    model = random_chain(3).to(half)
    network = convert(model)
    assert (network.dtype, next(model.parameters()).dtype) == (np.float32, half)
    assert_matches_module(network, model.float())


def test_a_training_module_is_evaluated_and_left_alone():
    model = nn.Sequential(nn.Linear(3, 4), batch_norm(4), nn.Dropout(), nn.RReLU().eval())
    state, generator = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    with torch.autocast("cpu"):
        network = fasttf.convert(model)
    assert [module.training for module in model] == [True, True, True, False]
    assert all(torch.equal(state[key], value) for key, value in model.state_dict().items())
    assert torch.equal(generator, torch.get_rng_state())
    original = copy.deepcopy(model)
    model[0].weight.data.zero_()
    assert_matches_module(network, original)


class Doubled(nn.Linear):
    def forward(self, X):
        return 2 * super().forward(X)


class Residual(nn.Sequential):
    def forward(self, X):
        return X + super().forward(X)


def altered(change):
    module = nn.Linear(3, 3)
    change(module)
    return module


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (nn.GroupNorm(1, 3), "GroupNorm at '1.0'"),
        (nn.Mish(), "Mish"),
        (Doubled(3, 3), "Doubled"),
        (Residual(nn.Tanh()), "Residual"),
        (nn.LazyLinear(3), "LazyLinear"),
        (nn.utils.parametrizations.weight_norm(nn.Linear(3, 3)), "ParametrizedLinear"),
        (altered(lambda m: m.register_forward_hook(print)), "Linear.*hooks"),
        (altered(lambda m: m.register_forward_pre_hook(print)), "Linear.*hooks"),
        (altered(lambda m: setattr(m, "forward", abs)), "Linear.*replaced"),
        (nn.BatchNorm1d(3, track_running_stats=False), "BatchNorm1d.*mixes the rows"),
        (nn.Softmax(0), "Softmax.*dim=0"),
        (nn.Flatten(0), "Flatten.*start_dim"),
        (nn.CELU(-1.0), "CELU.*alpha"),
        (nn.Linear(6, 2), "Linear.*takes 6 columns, but is given 3"),
        (nn.Linear(3, 2, dtype=torch.complex64), "Linear.*complex64"),
        (nn.Linear(3, 2, dtype=torch.float64), "Linear.*mixes float64"),
        (nn.Linear(3, 2, device="meta"), "Linear.*no dense values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_modelled_is_named(module, message):
    with pytest.raises(TypeError, match=f"^cannot convert {message}"):
        fasttf.convert(nn.Sequential(nn.Linear(2, 3), nn.Sequential(module)))


@pytest.mark.parametrize("model", [nn.ReLU(), nn.Sequential(), torch.zeros(2)], ids=str)
def test_there_must_be_a_layer(model):
    with pytest.raises(TypeError, match=f"^cannot convert {type(model).__name__}"):
        fasttf.convert(model)


def test_global_hooks_are_refused():
    with (
        nn.modules.module.register_module_forward_hook(print),
        pytest.raises(TypeError, match=r"^cannot convert Linear: global forward hooks"),
    ):
        fasttf.convert(nn.Linear(2, 2))
