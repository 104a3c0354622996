"""`evaluate`, `explain`, `compare` and `health`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bpe_studio.cli import options
from bpe_studio.cli.files import check_output_file, open_model, open_models, read_text
from bpe_studio.cli.terminal import progress_bars, tell, tell_skipped, write_json, write_lines
from bpe_studio.errors import BpeError
from bpe_studio.progress import run_to_end

if TYPE_CHECKING:
    from bpe_studio.analysis.usage import Usage
    from bpe_studio.tokenizer import Tokenizer


def evaluate(
    models: options.ModelPaths,
    on: Annotated[
        list[Path],
        Option(
            "--on",
            metavar="CORPUS",
            parser=options.path,
            help="A held-out file or folder. Repeats.",
        ),
    ],
    json: options.Json = False,
    output: Annotated[Path | None, options.output_file("Also write the rows as CSV.")] = None,
    vocab_size: Annotated[
        list[int] | None, Option(metavar="N", help="Cut each model to N tokens first. Repeats.")
    ] = None,
    format: options.Format = None,
    field: options.Field = None,
    encoding: options.Encoding = "utf-8",
    specials: options.Specials = False,
    threads: options.Threads = None,
    split: options.ModelSplit = None,
    pattern: options.ModelPattern = None,
) -> None:
    """Measure models on corpora: one row for each model and source."""
    check_output_file(output, on)

    from bpe_studio.analysis.evaluation import evaluation_steps, write_evaluation_csv
    from bpe_studio.analysis.inputs import open_corpora
    from bpe_studio.cli.reports import evaluation_lines

    corpora = open_corpora(on, format=format, field=field, encoding=encoding)
    opened = open_models(models, split, pattern).items()
    sized = [(name, one.truncated(size)) for name, one in opened for size in vocab_size or []]
    steps = evaluation_steps(sized or list(opened), corpora, specials=specials, threads=threads)
    with progress_bars() as show:
        report = run_to_end(steps, show)
    tell_skipped(report.skipped)
    if output is not None:
        write_evaluation_csv(report.rows, output)
        tell(f"Saved the rows to {output}")
    if json:
        write_json([row.as_dict() for row in report.rows])
    else:
        write_lines(evaluation_lines(report.rows))


def explain(
    model: options.ModelPath,
    text: Annotated[str, Argument(metavar="TEXT", help="A word, with its leading space if any.")],
    position: Annotated[
        int | None, Option(metavar="N", help="Only the word at this character, counted from 0.")
    ] = None,
    json: options.Json = False,
    specials: options.Specials = False,
    vocab_size: options.ModelSize = None,
    split: options.ModelSplit = None,
    pattern: options.ModelPattern = None,
) -> None:
    """Show the merges that built a text's tokens."""
    from bpe_studio import api
    from bpe_studio.cli.reports import explanation_lines

    tokenizer = open_model(model, split, pattern, vocab_size)
    explanation = api.explain(tokenizer, text, position=position, specials=specials)
    if json:
        write_json(asdict(explanation))
    else:
        write_lines(explanation_lines(explanation))


def compare(
    models: options.ModelPaths,
    text: Annotated[
        str | None, Option("--text", metavar="TEXT", help="Show how each model cuts this.")
    ] = None,
    file: Annotated[
        Path | None,
        Option(
            "--file",
            metavar="FILE",
            parser=options.path,
            help="Take the text from here; - is standard input.",
        ),
    ] = None,
    json: Annotated[bool, Option("--json", help="Print JSON, with every token listed.")] = False,
    encoding: options.Encoding = "utf-8",
    specials: options.Specials = False,
    split: options.ModelSplit = None,
    pattern: options.ModelPattern = None,
) -> None:
    """Show where models split differently, and what they share."""
    if text is not None and file is not None:
        raise BpeError("give either --text or --file, not both")

    from bpe_studio import api
    from bpe_studio.cli.reports import comparison_json, comparison_lines

    text = (text or "") if file is None else read_text(file, encoding)
    opened = open_models(models, split, pattern)
    comparison = api.compare(opened, text, specials=specials)
    if json:
        write_json(comparison_json(opened, comparison))
    else:
        write_lines(comparison_lines(opened, text, comparison))


def health(
    model: options.ModelPath,
    on: options.UsageCorpora = None,
    token: Annotated[
        list[int] | None,
        Option(metavar="ID", help="Show this token's uses and examples in context. Repeats."),
    ] = None,
    json: Annotated[bool, Option("--json", help="Print JSON, with every ID listed.")] = False,
    format: options.Format = None,
    field: options.Field = None,
    encoding: options.Encoding = "utf-8",
    specials: options.Specials = False,
    threads: options.Threads = None,
    vocab_size: options.ModelSize = None,
    split: options.ModelSplit = None,
    pattern: options.ModelPattern = None,
) -> None:
    """Find unused, unreachable and odd tokens; count by script."""
    from bpe_studio.analysis.health import examine
    from bpe_studio.analysis.vocabulary import VocabularyTable
    from bpe_studio.cli.reports import health_json, health_lines

    tokenizer = open_model(model, split, pattern, vocab_size)
    reading = {"format": format, "field": field, "encoding": encoding}
    usage = counted_usage(tokenizer, on, reading, specials=specials, threads=threads)
    result = examine(VocabularyTable(tokenizer.model), usage)
    if json:
        write_json(health_json(result, token or []))
    else:
        write_lines(health_lines(result, token or []))


def counted_usage(
    tokenizer: Tokenizer,
    paths: list[Path] | None,
    reading: dict[str, str | None],
    *,
    specials: bool,
    threads: int | None,
) -> Usage | None:
    from bpe_studio.analysis.inputs import open_corpora
    from bpe_studio.analysis.usage import usage_steps

    if not paths:
        return None
    steps = usage_steps(
        tokenizer, open_corpora(paths, **reading), specials=specials, threads=threads
    )
    with progress_bars() as show:
        report = run_to_end(steps, show)
    tell_skipped(report.skipped)
    return report.usage
