"""Nearest neighbours under any metric, mixed tables included."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fasttf._inputs import Array
from fasttf.distance import HeterogeneousMetric, Index
from fasttf.distance.heterogeneous import MIXED_METRICS
from fasttf.estimators._checks import checked_input, checked_labels


class NeighborsClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Votes of the nearest rows, under a HeterogeneousMetric's name or any metric of `cdist`.

    The first kind scales each column itself, and takes nominal columns and gaps. `weights` is
    "uniform" or "distance". A vote also counts its row's sample and class weight. With
    `class_weight`, all the rows together cast one more vote, so that a costly class can win with no
    neighbour. Equal distances go to the earlier row, and equal votes to the class that sorts first.
    """

    classes_: Array
    index_: Index
    _labels: Array
    _votes: Array
    _prior: Array

    def __init__(
        self,
        n_neighbors: int = 1,
        metric: str = "hvdm",
        *,
        metric_params: Mapping[str, Any] | None = None,
        weights: str = "uniform",
        nominal: Sequence[Any] | None = None,
        class_weight: Any = None,
    ) -> None:
        self.n_neighbors, self.metric, self.metric_params = n_neighbors, metric, metric_params
        self.weights, self.nominal, self.class_weight = weights, nominal, class_weight

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._is_mixed()
        return tags

    def _is_mixed(self) -> bool:
        return str(self.metric).lower() in MIXED_METRICS

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> NeighborsClassifier:
        self.__dict__.pop("index_", None)
        if self.weights not in ("uniform", "distance"):
            raise ValueError(f"weights must be 'uniform' or 'distance', got {self.weights!r}")
        if not isinstance(self.n_neighbors, numbers.Integral) or self.n_neighbors < 1:
            raise ValueError(f"n_neighbors must be at least 1, got {self.n_neighbors!r}")
        X = checked_input(self, X, is_fitting=True)
        self.classes_, labels, weights = checked_labels(self, X, y, sample_weight)
        weights = np.ones(len(labels)) if weights is None else weights
        prior = np.bincount(labels, weights) / len(labels)
        self._prior = prior * (self.class_weight is not None)
        if not weights.all():  # such rows must not take a neighbour's place
            kept = weights > 0
            X = X[kept] if isinstance(X, np.ndarray) or hasattr(X, "iloc") else X.filter(kept)
            labels, weights = labels[kept], weights[kept]
        self._labels, self._votes, options = labels, weights, dict(self.metric_params or {})
        if self._is_mixed():
            self.index_ = Index(
                X, HeterogeneousMetric(self.metric, self.nominal, **options).fit(X, labels)
            )
        else:
            self.index_ = Index(X, self.metric, **options)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "index_")

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        queries = checked_input(self, X, is_fitting=False)
        distances, rows = self.index_.kneighbors(queries, self.n_neighbors)
        votes, n_classes = self._votes[rows], len(self.classes_)
        if self.weights == "distance":
            # Beside the nearest, so that rows at a distance of 0 share the whole vote.
            nearest = distances[:, :1]
            votes *= np.divide(
                nearest, distances, out=np.ones(rows.shape), where=distances > nearest
            )
        cells = self._labels[rows] + n_classes * np.arange(len(rows))[:, None]
        totals = np.bincount(cells.ravel(), votes.ravel(), len(rows) * n_classes)
        totals = totals.reshape(-1, n_classes) + self._prior
        shares: Array = totals / totals.sum(axis=1, keepdims=True)
        return shares

    def predict(self, X: Any) -> Array:
        winners = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[winners]
        return labels
