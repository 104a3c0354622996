"""Training as a generator of reports. The window, the command line and the API all drive it."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import TypeVar

from bpe_studio.corpus import Skipped
from bpe_studio.errors import BpeError
from bpe_studio.limits import memory_advice
from bpe_studio.progress import REPORT_SECONDS, Progress
from bpe_studio.tokenizer import Tokenizer
from bpe_studio.training.counting import Counting
from bpe_studio.training.learner import Learner
from bpe_studio.training.options import Plan, TrainingOptions
from bpe_studio.training.sources import CountCache, Source, count_sources

_Result = TypeVar("_Result")

MEMORY_ADVICE = "train on a sample of the corpus, use fewer threads, or close other programs"


@dataclass(frozen=True)
class Report(Progress):
    tokenizer: Tokenizer | None = None
    """While merging, the model so far; its `stop_reason` is "stopped" until the last report."""
    finished: bool = False
    skipped: Skipped = field(default_factory=Skipped)


Steps = Generator[Report, None, None]


def training_steps(
    sources: Sequence[Source], options: TrainingOptions, *, cache: CountCache | None = None
) -> Steps:
    """Trains while it is advanced: leave it to pause, and close it to stop."""
    plan = options.plan()
    yield from steps_after(
        count_sources(sources, plan, cache), plan, [str(s.path) for s in sources]
    )


def steps_after(counting: Counting, plan: Plan, origins: Sequence[str] = ()) -> Steps:
    with memory_advice(MEMORY_ADVICE):
        counts, skipped = yield from _as_reports(counting)
        if not len(counts):
            raise no_text(plan, origins, skipped)
        learner = Learner(plan, counts)
        yield from _as_reports(learner.index())
        reason, due = None, 0.0
        while reason is None:
            reason = learner.advance()
            if reason or time.perf_counter() >= due:
                model = learner.model(reason or "stopped")
                progress = ("merging", model.size, learner.target_size)
                yield Report(*progress, Tokenizer(model), reason is not None, skipped)
                due = time.perf_counter() + REPORT_SECONDS


def no_text(plan: Plan, origins: Sequence[str], skipped: Skipped) -> BpeError:
    message = "there is no text to train on"
    if origins:
        message += f" in {origins[0]}" + (" or the other sources" if len(origins) > 1 else "")
    if skipped.files or skipped.records:
        message += f" (skipped: {len(skipped.files):,} files, {skipped.records:,} records)"
    if plan.split and plan.split.dropped:
        message += f"; recipe {plan.recipe.name} keeps only words"
    return BpeError(message)


def _as_reports(work: Generator[Progress, None, _Result]) -> Generator[Report, None, _Result]:
    with closing(work):
        while True:
            try:
                progress = next(work)
            except StopIteration as end:
                result: _Result = end.value
                return result
            yield Report(progress.phase, progress.done, progress.total)
