"""Counting a project's sources into a count file."""

from dataclasses import replace
from pathlib import Path

from bpe_studio.counting.files import write_counts
from bpe_studio.counting.sources import MEMORY_ADVICE, PartCounter, count_sources, list_sources
from bpe_studio.errors import BpeError
from bpe_studio.limits import memory_advice
from bpe_studio.outputs import whole_file
from bpe_studio.progress import Steps
from bpe_studio.project import Project


def saving_steps(
    project: Project, output: Path, *, overwrite: bool, remote: PartCounter | None
) -> Steps[None]:
    if output.is_dir():
        raise BpeError(f"{output} is a folder: name a file for the counts")
    if output.is_file() and not overwrite:
        raise BpeError(f"{output} already exists: choose another name, or overwrite it")
    sources = project.sources
    if remote:
        sources = tuple(replace(source, path=source.path.absolute()) for source in sources)
    listed, plan = yield from list_sources(
        replace(project, sources=sources, vocab_size=None, merges=0)
    )
    if output.exists() and any(source.path.samefile(output) for source in sources):
        raise BpeError(f"{output} is one of the sources: choose another name for the counts")
    with whole_file(output) as file, memory_advice(MEMORY_ADVICE):
        counted = yield from count_sources(listed, plan, counter=remote)
        yield from write_counts(file, counted.counts, plan)
