"""The training settings: recipe and size in front, and the rest under More."""

import re
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QPlainTextEdit, QWidget

from bpe_studio.errors import BpeError
from bpe_studio.gui.state import OpenModel, State
from bpe_studio.gui.theme import fixed_font
from bpe_studio.gui.train.form import Form, number_box, set_lines_tall
from bpe_studio.gui.train.split_preview import SplitPreview
from bpe_studio.gui.widgets import Fold, WheelGuard, column, combo, label, named, tooltip
from bpe_studio.recipes import RECIPES, TIES, Recipe
from bpe_studio.splitting.splits import SPLITS

_DEFAULT_SIZE, _DEFAULT_EXTENSION = 32_000, 5_000
_CUSTOM = "Custom pattern"
_WITH_ID = re.compile(r"(.+?)\s+=\s+([0-9]{1,18})")


def parse_special_tokens(text: str) -> list[str] | dict[str, int]:
    """A name on each line, or `name = ID` on each."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    matches = [match for match in map(_WITH_ID.fullmatch, lines) if match]
    if not matches:
        return lines
    mapping = {match[1]: int(match[2]) for match in matches}
    if len(mapping) < len(lines):
        raise BpeError("special tokens: list each name once, and give an ID to all or to none")
    return mapping


class TrainingSettings(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._bases: list[OpenModel] = []
        self._sample = ""
        self._recipe = combo("Recipe")
        for index, recipe in enumerate(RECIPES.values()):
            self._recipe.addItem(recipe.name)
            self._recipe.setItemData(index, tooltip(recipe.summary), Qt.ItemDataRole.ToolTipRole)
        self._size = number_box("Vocabulary size", "Training stops here, or when pairs run out")
        self._size.setValue(_DEFAULT_SIZE)
        self._size.setSingleStep(1000)
        self._size_title = label("", "muted")
        front = QGridLayout()
        front.setVerticalSpacing(3)
        front.setHorizontalSpacing(8)
        guard = WheelGuard(self)
        titled = (label("Recipe", "muted"), self._recipe), (self._size_title, self._size)
        for place, (title, field) in enumerate(titled):
            front.addWidget(title, 0, place)
            front.addWidget(field, 1, place)
            front.setColumnStretch(place, 1)
            guard.guard(field)
        self._form = self._more_settings()
        self.more = Fold("More", self._form)
        self.setLayout(column(front, self.more, self._form, spacing=4))

        for choice in (self._recipe, self._unit, self._split):
            choice.currentIndexChanged.connect(self._refresh)
        self._base.activated.connect(self._take_base)
        self._pattern.textChanged.connect(self._refresh)
        self._own_specials.toggled.connect(self._offer_default_specials)
        self.more.toggled.connect(self._refresh)
        state.models_changed.connect(self._offer_bases)
        self._offer_bases()

    def _more_settings(self) -> Form:
        self._summary = label("", "caption", wrap=True)
        self._base = combo("Base", "Continue an open model on this corpus. Its IDs all stay.")
        self._unit = combo("Size counts", "What the size above counts")
        self._unit.addItems(["All tokens", "New merges"])
        self._split = combo("Split", "How text is cut into pieces before merging")
        self._split.addItems(["Default", *SPLITS, _CUSTOM])
        self._pattern = named(QLineEdit(r" ?\p{L}+| ?\p{N}+|\s+"), "Pattern")
        self._pattern.setFont(fixed_font())
        self._preview = SplitPreview()
        self._min_count = number_box("Minimum count", "Rarer pairs are not merged", unset="Default")
        self._ties = combo("Ties", "Which pair wins among those of equal count")
        self._ties.addItems(["Default", *TIES])
        self._longest = number_box("Longest token", "The most bytes in a token", unset="No limit")
        self._threads = number_box("Threads", "It changes only the speed", unset="All cores")
        self._own_specials = named(QCheckBox("Choose my own"), "Own special tokens")
        self._specials = named(QPlainTextEdit(), "Special tokens", "A name a line, or name = ID")
        self._specials.setPlaceholderText("None. Write a name on each line, or name = ID.")
        set_lines_tall(self._specials, 3)
        form = Form()
        for title, field in (
            (None, self._summary),
            ("Split", self._split),
            ("Pattern", self._pattern),
            (None, self._preview),
            ("Extend", self._base),
            ("Size counts", self._unit),
            ("Minimum count", self._min_count),
            ("Ties", self._ties),
            ("Longest token", self._longest),
            ("Threads", self._threads),
            ("Special tokens", self._own_specials),
            (None, self._specials),
        ):
            form.add(title, field)
        return form

    @property
    def base(self) -> OpenModel | None:
        index = self._base.currentIndex()
        return self._bases[index - 1] if index > 0 else None

    @property
    def recipe(self) -> Recipe:
        return RECIPES[self._recipe.currentText()]

    def options(self) -> dict[str, Any]:
        """The fields of `TrainingOptions`. A setting that is greyed out is left out."""
        for box in (self._size, self._min_count, self._longest, self._threads):
            box.interpretText()
        split, pattern = self._chosen_split()
        own_specials = self._own_specials.isChecked() and self._takes_specials()
        return {
            "recipe": self.recipe.name,
            "merges" if self._unit.currentIndex() else "vocab_size": self._size.value(),
            "split": split,
            "pattern": pattern,
            "min_count": self._min_count.value() or None,
            "ties": self._ties.currentText() if self._ties.currentIndex() else None,
            "special_tokens": (
                parse_special_tokens(self._specials.toPlainText()) if own_specials else None
            ),
            "max_token_length": self._longest.value() or None,
            "threads": self._threads.value() or None,
            "base": self.base.shown if self.base else None,
        }

    def set_sample(self, text: str) -> None:
        """The text that the split's preview cuts."""
        self._sample = text
        self._refresh()

    def _takes_split(self) -> bool:
        return self.base is None and self.recipe.marker is None

    def _takes_specials(self) -> bool:
        return self.base is None and self.recipe.has_merges

    def _chosen_split(self) -> tuple[str | None, str | None]:
        if not self._takes_split() or self._split.currentIndex() == 0:
            return None, None
        name = self._split.currentText()
        return (None, self._pattern.text()) if name == _CUSTOM else (name, None)

    def _offer_bases(self) -> None:
        chosen = self.base
        self._bases = [model for model in self._state.models if model.full.model.recipe.has_merges]
        self._base.clear()
        self._base.addItems(["Nothing: start afresh", *(model.name for model in self._bases)])
        if chosen in self._bases:
            self._base.setCurrentText(chosen.name)
        self._refresh()

    def _take_base(self) -> None:
        if self.base is not None:
            self._recipe.setCurrentText(self.base.full.model.recipe.name)
        if self._size.value() == (_DEFAULT_SIZE if self.base else _DEFAULT_EXTENSION):
            self._unit.setCurrentIndex(1 if self.base else 0)
            self._size.setValue(_DEFAULT_EXTENSION if self.base else _DEFAULT_SIZE)
        self._refresh()

    def _offer_default_specials(self) -> None:
        if not self._specials.toPlainText() and self.recipe.marker is None:
            self._specials.setPlainText("\n".join(self.recipe.default_specials))
        self._refresh()

    def _refresh(self) -> None:
        recipe, base = self.recipe, self.base
        split, pattern = self._chosen_split()
        self._recipe.setEnabled(base is None)
        self._recipe.setToolTip(tooltip(recipe.summary))
        self._size_title.setText("New merges" if self._unit.currentIndex() else "Vocabulary size")
        self.more.setText("More" if base is None else "More: extending a model")
        self._summary.setText(
            f"{base.name} keeps its recipe, split and special tokens." if base else recipe.summary
        )
        self._split.setEnabled(self._takes_split())
        self._split.setItemText(0, "As the base" if base else f"Default ({recipe.split.name})")
        self._ties.setItemText(0, "As the base" if base else f"Default ({recipe.ties})")
        self._min_count.setSpecialValueText(
            "As the base" if base else f"Default ({recipe.min_count})"
        )
        self._own_specials.setEnabled(self._takes_specials())
        self._form.show_row(self._pattern, pattern is not None)
        self._form.show_row(self._preview, base is None)
        own_specials = self._own_specials.isChecked() and self._takes_specials()
        self._form.show_row(self._specials, own_specials)
        if self.more.isChecked() and base is None:
            self._preview.cut(recipe, split, pattern, self._sample)
