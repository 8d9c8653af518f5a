"""Translates other libraries' fitted models into networks. Importers do no arithmetic on rows."""

import importlib
import os
from typing import Any

from numpy.typing import DTypeLike

from fasttf._inputs import float_dtype
from fasttf.network import Network

# By the package that a model's class comes from. Each has translate(model, dtype).
_IMPORTERS = {
    "sklearn": "scikit_learn",
    "scipy": "scipy_rbf",
    "torch": "pytorch",
    "onnx": "onnx_graphs",
}


def _importer_for(model: Any) -> str:
    if isinstance(model, (str, os.PathLike)):
        return _IMPORTERS["onnx"]
    for base in type(model).__mro__:
        package = base.__module__.partition(".")[0]
        if package in _IMPORTERS:
            return _IMPORTERS[package]
    raise TypeError(
        f"cannot convert {type(model).__name__}: it is not a model from scikit-learn, SciPy, "
        "PyTorch or ONNX"
    )


def convert(model: Any, dtype: DTypeLike | None = None, X: Any = None) -> Network:
    """A network that answers as `model` does: one from scikit-learn, SciPy or PyTorch, or an ONNX
    model or the path of one. Any part that is not modelled raises a TypeError that names it.

    The network keeps the model's precision unless `dtype` is given. It is compared with the model
    on probe rows, or on the first rows of `X`, and a mismatch raises ValueError.
    """
    from fasttf.importers.comparison import compare

    precision = None if dtype is None else float_dtype(dtype)
    importer = importlib.import_module(f"{__name__}.{_importer_for(model)}")
    translation = importer.translate(model, precision)
    compare(translation, X)
    network: Network = translation.network
    return network
