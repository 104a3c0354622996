"""Adding sources to the project: files, folders, or text that is typed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QLineEdit, QPushButton, QWidget

from bpe_studio.gui import dialogs, recent
from bpe_studio.gui.corpus import mix
from bpe_studio.gui.inspector.paged_edit import PagedEdit
from bpe_studio.gui.messages import Notice
from bpe_studio.gui.state import State
from bpe_studio.gui.theme import RESOURCES
from bpe_studio.gui.widgets import button, named
from bpe_studio.source import Source

SAMPLE_CORPUS = RESOURCES / "sample.txt"
_WORD_COUNTS = "wordcounts"
_LONGEST_TYPED = 200_000
"""The text is stored in the project file, which is read at each launch."""
_TOO_LONG = f"This is over {_LONGEST_TYPED:,} characters. Save it as a file, and add that."


def add_sources(state: State, new: Sequence[Source]) -> None:
    """The sample makes way, so that it never slips into the user's own model."""
    if new:
        kept = () if state.sources == (Source(SAMPLE_CORPUS),) else state.sources
        state.draft.edit(sources=[*kept, *(mix.joining(kept, source) for source in new)])
        state.select_source(len(state.sources) - 1)


def add_paths(state: State, paths: Sequence[Path]) -> None:
    """A file whose field is chosen can be added again, for another of its fields."""
    listed = {source.path for source in state.sources if source.field is None}
    added = dict.fromkeys(path.absolute() for path in paths)
    add_sources(state, [Source(path) for path in added if path not in listed])
    recent.remember(*map(str, added))


def add_files(parent: QWidget, state: State) -> None:
    add_paths(state, dialogs.choose_files(parent, "Add corpus files"))


def add_folder(parent: QWidget, state: State) -> None:
    if folder := dialogs.choose_folder(parent, "Add a corpus folder"):
        add_paths(state, [folder])


def buttons(parent: QWidget, state: State) -> list[QPushButton]:
    return [
        button("Add files…", lambda: add_files(parent, state)),
        button("Add folder…", lambda: add_folder(parent, state)),
    ]


def type_source(parent: QWidget, state: State, old: Source | None = None) -> None:
    """Ask for a short corpus, or with `old` edit the selected one."""
    name = named(QLineEdit(placeholderText="Name"), "Name of the text")
    text = named(PagedEdit(), "Typed text")
    text.setMinimumSize(560, 260)
    counts = named(QCheckBox("Each line is a word and its count, such as: lower 2"), "Word counts")
    if old is not None:
        name.setText(old.name or "")
        counts.setChecked(old.format == _WORD_COUNTS)
        text.set_text(old.text or "")
    too_long = Notice("Typed text message")
    advice = "Type or paste a short corpus. The project keeps the text itself."
    verb = "Add" if old is None else "Change"
    question = dialogs.Question(parent, "Typed text", advice, verb, text, too_long, counts, name)

    def check_length() -> None:
        fits = len(text.text) <= _LONGEST_TYPED
        question.accept_button.setEnabled(fits)
        too_long.show_error("" if fits else _TOO_LONG)

    text.edited.connect(check_length)
    if question.is_accepted() and text.text:
        source = replace(
            old or Source(text=text.text),
            text=text.text,
            name=name.text() or None,
            format=_WORD_COUNTS if counts.isChecked() else None,
        )
        if old is None:
            add_sources(state, [source])
        else:
            state.source.set(source)
