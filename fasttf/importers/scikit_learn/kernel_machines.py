"""Support vector machines, kernel ridge regression and k-means."""

from collections.abc import Callable
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from sklearn import cluster, kernel_ridge, svm

from fasttf._inputs import Array
from fasttf.activation import Activation
from fasttf.columns import Select
from fasttf.containers import Concat, Sum
from fasttf.importers.expansions import Expansion, joined
from fasttf.importers.scikit_learn.context import Context, dense, refusal
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.scale import Scale
from fasttf.stage import Stage
from fasttf.voting import Coupling, Votes


def _refused_kernel(model: Any) -> TypeError:
    kernel = model.kernel
    return refusal(model, "with a callable kernel" if callable(kernel) else f"with {kernel=}")


def _support_vectors(model: Any) -> Array:
    if callable(model.kernel) or model.kernel == "precomputed":
        raise _refused_kernel(model)
    return dense(model.support_vectors_).reshape(-1, model.n_features_in_)


def _kernel_sum(model: Any, gamma: float, terms: Expansion) -> list[Stage]:
    kernel = model.kernel
    if kernel in ("rbf", "laplacian") and gamma == 0:
        return terms.constant()
    if kernel == "rbf":
        return terms.radial("gaussian", b=gamma**-0.5)
    if kernel == "laplacian":
        return terms.radial("matern12", b=1 / gamma, metric="cityblock")
    if kernel in ("poly", "polynomial"):
        return terms.of_products("power", gamma, model.coef0, p=model.degree)
    if kernel == "sigmoid":
        return terms.of_products("tanh", gamma, model.coef0)
    if kernel == "linear":
        return terms.linear()
    if kernel == "cosine":
        return terms.cosine()
    raise _refused_kernel(model)


def _decision_values(model: Any, context: Context) -> list[Stage]:
    """Of a machine with one output."""
    centers = _support_vectors(model)
    terms = context.expansion(centers, model.dual_coef_, model.intercept_)
    return _kernel_sum(model, model._gamma, terms)


def _pair_values(model: Any, context: Context) -> list[Stage]:
    """Each class's vectors give a sum against every other class, and a pair adds its two."""
    k = len(model.classes_)
    vectors = _support_vectors(model)
    weights = dense(model.dual_coef_)
    pairs = list(combinations(range(k), 2))
    of_first = [i * (k - 1) + j - 1 for i, j in pairs]
    of_second = [j * (k - 1) + i for i, j in pairs]
    biases = np.zeros((k, k - 1))
    biases.flat[of_first] = model.intercept_
    parts = [slice(*ends) for ends in pairwise([0, *np.cumsum(model.n_support_)])]
    expansions = (
        context.expansion(vectors[part], weights[:, part], bias)
        for part, bias in zip(parts, biases, strict=True)
    )
    sums = Concat(joined(_kernel_sum(model, model._gamma, terms)) for terms in expansions)
    return [sums, Sum([Select(sums.n_outputs, of_first), Select(sums.n_outputs, of_second)])]


def _classifier(model: Any, context: Context) -> Network:
    k, by_class = len(model.classes_), model.decision_function_shape == "ovr"
    if model.break_ties and not by_class:
        raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
    heads: dict[str, Stage]
    if k == 2:  # whose values have the opposite sign
        layers, sign = _decision_values(model, context), -1
        heads = {"predict": Network([Scale(factor=[sign]), Votes(2)])}
    else:
        layers, sign = _pair_values(model, context), 1
        heads = {"predict": Votes(k, graded=model.break_ties)}
        heads |= {"decision_function": Votes(k, graded=True)} if by_class else {}
    if hasattr(model, "predict_proba") and len(model._probA):
        logits = Scale(factor=-sign * model._probA, shift=-model._probB)
        each = Activation("logistic", logits.n_outputs)
        heads["predict_proba"] = Network([logits, each, Coupling(k)])
    return Network(layers, classes=model.classes_, heads=heads)


def _regressor(model: Any, context: Context) -> Network:
    return Network(_decision_values(model, context))


def _one_class(model: Any, context: Context) -> Network:
    classes, heads = np.array([-1, 1], np.intp), {"predict": Activation("step", 1)}
    return Network(_decision_values(model, context), classes=classes, heads=heads)


def _kernel_ridge(model: Any, context: Context) -> Network:
    gamma = 1 / model.n_features_in_ if model.gamma is None else model.gamma
    terms = context.expansion(model.X_fit_, np.atleast_2d(model.dual_coef_.T))
    return Network(_kernel_sum(model, gamma, terms), output_shape=model.dual_coef_.shape[1:])


def _k_means(model: Any, context: Context) -> Network:
    distances = Layer.from_params("radial", context.dtype, t=model.cluster_centers_)
    nearest = Scale(factor=np.full(distances.n_units, -1))
    classes = np.arange(distances.n_units, dtype=np.int32)
    return Network([distances], classes=classes, heads={"predict": nearest})


CLUSTERERS = cluster.KMeans, cluster.MiniBatchKMeans
KERNEL_MACHINES: dict[type, Callable[[Any, Context], Network]] = {
    svm.SVC: _classifier,
    svm.NuSVC: _classifier,
    svm.SVR: _regressor,
    svm.NuSVR: _regressor,
    svm.OneClassSVM: _one_class,
    kernel_ridge.KernelRidge: _kernel_ridge,
} | dict.fromkeys(CLUSTERERS, _k_means)
