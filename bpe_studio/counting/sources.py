"""Listing a project's sources, and counting them."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from bpe_studio.corpus import Corpus, Part, open_corpus
from bpe_studio.counting.counts import Counted, require_text
from bpe_studio.counting.files import CountFile, open_count_file
from bpe_studio.counting.mixing import checked_weight, mixed
from bpe_studio.counting.threads import count_streams, read_part
from bpe_studio.errors import BpeError
from bpe_studio.plan import PieceRules, Plan, make_plan
from bpe_studio.progress import NOTHING_SKIPPED, REPORT_SECONDS, Progress, Steps
from bpe_studio.project import Project

MEMORY_ADVICE = "train on a sample of the corpus, use fewer threads, or close other programs"

Groups = Sequence[Sequence[Part | CountFile]]
PartCounter = Callable[[Groups, PieceRules], Steps[list[Counted]]]
"""Counts each group of parts by itself, without weights."""

CountCache = dict[Hashable, Counted]
"""The last run's counts, which serve again until a file or a counting setting changes."""

_MOST_KEPT_APART = 32


class Listed(NamedTuple):
    """A source whose files are known: either text, or count files."""

    corpus: Corpus
    count_files: tuple[CountFile, ...]
    weight: Fraction


def list_sources(project: Project) -> Steps[tuple[list[Listed], Plan]]:
    """Also makes the plan, in which count files fill in the settings that are left out."""
    if not project.sources:
        raise BpeError("there is no text to train on: add a file or a folder")
    stopped = threading.Event()
    # A large folder, or a base on the Hub, takes too long to go without a report.
    with ThreadPoolExecutor(1, "bpe-studio") as pool:
        listing = pool.submit(_list_sources, project, stopped.is_set)
        try:
            yield Progress("counting", 0, 0)
            while wait([listing], REPORT_SECONDS).not_done:
                yield Progress("counting", 0, 0)
        finally:
            stopped.set()
        return listing.result()


def _list_sources(project: Project, cancelled: Callable[[], bool]) -> tuple[list[Listed], Plan]:
    listed = []
    for source in project.sources:
        weight, corpus = checked_weight(source), open_corpus(source, cancelled=cancelled)
        listed.append(Listed(corpus, _count_files_in(corpus), weight))
    count_files = [file for one in listed for file in one.count_files]
    plan = make_plan(count_files[0].completed(project) if count_files else project)
    for file in count_files:
        file.check(plan)
    return listed, plan


def _count_files_in(corpus: Corpus) -> tuple[CountFile, ...]:
    candidates = (file for file in corpus.files if file.named or file.format == "parquet")
    found = tuple(filter(None, (open_count_file(Path(file.path)) for file in candidates)))
    if 0 < len(found) < len(corpus.files):
        # Most likely these are the counts of that very text, which would then count twice.
        raise BpeError(
            f"{corpus.path} holds both text and the count file {found[0].path}: "
            "move the count file out, or name the files to use"
        )
    return found


def count_sources(
    listed: Sequence[Listed],
    plan: Plan,
    cache: CountCache | None = None,
    counter: PartCounter | None = None,
) -> Steps[Counted]:
    """Counts groups of sources without their weights, and then mixes the groups.

    Sources of equal weight form one group, so that a thousand shards take no more memory than one.
    With a cache, a few sources are kept apart, so that a new weight needs no new count.
    """
    keep_apart = cache is not None and len(listed) <= _MOST_KEPT_APART
    groups: defaultdict[tuple[Fraction, int, int], list[Corpus | CountFile]] = defaultdict(list)
    for number, (corpus, count_files, weight) in enumerate(listed):
        for file in count_files if weight else ():
            groups[weight, file.scale, number * keep_apart].append(file)
        if weight and not count_files:
            groups[weight, 1, number * keep_apart].append(corpus)

    rules, cache = plan.piece_rules, {} if cache is None else cache
    keys = [(rules, *(member.fingerprint for member in group)) for group in groups.values()]
    for stale in cache.keys() - keys:
        del cache[stale]
    missing = {key: g for key, g in zip(keys, groups.values(), strict=True) if key not in cache}
    if missing:
        parts = [_parts(group, rules) for group in missing.values()]
        counting = counter(parts, rules) if counter else count_here(parts, rules, plan.threads)
        cache.update(zip(missing, (yield from counting), strict=True))

    counted = [cache[key] for key in keys]
    skipped = sum((one.corpus.skipped for one in listed), NOTHING_SKIPPED)
    skipped = sum((one.skipped for one in counted), skipped)
    counts = mixed([one.counts for one in counted], [key[:2] for key in groups])
    place = f"{listed[0].corpus.path}{' or the other sources' if listed[1:] else ''}"
    return require_text(Counted(counts, skipped), plan, f" in {place}")


def _parts(group: Sequence[Corpus | CountFile], rules: PieceRules) -> list[Part | CountFile]:
    find_cut = rules.pipeline().last_cut
    return [
        part
        for member in group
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
