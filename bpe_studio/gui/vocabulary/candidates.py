"""The Candidates view: the pairs that compete for the merge after the slider's size."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, Qt, QTimer
from PySide6.QtGui import QFontMetrics, QHideEvent, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem, QTableView

from bpe_studio.analysis.candidates import Candidates, Holder, Round, counting_steps
from bpe_studio.counting.sources import CountCache
from bpe_studio.display import token_text
from bpe_studio.errors import BpeError
from bpe_studio.gui.chips import CHIP_GAP, CHIP_PADDING, paint_chips, token_color
from bpe_studio.gui.jobs import Job, stop_check
from bpe_studio.gui.layouts import column, row
from bpe_studio.gui.messages import Hint
from bpe_studio.gui.on_demand import OnDemand
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Cell, Column, Index, Rows, rows_view
from bpe_studio.gui.theme import colors
from bpe_studio.gui.vocabulary.zooming import follow_zoom
from bpe_studio.gui.widgets import label, named
from bpe_studio.gui.wording import counted, sentence, shortened
from bpe_studio.kernels.utf8 import NO_TOKEN
from bpe_studio.model import Model
from bpe_studio.progress import Progress, run_to_end
from bpe_studio.project import Project
from bpe_studio.tokenizer import Tokenizer

_PATIENCE_MILLISECONDS = 400
_COUNTING = "Counting pairs…"
_CELL_PADDING = 16
_PAIRS, _WORDS = 50, 200
_MOST_BEFORE, _MOST_TOKENS = 30, 60
"""How many of a long word's tokens are listed before the pair, and in all."""

_Spelling = list[tuple[str, int | None]]
"""A word's tokens, each with 0 or 1 if it is the left or right one of the pair."""
_GAP = "…", None


class _Found(NamedTuple):
    model: Model
    round: Round
    chosen: int
    """The row of the pair that the words hold."""
    words: list[Holder]
    word_count: int


@dataclass
class _Corpus:
    """Counted when it is first asked, on the job's thread."""

    whole: Tokenizer
    project: Project
    cache: CountCache
    counted: Candidates | None = None

    def find(self, model: Model, chosen: int) -> _Found:
        watch = partial(_stop_if, stop_check())
        if self.counted is None:
            self.counted = run_to_end(counting_steps(self.whole, self.project, self.cache), watch)
        found = run_to_end(self.counted.round_steps(model, _PAIRS), watch)
        if not found.pairs:
            return _Found(model, found, 0, [], 0)
        return _Found(model, found, chosen, *self.counted.holders(found.pairs[chosen], _WORDS))


def _stop_if(is_unwanted: Callable[[], bool], _: Progress) -> None:
    """The error ends the job's thread, and is never shown, since the job was cancelled."""
    if is_unwanted():
        raise BpeError("stopped")


def _pair_cells(found: Round, number: int) -> list[Cell]:
    left, right, count = found.pairs[number]
    tokens = token_text(found.model, left), token_text(found.model, right)
    return [tokens, count, found.mark(number)]


def _spelling(found: _Found, number: int) -> _Spelling:
    ids, pair = found.words[number].ids, found.round.pairs[found.chosen][:2]
    first = list(pairwise(ids)).index(pair)
    skipped = first - _MOST_BEFORE if first > _MOST_BEFORE + 1 else 0
    ids = ids[skipped : skipped + _MOST_TOKENS]
    sides: dict[int, int] = {}
    for place, neighbours in enumerate(pairwise(ids)):
        if neighbours == pair and place not in sides:
            sides |= {place: 0, place + 1: 1}
    texts = ("…" if id_ == NO_TOKEN else token_text(found.round.model, id_) for id_ in ids)
    tokens = [(text, sides.get(place)) for place, text in enumerate(texts)]
    return [_GAP, *tokens] if skipped else tokens


def _word_cells(found: _Found, number: int) -> list[Cell]:
    return [tuple(text for text, _ in _spelling(found, number)), found.words[number].occurrences]


def _with_pair_in_view(tokens: _Spelling, metrics: QFontMetrics, room: int) -> _Spelling:
    def width(some: _Spelling) -> int:
        margins = 2 * CHIP_PADDING + CHIP_GAP
        return sum(metrics.horizontalAdvance(text) + margins for text, _ in some)

    first = [side for _, side in tokens].index(0)
    if first == 0 or width(tokens[: first + 2]) <= room:
        return tokens
    starts = (n for n in range(1, first) if width([_GAP, *tokens[n : first + 2]]) <= room)
    return [_GAP, *tokens[next(starts, first) :]]


class _WordPainter(QStyledItemDelegate):
    """Only the pair has colour."""

    found: _Found | None = None

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        assert self.found is not None
        area = option.rect.adjusted(6, 0, -4, 0)
        spelling = _spelling(self.found, index.row())
        shown = _with_pair_in_view(spelling, painter.fontMetrics(), area.width())
        fills = [colors().hover if side is None else token_color(side) for _, side in shown]
        paint_chips(painter, area, [text for text, _ in shown], fills)


