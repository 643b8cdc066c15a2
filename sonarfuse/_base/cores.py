"""Running work on several of the processor's cores.

Threads are enough, since kernels, zlib and GDAL release the GIL.
"""

import gc
import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from sonarfuse._base.errors import CancelledError
from sonarfuse._base.progress import Progress, silent, steps

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # more would only queue for the GIL, and each holds its share of memory
_REPORT_EVERY = 0.05  # seconds
_this_thread = threading.local()


def n_cores() -> int:
    """Return the number of threads to work on."""
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return min(len(allowed) or os.cpu_count() or 1, _MOST_THREADS)


def set_up_process() -> None:
    """Prepare a process of our own for working on threads. Call before NumPy loads."""
    # Our threads use every core, and NumPy's own would halve their speed.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Once it has freed a block so large, glibc reuses the memory of smaller ones, and does not
    # ask the system for fresh pages for each temporary array.
    bytes(16 << 20)


@contextmanager
def loading_code() -> Iterator[None]:
    """Spare the garbage collector's search of the many objects that imports and Numba make.

    It would take a sixth of their time, and hold up every thread.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on and not gc.get_freeze_count():  # or we would undo a freeze
            gc.freeze()  # these two move all objects to the oldest generation, which is seldom read
            gc.unfreeze()
        if was_on:
            gc.enable()


def parallel_map(
    work: Callable[[Item, Progress], Result],
    items: Sequence[Item],
    progress: Progress = silent,
    most_at_once: int = _MOST_THREADS,
) -> list[Result]:
    """Run ``work`` on every item, on several threads, and return the results in order."""
    return list(parallel_stream(work, items, progress, most_at_once))


def parallel_stream(
    work: Callable[[Item, Progress], Result],
    items: Sequence[Item],
    progress: Progress = silent,
    most_at_once: int = _MOST_THREADS,
) -> Generator[Result, None, None]:
    """Yield the results of `parallel_map`, working only a little ahead so that memory stays flat.

    ``progress`` is called on the caller's thread alone. A call from inside ``work`` starts no more
    threads.
    """
    n_threads = min(n_cores(), most_at_once, len(items))
    if n_threads < 2 or getattr(_this_thread, "is_worker", False):
        yield from (work(item, step) for item, step in steps(items, progress))
        return
    shares, stopped = dict[int, float](), threading.Event()

    def report(number: int, share: float) -> None:
        if stopped.is_set():
            raise CancelledError("Cancelled.")
        shares[number] = share

    def start(number: int) -> Result:
        _this_thread.is_worker = True
        report(number, 0)
        return work(items[number], partial(report, number))

    ahead: deque[Future[Result]] = deque()
    # rasterio, shapely and Numba swap the process's warning filters for a moment. Two threads that
    # overlap in this can leave every warning silenced, so the filters are put back afterwards.
    with warnings.catch_warnings(), ThreadPoolExecutor(n_threads) as pool:
        try:
            for number in range(len(items)):
                due = range(number + len(ahead), min(number + 4 * n_threads, len(items)))
                ahead.extend(pool.submit(start, n) for n in due)
                while True:
                    progress((number + sum(shares.copy().values())) / len(items))
                    if ahead[0].done() or wait([ahead[0]], _REPORT_EVERY).done:
                        break
                result = ahead.popleft().result()
                shares.pop(number)
                yield result
        finally:
            stopped.set()
    progress(1.0)
