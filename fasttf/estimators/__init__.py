"""scikit-learn estimators for networks of any transfer function, and their comparison."""

from fasttf._extras import require

require("sklearn", "sklearn")

from fasttf.estimators.comparison import Result, compare  # noqa: E402
from fasttf.estimators.neighbors import NeighborsClassifier  # noqa: E402
from fasttf.estimators.networks import TransferClassifier, TransferRegressor  # noqa: E402
from fasttf.estimators.transformers import (  # noqa: E402
    CircularInputTransformer,
    FunctionalLinkTransformer,
    MinkowskiSphereTransformer,
)

__all__ = [
    "CircularInputTransformer",
    "FunctionalLinkTransformer",
    "MinkowskiSphereTransformer",
    "NeighborsClassifier",
    "Result",
    "TransferClassifier",
    "TransferRegressor",
    "compare",
]