class CandidatesPanel(OnDemand):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._corpus: _Corpus | None = None
        self._found: _Found | None = None
        self._verdict = named(label(wrap=True), "Why the winner wins")
        self._verdict.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._verdict.setMinimumWidth(1)
        count = Column("Count", 0, numeric=True)
        self._pairs = Rows(self, [Column("Pair", 0), count, Column("", 0, muted=True)])
        self._pairs_view = rows_view("Candidates", self._pairs, stretched=0)
        self._words = Rows(self, [Column("Words", 0), count])
        self._words_view = rows_view("Words with the pair", self._words, stretched=0)
        self._words_view.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self._painter = _WordPainter(self)
        self._words_view.setItemDelegateForColumn(0, self._painter)
        self._hint = Hint(self._pairs_view)
        self._job = Job(self, failed=self._fail, delay=0.03)
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MILLISECONDS)
        self._patience.timeout.connect(self._admit_delay)
        tables = row((self._pairs_view, 1), (self._words_view, 1), spacing=12)
        self.setLayout(column(self._verdict, (tables, 1), spacing=2, margin=8))
        follow_zoom(state, self._pairs_view, self._words_view, caption=self._verdict)
        self._pairs_view.selectionModel().currentRowChanged.connect(self._choose)
        state.tokenizer_changed.connect(self._follow_model)
        state.zoom_changed.connect(self._fit_columns)
        state.project_changed.connect(self.invalidate)

    def refresh(self) -> None:
        state = self._state
        whole, shown = state.full_tokenizer, state.tokenizer
        training = state.current.training if state.current and state.snapshot is None else None
        project = training.project if training else state.project
        if whole is None or shown is None:
            self._show_nothing("Train a model, then step through its merges to see each chosen.")
        elif state.training:
            self._show_nothing("The pairs are listed when training ends or is paused.")
        elif not project.sources:
            self._show_nothing("A model's file holds no corpus. Add or type one to count pairs in.")
        else:
            if self._corpus is None or self._corpus.project != project:
                self._show_nothing(_COUNTING)
                # A copy, since counting removes from a cache whatever it does not use.
                self._corpus = _Corpus(whole, project, state.count_cache.copy())
            if self._found is None or self._found.model is not shown.model or self._job.busy:
                self._job.run_next(partial(self._corpus.find, shown.model, 0), self._show)
                self._patience.start()

    def hideEvent(self, event: QHideEvent) -> None:
        if self._job.busy and not self.isVisible():
            self._job.cancel()
            self.invalidate()

    def _admit_delay(self) -> None:
        """The last step's rows go after a while, so that they are not taken for this step's."""
        shown = self._state.tokenizer
        if self._job.busy and not (shown and self._found and self._found.model is shown.model):
            self._list(None)
            self._hint.setText(_COUNTING)

    def _follow_model(self) -> None:
        if self._corpus and self._corpus.whole is not self._state.full_tokenizer:
            self._show_nothing("")
        self.invalidate()

    def _fail(self, message: str) -> None:
        self._show_nothing(sentence(message))

    def _show_nothing(self, hint: str) -> None:
        self._job.cancel()
        self._corpus = None
        self._list(None)
        self._hint.setText(hint)

    def _show(self, found: _Found) -> None:
        self._hint.clear()
        self._patience.start()  # Work for a later step may be under way already.
        self._list(found)

    def _list(self, found: _Found | None) -> None:
        is_new = not (found and self._found and found.model is self._found.model)
        self._found = self._painter.found = found
        for widget in (self._verdict, self._words_view, self._pairs_view.horizontalHeader()):
            widget.setVisible(found is not None)
        if found is None:
            self._pairs.set_list([])
            self._words.set_list([])
            return
        self._words.retitle([f"In {counted(found.word_count, 'word')}"])
        self._words.set_rows(len(found.words), partial(_word_cells, found))
        self._words_view.scrollToTop()
        self._fit_columns()
        if is_new:
            self._pairs.set_rows(len(found.round.pairs), partial(_pair_cells, found.round))
            self._pairs_view.setCurrentIndex(self._pairs.index(found.chosen, 0))
            self._verdict.setText(self._explained(found))

    def _fit_columns(self) -> None:
        """The counts take only the room that they need, since zoomed tokens need the rest."""
        pairs = self._found.round.pairs if self._found else []
        width = self._pairs_view.fontMetrics().horizontalAdvance
        digits = width(f"{pairs[0].occurrences if pairs else 0:,}")
        heading = self._pairs_view.horizontalHeader().sectionSizeHint(1)
        for view in (self._pairs_view, self._words_view):
            view.setColumnWidth(1, max(digits + _CELL_PADDING, heading))
        self._pairs_view.setColumnWidth(2, width("wins") + _CELL_PADDING)

    def _explained(self, found: _Found) -> str:
        assert self._corpus is not None
        whole, step = self._corpus.whole.model, len(found.model.learned_ids)
        text = f"Merge {step + 1:,}  ·  {found.round.verdict()}"
        if step < len(whole.learned_ids) and found.round.pairs:
            learned, tokens = int(whole.learned_ids[step]), found.round.model.tokens
            winner = b"".join(tokens[id_] or b"" for id_ in found.round.pairs[0][:2])
            if winner != whole.tokens[learned]:
                own = shortened(token_text(whole, learned), 24)
                text += f" From its own corpus, the model learned “{own}” instead."
        return text

    def _choose(self, current: QModelIndex) -> None:
        found, shown = self._found, self._state.tokenizer
        if not (self._corpus and found and shown and found.model is shown.model):
            return  # The rows are about to be replaced.
        if current.isValid() and (current.row() != found.chosen or self._job.busy):
            self._job.run_next(partial(self._corpus.find, found.model, current.row()), self._show)
