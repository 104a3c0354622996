"""`explain`, `candidates`, `compare`, `health` and `vocabulary`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from click import UsageError

import bpe_studio as bpe
from bpe_studio.cli import options
from bpe_studio.cli.commands import CORPUS, Argument, Group
from bpe_studio.cli.progress import progress_bars
from bpe_studio.cli.terminal import tell, write, write_json, write_lines
from bpe_studio.errors import BpeError
from bpe_studio.options import Option
from bpe_studio.progress import run_to_end
from bpe_studio.project import Project, as_project
from bpe_studio.source import Source

if TYPE_CHECKING:
    from bpe_studio.analysis.usage import Usage

# The help must not wait for the analyses to be imported. A test holds these to their lists.
_KINDS = (
    "learned, starting, special, partial, long, digits, rare or unreachable; "
    "with --on, also unused or step"
)
_SORTS = "id (the default), text, name, bytes, count or parts; with --on, also by uses"


@dataclass
class _Uses:
    """The options for counting how often a corpus uses each token."""

    on: Annotated[list[Path] | None, Option("Count the tokens' uses in these corpora.", CORPUS)]
    reading: options.Reading
    threads: options.Threads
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


_UsesOptions = Annotated[_Uses, Group(_Uses)]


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
    from bpe_studio.cli.results import explanation_lines

    explanation = bpe.explain(tokenizer, text, position=position, specials=specials)
    if json:
        write_json(asdict(explanation))
    else:
        write_lines(explanation_lines(explanation))


def candidates(
    tokenizer: options.Model,
    on: Annotated[list[Path] | None, Option("Count the pairs in these corpora.", CORPUS)],
    project: Annotated[Path | None, Option("Or count as this project's training does.", "FILE")],
    reading: options.Reading,
    threads: options.Threads,
    top: Annotated[int | None, Option("How many pairs to list. By default 20.", "N")],
    json: options.Json,
) -> None:
    """Show the pairs that compete for the next merge."""
    from bpe_studio.analysis.candidates import TOP, next_round
    from bpe_studio.cli.results import round_lines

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
    from bpe_studio.cli.results import comparison_json, comparison_lines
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
    uses: _UsesOptions,
    token: Annotated[
        list[int] | None, Option("Show this token's uses and examples in context. Repeats.", "ID")
    ],
    json: options.Json,
) -> None:
    """Find unused, unreachable and odd tokens, and count tokens by script."""
    from bpe_studio.analysis.health import examine
    from bpe_studio.analysis.vocabulary import VocabularyTable
    from bpe_studio.cli.results import health_json, health_lines

    if token and not uses.on:
        raise BpeError("--token shows how a corpus uses the token: name one with --on")
    result = examine(VocabularyTable(tokenizer.model), uses.counted(tokenizer))
    if json:
        write_json(health_json(result, token or []))
    else:
        write_lines(health_lines(result, token or []))


def vocabulary(
    tokenizer: options.Model,
    uses: _UsesOptions,
    output: Annotated[Path | None, Option("Write here, for a spreadsheet.", "FILE")],
    regex: Annotated[bool, Option("--search is a regular expression.")],
    descending: Annotated[bool, Option("The greatest first.")],
    search: Annotated[str, Option("Only tokens with this text, name or ID.", "TEXT")] = "",
    kind: Annotated[str, Option(f"Only tokens of one kind: {_KINDS}.", "NAME")] = "all",
    sort: Annotated[str, Option(f"Sort by {_SORTS}.", "COLUMN")] = "id",
) -> None:
    """Print a model's tokens as CSV."""
    from bpe_studio.analysis import vocabulary as listing
    from bpe_studio.outputs import check_output_file
    from bpe_studio.spreadsheet import csv_text

    is_about_uses = sort == "uses" or (kind in listing.KINDS and listing.KINDS[kind].needs_usage)
    if is_about_uses and not uses.on:
        raise BpeError("that depends on how a corpus uses the tokens: name one with --on")
    if output is not None:
        check_output_file(output, inputs=uses.paths)
    usage, table = uses.counted(tokenizer), listing.VocabularyTable(tokenizer.model)
    ids = table.select(
        search, regex=regex, kind=kind, sort=sort, descending=descending, usage=usage
    )
    if output is None:
        write(csv_text(*listing.vocabulary_rows(table, ids, usage=usage)).encode(errors="replace"))
    else:
        listing.write_vocabulary_csv(table, ids, output, usage=usage)
        tell(f"Saved {len(ids):,} tokens to {output}")
