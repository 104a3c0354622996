"""A training run as a generator of progress. The window, the command line and the API drive it."""

import time

from bpe_studio.counting.counts import Counted
from bpe_studio.counting.sources import MEMORY_ADVICE, CountCache, count_sources, list_sources
from bpe_studio.limits import memory_advice
from bpe_studio.model import StopReason
from bpe_studio.plan import Plan
from bpe_studio.progress import REPORT_SECONDS, Progress, Steps
from bpe_studio.project import Project
from bpe_studio.tokenizer import Tokenizer
from bpe_studio.training.learner import Learner


def training_steps(project: Project, *, cache: CountCache | None = None) -> Steps[Tokenizer]:
    listed, plan = yield from list_sources(project)
    return (yield from learning_steps(count_sources(listed, plan, cache), plan))


def learning_steps(counting: Steps[Counted], plan: Plan) -> Steps[Tokenizer]:
    def report(reason: StopReason) -> Progress:
        so_far, is_last = Tokenizer(learner.model(reason)), reason != "stopped"
        return Progress("merging", len(so_far), learner.target_size, skipped, is_last, so_far)

    with memory_advice(MEMORY_ADVICE):
        counts, skipped = yield from counting
        learner = Learner(plan, counts)
        yield from learner.index()
        due = 0.0
        while (reason := learner.advance()) is None:
            if time.perf_counter() >= due:
                yield report("stopped")
                due = time.perf_counter() + REPORT_SECONDS
        last = report(reason)
        yield last
        assert last.tokenizer is not None
        return last.tokenizer
