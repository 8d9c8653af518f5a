"""A fast CPU engine for networks built from any neural transfer function."""

import importlib

from fasttf import _startup, distance, outputs, transforms, voting  # noqa: F401
from fasttf._c_build import get_include, get_library
from fasttf._catalogue import LayerKind, catalogue
from fasttf._runtime import build_info, set_num_threads
from fasttf.activation import Activation
from fasttf.columns import Impute, OneHot, Select
from fasttf.containers import Concat, Sum
from fasttf.importers import convert
from fasttf.initialization import initialize
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.scale import Scale
from fasttf.stage import load
from fasttf.training import train

__version__ = "0.2.0"

__all__ = [
    "Activation",
    "Concat",
    "Impute",
    "Layer",
    "LayerKind",
    "Network",
    "OneHot",
    "Scale",
    "Select",
    "Sum",
    "build_info",
    "catalogue",
    "convert",
    "distance",
    "get_include",
    "get_library",
    "initialize",
    "load",
    "outputs",
    "set_num_threads",
    "train",
    "transforms",
    "voting",
]


def __getattr__(name: str) -> object:
    if name not in ("analysis", "estimators", "plot", "torch"):
        raise AttributeError(f"module 'fasttf' has no attribute {name!r}")
    return importlib.import_module(f"fasttf.{name}")
