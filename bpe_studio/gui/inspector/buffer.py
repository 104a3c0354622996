"""The inspected text, exactly as it was given, with its undo history."""

from dataclasses import dataclass

from bpe_studio import limits
from bpe_studio.errors import BpeError

_HISTORY_CHARACTERS = 4 * limits.INSPECTOR_CHARACTERS


@dataclass(frozen=True)
class Edit:
    start: int
    removed: str
    inserted: str

    @property
    def end(self) -> int:
        """Of the inserted text."""
        return self.start + len(self.inserted)

    def reversed(self) -> "Edit":
        return Edit(self.start, self.inserted, self.removed)


class Buffer:
    def __init__(self, text: str = "") -> None:
        self.text = text
        self.undoable: list[Edit] = []
        self.redoable: list[Edit] = []
        self._typing = False
        self._kept = 0

    def replace(self, start: int, end: int, inserted: str, *, typed: bool = False) -> Edit:
        """A word typed in one go is undone in one step."""
        length = len(self.text) - (end - start) + len(inserted)
        if length > limits.INSPECTOR_CHARACTERS:
            raise BpeError(
                f"The inspector holds up to {limits.INSPECTOR_CHARACTERS:,} characters, and this "
                f"would make {length:,}. Paste less, or use Scorecard for a whole corpus."
            )
        edit = self._apply(Edit(start, self.text[start:end], inserted))
        self._remember(edit, typed)
        return edit

    def undo(self) -> Edit | None:
        return self._step(self.undoable, self.redoable)

    def redo(self) -> Edit | None:
        return self._step(self.redoable, self.undoable)

    def _step(self, source: list[Edit], target: list[Edit]) -> Edit | None:
        self._typing = False
        if not source:
            return None
        target.append(self._apply(source.pop().reversed()))
        return target[-1]

    def _apply(self, edit: Edit) -> Edit:
        after = self.text[edit.start + len(edit.removed) :]
        self.text = "".join((self.text[: edit.start], edit.inserted, after))
        return edit

    def _remember(self, edit: Edit, typed: bool) -> None:
        self._kept += _weight(edit) - sum(map(_weight, self.redoable))
        self.redoable.clear()
        goes_on = typed and self._typing and not edit.removed and not edit.inserted.isspace()
        if goes_on and self.undoable[-1].end == edit.start:
            last = self.undoable.pop()
            edit = Edit(last.start, last.removed, last.inserted + edit.inserted)
        self.undoable.append(edit)
        self._typing = typed and bool(edit.inserted)
        while self._kept > _HISTORY_CHARACTERS:
            self._kept -= _weight(self.undoable.pop(0))


def _weight(edit: Edit) -> int:
    return len(edit.removed) + len(edit.inserted)
