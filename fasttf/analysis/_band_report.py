"""What `banding` finds, as records and as text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fasttf.analysis._conditions import Categories, Interval, Tie, all_of, shown


def _planes(*distances: float) -> str:
    return " and ".join(dict.fromkeys(shown(round(distance, 4) + 0.0) for distance in distances))


@dataclass(frozen=True)
class Band:
    """The rows that give a unit nearly the same activity."""

    mean: float
    low: float
    high: float
    count: int
    classes: dict[Any, int]
    """The rows of each class that is there, the commonest first."""
    planes: tuple[float, float]
    """The signed distances of the two planes with the mean activity."""
    region: str
    """That of the mean: "zero", "banding" or "trigger"."""
    definite_features: tuple[Interval | Categories | Tie, ...]

    def __str__(self) -> str:
        classes = ", ".join(f"{shown(label)}: {count}" for label, count in self.classes.items())
        rows = f"{self.count} row{'s' * (self.count > 1)}" + f" ({classes})" * bool(classes)
        text = f"{self.mean:.4f}: {rows}, {self.region} region, at {_planes(*self.planes)}"
        return text + f"\n    {all_of(self.definite_features)}" * bool(self.definite_features)


@dataclass(frozen=True)
class UnitBands:
    """One unit's planes, regions and bands."""

    layer: int
    """Its place among the network's layers."""
    unit: int
    output: str
    bands: tuple[Band, ...]
    trigger_plane: float
    region_counts: dict[str, int]
    region_planes: dict[str, tuple[float, float]]
    """The trigger region lies between its two, and the banding region from those out to its own."""

    @property
    def is_banded(self) -> bool:
        """Whether there are several bands, with more room between them than inside them."""
        inside = sum(band.high - band.low for band in self.bands)
        return 2 * inside < self.bands[-1].high - self.bands[0].low

    def __str__(self) -> str:
        name = f"Unit {self.unit} of layer {self.layer} ({self.output})"
        counts = ", ".join(f"{count} {region}" for region, count in self.region_counts.items())
        summary = f"  Rows by region: {counts}. Trigger plane at {_planes(self.trigger_plane)}."
        if not self.is_banded:
            spread = f"{self.bands[0].low:.4f} to {self.bands[-1].high:.4f}"
            return f"{name} does not band: its activities run from {spread}.\n{summary}"
        lines = (f"  {band}" for band in self.bands)
        return "\n".join([f"{name} has {len(self.bands)} bands.", summary, *lines])


@dataclass(frozen=True, repr=False)
class BandReport:
    """A sequence of units."""

    units: tuple[UnitBands, ...]

    def __len__(self) -> int:
        return len(self.units)

    def __getitem__(self, index: int) -> UnitBands:
        return self.units[index]

    def __iter__(self) -> Iterator[UnitBands]:
        return iter(self.units)

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.units))
