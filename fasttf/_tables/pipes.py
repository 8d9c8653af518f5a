"""A pipe that can be given up on, since its writer may keep it open and idle for ever."""

import io
import os
import select
import threading
from typing import Any

PATIENCE_SECONDS = 0.05


class Pipe(io.RawIOBase):
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._is_abandoned = descriptor, threading.Event()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._is_abandoned.is_set():
            if select.select([self._descriptor], [], [], PATIENCE_SECONDS)[0]:
                return os.readv(self._descriptor, [buffer])
        return 0

    def abandon(self) -> None:
        """Ends the input for its readers, also for one that is waiting in another thread."""
        self._is_abandoned.set()
