"""The controls for extending an open model."""

from PySide6.QtWidgets import QComboBox

from bpe_studio.gui.binding import Link
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import Combo

_DEFAULT_EXTENSION = 5_000


class BaseChooser(Combo):
    def __init__(self, state: State) -> None:
        super().__init__("Base")
        self._state = state
        self.activated.connect(self._write)
        state.project_changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        base, chosen = self._state.draft.value.base, self._state.base
        self.clear()
        self.addItem("Nothing: start afresh", None)
        for model in self._state.models:
            if not model.full.model.is_longest_match:
                self.addItem(model.name, model.full)
            if model is chosen:
                self.setCurrentIndex(self.count() - 1)
        if base is not None and chosen is None:
            self.addItem(f"{base} (not open)", base)
            self.setCurrentIndex(self.count() - 1)

    def _write(self) -> None:
        """A size that the user has left alone changes to one that suits the new choice."""
        draft, base = self._state.draft, self.currentData()
        if base is not None and draft.value.vocab_size is None and draft.value.merges is None:
            draft.edit(merges=_DEFAULT_EXTENSION)
        elif base is None and draft.value.merges == _DEFAULT_EXTENSION:
            draft.edit(merges=None)
        draft.edit(base=base)


def size_unit(state: State) -> QComboBox:
    """Moves the number between `vocab_size` and `merges`."""
    box, draft = Combo("Size counts"), state.draft
    box.addItem("All tokens", "vocab_size")
    box.addItem("New merges", "merges")

    def write() -> None:
        draft.edit(**{"vocab_size": None, "merges": None, box.currentData(): state.size_asked})

    def show(merges: int | None) -> None:
        box.setCurrentIndex(box.findData("vocab_size" if merges is None else "merges"))

    Link(box, draft, "merges", show)
    box.currentIndexChanged.connect(write)
    return box
