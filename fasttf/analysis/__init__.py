"""Reads a trained network: the bands of value units, and the rules of bicentral units."""

from fasttf.analysis._band_report import Band, BandReport, UnitBands
from fasttf.analysis._banding import banding
from fasttf.analysis._boxes import rules_fire, window_rules
from fasttf.analysis._conditions import Categories, Interval, Tie
from fasttf.analysis._extraction import rules
from fasttf.analysis._planes import band_planes, bands, regions, trigger_feature, trigger_plane
from fasttf.analysis._rule_set import Rule, RuleSet

__all__ = [
    "Band",
    "BandReport",
    "Categories",
    "Interval",
    "Rule",
    "RuleSet",
    "Tie",
    "UnitBands",
    "band_planes",
    "banding",
    "bands",
    "regions",
    "rules",
    "rules_fire",
    "trigger_feature",
    "trigger_plane",
    "window_rules",
]
