"""Undo and redo for the project's sources, whose text and shares may have taken long to make."""

from dataclasses import fields

from PySide6.QtCore import QObject, Signal

from bpe_studio.gui.state import State
from bpe_studio.source import Source

_Sources = tuple[Source, ...]
_MOST_STEPS = 100
_TYPED_OPTIONS = ("field", "encoding", "parallel")
"""Each keystroke changes these, and a run of keystrokes is undone in one step."""


def _typed_option(old: _Sources, new: _Sources) -> tuple[int, str] | None:
    """The row and name of the option, if the only change is to one that is typed."""
    changed = [
        (row, field.name)
        for row, (before, after) in enumerate(zip(old, new, strict=False))
        if before is not after
        for field in fields(Source)
        if getattr(before, field.name) != getattr(after, field.name)
    ]
    is_one = len(old) == len(new) and len(changed) == 1
    return changed[0] if is_one and changed[0][1] in _TYPED_OPTIONS else None


class SourceHistory(QObject):
    changed = Signal()

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.undoable: list[_Sources] = []
        self.redoable: list[_Sources] = []
        self._state, self._present = state, state.sources
        self._typing: tuple[int, str] | None = None
        state.sources_changed.connect(self._record)

    def undo(self) -> None:
        self._step(self.undoable, self.redoable, "Undid the last change to the sources.")

    def redo(self) -> None:
        self._step(self.redoable, self.undoable, "Redid the change to the sources.")

    def forget(self) -> None:
        self.undoable, self.redoable, self._typing = [], [], None
        self.changed.emit()

    def _step(self, origin: list[_Sources], target: list[_Sources], announcement: str) -> None:
        if origin:
            target.append(self._present)
            self._present, self._typing = origin.pop(), None
            self._state.draft.edit(sources=self._present)
            self._state.announced.emit(announcement)
            self.changed.emit()

    def _record(self) -> None:
        sources = self._state.sources
        if sources == self._present:  # The change was an undo or a redo.
            return
        typing = _typed_option(self._present, sources)
        if typing is None or typing != self._typing:
            self.undoable = [*self.undoable, self._present][-_MOST_STEPS:]
        self._present, self._typing, self.redoable = sources, typing, []
        self.changed.emit()
