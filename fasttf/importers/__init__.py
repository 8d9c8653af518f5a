"""Translates other libraries' fitted models into networks. Importers do no arithmetic on rows."""

from typing import Any

from numpy.typing import DTypeLike

from fasttf._inputs import float_dtype
from fasttf.network import Network


def convert(model: Any, dtype: DTypeLike | None = None) -> Network:
    """A network that answers as the fitted `model` does.

    It takes scikit-learn's MLPClassifier and MLPRegressor, alone or in a Pipeline after
    StandardScaler or MinMaxScaler, and raises TypeError for anything else. The network keeps the
    model's precision unless `dtype` is given.
    """
    precision = None if dtype is None else float_dtype(dtype)
    if any(base.__module__.startswith("sklearn.") for base in type(model).__mro__):
        from fasttf.importers.scikit_learn import convert_estimator

        return convert_estimator(model, precision)
    raise TypeError(f"cannot convert {type(model).__name__}: it is not a scikit-learn model")
