"""`balance`."""

from dataclasses import replace
from typing import Annotated

from click import UsageError

from bpe_studio.cli.progress import progress_bars
from bpe_studio.cli.project_options import ToTrain
from bpe_studio.cli.tables import Cell, table
from bpe_studio.cli.terminal import tell, write_lines
from bpe_studio.options import Option
from bpe_studio.progress import run_to_end


def balance(
    described: ToTrain,
    write: Annotated[bool, Option("Keep the shares in the project file.")],
) -> None:
    """Find the shares at which a parallel text costs the same in each language.

    Give the settings that you will train with, and each language's parallel text.
    """
    from bpe_studio.balancing import advice, balancing_steps
    from bpe_studio.outputs import check_output_file

    project, file = described
    if write and file is None:
        raise UsageError("--write needs --project")
    if write and file:
        check_output_file(file)
    with progress_bars() as show:
        found = run_to_end(balancing_steps(project, with_before=True), show)
    before, after = found.before, found.best
    assert before is not None
    rows: list[list[Cell]] = [
        [
            source.title,
            before.shares[n],
            after.shares[n],
            before.costs.get(name),
            after.costs.get(name),
        ]
        for n, (source, name) in enumerate(zip(found.sources, found.languages, strict=True))
    ]
    rows.append(["Dearest", None, None, before.dearest, after.dearest])
    header = ["source", "share\nbefore", "share\nafter", "tokens\nbefore", "tokens\nafter"]
    write_lines(table(header, rows))
    if note := advice(found):
        tell(note)
    if write and file:
        replace(project, sources=found.sources).write(file)
        tell(f"Saved the shares to {file}")
