"""Okabe & Ito's colours, which stay apart for colour-blind readers."""

COLOURS = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000", "#999999"
