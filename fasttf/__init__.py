"""A fast CPU engine for networks built from any neural transfer function."""

import importlib

from fasttf import distance, outputs, transforms
from fasttf._catalogue import LayerKind, catalogue
from fasttf._runtime import build_info, set_num_threads
from fasttf.importers import convert
from fasttf.layer import Layer
from fasttf.network import Concat, Network
from fasttf.scale import Scale

__version__ = "0.1.0"

__all__ = [
    "Concat",
    "Layer",
    "LayerKind",
    "Network",
    "Scale",
    "build_info",
    "catalogue",
    "convert",
    "distance",
    "outputs",
    "set_num_threads",
    "transforms",
]


def __getattr__(name: str) -> object:
    if name != "torch":
        raise AttributeError(f"module 'fasttf' has no attribute {name!r}")
    return importlib.import_module("fasttf.torch")
