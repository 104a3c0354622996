"""Counting streams of text on all cores."""

import threading
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import NamedTuple

import numpy as np

from bpe_studio import limits
from bpe_studio.batch import Batch
from bpe_studio.corpus import Part, Skipped
from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.kernels.scan import Scanner
from bpe_studio.progress import REPORT_SECONDS, Progress
from bpe_studio.splitting.chunker import Chunker
from bpe_studio.splitting.pipeline import Pipeline
from bpe_studio.training.counts import PieceCounter, PieceCounts


class Work(NamedTuple):
    """A chunk to count."""

    text: Batch
    scanner: Scanner
    text_bytes: int
    """Weighted."""
    weights: Int64s | None = None
    """By segment."""
    done: int = 0
    """How far it takes the progress."""
    skipped: Skipped = Skipped()
    origin: Part | None = None
    """Where to look if the text is not valid UTF-8."""


Stream = Generator[Work, None, None]


class Counted(NamedTuple):
    counts: PieceCounts
    skipped: Skipped


Counting = Generator[Progress, None, Counted]


def check_total(total: int) -> None:
    if total > limits.HIGHEST_COUNT:
        raise BpeError("the weighted counts add up to more than 64 bits hold: make them smaller")


def read_part(part: Part, pipeline: Pipeline, weight: int) -> Stream:
    chunker = Chunker(pipeline)
    for block in part.read():
        text = chunker.feed(block.batch, block.continues).prepared.text
        weights = None if weight == 1 else np.full(len(text.starts), weight, np.int64)
        size = text.text_bytes * weight
        yield Work(text, pipeline.scanner, size, weights, block.stored_bytes, block.skipped, part)


class _Crew:
    """Threads that share streams. One reads from a stream while others count what it gave."""

    def __init__(self, streams: Iterable[Stream]) -> None:
        self.idle = deque(streams)
        self.done, self.skipped = 0, Skipped()
        self._reading = 0
        self._running, self._stopped = True, False
        self._changed = threading.Condition()

    def set_state(self, *, running: bool, stopped: bool = False) -> None:
        with self._changed:
            self._running, self._stopped = running, stopped
            self._changed.notify_all()

    def count(self) -> PieceCounter:
        counter = PieceCounter()
        while (work := self._next_work()) is not None:
            if not counter.add(work.text, work.scanner, work.weights) and work.origin:
                work.origin.explain_bad_text()
            counter.text_bytes += work.text_bytes
        return counter

    def _may_go_on(self) -> bool:
        return self._stopped or (self._running and bool(self.idle or not self._reading))

    def _next_work(self) -> Work | None:
        while True:
            with self._changed:
                self._changed.wait_for(self._may_go_on)
                if self._stopped or not self.idle:
                    return None
                stream = self.idle.popleft()
                self._reading += 1
            work = next(stream, None)
            with self._changed:
                self._reading -= 1
                self._changed.notify_all()
                if work is not None:
                    self.idle.appendleft(stream)
                    self.done += work.done
                    self.skipped += work.skipped
                    return work


def count_streams(streams: Iterable[Stream], total: int, threads: int, scale: int = 1) -> Counting:
    """The threads rest while the generator is not advanced."""
    crew = _Crew(streams)
    with ThreadPoolExecutor(threads, "bpe-studio") as pool:
        try:
            futures = [pool.submit(crew.count) for _ in range(threads)]
            while True:
                finished, unfinished = wait(futures, REPORT_SECONDS, FIRST_EXCEPTION)
                counters = [future.result() for future in finished]
                if not unfinished:
                    break
                crew.set_state(running=False)
                yield Progress("counting", crew.done, total)
                crew.set_state(running=True)
        finally:
            crew.set_state(running=False, stopped=True)
        del futures, finished
        # Pairs of tables are summed side by side, so this takes log2(threads) rounds.
        while len(counters) > 1:
            counters.sort(key=len, reverse=True)
            kept = (len(counters) + 1) // 2
            list(pool.map(PieceCounter.absorb, counters[:kept], counters[kept:]))
            del counters[kept:]
            yield Progress("counting", crew.done, total)
    return Counted(counters[0].counts(scale), crew.skipped)
