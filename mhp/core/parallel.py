"""Thread pools with a thread for each core, and progress bars."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Condition
from typing import TypeVar

from threadpoolctl import threadpool_limits
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

# Past this many, threads wait for the interpreter lock and only add memory.
MAX_THREADS = 16


def get_thread_count() -> int:
    """The number of usable cores, divided among the local processes of a distributed run."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(MAX_THREADS, max(1, (cores or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))))


def show_progress(items: Iterable[Item], title: str, total: int | None = None) -> Iterator[Item]:
    """Show a progress bar on rank 0, once the iteration has lasted a second."""
    total = len(items) if total is None and isinstance(items, Sized) else total
    iterator, start_time = iter(items), time.monotonic()
    # With tqdm's `delay`, `tqdm.write` would draw the bar early and leave it on the line.
    for count, item in enumerate(iterator, 1):
        yield item
        if time.monotonic() > start_time + 1 and count != total:
            is_disabled = os.environ.get("RANK", "0") != "0"
            yield from tqdm(
                iterator, title, total, initial=count, mininterval=1, disable=is_disabled
            )


def map_threaded(
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[Result, None, None]:
    """A lazy, ordered `map` with a bounded number of pending results.

    It changes no process-wide state. BLAS limits are process-wide, so they are the caller's.
    """
    thread_count = get_thread_count()
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(thread_count)

    def submit_items() -> Iterator[Future[Result]]:
        try:
            for item in items:
                yield pool.submit(function, item)
        except Exception as error:  # as with `map`, the earlier results come first
            failure: Future[Result] = Future()
            failure.set_exception(error)
            yield failure

    try:
        for future in submit_items():
            pending.append(future)
            if len(pending) > 2 * thread_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def map_with_progress(
    function: Callable[[Item], Result], items: list[Item], title: str
) -> list[Result]:
    """An eager `map_threaded` with a progress bar, and BLAS at one thread until it returns."""
    with threadpool_limits(1, user_api="blas"):
        return list(show_progress(map_threaded(function, items), title, len(items)))


class WeightedSemaphore:
    """Bounds a quantity across threads, such as the number of pixels in memory."""

    def __init__(self, capacity: int) -> None:
        self._available, self._condition = capacity, Condition()

    @contextmanager
    def acquire(self, weight: int) -> Iterator[None]:
        with self._condition:
            self._condition.wait_for(lambda: self._available >= weight)
            self._available -= weight
        try:
            yield
        finally:
            with self._condition:
                self._available += weight
                self._condition.notify_all()
