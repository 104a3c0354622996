"""Finding a project's files, and with them its plan."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bpe_studio.corpus import Corpus, open_corpus
from bpe_studio.counting.files import CountFile, open_count_file
from bpe_studio.counting.mixing import stated_amounts
from bpe_studio.errors import BpeError
from bpe_studio.parallel import in_background
from bpe_studio.plan import Plan, make_plan
from bpe_studio.progress import Progress, Steps
from bpe_studio.project import Project


class Listed(NamedTuple):
    """A source whose files are known: either text, or count files."""

    corpus: Corpus
    count_files: tuple[CountFile, ...]
    amount: Fraction
    """Its share, or else its weight."""


def list_sources(project: Project) -> Steps[tuple[list[Listed], Plan]]:
    """Also makes the plan, in which count files fill in the settings that are left out."""
    if not project.sources:
        raise BpeError("there is no text to train on: add a file or a folder")
    # A large folder, or a base on the Hub, takes too long to go without a report.
    return (yield from in_background(partial(_list_sources, project), Progress("counting", 0, 0)))


def _list_sources(project: Project, cancelled: Callable[[], bool]) -> tuple[list[Listed], Plan]:
    listed = []
    parallel_texts = {source.parallel.resolve() for source in project.sources if source.parallel}
    for source, amount in zip(project.sources, stated_amounts(project.sources), strict=True):
        corpus = open_corpus(source, hold_out=project.hold_out or 0, cancelled=cancelled)
        if amount:
            _check_no_parallel_text(corpus, parallel_texts)
        count_files = count_files_in(corpus)
        needing_text = {"sample": source, "hold_out": project, "phrase_tokens": project}
        for option, owner in needing_text.items():
            if count_files and getattr(owner, option):
                raise BpeError(f"{option} needs text, and {count_files[0].path} holds only counts")
        _ = corpus.stored_bytes  # Choosing a sample looks into the files, so it belongs here.
        listed.append(Listed(corpus, count_files, amount))
    every_file = [file for one in listed for file in one.count_files]
    plan = make_plan(every_file[0].completed(project) if every_file else project)
    for file in every_file:
        file.check(plan)
    return listed, plan


def _check_no_parallel_text(corpus: Corpus, parallel_texts: set[Path]) -> None:
    """A folder leaves out its own parallel text, but may still hold another source's."""
    folder = corpus.source.path
    if folder and parallel_texts:
        root = folder.resolve()
        inside = [
            folder / text.relative_to(root) for text in parallel_texts if root in text.parents
        ]
        for text in sorted(inside):
            if any(Path(file.path).is_relative_to(text) for file in corpus.files):
                raise BpeError(
                    f"{folder} holds the parallel text {text}, which must not be trained on: "
                    "move it out of that folder"
                )


def count_files_in(corpus: Corpus) -> tuple[CountFile, ...]:
    candidates = (file for file in corpus.files if file.named or file.format == "parquet")
    paths = [Path(file.path) for file in candidates] if corpus.source.path else []
    found = tuple(filter(None, map(open_count_file, paths)))
    if 0 < len(found) < len(corpus.files):
        # Most likely these are the counts of that very text, which would then count twice.
        raise BpeError(
            f"{corpus.source.path} holds both text and the count file {found[0].path}: "
            "move the count file out, or name the files to use"
        )
    return found
