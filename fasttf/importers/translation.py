"""What an importer hands over."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fasttf._inputs import Array
from fasttf.network import Network
from fasttf.stage import Stage

Precision = np.dtype[Any]


class Translation(NamedTuple):
    network: Network
    precision: Precision
    """That of the rows which the source takes."""
    ask_source: Callable[[Array], Mapping[str, Any]] | None
    """Its answers for encoded rows, by the network's method; None if it cannot run here."""
    typical_inputs: Mapping[Stage, Array] = {}
    """Rows of the kind that some stages were fitted on, such as support vectors."""
    has_narrow_steps: bool = False
    """Whether the source rounds to float32 somewhere, whatever its rows are."""
