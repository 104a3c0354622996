"""A training run as a generator of progress. The window, the command line and the API drive it."""

import time
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from bpe_studio import limits
from bpe_studio.counting.counts import Counted, PieceCounts, nth_largest
from bpe_studio.counting.in_memory import count_texts
from bpe_studio.counting.listing import list_sources
from bpe_studio.counting.memory import MEMORY_ADVICE, Footprint, sample_advice
from bpe_studio.counting.sources import CountCache, count_sources
from bpe_studio.history import StopReason
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.kernels.merge import AT_TEXT_LIMIT, EXHAUSTED, PAUSED
from bpe_studio.plan import Plan, make_plan
from bpe_studio.progress import REPORT_SECONDS, Progress, Steps, Summary
from bpe_studio.project import DEFAULT_PHRASE_SAMPLE, Project
from bpe_studio.tokenizer import Tokenizer
from bpe_studio.training.merger import Merger
from bpe_studio.training.models import LongestMatchBuilder, ModelBuilder
from bpe_studio.training.phrases import CountSample, TextSample, in_two_stages, sampled
from bpe_studio.training.symbols import Symbols

_FLOOR_MARGIN = 1024
_PAIRS_PER_MERGE = 8


def training_steps(
    project: Project,
    *,
    cache: CountCache | None = None,
    on_plan: Callable[[Plan], object] | None = None,
) -> Steps[Tokenizer]:
    """`on_plan` is called before the long work, and may refuse it by raising."""
    listed, plan = yield from list_sources(project)
    if on_plan:
        on_plan(plan)

    def count_sample(second: Plan, first: Summary) -> Steps[Counted]:
        most = project.phrase_sample or DEFAULT_PHRASE_SAMPLE
        return count_sources(sampled(listed, first.sources, most), second)

    return (yield from _stages(count_sources(listed, plan, cache), count_sample, plan))


def text_training_steps(texts: Iterable[str], project: Project) -> Steps[Tokenizer]:
    plan, sample = make_plan(project), TextSample(project.phrase_sample or DEFAULT_PHRASE_SAMPLE)
    counting = count_texts(texts, plan, sample.add if plan.phrase_tokens else None)
    return _stages(counting, lambda second, _: count_texts(sample.texts, second), plan)


def _stages(counting: Steps[Counted], count_sample: CountSample, plan: Plan) -> Steps[Tokenizer]:
    if plan.phrase_tokens:
        return in_two_stages(learning_steps, counting, count_sample, plan)
    return learning_steps(counting, plan)


def learning_steps(counting: Steps[Counted], plan: Plan) -> Steps[Tokenizer]:
    with limits.memory_advice(MEMORY_ADVICE):
        counted = yield from counting
    return (yield from merging_steps(counted, plan))


def merging_steps(counted: Counted, plan: Plan) -> Steps[Tokenizer]:
    counts = counted.counts
    text_bytes = sum(source.text_bytes for source in counted.sources) or counts.text_bytes
    with sample_advice(lambda: Footprint(text_bytes, len(counts), len(counts.data))):
        return (yield from _merging_steps(counted, plan))


def _merging_steps(counted: Counted, plan: Plan) -> Steps[Tokenizer]:
    counts, symbols = counted.counts, Symbols(plan, counted.counts)
    wanted = symbols.plan.new_tokens()
    pieces, alphabet, lengths = yield from symbols.spelled_pieces()
    builder_type = LongestMatchBuilder if plan.recipe.converted_from else ModelBuilder
    builder = builder_type(symbols, counts, lengths)
    most_merges = min(builder.most_merges(wanted), int(lengths.sum()))

    def report(reason: StopReason) -> Progress:
        model, size = builder.model(reason), symbols.plan.start.size + wanted
        assert model.history is not None
        is_new = model.history.rare_steps() >= len(plan.start.merges)
        summary, is_last = Summary(counted.sources, int(is_new.sum())), reason != "stopped"
        return Progress(
            "merging", model.size, size, counted.skipped, is_last, Tokenizer(model), summary
        )

    due, outcome = 0.0, PAUSED
    floors = count_floors(plan, counts, lengths, wanted)
    # Where most pieces occur once, as phrases do, only the pairs' own counts give a useful floor.
    hoped = _PAIRS_PER_MERGE * wanted + _FLOOR_MARGIN if plan.is_extension else 0
    for floor, best in ((floors[0], hoped), (floors[-1], 0)):
        merger = Merger(symbols, most_merges, floor)
        yield from merger.index(pieces, alphabet, plan.threads, best)
        while merger.merges < builder.merges:  # The merges made with a higher floor come again.
            merger.merge(builder.merges - merger.merges)
            yield Progress("indexing", 0, 0)
        builder.follow(merger.tokens, merger.token_count)
        outcome = PAUSED
        while builder.learned < wanted and outcome == PAUSED:
            try:
                outcome = merger.merge(wanted - builder.learned)
            except Exception:
                yield report("stopped")  # Whoever drives this can keep the merges so far.
                raise
            builder.follow(merger.tokens, merger.token_count)
            if builder.learned < wanted and outcome == PAUSED and time.perf_counter() >= due:
                yield report("stopped")
                due = time.perf_counter() + REPORT_SECONDS
        if outcome != EXHAUSTED or merger.floor == floors[-1]:
            break

    if builder.learned == wanted:
        last = report("size")
    elif outcome == AT_TEXT_LIMIT:
        last = report("limit")
    else:
        last = report("min-count" if merger.any_pair_left() else "no-pairs")
    yield last
    assert last.tokenizer is not None
    return last.tokenizer


def count_floors(plan: Plan, counts: PieceCounts, lengths: Int64s, wanted: int) -> list[int]:
    """The counts below which pairs are not kept track of: first a hopeful one, then a sure one.

    n merges can turn at most n pieces into single tokens. So one of the n + 1 most frequent pieces
    still has a pair, and no rarer pair is ever the best. Only where those pairs may not merge do
    the others run out, and then training starts over with the sure floor.
    """
    least, real = plan.settings.min_count, counts.real_counts if counts.by_shares else None
    sure = min(least * counts.scale, limits.HIGHEST_COUNT) if real is None else 1

    def has_pair(rows: Int64s) -> NDArray[np.bool_]:
        return (lengths[rows] > 1) & (real is None or real[rows] >= least)

    rank = wanted + _FLOOR_MARGIN
    hopeful = nth_largest(counts.counts[counts.commonest(rank, has_pair)], rank)
    return [hopeful, sure] if hopeful > sure else [sure]
