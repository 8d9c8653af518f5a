"""Work on a table's batches in all threads, with the results in order."""

import queue
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from fasttf._runtime import build_info, on_one_thread
from fasttf._tables.pipes import Pipe
from fasttf._tables.source import Batch


def in_order(
    function: Callable[[Batch], Any], batches: Iterator[Batch], pipe: Pipe | None
) -> Generator[Any, None, None]:
    """A map that reads only a few batches ahead. Close it before their source."""
    n_threads = build_info()["threads"]
    if n_threads == 1 and not pipe:
        yield from map(function, batches)
        return
    pending: queue.SimpleQueue[Future[Any] | None] = queue.SimpleQueue()
    room, is_over, in_use = threading.Semaphore(n_threads), threading.Event(), threading.Lock()

    # In a thread of its own, so that this one sees faults and signals while the input is idle.
    def read() -> None:
        try:
            with in_use:
                while not is_over.is_set() and (batch := next(batches, None)):
                    pending.put(pool.submit(on_one_thread, function, batch))
                    room.acquire()
        finally:
            pending.put(None)

    with ThreadPoolExecutor(n_threads) as pool, ThreadPoolExecutor(1) as reader:
        try:
            reading = reader.submit(read)
            while answer := pending.get():
                yield answer.result()
                room.release()
            reading.result()
        finally:
            is_over.set()
            room.release()
            if pipe:
                pipe.abandon()
            with in_use:  # an executor does not wait for a thread whose start a signal cut short
                pass
