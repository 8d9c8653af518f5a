"""Ending a command on Ctrl-C, a scheduler's SIGTERM or a closed terminal."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NoReturn


@contextmanager
def ending_on_signals(draft: Path | None = None) -> Iterator[None]:
    """The handler removes `draft` and ends the process itself.

    An exception from it could land inside `threading`, and leave a lock held, or inside a
    finalizer, and be lost.
    """

    def end(number: int, _: object) -> NoReturn:
        with suppress(OSError):
            if draft:
                draft.unlink(missing_ok=True)
            if os.isatty(2):
                os.write(2, b"\n")  # ends the line of a progress bar
        os._exit(128 + number)

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
                if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                    stack.callback(signal.signal, number, signal.signal(number, end))
        yield
