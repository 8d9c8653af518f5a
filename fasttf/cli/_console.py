"""Standard output, for tables and trees."""

from rich.console import Console


def plain_console() -> Console:
    """Markup is off, so that brackets in anyone's text print as they are."""
    return Console(markup=False, highlight=False, emoji=False)
