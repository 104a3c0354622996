"""The recipe and the size, and one line that sums up the other settings and opens them."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.layouts import column, row
from bpe_studio.gui.settings.sheet import SettingsSheet
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import Combo, ElidedLabel, button, label, named, number_box, tooltip
from bpe_studio.gui.wording import changed_settings
from bpe_studio.project import DEFAULT_VOCAB_SIZE
from bpe_studio.recipes import RECIPES


class BasicSettings(QWidget):
    def __init__(self, state: State, looks: Looks) -> None:
        super().__init__()
        self._state, self._looks = state, looks
        self._recipe = Combo("Recipe")
        for index, recipe in enumerate(RECIPES.values()):
            self._recipe.addItem(recipe.name)
            self._recipe.setItemData(index, tooltip(recipe.summary), Qt.ItemDataRole.ToolTipRole)
        self._size = number_box("Vocabulary size", DEFAULT_VOCAB_SIZE, step=1000)
        self._size.setToolTip("Training ends at this size, or when pairs run out")
        self._size_title = label("", "muted")
        self._summary = named(ElidedLabel("muted"), "Other settings")
        grid = QGridLayout()
        grid.setVerticalSpacing(3)
        grid.setHorizontalSpacing(8)
        titled = (label("Recipe", "muted"), self._recipe), (self._size_title, self._size)
        for place, (title, control) in enumerate(titled):
            grid.addWidget(title, 0, place)
            grid.addWidget(control, 1, place)
            grid.setColumnStretch(place, 1)
        others = row(self._summary, button("Settings…", self.open_sheet, "quiet"))
        self.setLayout(column(grid, others, spacing=4))
        self._recipe.currentTextChanged.connect(lambda name: state.draft.edit(recipe=name))
        self._size.valueChanged.connect(self._write_size)
        state.project_changed.connect(self._refresh)
        self._refresh()

    def open_sheet(self) -> None:
        SettingsSheet(self.window(), self._state, self._looks).open()

    def _write_size(self, size: int) -> None:
        unit = "vocab_size" if self._state.draft.value.merges is None else "merges"
        self._state.draft.edit(**{"vocab_size": None, unit: size})

    def _refresh(self) -> None:
        project, base = self._state.project, self._state.base
        size = min(self._state.size_asked, self._size.maximum())
        with QSignalBlocker(self._recipe), QSignalBlocker(self._size):
            self._recipe.setCurrentText(self._state.recipe.name)
            if self._size.value() != size:  # Otherwise the cursor would jump as the user types.
                self._size.setValue(max(size, 0))
        self._recipe.setEnabled("recipe" not in self._state.unused_options)
        self._recipe.setToolTip(tooltip(self._state.recipe.summary))
        self._size_title.setText("Vocabulary size" if project.merges is None else "New merges")
        extends = [f"extends {base.name if base else project.base}"] if project.base else []
        summary = ", ".join([*extends, *changed_settings(project)]) or "default settings"
        self._summary.setText(summary[0].upper() + summary[1:])
        self._summary.setToolTip(tooltip(self._summary.text()))
