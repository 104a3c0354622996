"""`explain`, `candidates`, `compare` and `health`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from click import UsageError

import bpe_studio as bpe
from bpe_studio.cli import options
from bpe_studio.cli.commands import Argument, Group
from bpe_studio.cli.terminal import progress_bars, write_json, write_lines
from bpe_studio.errors import BpeError
from bpe_studio.options import Option
from bpe_studio.progress import run_to_end
from bpe_studio.project import Project, as_project
from bpe_studio.source import Source

if TYPE_CHECKING:
    from bpe_studio.analysis.usage import Usage


@dataclass
class _Uses:
    """The options for counting how often a corpus uses each token."""

    reading: options.Reading
    threads: options.Threads
    on: Annotated[list[Path] | None, Option("Count uses in this corpus. Repeats.", "CORPUS")]
    specials: options.Specials

    @property
    def paths(self) -> list[Path]:
        return options.with_wildcards(self.on)

    def counted(self, tokenizer: "bpe.Tokenizer") -> "Usage | None":
        from bpe_studio.analysis.inputs import open_corpora
        from bpe_studio.analysis.usage import usage_steps

        if not self.on:
            return None
        corpora = open_corpora(self.paths, **self.reading)
        with progress_bars() as show:
            steps = usage_steps(tokenizer, corpora, specials=self.specials, **self.threads)
            return run_to_end(steps, show).usage


Uses = Annotated[_Uses, Group(_Uses)]


def explain(
    tokenizer: options.Model,
    text: Annotated[str, Argument("TEXT", "A word, with its leading space if any.")],
    position: Annotated[
        int | None, Option("Only the word at this character, counted from 0.", "N")
    ],
    json: options.Json,
    specials: options.Specials,
) -> None:
    """Show the merges that built a text's tokens."""
    from bpe_studio.cli.reports import explanation_lines

    explanation = bpe.explain(tokenizer, text, position=position, specials=specials)
    if json:
        write_json(asdict(explanation))
    else:
        write_lines(explanation_lines(explanation))


def candidates(
    tokenizer: options.Model,
    on: Annotated[list[Path] | None, Option("Count pairs in this corpus. Repeats.", "CORPUS")],
    project: Annotated[Path | None, Option("Or in this project's, as training does.", "FILE")],
    reading: options.Reading,
    threads: options.Threads,
    top: Annotated[int | None, Option("How many pairs to list. By default 20.", "N")],
    json: options.Json,
) -> None:
    """Show the pairs that compete for the next merge."""
    from bpe_studio.analysis.candidates import TOP, next_round
    from bpe_studio.cli.reports import round_lines

    if bool(on) == bool(project):
        raise UsageError("give either --on or --project")
    corpus = options.with_wildcards(on) if project is None else Project.read(project)
    with progress_bars() as show:
        described = as_project(corpus, **reading, **threads)
        found = next_round(tokenizer, described, TOP if top is None else top, show)
    if json:
        write_json([dict(zip(("left", "right", "count"), x, strict=True)) for x in found.named()])
    else:
        write_lines(round_lines(found))


def compare(
    models: options.Models,
    encoding: options.Encoding,
    text: Annotated[str | None, Option("Show how each model cuts this.", "TEXT")],
    file: Annotated[Path | None, Option("Take the text from here; - is standard input.", "FILE")],
    json: options.Json,
    specials: options.Specials,
) -> None:
    """Show where models split differently, and what they share."""
    from bpe_studio.cli.reports import comparison_json, comparison_lines
    from bpe_studio.cli.streams import read_text

    if text is not None and file is not None:
        raise BpeError("give either --text or --file, not both")
    text = (text or "") if file is None else read_text(Source(file, format="text", **encoding))
    comparison = bpe.compare(models, text, specials=specials)
    if json:
        write_json(comparison_json(models, comparison))
    else:
        write_lines(comparison_lines(models, text, comparison))


def health(
    tokenizer: options.Model,
    uses: Uses,
    token: Annotated[
        list[int] | None, Option("Show this token's uses and examples in context. Repeats.", "ID")
    ],
    json: options.Json,
) -> None:
    """Find unused, unreachable and odd tokens; count by script."""
    from bpe_studio.analysis.health import examine
    from bpe_studio.analysis.vocabulary import VocabularyTable
    from bpe_studio.cli.reports import health_json, health_lines

    result = examine(VocabularyTable(tokenizer.model), uses.counted(tokenizer))
    if json:
        write_json(health_json(result, token or []))
    else:
        write_lines(health_lines(result, token or []))
