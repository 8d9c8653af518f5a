"""Distances and nearest neighbours, with the signatures of scipy.spatial.distance."""

from fasttf.distance._named import METRIC_NAMES
from fasttf.distance.heterogeneous import HeterogeneousMetric, probability_embedding
from fasttf.distance.matrices import cdist, pdist
from fasttf.distance.neighbors import Index, kneighbors

__all__ = [
    "METRIC_NAMES",
    "HeterogeneousMetric",
    "Index",
    "cdist",
    "kneighbors",
    "pdist",
    "probability_embedding",
]
