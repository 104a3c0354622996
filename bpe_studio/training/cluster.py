"""Counting on a Dask cluster: the same tasks as on one machine, summed on the workers."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from bpe_studio.corpus import Skipped
from bpe_studio.errors import BpeError
from bpe_studio.limits import MIB, memory_advice
from bpe_studio.progress import REPORT_SECONDS, Progress, run_to_end
from bpe_studio.training.counting import Counted, Counting
from bpe_studio.training.counts import summed
from bpe_studio.training.options import Splitting
from bpe_studio.training.sources import Task, count_here

CONNECT_SECONDS = 5
WORKERLESS_SECONDS = 10
"""How long to wait for a worker to join, or to come back."""

_JOBS_PER_THREAD = 4
_MOST_JOB_BYTES = 2048 * MIB
_SUMMED_AT_ONCE = 4
_ADVICE = "count fewer files at a time, or give the workers more memory"


def count_on_cluster(address: str, tasks: Sequence[Task], splitting: Splitting) -> Counting:
    with _connected(address) as client:
        watch = _WorkerWatch(client, address)
        while not (threads := watch.threads()):
            yield Progress("counting", 0, 0)
            time.sleep(REPORT_SECONDS)
        total, done = sum(task.input.stored_bytes for task in tasks), 0
        jobs = _grouped(tasks, min(total // (_JOBS_PER_THREAD * threads), _MOST_JOB_BYTES))
        level = client.map(_count, jobs, splitting=splitting, pure=False)
        # Only the unfinished are held, so that workers can forget counts that have been summed.
        unfinished = {
            f: sum(t.input.stored_bytes for t in job) for f, job in zip(level, jobs, strict=True)
        }
        while len(level) > 1:
            starts = range(0, len(level), _SUMMED_AT_ONCE)
            level = [client.submit(_sum, *level[at : at + _SUMMED_AT_ONCE]) for at in starts]
        while not level[0].done():
            for future in [future for future in unfinished if future.done()]:
                done += unfinished.pop(future)
            watch.threads()
            yield Progress("counting", done, total)
            time.sleep(REPORT_SECONDS)
        counted: Counted = level[0].result()
        return counted


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
    except ImportError:
        raise BpeError('a scheduler needs Dask: run pip install ".[cluster]" in a clone') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BpeError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        with client:
            yield client
    except ImportError as error:
        raise BpeError(f"install BPE Studio on the scheduler and on each worker: {error}") from None
    except KilledWorker:
        raise BpeError(f"workers of {address} keep dying while counting: {_ADVICE}") from None
    except (FutureCancelledError, OSError):
        raise BpeError(f"the connection to the scheduler at {address} was lost") from None


class _WorkerWatch:
    """Dask would wait for workers for ever."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._last_seen = time.monotonic()

    def threads(self) -> int:
        if self._client.status != "running":
            raise ConnectionError
        if threads := sum(self._client.nthreads().values()):
            self._last_seen = time.monotonic()
        elif time.monotonic() - self._last_seen > WORKERLESS_SECONDS:
            raise BpeError(f"the scheduler at {self._address} has no workers: start a dask worker")
        return int(threads)


def _grouped(tasks: Sequence[Task], job_bytes: int) -> list[list[Task]]:
    """Few, large jobs, since each one's distinct pieces must be sent and summed."""
    jobs: list[list[Task]] = [[]]
    size = 0
    for task in tasks:
        if size > job_bytes:
            jobs.append([])
            size = 0
        jobs[-1].append(task)
        size += task.input.stored_bytes
    return jobs


def _count(tasks: Sequence[Task], splitting: Splitting) -> Counted:
    for path in {path for task in tasks for path in task.input.paths}:
        if not path.is_file():
            raise BpeError(f"a worker cannot see {path}: every worker needs it under that path")
    with memory_advice(_ADVICE):
        return run_to_end(count_here(tasks, splitting, 1))


def _sum(*parts: Counted) -> Counted:
    with memory_advice(_ADVICE):
        return Counted(
            summed([part.counts for part in parts]), sum((p.skipped for p in parts), Skipped())
        )
