"""A progress bar on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(is_wanted: bool | None, total: int | None) -> Iterator[Callable[[str], None]]:
    """Gives a function that counts a step, with a note. None wants it only on a terminal."""
    if not (sys.stderr and sys.stderr.isatty() if is_wanted is None else is_wanted):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Drawn by this thread, and only now and then, since a step may take microseconds.
    with Progress(console=Console(stderr=True), auto_refresh=False, transient=not is_wanted) as bar:
        bar.console.show_cursor()  # or a signal that ends the process would leave it hidden
        task, due = bar.add_task("", total=total), 0.0

        def advance(note: str) -> None:
            nonlocal due
            bar.update(task, advance=1, description=note)
            if time.monotonic() > due:
                bar.refresh()
                due = time.monotonic() + 0.1

        yield advance
