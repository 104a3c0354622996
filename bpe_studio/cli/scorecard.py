"""A scorecard as lines that fit the terminal. Names wrap, and are never cut."""

import re
import shutil
import sys
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bpe_studio.analysis.scorecard import Line, Score, Scorecard, Section
from bpe_studio.cli.tables import one_line
from bpe_studio.measures import OF_ONE_ROW, RELATIVE

_GAP = 2
_LONGEST_WORD = 11
_BREAKS = re.compile(r"(?<=[-_/ \n])")
_BEST_BELOW, _WORST_ABOVE = 0.2, 0.8


def scorecard_lines(
    card: Scorecard, metric: str | None, against: str | None, language: str | None
) -> list[str]:
    width = max(shutil.get_terminal_size().columns, 3 * _LONGEST_WORD)
    console = Console(width=width, force_terminal=sys.stdout.isatty(), highlight=False)
    headings = [f"{one_line(model.name)}\n{model.size:,}" for model in card.models]
    sections = card.table(metric or RELATIVE, against, language)
    blocks = [(headings, section) for section in sections]
    if metric is None and len(card.models) == 1:
        # Against itself, a model would only show 1.00× all the way down.
        parallel = [one for one in sections if card.texts[one.lines[0].text or 0].parallel]
        blocks = [_overview(card), *((headings, one) for one in parallel)]
    with console.capture() as captured:
        for titles, section in blocks:
            console.print(Text(one_line(f"{section.title}. {section.meaning}")))
            for table in _tables(titles, section.lines, width):
                console.print(table, "")
        for model, names, warning in card.warnings():
            console.print(Text(one_line(f"! {model} on {', '.join(names)}: {warning}")))
    return [line.rstrip() for line in captured.get().rstrip().split("\n")]


def _overview(card: Scorecard) -> tuple[list[str], Section]:
    """One model, with every measure across."""
    lines = [
        Line(
            text.title,
            [card.score((number, 0), one) for one in OF_ONE_ROW.values()],
        )
        for number, text in enumerate(card.texts)
    ]
    [model] = card.models
    titles = [measure.title.replace(" ", "\n", 1) for measure in OF_ONE_ROW.values()]
    return titles, Section(model.name, f"{model.size:,} tokens.", lines)


def _tables(titles: Sequence[str], lines: Sequence[Line], width: int) -> Iterator[Table]:
    """As many columns side by side as fit, and the others in further tables."""
    names = [one_line(line.name) for line in lines]
    least = [
        max(_least_width(title), *(cell_len(_figure(x.scores[index])) for x in lines))
        for index, title in enumerate(titles)
    ]
    # The texts' names take the room that the figures leave, and at least a quarter of the width.
    left_by_figures = width - sum(least) - _GAP * len(least)
    first = min(max(map(cell_len, names)), max(left_by_figures, width // 4))
    for columns, spare in _side_by_side(least, width - first):
        table = Table(box=None, padding=(0, 0, 0, _GAP), pad_edge=False)
        table.add_column(width=first, overflow="fold")
        for index in columns:
            wanted = max(_widest(titles[index]), *(_cell(x.scores[index]).cell_len for x in lines))
            fitting = max(min(wanted, least[index] + spare // len(columns)), least[index])
            heading = _wrapped(titles[index], fitting)
            table.add_column(heading, width=fitting, justify="right", overflow="fold")
        for name, line in zip(names, lines, strict=True):
            table.add_row(_wrapped(name, first), *(_cell(line.scores[index]) for index in columns))
        yield table


def _side_by_side(widths: Sequence[int], room: int) -> Iterator[tuple[range, int]]:
    """Runs of columns that fit, each with the room that is left."""
    start, left = 0, room
    for index, width in enumerate(widths):
        if index > start and width + _GAP > left:
            yield range(start, index), left
            start, left = index, room
        left -= width + _GAP
    yield range(start, len(widths)), left


def _wrapped(name: str, width: int) -> Text:
    """Rich breaks lines only at spaces, and most models' names have none."""
    lines = [""]
    for part in _BREAKS.split(name):
        if lines[-1] and cell_len(lines[-1].rpartition("\n")[2] + part.rstrip()) > width:
            lines.append("")
        lines[-1] += part
    return Text("\n".join(line.rstrip() for line in lines))


def _widest(title: str) -> int:
    return max(map(cell_len, title.split("\n")))


def _least_width(title: str) -> int:
    """A heading may be broken inside a word only if that word is long."""
    return min(max(map(cell_len, _BREAKS.split(title))), _LONGEST_WORD)


def _figure(score: Score) -> str:
    return "!" * bool(score.warning) + score.text


def _cell(score: Score) -> Text:
    shade = 0.5 if score.shade is None else score.shade
    style = "dodger_blue1" if shade < _BEST_BELOW else "dark_orange" if shade > _WORST_ABOVE else ""
    return Text(f"{one_line(score.subject)} {_figure(score)}".lstrip(), style)
