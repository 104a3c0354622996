"""Counting streams of text on all cores."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple

from bpe_studio.batch import Batch
from bpe_studio.corpus import Part, Tally
from bpe_studio.counting.counter import PieceCounter
from bpe_studio.counting.counts import Counted
from bpe_studio.counting.memory import Footprint, sample_advice
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.kernels.scan import Scanner
from bpe_studio.kernels.tables import expected_pieces
from bpe_studio.progress import NOTHING_SKIPPED, REPORT_SECONDS, Progress, Skipped, Steps
from bpe_studio.splitting.chunker import Chunker
from bpe_studio.splitting.pipeline import Pipeline

NO_TALLY = Tally()

_FED_AHEAD = 4


class Countable(NamedTuple):
    """A chunk's text, with what to record about it."""

    text: Batch
    scanner: Scanner
    text_bytes: int
    group: int = 0
    """Each group has counts of its own."""
    weights: Int64s | None = None
    """How many times each segment counts."""
    done: int = 0
    """How far it takes the progress."""
    skipped: Skipped = NOTHING_SKIPPED
    origin: Part | None = None
    """Where to look if the text is not valid UTF-8."""
    tally: Tally = NO_TALLY


Stream = Iterator[Countable]


def read_part(part: Part, pipeline: Pipeline, group: int) -> Stream:
    chunker = Chunker(pipeline, continued=part.starts_at_cut)
    for block in part.read():
        chunk = chunker.feed(block.batch, block.continues)
        text, scanner = chunk.text, chunk.scanner
        done, skipped = block.stored_bytes, block.skipped
        yield Countable(
            text, scanner, text.text_bytes, group, None, done, skipped, part, block.tally
        )


class _Crew:
    """Threads that share streams. One reads from a stream while others count what it gave."""

    def __init__(self, streams: Iterable[Stream], *, is_fed: bool, expected: int) -> None:
        self.done, self._expected = 0, expected
        self.skipped: defaultdict[int, Skipped] = defaultdict(Skipped)
        self.tallies: defaultdict[int, dict[Hashable, Tally]] = defaultdict(dict)
        self._counters: list[dict[int, PieceCounter]] = []
        self._idle = deque(streams)
        self._busy = int(is_fed)
        """How many streams are in some thread's hands, and so may yet give more."""
        self._running, self._stopped = True, False
        self._changed = threading.Condition()

    def set_state(self, *, running: bool, stopped: bool = False) -> None:
        with self._changed:
            self._running, self._stopped = running, stopped
            self._changed.notify_all()

    def feed(self, stream: Stream, seconds: float) -> bool:
        """Reads a stream on the caller's thread for about this long. False once it has ended."""
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            with self._changed:
                if not self._changed.wait_for(lambda: len(self._idle) < _FED_AHEAD, left):
                    break
            work = next(stream, None)
            with self._changed:
                self._changed.notify_all()
                if work is None:
                    self._busy -= 1
                    return False
                self._idle.append(iter([work]))
        return True

    def count(self) -> dict[int, PieceCounter]:
        """One thread's work. Returns its counter for each group that it met."""
        counters: defaultdict[int, PieceCounter] = defaultdict(self._new_counter)
        self._counters.append(counters)
        counter = None
        for work in self._works():
            if counter is not None and counter is not counters[work.group]:
                counter.release_window()
            counter = counters[work.group]
            counter.text_bytes += work.text_bytes  # First, for the advice if memory runs out.
            if not counter.add(work.text, work.scanner, work.weights) and work.origin:
                work.origin.explain_bad_text()
        return counters

    def _new_counter(self) -> PieceCounter:
        counter = PieceCounter()
        with suppress(MemoryError):  # The corpus may well fit in a smaller table.
            counter.reserve(self._expected)
        return counter

    def footprint(self) -> Footprint:
        each = [counter.footprint for own in self._counters for counter in list(own.values())]
        return Footprint.total(each)

    def _works(self) -> Stream:
        """A thread keeps its stream while there are enough for all.

        Text is then counted by the core that read it, which made counting 10% faster.
        """
        stream = None
        while stream := self._turn(stream):
            work = next(stream, None)
            with self._changed:
                is_shared = work is not None and not self._idle
                if is_shared:
                    self._idle.append(stream)
                if is_shared or work is None:
                    self._busy, stream = self._busy - 1, None
                if work is not None:
                    self._note(work)
                self._changed.notify_all()
            if work is not None:
                yield work

    def _turn(self, own: Stream | None) -> Stream | None:
        """Waits until the thread may read, and returns from where. None once all is done."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._stopped or (self._running and (own or self._idle or not self._busy))
            )
            if self._stopped or not (own or self._idle):
                return None
            self._busy += own is None
            return own or self._idle.popleft()

    def _note(self, work: Countable) -> None:
        self.done += work.done
        self.skipped[work.group] += work.skipped
        if work.origin:
            tallies, source = self.tallies[work.group], work.origin.reading
            tallies[source] = tallies.get(source, NO_TALLY) + work.tally


def count_streams(
    streams: Iterable[Stream],
    total: int,
    threads: int,
    *,
    groups: int = 1,
    feed: Stream | None = None,
) -> Steps[list[Counted]]:
    """The threads rest while the generator is not advanced.

    `feed` is read by the caller's thread alone, as a user's database cursor may have to be.
    """
    expected = expected_pieces(total // threads) if feed is None and groups == 1 else 0
    crew = _Crew(streams, is_fed=feed is not None, expected=expected)
    with (
        sample_advice(crew.footprint, is_partial=True),
        ThreadPoolExecutor(threads, "bpe-studio") as pool,
    ):
        try:
            futures = [pool.submit(crew.count) for _ in range(threads)]
            while True:
                if feed and not crew.feed(feed, REPORT_SECONDS):
                    feed = None
                finished, unfinished = wait(futures, 0 if feed else REPORT_SECONDS, FIRST_EXCEPTION)
                by_thread = [future.result() for future in finished]
                if not unfinished:
                    break
                crew.set_state(running=False)
                yield Progress("counting", crew.done, total)
                crew.set_state(running=True)
        finally:
            crew.set_state(running=False, stopped=True)
        counted = []
        for group in range(groups):
            counters = [own[group] for own in by_thread if group in own] or [PieceCounter()]
            # Pairs of tables are summed side by side, so this takes log2(threads) rounds.
            while len(counters) > 1:
                counters.sort(key=len, reverse=True)
                kept = (len(counters) + 1) // 2
                list(pool.map(PieceCounter.absorb, counters[:kept], counters[kept:]))
                for absorbed in counters[kept:]:
                    absorbed.release_table()
                del counters[kept:]
                yield Progress("counting", crew.done, total)
            counted.append(Counted(counters[0].counts(), crew.skipped[group], crew.tallies[group]))
            counters[0].release_table()
    return counted
