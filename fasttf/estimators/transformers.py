"""The input transforms as scikit-learn transformers. Each fitted one has its `stage_`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fasttf._inputs import Array
from fasttf.stage import Stage
from fasttf.transforms import CircularInput, FunctionalLink, MinkowskiSphere

_FLOATS = np.float64, np.float32


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _stage_for(self, rows: Array) -> Stage:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Any:
        self.stage_ = self._stage_for(validate_data(self, X, dtype=_FLOATS))
        self._n_features_out = self.stage_.n_outputs
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.stage_(validate_data(self, X, dtype=_FLOATS, reset=False))


class FunctionalLinkTransformer(_Transformer):
    """`fasttf.transforms.functional_link`."""

    def __init__(self, degree: int = 2, harmonics: int = 0, outputs: Sequence[str] = ()) -> None:
        self.degree, self.harmonics, self.outputs = degree, harmonics, outputs

    def _stage_for(self, rows: Array) -> Stage:
        return FunctionalLink(rows.shape[1], self.degree, self.harmonics, self.outputs)


class CircularInputTransformer(_Transformer):
    """`fasttf.transforms.circular_input`."""

    def _stage_for(self, rows: Array) -> Stage:
        return CircularInput(rows.shape[1])


class MinkowskiSphereTransformer(_Transformer):
    """`fasttf.transforms.minkowski_sphere`, by default with the radius of the fitted rows."""

    def __init__(self, p: float = 2, radius: float | None = None) -> None:
        self.p, self.radius = p, radius

    def _stage_for(self, rows: Array) -> Stage:
        if self.radius is None:
            return MinkowskiSphere.fit(rows, self.p)
        return MinkowskiSphere(rows.shape[1], self.p, self.radius)
