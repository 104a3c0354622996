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
from bpe_studio.counting.counter import union_of
from bpe_studio.counting.counts import Counted, require_text
from bpe_studio.counting.files import CountFile
from bpe_studio.counting.listing import Listed
from bpe_studio.counting.memory import Footprint, sample_advice
from bpe_studio.counting.mixing import Ingredient, mixed, weights_for
from bpe_studio.counting.threads import count_streams, read_part
from bpe_studio.errors import BpeError
from bpe_studio.plan import PieceRules, Plan
from bpe_studio.progress import NOTHING_SKIPPED, SourceSummary, Steps
from bpe_studio.source import has_shares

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


class GroupCounts:
    """A project's counts, which can be mixed again and again with other shares."""

    def __init__(
        self, listed: Sequence[Listed], plan: Plan, counted: dict[_Group, Counted]
    ) -> None:
        self._listed, self._plan, self._counted = listed, plan, counted
        self._has_shares = has_shares(one.corpus.source for one in listed)
        self._union = union_of([one.counts for one in counted.values()])

    def sizes(self) -> list[Fraction]:
        """Each source's bytes of text."""
        sizes = [Fraction()] * len(self._listed)
        for group, (counts, *_) in self._counted.items():
            sizes[group.first_source] += Fraction(
                counts.text_bytes * group.is_weighted, group.scale
            )
        for one, size in zip(self._listed, sizes, strict=True):
            if one.amount and not size:
                raise BpeError(f"{one.corpus.source.title} has a share, but no text")
        return sizes

    def mixed(self, amounts: Sequence[Fraction]) -> Counted:
        """With these shares, or weights, for the sources."""
        listed, counted = self._listed, self._counted
        weights = weights_for(amounts, self.sizes()) if self._has_shares else amounts
        ingredients = [
            Ingredient(
                one.counts.text_bytes,
                group.scale,
                weights[group.first_source] * group.is_weighted,
                group.is_real,
            )
            for group, one in counted.items()
        ]
        from_shares = (file.settings.by_shares for one in listed for file in one.count_files)
        counts = replace(
            mixed(self._union, ingredients), by_shares=self._has_shares or any(from_shares)
        )
        skipped = sum((one.corpus.skipped for one in listed), NOTHING_SKIPPED)
        skipped = sum((one.skipped for one in counted.values()), skipped)
        tallies = {key: tally for one in counted.values() for key, tally in one.tallies.items()}
        summaries = _summaries(listed, amounts, tallies)
        place = f"{listed[0].corpus.path}{' or the other sources' if listed[1:] else ''}"
        return require_text(
            Counted(counts, skipped, tallies, summaries), self._plan, f" in {place}"
        )


def count_sources(
    listed: Sequence[Listed],
    plan: Plan,
    cache: CountCache | None = None,
    counter: PartCounter | None = None,
) -> Steps[Counted]:
    groups = yield from count_groups(listed, plan, cache, counter)
    return groups.mixed([one.amount for one in listed])


def count_groups(
    listed: Sequence[Listed],
    plan: Plan,
    cache: CountCache | None = None,
    counter: PartCounter | None = None,
) -> Steps[GroupCounts]:
    by_shares = has_shares(one.corpus.source for one in listed)
    has_twins = len({one.corpus.source.reading for one in listed}) < len(listed)
    is_cached = cache is not None and len(listed) <= _MOST_KEPT_APART
    groups = _grouped(listed, keep_apart=by_shares or has_twins or is_cached)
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
    each = [one.counts.footprint for one in counted.values()]
    with sample_advice(lambda: Footprint.total(each)):
        return GroupCounts(listed, plan, counted)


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


def _summaries(
    listed: Sequence[Listed], amounts: Sequence[Fraction], tallies: dict[Hashable, Tally]
) -> tuple[SourceSummary, ...]:
    sources = [one.corpus.source for one in listed]
    own = [
        sum((file.tally for file in one.count_files), tallies.get(source.reading, Tally()))
        if one.amount
        else Tally()
        for one, source in zip(listed, sources, strict=True)
    ]
    parts = [
        amount * tally.text_bytes if source.share is None else amount
        for source, amount, tally in zip(sources, amounts, own, strict=True)
    ]
    total = sum(parts) or 1
    return tuple(
        SourceSummary(
            source.title, tally.fields, tally.documents, tally.text_bytes, float(x / total)
        )
        for source, tally, x in zip(sources, own, parts, strict=True)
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
