"""Counting on a Dask cluster: the same parts as on one machine, summed on the workers."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from bpe_studio.corpus import Part
from bpe_studio.counting.counter import summed
from bpe_studio.counting.counts import Counted, added_tallies
from bpe_studio.counting.files import CountFile
from bpe_studio.counting.sources import Groups, count_here
from bpe_studio.errors import BpeError
from bpe_studio.limits import MIB, memory_advice
from bpe_studio.plan import PieceRules
from bpe_studio.progress import REPORT_SECONDS, Progress, Skipped, Steps, run_to_end

CONNECT_SECONDS = 5
WORKERLESS_SECONDS = 10
"""How long to wait for a worker to join or to come back, unless the cluster is adaptive."""

_THREADS_EXPECTED = 32
_JOBS_PER_THREAD = 4
_MOST_JOB_BYTES = 2048 * MIB
_SUMMED_AT_ONCE = 4
_ADVICE = "count fewer files at a time, or give the workers more memory"


def count_on_cluster(address: str, groups: Groups, rules: PieceRules) -> Steps[list[Counted]]:
    with _connected(address) as client:
        watch = _WorkerWatch(client, address)
        # An adaptive cluster starts its workers only once it has been given work.
        threads = watch.threads() or _THREADS_EXPECTED
        total, done = sum(part.stored_bytes for parts in groups for part in parts), 0
        yield Progress("counting", done, total)
        job_bytes = min(total // (_JOBS_PER_THREAD * threads), _MOST_JOB_BYTES)
        # Only the unfinished are held, so that workers can forget counts that have been summed.
        unfinished: dict[Any, int] = {}
        totals = []
        for parts in groups:
            jobs = _grouped(parts, job_bytes)
            level = client.map(_count, jobs, rules=rules, pure=False)
            sizes = (sum(part.stored_bytes for part in job) for job in jobs)
            unfinished.update(zip(level, sizes, strict=True))
            while len(level) > 1:
                starts = range(0, len(level), _SUMMED_AT_ONCE)
                level = [client.submit(_sum, *level[at : at + _SUMMED_AT_ONCE]) for at in starts]
            totals += level
        while not all(future.done() for future in totals):
            for future in [future for future in unfinished if future.done()]:
                done += unfinished.pop(future)
            yield Progress("counting" if watch.threads() else "waiting for workers", done, total)
            time.sleep(REPORT_SECONDS)
        return [future.result() for future in totals]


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
    except KilledWorker:
        raise BpeError(f"workers of {address} keep dying while counting: {_ADVICE}") from None
    except (FutureCancelledError, OSError):
        raise BpeError(f"the connection to the scheduler at {address} was lost") from None
    except (ImportError, RuntimeError) as error:
        cause = error.__cause__ or error  # The scheduler wraps its own failure to import.
        if not isinstance(cause, ImportError):
            raise
        raise BpeError(f"install BPE Studio on the scheduler and on each worker: {cause}") from None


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
        elif time.monotonic() - self._last_seen > WORKERLESS_SECONDS and not self._is_adaptive:
            raise BpeError(f"the scheduler at {self._address} has no workers: start a dask worker")
        return int(threads)

    @cached_property
    def _is_adaptive(self) -> bool:
        """Such a cluster keeps asking its scheduler how many workers the work calls for."""
        asked = self._client.run_on_scheduler(
            lambda dask_scheduler: list(dask_scheduler.counters["op"].components[0])
        )
        return "adaptive_target" in asked


def _grouped(parts: Sequence[Part | CountFile], job_bytes: int) -> list[list[Part | CountFile]]:
    """Few, large jobs, since each one's distinct pieces must be sent and summed."""
    jobs: list[list[Part | CountFile]] = [[]]
    size = 0
    for part in parts:
        if size > job_bytes:
            jobs.append([])
            size = 0
        jobs[-1].append(part)
        size += part.stored_bytes
    return jobs


def _count(parts: Sequence[Part | CountFile], rules: PieceRules) -> Counted:
    for path in {path for part in parts for path in part.paths}:
        if not path.is_file():
            raise BpeError(f"a worker cannot see {path}: every worker needs it under that path")
    with memory_advice(_ADVICE):
        return run_to_end(count_here([parts], rules, 1))[0]


def _sum(*parts: Counted) -> Counted:
    with memory_advice(_ADVICE):
        counts, tallies = summed([part.counts for part in parts]), (part.tallies for part in parts)
        return Counted(counts, sum((p.skipped for p in parts), Skipped()), added_tallies(tallies))
