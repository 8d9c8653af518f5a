"""Pictures of functions, units, networks and runs.

Each function draws on the matplotlib axes `ax`, or on a new figure's, and returns them.
"""

from fasttf._extras import require

require("matplotlib", "plot")

from fasttf.plot._activities import density, regions  # noqa: E402
from fasttf.plot._curves import output  # noqa: E402
from fasttf.plot._examples import example_unit  # noqa: E402
from fasttf.plot._maps import borders, contours, surface  # noqa: E402
from fasttf.plot._runs import comparison, history  # noqa: E402

__all__ = [
    "borders",
    "comparison",
    "contours",
    "density",
    "example_unit",
    "history",
    "output",
    "regions",
    "surface",
]
