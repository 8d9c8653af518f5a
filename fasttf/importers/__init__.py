"""Translates other libraries' fitted models into networks. Importers do no arithmetic on rows."""

import importlib
import os
from typing import Any

from numpy.typing import DTypeLike

from fasttf._inputs import FLOAT32, float_dtype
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
    if isinstance(model, type):
        raise TypeError(f"cannot convert the class {model.__name__}; pass a fitted one")
    for base in type(model).__mro__:
        package = base.__module__.partition(".")[0]
        if package in _IMPORTERS:
            return _IMPORTERS[package]
    raise TypeError(
        f"cannot convert {type(model).__name__}: it is not a model from scikit-learn, SciPy, "
        "PyTorch or ONNX"
    )


def convert(
    model: Any, dtype: DTypeLike | None = None, X: Any = None, *, check: bool = True
) -> Network:
    """A network that answers as `model` does: one from scikit-learn, SciPy or PyTorch, or an ONNX
    model or the path of one. Any part that is not modelled raises a TypeError that names it.

    The network keeps the model's precision unless `dtype` is given. Unless `check` is false, it is
    compared with the model on probe rows, or on the first rows of `X`; a mismatch is a ValueError.
    """
    from fasttf.importers.comparison import compare_precisions, compare_with_source, probe_rows

    precision = None if dtype is None else float_dtype(dtype)
    importer = importlib.import_module(f"{__name__}.{_importer_for(model)}")
    wanted = importer.translate(model, precision)
    network: Network = wanted.network
    if check:
        is_narrowed = network.dtype == FLOAT32 != wanted.precision
        own = importer.translate(model, None) if is_narrowed else wanted
        rows = probe_rows(own, X)
        compare_with_source(own, rows)
        if is_narrowed:
            compare_precisions(own.network, network, rows)
    return network
