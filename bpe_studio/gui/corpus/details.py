"""The selected source: how it is read, and its first documents."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QPlainTextEdit

from bpe_studio.gui import dialogs
from bpe_studio.gui.binding import line
from bpe_studio.gui.corpus import adding
from bpe_studio.gui.corpus.fields import FieldList
from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.corpus.reading import ReadingForm
from bpe_studio.gui.layouts import PADDING, Card, column, holder, row
from bpe_studio.gui.messages import Notice
from bpe_studio.gui.settings.previews import SourcePreview, pieces
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import ElidedLabel, MenuButton, button, named
from bpe_studio.gui.wording import counted, stem
from bpe_studio.progress import Skipped
from bpe_studio.source import Source

_MOST_LISTED = 200


def _skipped_list(skipped: Skipped) -> str:
    lines = [f"Skipped {path.name}: {why}" for path, why in skipped.files[:_MOST_LISTED]]
    if len(skipped.files) > _MOST_LISTED:
        lines.append(f"and {len(skipped.files) - _MOST_LISTED:,} more")
    if skipped.records:
        lines.append(f"Skipped {counted(skipped.records, 'record')}: blank or null")
    return "\n".join(lines)


def _with_parallel_texts(
    sources: Sequence[Source], paths: Sequence[Path]
) -> tuple[list[Source], list[Path]]:
    """Also returns the paths that no source takes. A source goes by its name, or its file's."""
    by_name = {stem(path.name).casefold(): path for path in paths}
    matched = []
    for source in sources:
        names = source.title, source.path.name if source.path else ""
        found = filter(None, (by_name.get(stem(name).casefold()) for name in names))
        matched.append(replace(source, parallel=next(found, source.parallel)))
    taken = {source.parallel for source in matched}
    return matched, [path for path in paths if path not in taken]


class SourceDetails(Card):
    def __init__(self, state: State, looks: Looks) -> None:
        super().__init__()
        self._state, self._looks = state, looks
        self._title, self._problem = ElidedLabel("heading"), Notice("Corpus message")
        self._form = ReadingForm(state.source)
        tip = "Choose several files to give each to the source of the same name"
        choose = named(button("Choose…", self._choose_parallel), "Choose a parallel text", tip)
        parallel = line(state.source, "parallel", "Parallel text", Path)
        parallel.setPlaceholderText("None. Balance needs one for each language.")
        self._form.add_option("parallel", "Parallel text", holder(row(parallel, choose)))
        self._edit = button("Edit text…", self._edit_text, "quiet")
        self._locate = MenuButton("Locate", self._offer_locating)
        self._locate.setText("Locate")
        self._skipped = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Skipped")
        self._skipped.setMaximumHeight(70)
        documents = SourcePreview(state, looks, "Corpus preview", pieces, stand_in="")
        header = row(self._title, self._edit, self._locate)
        header.addStrut(self._locate.sizeHint().height())
        parts = header, self._form, self._problem, FieldList(state, looks), self._skipped

        self.setLayout(column(*parts, (documents, 1), margin=PADDING))
        state.source.changed.connect(self._refresh)
        looks.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        source = self._state.source.value
        look = self._looks.of(source)
        self._title.setText(source.title if source else "")
        self._form.setVisible(bool(source and source.path))
        self._edit.setVisible(bool(source and not source.path))
        self._locate.setVisible(bool(source and source.path and look.problem and not look.size))
        if look.preview and look.preview.in_doubt:
            self._problem.show_note("Tick the fields that hold the text to train on.")
        else:
            self._problem.show_error(look.problem or "")
        skipped = self._looks.skipped_in_training or (look.preview and look.preview.skipped)
        self._skipped.setPlainText(_skipped_list(skipped or Skipped()))
        self._skipped.setVisible(bool(self._skipped.toPlainText()))

    def _choose_parallel(self) -> None:
        """Several files go to the sources of the same names, as german.txt to german.jsonl."""
        title = "Choose this source's parallel text, or one for each source of the same name"
        paths = dialogs.choose_files(self, title)
        if len(paths) == 1:
            self._state.source.edit(parallel=paths[0])
        elif paths:
            sources, unmatched = _with_parallel_texts(self._state.sources, paths)
            self._state.draft.edit(sources=sources)
            matched = counted(len(paths) - len(unmatched), "parallel text")
            self._state.announced.emit(f"Gave {matched} to the sources of the same names.")
            if unmatched:
                names = ", ".join(path.name for path in unmatched)
                self._problem.show_error(f"No source has the same name as {names}")

    def _edit_text(self) -> None:
        adding.type_source(self, self._state, self._state.source.value)

    def _offer_locating(self, menu: QMenu) -> None:
        menu.addAction("Choose the file…", partial(self._move, is_folder=False))
        menu.addAction("Choose the folder…", partial(self._move, is_folder=True))

    def _move(self, *, is_folder: bool) -> None:
        """The source keeps its name, share and other settings."""
        title = "Locate the source"
        choose = dialogs.choose_folder if is_folder else dialogs.choose_file
        if path := choose(self, title):
            self._state.source.edit(path=path)
