"""Controls that are tied to the fields of frozen data, in both directions.

    form = Form(state.draft, Project)
    form.add_option("min_count", "Minimum count")

An edit replaces the data, and new data updates every control, so no control holds any state.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject, QRegularExpression, QSignalBlocker, Signal
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLayout, QLineEdit, QWidget

from bpe_studio.errors import BpeError
from bpe_studio.gui.layouts import column, holder, row, scrolling
from bpe_studio.gui.widgets import Combo, label, named, tooltip
from bpe_studio.options import declared
from bpe_studio.sizes import byte_size, parse_size

_T = TypeVar("_T")
_TYPABLE = {int: r"([0-9][0-9,]{0,17})?", float: r"([0-9]{1,12}(\.[0-9]{0,12})?)?"}


class Bound(QObject, Generic[_T]):
    """The current value of a frozen dataclass."""

    changed = Signal()

    def __init__(self, parent: QObject, value: _T) -> None:
        super().__init__(parent)
        self.value = value

    def set(self, value: _T) -> None:
        if value != self.value:
            self.value = value
            self.changed.emit()

    def edit(self: "Bound[Any]", **changes: Any) -> None:
        self.set(replace(self.value, **changes))


class Link(QObject):
    """Calls `show` with a field's value, now and whenever something else changes it."""

    def __init__(
        self, control: QWidget, bound: Bound[Any], name: str, show: Callable[[Any], object]
    ) -> None:
        super().__init__(control)
        self._control, self._bound, self._name, self._show = control, bound, name, show
        bound.changed.connect(self._follow)
        self.show_again()

    def show_again(self) -> None:
        self._shown: object = getattr(self._bound.value, self._name, None)
        with QSignalBlocker(self._control):
            self._show(self._shown)

    def write(self, value: object) -> None:
        self._shown = value  # Showing it again would move the cursor while the user types.
        self._bound.edit(**{self._name: value})

    def _follow(self) -> None:
        if getattr(self._bound.value, self._name, None) != self._shown:
            self.show_again()


def choice(bound: Bound[Any], name: str, title: str, choices: Collection[str]) -> QComboBox:
    """The first entry stands for None. A mapping to strings gives each choice a title."""
    box = Combo(title)
    box.addItem("Default", None)
    for each in choices:
        text = choices[each] if isinstance(choices, Mapping) else each
        box.addItem(text if isinstance(text, str) else each, each)

    def show(value: str | None) -> None:
        if value is not None and box.findData(value) < 0:
            box.addItem(value, value)
        box.setCurrentIndex(0 if value is None else box.findData(value))

    link = Link(box, bound, name, show)
    box.currentIndexChanged.connect(lambda: link.write(box.currentData()))
    return box


def line(
    bound: Bound[Any], name: str, title: str, kind: Any = str, least: int | None = None
) -> QLineEdit:
    """An empty line stands for None."""
    box = named(QLineEdit(), title)
    box.setAcceptDrops(False)
    if kind in _TYPABLE:
        typable = QRegularExpression(("(?!0)" if least else "") + _TYPABLE[kind])
        box.setValidator(QRegularExpressionValidator(typable, box))

    def show(value: Any) -> None:
        box.setText("" if value is None else f"{value:.12g}" if kind is float else str(value))

    def write(text: str) -> None:
        link.write(kind(text.replace(",", "") if kind is int else text) if text else None)

    link = Link(box, bound, name, show)
    box.textChanged.connect(write)
    return box


def size_line(bound: Bound[Any], name: str, title: str) -> QLineEdit:
    """For an amount of bytes, such as 2 GB. What is typed counts once it reads as one."""
    box = named(QLineEdit(), title)
    link = Link(box, bound, name, lambda size: box.setText("" if size is None else byte_size(size)))

    def write(text: str) -> None:
        with suppress(BpeError):
            link.write((parse_size(text) or None) if text else None)

    box.textChanged.connect(write)
    box.editingFinished.connect(link.show_again)
    return box


class Switch(QCheckBox):
    """It shows the default while the field is None, and writes None for the default."""

    def __init__(self, bound: Bound[Any], name: str, title: str) -> None:
        super().__init__(title)
        self.setAccessibleName(title)
        self._default = False
        self._link = Link(self, bound, name, self._show)
        self.toggled.connect(self._write)

    def set_default(self, default: bool) -> None:
        self._default = default
        self._link.show_again()

    def _show(self, value: bool | None) -> None:
        self.setChecked(self._default if value is None else value)

    def _write(self, ticked: bool) -> None:
        self._link.write(None if ticked == self._default else ticked)


class Form(QWidget):
    """Titled controls for the options of one dataclass."""

    def __init__(self, bound: Bound[Any], owner: type, *, explained: bool = False) -> None:
        """Each option's help is its tooltip, or with `explained` a caption under it."""
        super().__init__()
        self.controls: dict[str, QWidget] = {}
        self._bound, self._options, self._explained = bound, declared(owner), explained
        self._rows = QFormLayout(self, horizontalSpacing=14, verticalSpacing=12 if explained else 6)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def add_option(
        self,
        name: str,
        title: str,
        control: QWidget | None = None,
        *,
        beside: tuple[str, QWidget] | None = None,
    ) -> None:
        """Without a `control`, the declaration decides which. `beside` adds a second option."""
        option = self._options[name]
        self.controls[name] = control = control or self._control_for(name, title)
        title = "" if isinstance(control, Switch) else title  # It has its own.
        if beside is not None:
            self.controls[beside[0]] = beside[1]
            beside[1].setToolTip(tooltip(self._options[beside[0]].help))
            control = holder(row((control, 1), beside[1]))
        self.add(title, control, option.help)

    def _control_for(self, name: str, title: str) -> QWidget:
        option = self._options[name]
        if option.choices:
            return choice(self._bound, name, title, option.choices)
        if option.is_size:
            return size_line(self._bound, name, title)
        if option.type is bool:
            return Switch(self._bound, name, title)
        return line(self._bound, name, title, option.type, option.least)

    def add(self, title: str, control: QWidget, explanation: str) -> None:
        if self._explained:
            caption = label(explanation, "caption", wrap=True)
            self._rows.addRow(label(title, "title"), column(control, caption, spacing=3))
        else:
            control.setToolTip(tooltip(explanation))
            self._rows.addRow(label(title, "title"), control)

    def with_preview(self, preview: QWidget) -> QLayout:
        """A page of a sheet."""
        return row((scrolling(column(self, None)), 1), (preview, 1), spacing=20, margin=16)

    def grey_out(self, unused: Collection[str]) -> None:
        for name, control in self.controls.items():
            control.setEnabled(name not in unused)

    def show_defaults(self, defaults: Mapping[str, object]) -> None:
        """Say what each unset option stands for."""
        for name, control in self.controls.items():
            if name in defaults and isinstance(control, QComboBox):
                control.setItemText(0, f"Default ({defaults[name]})")
            elif name in defaults and isinstance(control, QLineEdit):
                control.setPlaceholderText(str(defaults[name]))
            elif name in defaults and isinstance(control, Switch):
                control.set_default(bool(defaults[name]))
