"""Training as a generator of reports. The window, the command line and the API all drive it."""

import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field
from typing import TypeVar

from bpe_studio.corpus import Skipped
from bpe_studio.errors import BpeError
from bpe_studio.limits import memory_advice
from bpe_studio.progress import REPORT_SECONDS, Progress
from bpe_studio.tokenizer import Tokenizer
from bpe_studio.training.counting import Counted, Counting
from bpe_studio.training.learner import Learner
from bpe_studio.training.options import Plan, TrainingOptions
from bpe_studio.training.sources import CountCache, OpenSources, Source

_Result = TypeVar("_Result")

MEMORY_ADVICE = "train on a sample of the corpus, use fewer threads, or close other programs"


@dataclass(frozen=True)
class Report(Progress):
    tokenizer: Tokenizer | None = None
    """While merging, the model so far; its `stop_reason` is "stopped" until the last report."""
    finished: bool = False
    skipped: Skipped = field(default_factory=Skipped)


Steps = Generator[Report, None, Tokenizer]


def training_steps(
    sources: Sequence[Source], options: TrainingOptions, *, cache: CountCache | None = None
) -> Steps:
    """Trains while it is advanced: leave it to pause, and close it to stop."""
    with memory_advice(MEMORY_ADVICE):
        opened = yield from _listed(sources, options)
        return (yield from steps_after(opened.count(cache), opened.plan, sources))


def _listed(
    sources: Sequence[Source], options: TrainingOptions
) -> Generator[Report, None, OpenSources]:
    """On a thread, since listing a large folder takes too long to go without a report."""
    stopped = threading.Event()
    with ThreadPoolExecutor(1, "bpe-studio") as pool:
        listing = pool.submit(OpenSources, sources, options, stopped.is_set)
        try:
            yield Report("counting", 0, 0)
            while wait([listing], REPORT_SECONDS).not_done:
                yield Report("counting", 0, 0)
        finally:
            stopped.set()
        return listing.result()


def steps_after(counting: Counting, plan: Plan, sources: Sequence[Source] = ()) -> Steps:
    with memory_advice(MEMORY_ADVICE):
        counts, skipped = require_text((yield from _as_reports(counting)), plan, sources)
        learner = Learner(plan, counts)
        yield from _as_reports(learner.index())
        due = 0.0
        while (reason := learner.advance()) is None:
            if time.perf_counter() >= due:
                so_far = Tokenizer(learner.model("stopped"))
                yield Report("merging", len(so_far), learner.target_size, so_far, False, skipped)
                due = time.perf_counter() + REPORT_SECONDS
        tokenizer = Tokenizer(learner.model(reason))
        yield Report("merging", len(tokenizer), learner.target_size, tokenizer, True, skipped)
        return tokenizer


def require_text(counted: Counted, plan: Plan, sources: Sequence[Source]) -> Counted:
    if len(counted.counts):
        return counted
    message, skipped = "there is no text to train on", counted.skipped
    if sources:
        message += f" in {sources[0].path}" + (" or the other sources" if sources[1:] else "")
    if skipped.files or skipped.records:
        message += f" (skipped: {len(skipped.files):,} files, {skipped.records:,} records)"
    if plan.split and plan.split.dropped:
        message += f"; recipe {plan.recipe.name} keeps only words"
    raise BpeError(message)


def _as_reports(work: Generator[Progress, None, _Result]) -> Generator[Report, None, _Result]:
    with closing(work):
        while True:
            try:
                progress = next(work)
            except StopIteration as end:
                result: _Result = end.value
                return result
            yield Report(progress.phase, progress.done, progress.total)
