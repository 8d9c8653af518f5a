"""scikit-learn's conventions for input, kept while tables pass through with their own types."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d, compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, validate_data

from fasttf._inputs import Array, column_names, column_order
from fasttf._targets import read_weights


def _holds_text(X: Any) -> bool:
    cells = np.asarray(X, None if hasattr(X, "dtype") else object)
    return cells.dtype.kind in "UST" or (
        cells.dtype.kind == "O" and any(isinstance(cell, str) for cell in cells.flat)
    )


def checked_input(estimator: Any, X: Any, is_fitting: bool) -> Any:
    """A table as it is, or an array of floats, or one of objects if it holds text."""
    if (labels := column_names(X)) is None:
        if _holds_text(X):
            X = check_array(np.asarray(X, object), dtype=None, ensure_all_finite=False)
        else:
            X = check_array(
                X, dtype=(np.float64, np.float32), ensure_all_finite="allow-nan", input_name="X"
            )
    elif not is_fitting and hasattr(estimator, "feature_names_in_"):
        # The columns are matched by name, in any order, but by convention there are no others.
        known = set(estimator.feature_names_in_)
        if not known.issuperset(labels):
            column_order(labels, tuple(estimator.feature_names_in_), "X")
        return X
    elif not len(X):
        raise ValueError("X has no rows")
    return validate_data(estimator, X, reset=is_fitting, skip_check_array=True)


def require_y(estimator: Any, y: Any) -> None:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None"
        )


def checked_labels(estimator: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Array, Array, Any]:
    """The classes, each row's index among them, and its weight with that of its class."""
    require_y(estimator, y)
    labels = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
    check_consistent_length(X, labels)
    check_classification_targets(labels)
    classes, indices = np.unique(labels, return_inverse=True)
    weights = read_weights(sample_weight, len(labels))
    if estimator.class_weight == "balanced":
        totals = np.bincount(indices, weights)
        factors = (totals.mean() / np.where(totals > 0, totals, 1))[indices]
    elif estimator.class_weight is not None:
        factors = compute_sample_weight(estimator.class_weight, labels)
    else:
        return classes, indices, weights
    return (
        classes,
        indices,
        read_weights(factors * (1 if weights is None else weights), len(labels)),
    )
