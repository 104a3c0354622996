"""The bar above the panels: which model, which tier, and at what size."""

import math

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QApplication, QSlider, QToolButton, QWidget

from bpe_studio.gui.layouts import row
from bpe_studio.gui.model.sheet import ModelSheet
from bpe_studio.gui.state import State
from bpe_studio.gui.theme import icon
from bpe_studio.gui.widgets import (
    CONTROL_MARGINS,
    Combo,
    button,
    icon_button,
    label,
    named,
    number_box,
    tooltip,
)

_PLAY_MILLISECONDS = 450
_MULTIPLE = 128
_WHY_SNAP = f"Keep the size a multiple of {_MULTIPLE}, which suits the matrices on a GPU"


class ModelChooser(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        details = button("Details…", self.open_sheet, "quiet")
        named(details, "Model details", "Its name, how it was trained, and its chat settings")
        self._models = Combo("Model", characters=22)
        self._models.setMinimumWidth(140)  # With a wide font, it makes room for the rest.
        self._models.activated.connect(self._choose_model)
        self._tiers = Combo("Tier", "The sizes that this model comes in", characters=2)
        self._tiers.activated.connect(self._choose_tier)
        self._tier_title = label("Tier", "muted")
        self.setLayout(
            row(
                label("Model", "muted"),
                self._models,
                details,
                self._tier_title,
                self._tiers,
                spacing=6,
            )
        )
        state.models_changed.connect(self._refresh)
        state.tokenizer_changed.connect(self._show_current)
        self._refresh()

    def open_sheet(self) -> None:
        if self._state.current is not None:
            ModelSheet(self.window(), self._state, self._state.current).open()

    def choose_next(self) -> None:
        if self._state.models and self.isEnabled():
            self._choose_model((self._models.currentIndex() + 1) % len(self._state.models))

    def _choose_model(self, index: int) -> None:
        self._state.set_current(self._state.models[index])

    def _choose_tier(self) -> None:
        self._choose_model(self._tiers.currentData())

    def _show_current(self) -> None:
        """During a run, the panels show a model that is not yet in the list."""
        state = self._state
        current = state.current if state.snapshot is None else None
        self.setEnabled(current is not None)
        self._models.setPlaceholderText("None yet" if state.snapshot is None else "In training")
        self._models.setCurrentIndex(state.models.index(current) if current else -1)

    def _refresh(self) -> None:
        current = self._state.current
        self._models.clear()
        self._tiers.clear()
        for index, model in enumerate(self._state.models):
            self._models.addItem(model.name if model.saved else f"{model.name}  (not exported)")
            if current and model.tier and model.family is current.family:
                self._tiers.addItem(model.tier, index)
            if model is current:
                self._tiers.setCurrentIndex(self._tiers.count() - 1)
        self._show_current()
        self._models.setToolTip(tooltip(self._models.currentText() or "The open models"))
        for widget in (self._tier_title, self._tiers):
            widget.setHidden(self._tiers.count() < 2)


class SizeControl(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        back = icon_button("step-back", "Step back", self.step_back)
        self._play = icon_button("play", "Play", self.toggle_play)
        forward = icon_button("step", "Step", self.step)
        self._slider = named(QSlider(Qt.Orientation.Horizontal), "Size")
        self._slider.setToolTip("Show the model as if it had been trained to a smaller size")
        self._number = number_box("Size shown")
        self._number.setKeyboardTracking(False)
        self._number.setFixedWidth(
            self.fontMetrics().horizontalAdvance("1,000,000") + CONTROL_MARGINS
        )
        self._snap = named(QToolButton(), "Snap to 128", _WHY_SNAP)
        self._snap.setText(f"×{_MULTIPLE}")
        self._snap.setCheckable(True)
        self._snap.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._timer = QTimer(self, interval=_PLAY_MILLISECONDS)
        self._timer.timeout.connect(self._play_one)
        playback = row(back, self._play, forward, spacing=0)
        self.setLayout(
            row(label("Size", "muted"), playback, self._slider, self._number, self._snap, spacing=6)
        )
        for control in (self._slider, self._number):
            control.valueChanged.connect(self._choose)
        self._snap.toggled.connect(lambda: self._choose(self._slider.value()))
        self._slider.sliderPressed.connect(self._stop_playing)
        state.models_changed.connect(self._stop_playing)
        state.tokenizer_changed.connect(self._refresh)
        self._refresh()

    def step(self) -> None:
        self._move_to(self._slider.value() + 1)

    def step_back(self) -> None:
        self._move_to(self._slider.value() - 1)

    def toggle_play(self) -> None:
        if self._timer.isActive():
            self._stop_playing()
        elif self.isEnabled():
            if self._slider.value() == self._slider.maximum():
                self._move_to(self._slider.minimum())
            self._timer.start()
            self._play.setIcon(icon("pause"))

    def _choose(self, size: int) -> None:
        """With snapping, the nearest multiple that the model can be cut to, if there is one."""
        lowest = math.ceil(self._slider.minimum() / _MULTIPLE)
        highest = self._slider.maximum() // _MULTIPLE
        if self._snap.isChecked() and lowest <= highest:
            size = _MULTIPLE * min(max(round(size / _MULTIPLE), lowest), highest)
        self._state.set_size(size)
        self._refresh()

    def _stop_playing(self) -> None:
        if self._timer.isActive():
            self._timer.stop()
            self._play.setIcon(icon("play"))

    def _play_one(self) -> None:
        is_in_dialog = QApplication.activeModalWidget() is not None  # It works on the size shown.
        if not is_in_dialog:
            self.step()
        if is_in_dialog or self._slider.value() == self._slider.maximum():
            self._stop_playing()

    def _move_to(self, size: int) -> None:
        """Show a size, and select the token that it ends with."""
        if self.isEnabled() and self._state.current is not None:
            self._state.set_size(size)
            learned = self._state.current.shown.model.learned_ids
            self._state.select_token(int(learned[-1]) if len(learned) else None)

    def _refresh(self) -> None:
        shown, full = self._state.tokenizer, self._state.full_tokenizer
        self.setEnabled(full is not None and self._state.snapshot is None)
        if not self.isEnabled():
            self._stop_playing()
        smallest, largest = (0, 0) if full is None else (full.model.minimum_size, len(full))
        step = _MULTIPLE if self._snap.isChecked() else 1
        for control in (self._slider, self._number):
            with QSignalBlocker(control):
                control.setRange(smallest, largest)
                control.setSingleStep(step)
                control.setValue(0 if shown is None else len(shown))
        self._slider.setPageStep(max((largest - smallest) // 20, step))
