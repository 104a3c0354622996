"""`evaluate`: the scorecard in the terminal, as rows, or as a report."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from click import UsageError

import bpe_studio as bpe
from bpe_studio.cli import options
from bpe_studio.cli.commands import CORPUS
from bpe_studio.cli.progress import progress_bars
from bpe_studio.cli.terminal import tell, write_json, write_lines
from bpe_studio.errors import BpeError
from bpe_studio.measures import MEASURES, RELATIVE
from bpe_studio.options import Option
from bpe_studio.progress import run_to_end
from bpe_studio.project import Project

if TYPE_CHECKING:
    from bpe_studio.analysis.scorecard import Entrant

_REPORT_SUFFIXES = (".html", ".htm")


def evaluate(
    models: options.Models,
    on: Annotated[list[Path] | None, Option("Files and folders that were not trained on.", CORPUS)],
    parallel: Annotated[
        list[Path] | None, Option("Texts that say the same, one for each language.", CORPUS)
    ],
    project: Annotated[Path | None, Option("Use a project's held-out and parallel text.", "FILE")],
    reading: options.Reading,
    threads: options.Threads,
    vocab_size: Annotated[
        list[int] | None, Option("Cut each model to N tokens first. Repeats.", "N")
    ],
    also_at: Annotated[
        list[int] | None, Option("Also show the first model cut to N tokens. Repeats.", "N")
    ],
    metric: Annotated[
        str | None, Option("What to show; by default relative.", "NAME", choices=MEASURES)
    ],
    against: Annotated[str | None, Option("The model that counts as 1.00×.", "MODEL")],
    language: Annotated[str | None, Option("The parallel text that counts as 1.00×.", "NAME")],
    json: options.Json,
    output: Annotated[
        Path | None, Option("Also write a report, if it ends in .html; else CSV.", "FILE")
    ],
    samples: Annotated[bool, Option("Let the report quote the start of each text.")],
    specials: options.Specials,
) -> None:
    """Measure models on corpora, side by side."""
    from bpe_studio.analysis.evaluation import write_evaluation_csv
    from bpe_studio.analysis.report import write_report
    from bpe_studio.analysis.scoring import Ledger, chosen_texts
    from bpe_studio.cli.scorecard import scorecard_lines
    from bpe_studio.outputs import check_output_file

    if not (on or parallel or project):
        raise UsageError("name a text with --on or --parallel, or give --project")
    is_report = output is not None and output.suffix.lower() in _REPORT_SUFFIXES
    if samples and not is_report:
        raise BpeError("--samples is for a report: add -o report.html")
    described = None if project is None else Project.read(project)
    added, marked = options.with_wildcards(on), options.with_wildcards(parallel)
    texts = chosen_texts(described, added, marked, **reading)
    if output is not None:
        sources = [*(described.sources if described else ()), *(text.source for text in texts)]
        paths = [project, *(source.path for source in sources)]
        check_output_file(output, inputs=filter(None, paths))

    typed, entrants = _entrants(models, vocab_size, also_at)
    ledger = Ledger()
    card = ledger.card(entrants, texts, specials)
    if against in typed and against not in card.titles:
        against = card.titles[typed.index(against)]
    card.table(metric or RELATIVE, against, language)  # Refuses a wrong name before the work.
    with progress_bars() as show:
        card = run_to_end(ledger.steps(card, curves=is_report, **threads), show)

    # CSV and JSON name each model as it was typed. The rows come model by model.
    rows = [replace(row, model=typed[n // len(texts)]) for n, row in enumerate(card.rows)]
    if output is not None and is_report:
        shown = metric or RELATIVE
        write_report(
            card, output, metric=shown, against=against, language=language, samples=samples
        )
        tell(f"Saved the report to {output}")
    elif output is not None:
        write_evaluation_csv(rows, output)
        tell(f"Saved the rows to {output}, as CSV")
    if json:
        write_json([row.as_dict() for row in rows])
    else:
        write_lines(scorecard_lines(card, metric, against, language))


def _entrants(
    models: Mapping[str, "bpe.Tokenizer"], sizes: list[int] | None, more_sizes: list[int] | None
) -> tuple[list[str], list["Entrant"]]:
    """The scorecard's columns, whose names give away no path, and each one's model as typed."""
    from bpe_studio.analysis.scorecard import Entrant
    from bpe_studio.analysis.texts import told_apart
    from bpe_studio.formats import identify

    titles = [found.name if (found := identify(path)) else Path(path).name for path in models]
    names = told_apart(titles, [one.source for one in models.values()])
    typed: list[str] = []
    entrants: list[Entrant] = []
    for name, (path, one) in zip(names, models.items(), strict=True):
        own_sizes = [*(sizes or [len(one)])]
        if not entrants:
            own_sizes += more_sizes or []
        project = _attached_project(Path(path))
        for size in dict.fromkeys(own_sizes):
            typed.append(path)
            entrants.append(Entrant(name, one, size, project=project))
    return typed, entrants


def _attached_project(folder: Path) -> Project | None:
    """The project that trained this model, if `--with-project` saved it and it is unedited."""
    from bpe_studio.formats.attachments import is_attached_project
    from bpe_studio.formats.names import PROJECT

    return Project.read(folder / PROJECT) if is_attached_project(folder / PROJECT) else None
