"""Counting a project's sources into a count file."""

from dataclasses import replace
from pathlib import Path

from bpe_studio.counting.files import write_counts
from bpe_studio.counting.listing import list_sources
from bpe_studio.counting.memory import MEMORY_ADVICE
from bpe_studio.counting.sources import PartCounter, count_sources
from bpe_studio.errors import BpeError
from bpe_studio.limits import memory_advice
from bpe_studio.outputs import check_output_file, whole_file
from bpe_studio.progress import Progress, Steps
from bpe_studio.project import Project


def saving_steps(
    project: Project, output: Path, *, overwrite: bool, remote: PartCounter | None
) -> Steps[None]:
    if project.phrase_tokens:
        raise BpeError("phrase_tokens needs text, so a count file would be of no use")
    sources = project.sources
    if remote:
        sources = tuple(
            replace(source, path=source.path and source.path.absolute()) for source in sources
        )
    inputs = project.inputs
    check_output_file(output, inputs=inputs, overwrite=overwrite)
    project = replace(project, sources=sources, vocab_size=None, merges=0)
    listed, plan = yield from list_sources(project)
    with memory_advice(MEMORY_ADVICE):
        counted = yield from count_sources(listed, plan, counter=remote)
        with whole_file(output, inputs=inputs, overwrite=overwrite) as file:
            yield from write_counts(file, counted, plan)
    fields = {source.name: source.fields for source in counted.sources if source.fields}
    yield Progress("saving", 1, 1, counted.skipped, finished=True, fields=fields)
