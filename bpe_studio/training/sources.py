"""Files and folders to train on, divided into tasks for threads or a cluster."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from numbers import Real
from pathlib import Path
from typing import NamedTuple

from bpe_studio.corpus import Corpus, Part, ReadOptions, open_corpus
from bpe_studio.errors import BpeError
from bpe_studio.training.count_files import CountFile, open_count_file
from bpe_studio.training.counting import Counted, Counting, check_total, count_streams, read_part
from bpe_studio.training.options import Plan, Splitting, TrainingOptions

_FINEST_WEIGHT = 1_000_000
_HEAVIEST_WEIGHT = 10**12


@dataclass(frozen=True)
class Source:
    path: Path
    options: ReadOptions = field(default_factory=ReadOptions)
    weight: float = 1


class Task(NamedTuple):
    input: Part | CountFile
    weight: int


TaskCounter = Callable[[Sequence[Task], Splitting, int], Counting]
"""Counts tasks, on this many threads if it runs on this machine."""


class CountCache:
    """The last counts made, which serve again until a file or a counting setting changes."""

    def __init__(self) -> None:
        self.key: Hashable = None
        self.counted: Counted | None = None


def count_here(tasks: Sequence[Task], splitting: Splitting, threads: int) -> Counting:
    pipeline = splitting.pipeline()
    streams = (
        read_part(input, pipeline, weight)
        if isinstance(input, Part)
        else input.stream(splitting.scanner_for_pieces(), weight)
        for input, weight in tasks
    )
    return count_streams(streams, sum(task.input.stored_bytes for task in tasks), threads)


class OpenSources:
    """The sources, listed. Count files among them fill in the settings that are not given."""

    def __init__(
        self,
        sources: Sequence[Source],
        options: TrainingOptions,
        cancelled: Callable[[], bool] | None = None,
    ) -> None:
        if not sources:
            raise BpeError("there is no text to train on: add a file or a folder")
        self._inputs: list[Corpus | CountFile] = []
        self._fingerprints: list[Hashable] = []
        weights: list[Fraction] = []
        for source in sources:
            weight = _fraction(source)
            corpus = open_corpus(source.path, source.options, cancelled=cancelled)
            self._fingerprints.append((corpus.fingerprint, weight))
            for input in _count_files_apart(corpus):
                self._inputs.append(input)
                weights.append(
                    weight / (input.settings.scale if isinstance(input, CountFile) else 1)
                )
        # Fractional weights stay exact as whole ones with a common scale.
        self._scale = min(math.lcm(*(weight.denominator for weight in weights)), _FINEST_WEIGHT)
        self._weights = [math.ceil(weight * self._scale) for weight in weights]
        count_files = [input for input in self._inputs if isinstance(input, CountFile)]
        self.plan: Plan = (count_files[0].completed(options) if count_files else options).plan()
        for file in count_files:
            file.check(self.plan)

    def count(self, cache: CountCache | None = None, counter: TaskCounter = count_here) -> Counting:
        splitting, cache = self.plan.splitting, cache or CountCache()
        key = (splitting, *self._fingerprints)
        if cache.counted is None or cache.key != key:
            cache.counted = None
            counts, skipped = yield from counter(self._tasks(), splitting, self.plan.threads)
            check_total(counts.text_bytes)
            listed = (input.skipped for input in self._inputs if isinstance(input, Corpus))
            counted = Counted(replace(counts, scale=self._scale), sum(listed, skipped))
            cache.key, cache.counted = key, counted
        return cache.counted

    def _tasks(self) -> list[Task]:
        find_cut = self.plan.splitting.pipeline().last_cut
        return [
            Task(part, weight)
            for input, weight in zip(self._inputs, self._weights, strict=True)
            if weight
            for part in (input.parts(find_cut) if isinstance(input, Corpus) else [input])
        ]


def _fraction(source: Source) -> Fraction:
    weight = source.weight
    is_number = isinstance(weight, Real) and not isinstance(weight, bool)
    if not is_number or not (weight == 0 or 1 / _FINEST_WEIGHT <= weight <= _HEAVIEST_WEIGHT):
        raise BpeError(
            f"weights: {source.path} needs 0, or a number from 0.000001 to 10^12, not {weight!r}"
        )
    return Fraction(float(weight)).limit_denominator(_FINEST_WEIGHT)


def _count_files_apart(corpus: Corpus) -> list[Corpus | CountFile]:
    found = {
        file: count_file
        for file in corpus.files
        if (file.named or file.format == "parquet")
        and (count_file := open_count_file(Path(file.path)))
    }
    if not found:
        return [corpus]
    rest = tuple(file for file in corpus.files if file not in found)
    if rest:
        # Most likely these are the counts of that very text, which would then count twice.
        raise BpeError(
            f"{corpus.path} holds both text and the count file {next(iter(found)).path}: "
            "move the count file out, or name the files to use"
        )
    return [*found.values()]
