"""Counting a project's sources: in groups and without weights, which are applied afterwards.

Sources of equal weight form one group, so that a thousand shards take no more memory than one.
Sources with shares are kept apart, since their weights follow from their sizes. So are a few
sources whose counts are cached, so that a new weight needs no new count, and a source that is
listed twice, so that it is read once.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from bpe_studio.corpus import Corpus, Part, Tally
from bpe_studio.counting.counts import Counted, PieceCounts, require_text
from bpe_studio.counting.files import CountFile
from bpe_studio.counting.listing import Listed
from bpe_studio.counting.mixing import Ingredient, mixed, weights_for
from bpe_studio.counting.threads import count_streams, read_part
from bpe_studio.errors import BpeError
from bpe_studio.plan import PieceRules, Plan
from bpe_studio.progress import NOTHING_SKIPPED, SourceSummary, Steps

Groups = Sequence[Sequence[Part | CountFile]]
PartCounter = Callable[[Groups, PieceRules], Steps[list[Counted]]]
"""Counts each group of parts by itself."""

CountCache = dict[Hashable, Counted]
"""The last run's counts, which serve again until a file or a counting setting changes."""

_MOST_KEPT_APART = 32


class _Group(NamedTuple):
    first_source: int
    """The number of a source that has this group's weight."""
    scale: int = 1
    is_weighted: bool = True
    """Whether it is part of the mix."""
    is_real: bool = True
    """Whether it tells what really occurred. A count file made with weights gives one of each."""


def count_sources(
    listed: Sequence[Listed],
    plan: Plan,
    cache: CountCache | None = None,
    counter: PartCounter | None = None,
) -> Steps[Counted]:
    has_shares = listed[0].corpus.source.share is not None
    has_twins = len({one.corpus.source.reading for one in listed}) < len(listed)
    is_cached = cache is not None and len(listed) <= _MOST_KEPT_APART
    groups = _grouped(listed, keep_apart=has_shares or has_twins or is_cached)
    rules, cache = plan.piece_rules, {} if cache is None else cache
    keys = {group: (rules, *(one.fingerprint for one in groups[group])) for group in groups}
    for stale in cache.keys() - keys.values():
        del cache[stale]
    wanted = [group for group in groups if listed[group.first_source].amount]
    if missing := {keys[group]: groups[group] for group in wanted if keys[group] not in cache}:
        parts = [_parts(members, rules) for members in missing.values()]
        counting = counter(parts, rules) if counter else count_here(parts, rules, plan.threads)
        cache.update(zip(missing, (yield from counting), strict=True))

    counted = {group: cache[keys[group]] for group in wanted}
    counts = {group: replace(counted[group].counts, scale=group.scale) for group in wanted}
    weights = _weights_from_shares(listed, counts) if has_shares else [one.amount for one in listed]
    ingredients = [Ingredient(counts[g], weights[g.first_source]) for g in wanted if g.is_weighted]
    is_plain = all(
        group.is_real and weights[group.first_source] == 1 for group in wanted if group.is_weighted
    )
    total = mixed(ingredients, None if is_plain else [counts[g] for g in wanted if g.is_real])
    by_shares = has_shares or any(f.settings.by_shares for one in listed for f in one.count_files)

    skipped = sum((one.corpus.skipped for one in listed), NOTHING_SKIPPED)
    skipped = sum((one.skipped for one in counted.values()), skipped)
    tallies = {key: tally for one in counted.values() for key, tally in one.tallies.items()}
    summaries = _summaries(listed, weights, tallies)
    result = Counted(replace(total, by_shares=by_shares), skipped, tallies, summaries)
    place = f"{listed[0].corpus.path}{' or the other sources' if listed[1:] else ''}"
    return require_text(result, plan, f" in {place}")


def _grouped(listed: Sequence[Listed], keep_apart: bool) -> dict[_Group, list[Corpus | CountFile]]:
    groups: defaultdict[_Group, list[Corpus | CountFile]] = defaultdict(list)
    first_with_weight: dict[Fraction, int] = {}
    for number, (corpus, count_files, amount) in enumerate(listed):
        first = number if keep_apart else first_with_weight.setdefault(amount, number)
        if not count_files:
            groups[_Group(first)].append(corpus)
        for file in count_files:
            real = file.without_weights()
            groups[_Group(first, file.settings.scale, is_real=real is None)].append(file)
            if real:
                groups[_Group(first, is_weighted=False)].append(real)
    return groups


def _weights_from_shares(
    listed: Sequence[Listed], counts: dict[_Group, PieceCounts]
) -> list[Fraction]:
    sizes = [Fraction()] * len(listed)
    for group, own in counts.items():
        sizes[group.first_source] += Fraction(own.text_bytes * group.is_weighted, own.scale)
    for one, size in zip(listed, sizes, strict=True):
        if one.amount and not size:
            raise BpeError(f"{one.corpus.source.title} has a share, but no text")
    return weights_for([one.amount for one in listed], sizes)


def _summaries(
    listed: Sequence[Listed], weights: Sequence[Fraction], tallies: dict[Hashable, Tally]
) -> tuple[SourceSummary, ...]:
    sources = [one.corpus.source for one in listed]
    own = [
        sum((file.tally for file in one.count_files), tallies.get(source.reading, Tally()))
        if one.amount
        else Tally()
        for one, source in zip(listed, sources, strict=True)
    ]
    amounts = [
        weight * tally.text_bytes if one.corpus.source.share is None else one.amount
        for one, weight, tally in zip(listed, weights, own, strict=True)
    ]
    total = sum(amounts) or 1
    return tuple(
        SourceSummary(
            source.title, tally.fields, tally.documents, tally.text_bytes, float(x / total)
        )
        for source, tally, x in zip(sources, own, amounts, strict=True)
    )


def _parts(members: Sequence[Corpus | CountFile], rules: PieceRules) -> list[Part | CountFile]:
    find_cut = rules.pipeline().last_cut
    return [
        part
        for member in members
        for part in (member.parts(find_cut) if isinstance(member, Corpus) else [member])
    ]


def count_here(groups: Groups, rules: PieceRules, threads: int) -> Steps[list[Counted]]:
    pipeline = rules.pipeline()
    streams = (
        read_part(part, pipeline, group)
        if isinstance(part, Part)
        else part.stream(rules.scanner_for_pieces(), group)
        for group, parts in enumerate(groups)
        for part in parts
    )
    total = sum(part.stored_bytes for parts in groups for part in parts)
    return count_streams(streams, total, threads, groups=len(groups))
