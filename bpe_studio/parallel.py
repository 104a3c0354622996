"""Spreading work over threads. The kernels release the GIL, so plain threads use every core."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import chain, islice
from typing import TypeVar

from bpe_studio.errors import whole_number
from bpe_studio.machine import usable_cores
from bpe_studio.progress import REPORT_SECONDS, Progress, Steps

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_THREADS = 256


def thread_count(threads: int | None) -> int:
    wanted = usable_cores() if threads is None else whole_number("threads", threads, least=1)
    return min(wanted, _MOST_THREADS)


def in_background(
    work: Callable[[Callable[[], bool]], _Result], report: Progress
) -> Steps[_Result]:
    """Repeats a report during work that makes none. The work can ask if it has been stopped."""
    stopped = threading.Event()
    with ThreadPoolExecutor(1, "bpe-studio") as pool:
        working = pool.submit(work, stopped.is_set)
        try:
            yield report
            while wait([working], REPORT_SECONDS).not_done:
                yield report
        finally:
            stopped.set()
        return working.result()


def in_order(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int | None
) -> Generator[_Result, None, None]:
    """Like `map`, on threads, and only a few items ahead of the reader."""
    workers, items = thread_count(threads), iter(items)
    first = list(islice(items, 2))
    if workers == 1 or len(first) < 2:
        yield from map(function, chain(first, items))
        return
    pool = ThreadPoolExecutor(workers, "bpe-studio")
    pending: deque[Future[_Result]] = deque()
    try:
        for item in chain(first, items):
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
