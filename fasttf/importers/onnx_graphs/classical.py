"""The operators of the ai.onnx.ml domain."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fasttf._inputs import Array
from fasttf.columns import Impute
from fasttf.importers.chain import Chain, is_function
from fasttf.importers.onnx_graphs.formulas import normalized
from fasttf.importers.onnx_graphs.layout import looked_up, selected
from fasttf.importers.onnx_graphs.values import (
    Context,
    Labels,
    Result,
    Rows,
    as_matrix,
    constant,
    matrix,
    rows,
)
from fasttf.scale import Scale

_POST_TRANSFORMS = {"LOGISTIC": "logistic", "SOFTMAX": "softmax"}


def _scaler(_: Context, x: Any, *, offset: Any = 0.0, scale: Any = 1.0) -> Rows:
    center, factor = (rows(x).per_column(np.array(values)) for values in (offset, scale))
    return as_matrix(matrix(x).then(Scale(center, factor)))


def _imputer(
    _: Context,
    x: Any,
    *,
    imputed_value_floats: Any,
    replaced_value_float: float = 0,
    replaced_value_int64: int = 0,
) -> Rows:
    fill = rows(x).per_column(np.array(imputed_value_floats))
    return as_matrix(matrix(x).then(Impute(fill, replaced_value_float)))


def _normalizer(_: Context, x: Any, *, norm: str = "MAX") -> Rows:
    if norm not in ("L1", "L2"):
        raise ValueError(f"its norm is {norm!r}, not 'L1' or 'L2'")
    return as_matrix(normalized(matrix(x), int(norm[1])))


def _linear(x: Any, coefficients: Any, intercepts: Any) -> Chain:
    chain = matrix(x)
    w = np.reshape(coefficients, (-1, chain.width))
    return chain.dense(w, np.broadcast_to(intercepts, len(w)))


def _linear_regressor(
    _: Context,
    x: Any,
    *,
    coefficients: Any,
    intercepts: Any = 0.0,
    targets: int = 1,
    post_transform: str = "NONE",
) -> Rows:
    if post_transform != "NONE":
        raise ValueError(f"its post_transform is {post_transform!r}")
    return as_matrix(_linear(x, coefficients, intercepts))


def _classes(labels: Any, scores: Chain) -> Array:
    if len(labels) != scores.width:
        raise ValueError(f"it has {len(labels)} labels for {scores.width} scores")
    return np.array(labels)


def _linear_classifier(
    _: Context,
    x: Any,
    *,
    coefficients: Any,
    intercepts: Any = 0.0,
    classlabels_ints: Any = (),
    classlabels_strings: Any = (),
    multi_class: int = 0,
    post_transform: str = "NONE",
) -> tuple[Labels, Rows]:
    scores = _linear(x, coefficients, intercepts)
    labels = Labels(scores, _classes(classlabels_strings or classlabels_ints, scores))
    if post_transform == "NONE":
        return labels, as_matrix(scores)
    if post_transform not in _POST_TRANSFORMS:
        raise ValueError(f"its post_transform is {post_transform!r}")
    return labels, as_matrix(scores.apply(_POST_TRANSFORMS[post_transform]))


def _array_feature_extractor(_: Context, x: Any, indices: Any) -> Rows | Labels:
    if isinstance(indices, Labels):
        return looked_up(x, indices)
    return selected(x, np.arange(matrix(x).width)[constant(indices).ravel()])


def _binarizer(_: Context, x: Any, *, threshold: float = 0) -> Labels | Rows:
    if threshold == 0.5 and is_function(rows(x).chain.last, "logistic"):
        return Labels(matrix(x), np.arange(x.chain.width), is_multilabel=True)
    return rows(x).through(x.chain.apply("step", theta=threshold))


def _zip_map(
    _: Context, x: Any, *, classlabels_int64s: Any = (), classlabels_strings: Any = ()
) -> Result:
    return Result(matrix(x), _classes(classlabels_strings or classlabels_int64s, x.chain))


OPERATORS: dict[str, Callable[..., Any]] = {
    "ArrayFeatureExtractor": _array_feature_extractor,
    "Binarizer": _binarizer,
    "Imputer": _imputer,
    "LinearClassifier": _linear_classifier,
    "LinearRegressor": _linear_regressor,
    "Normalizer": _normalizer,
    "Scaler": _scaler,
    "ZipMap": _zip_map,
}
