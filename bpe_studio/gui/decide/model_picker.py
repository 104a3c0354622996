"""The button that chooses which of the open models a tab shows."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import MenuButton
from bpe_studio.gui.wording import menu_text


class ModelPicker(MenuButton):
    """Which of the open models take part. At first, all do."""

    changed = Signal()

    def __init__(self, state: State, name: str) -> None:
        super().__init__(name, self._list_models)
        self._state = state
        self._left_out: set[OpenModel] = set()
        self._menu.triggered.connect(self._toggle)
        state.models_changed.connect(self._update)
        self._update()

    @property
    def chosen(self) -> list[OpenModel]:
        return [model for model in self._state.models if model not in self._left_out]

    def _list_models(self, menu: QMenu) -> None:
        for model in self._state.models:
            action = menu.addAction(menu_text(model.name))
            action.setData(model.name)
            action.setCheckable(True)
            action.setChecked(model not in self._left_out)

    def _toggle(self, action: QAction) -> None:
        self._left_out ^= {model for model in self._state.models if model.name == action.data()}
        self._update()

    def _update(self) -> None:
        models = self._state.models
        self._left_out.intersection_update(models)
        count = f"{len(self.chosen)} of {len(models)}" if self._left_out else f"{len(models)}"
        self.setText(f"{count} model{'' if len(models) == 1 else 's'}")
        self.setEnabled(bool(models))
        self.changed.emit()
