"""The scorecard's table. Names wrap and rows shrink, so that all stays in view and uncut."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QTableView

from bpe_studio.analysis.curves import line_colors
from bpe_studio.analysis.scorecard import Line, Scorecard, Section
from bpe_studio.gui.decide.scorecard.painting import PAD, CellPainter, Header
from bpe_studio.gui.decide.scorecard.scores import Scores, figure
from bpe_studio.gui.decide.scorecard.wrapping import Wrapped
from bpe_studio.gui.tables import set_up_table

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_NARROWEST, _COMFORTABLE, _WIDEST = 88, 140, 210
"""Widths of a model's column."""
_WIDEST_NAMES = 280
_LEAST_AIR, _MOST_AIR = 2, 16
"""The bounds of what a row adds to the height of its text."""


def _shape(rows: Sequence[Section | Line]) -> list[str | int | None]:
    """A section's title, a text's number, or None for a line that sums up."""
    return [row.title if isinstance(row, Section) else row.text for row in rows]


class ScorecardView(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.scores = Scores(self)
        set_up_table(self, "Scorecard", self.scores)
        self._across, self._down = (Header(way, self, self.scores) for way in (_ACROSS, _DOWN))
        self.setHorizontalHeader(self._across)
        self.setVerticalHeader(self._down)
        self._down.show()
        self.setCornerButtonEnabled(False)
        self.setStyleSheet("QTableCornerButton::section { background: transparent; border: none }")
        self.setItemDelegate(CellPainter(self, self.scores))
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectItems)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)

    @property
    def place(self) -> tuple[int, int] | None:
        """The numbers of the chosen cell's text and model."""
        index = self.currentIndex()
        row = self.scores.rows[index.row()] if index.isValid() else None
        return (
            (row.text, index.column()) if isinstance(row, Line) and row.text is not None else None
        )

    def show_table(self, card: Scorecard, sections: Sequence[Section]) -> None:
        """The chosen cell and the scrolling stay where they were, as far as they can."""
        scores, (text, model) = self.scores, self.place or (0, 0)
        models, scores.line_colors = card.models, line_colors(card)
        rows: list[Section | Line] = []
        for section in sections:
            rows += [section, *section.lines]
        shape = _shape(rows)
        if len(models) == len(scores.models) and shape == _shape(scores.rows):
            scores.models, scores.rows = models, rows
        else:
            scores.beginResetModel()
            scores.models, scores.rows = models if rows else (), rows
            scores.endResetModel()
            self.clearSpans()
            for number, row in enumerate(rows):
                if isinstance(row, Section) and len(models) > 1:
                    self.setSpan(number, 0, 1, len(models))
            if rows:
                chosen = shape.index(text) if text in shape else 1
                self.setCurrentIndex(scores.index(chosen, min(model, len(models) - 1)))
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        """Goes by the whole widget's size, which no scroll bar changes."""
        self._fit_rows(self._fit_columns())
        self.updateGeometries()
        for widget in (self, self._across, self._down):
            widget.viewport().update()

    def _fit_columns(self) -> int:
        """Returns the width of a model's column."""
        scores, width_of = self.scores, self.fontMetrics().horizontalAdvance
        columns = max(len(scores.models), 1)
        room = self.width() - self.verticalScrollBar().sizeHint().width()
        names = (scores.headerData(row, _DOWN) for row in range(len(scores.rows)))
        wanted = max(map(width_of, names), default=0) * 11 // 10 + 2 * PAD  # Some are in bold.
        spare = max(room // 5, room - columns * _COMFORTABLE)
        self._down.thickness = min(wanted, spare, _WIDEST_NAMES)

        lines = (row for row in scores.rows if isinstance(row, Line))
        needed = (width_of(figure(score)) + 3 * PAD for row in lines for score in row.scores)
        widest = max(_WIDEST, 4 * _WIDEST // (columns + 1))  # One or two models get more room.
        width = max(min((room - self._down.thickness) // columns, widest), _NARROWEST, *needed)
        self._across.setDefaultSectionSize(width)
        return width

    def _fit_rows(self, width: int) -> None:
        scores, line = self.scores, self.fontMetrics().height()
        names = (self._across.name(column, width) for column in range(len(scores.models)))
        self._across.thickness = max((name.lines + 1 for name in names), default=0) * line + 2
        heights = [line * self._lines_of(row, width) for row in range(len(scores.rows))]
        gaps = [2 if isinstance(row, Section) else 1 for row in scores.rows]
        spare = self.height() - self._across.thickness - sum(heights) - 4
        air = min(max(spare // max(sum(gaps), 1), _LEAST_AIR), _MOST_AIR)
        for number, (height, gap) in enumerate(zip(heights, gaps, strict=True)):
            self.setRowHeight(number, height + gap * air)

    def _lines_of(self, number: int, width: int) -> int:
        row, name = self.scores.rows[number], self._down.name(number, self._down.thickness)
        if isinstance(row, Section):
            whole = width * len(self.scores.models) - 2
            return max(name.lines, Wrapped(row.meaning, self.font(), whole).lines)
        subjects = (score.subject for score in row.scores if score.subject)
        beside = (Wrapped(text, self.font(), width - PAD - 4).lines + 1 for text in subjects)
        return max([1, name.lines, *beside])
