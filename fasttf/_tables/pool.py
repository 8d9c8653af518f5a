"""Work on a table's batches in all threads, with the results in order."""

import queue
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from fasttf._runtime import build_info, on_one_thread
from fasttf._tables.pipes import PATIENCE_SECONDS, Pipe
from fasttf._tables.source import Batch


def _next_in(pending: queue.SimpleQueue[Any]) -> Any:
    """In short waits: a signal that comes just before a wait is handled only after it."""
    while True:
        with suppress(queue.Empty):
            return pending.get(timeout=PATIENCE_SECONDS)


def in_order(
    function: Callable[[Batch], Any], batches: Iterator[Batch], pipe: Pipe | None
) -> Generator[Any]:
    """A map that reads only a few batches ahead. Close it before their source."""
    n_threads = build_info()["threads"]
    if n_threads == 1 and not pipe:
        yield from map(function, batches)
        return
    pending: queue.SimpleQueue[Future[Any] | None] = queue.SimpleQueue()
    room, is_over = threading.Semaphore(n_threads), threading.Event()

    # In a thread of its own, so that this one sees faults and signals while the input is idle.
    def read() -> None:
        try:
            while not is_over.is_set() and (batch := next(batches, None)):
                pending.put(pool.submit(on_one_thread, function, batch))
                room.acquire()
        finally:
            pending.put(None)

    with ThreadPoolExecutor(n_threads) as pool, ThreadPoolExecutor(1) as reader:
        try:
            reading = reader.submit(read)
            while answer := _next_in(pending):
                yield answer.result()
                room.release()
            reading.result()
        finally:
            is_over.set()
            room.release()
            if pipe:
                pipe.abandon()
