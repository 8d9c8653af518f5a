"""A fast CPU engine for networks built from any neural transfer function."""

from fasttf import distance, outputs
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
]
