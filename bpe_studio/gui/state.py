"""What the window shows. Panels know this object, and not each other."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from bpe_studio.source import Source

if TYPE_CHECKING:
    from bpe_studio.analysis.usage import Usage
    from bpe_studio.tokenizer import Tokenizer


@dataclass(eq=False)
class OpenModel:
    """An entry of the Model chooser. Change it only through `State`."""

    name: str
    """Unique among the open models."""
    full: Tokenizer
    saved: bool = True
    origin: str | None = None
    """The path or `hf:` name that it was opened from."""
    tier: str | None = None
    family: object = None
    """Shared by the tiers that were opened together."""
    shown: Tokenizer = field(init=False)
    """`full`, cut to the size that the slider shows."""

    def __post_init__(self) -> None:
        self.shown = self.full


class State(QObject):
    """Read the attributes freely; change them through the methods, on the GUI thread."""

    models_changed = Signal()
    """A model was opened, closed or saved, or another became current."""
    tokenizer_changed = Signal()
    """`tokenizer` is another: a new model, size or snapshot. It fires often, so start a `Job`,
    and while `training` is true do only what must be live."""
    selection_changed = Signal()
    text_changed = Signal()
    """`text` or `match_specials` changed."""
    word_clicked = Signal(int)
    """The user asks why the text splits as it does at this code point."""
    sources_changed = Signal()
    usage_changed = Signal()
    announced = Signal(str)
    """A line for the status bar."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.models: tuple[OpenModel, ...] = ()
        self.current: OpenModel | None = None
        self.snapshot: Tokenizer | None = None
        """The model so far of a run that is training or paused. It hides `current`."""
        self.training = False
        """Whether `snapshot` is still growing."""
        self.selected_token: int | None = None
        self.text = ""
        self.match_specials = False
        self.sources: tuple[Source, ...] = ()
        self.usage: Usage | None = None
        """Real frequencies for `tokenizer`. It is dropped whenever that changes."""

    @property
    def tokenizer(self) -> Tokenizer | None:
        """The current model at the size shown."""
        if self.snapshot is not None or self.current is None:
            return self.snapshot
        return self.current.shown

    @property
    def full_tokenizer(self) -> Tokenizer | None:
        """The current model, whatever the slider says."""
        if self.snapshot is not None or self.current is None:
            return self.snapshot
        return self.current.full

    def add_model(self, model: OpenModel, *, show: bool = True) -> OpenModel:
        self.add_models([model], show=show)
        return model

    def add_models(self, models: Sequence[OpenModel], *, show: bool = True) -> None:
        """The first becomes current, with `show` or if none is."""
        for model in models:
            taken = {other.name for other in self.models}
            names = chain([model.name], (f"{model.name} ({number})" for number in count(2)))
            model.name = next(name for name in names if name not in taken)
            self.models += (model,)
        if models and (show or self.current is None):
            self.set_current(models[0])
        else:
            self.models_changed.emit()

    def close_model(self, model: OpenModel) -> None:
        self.models = tuple(other for other in self.models if other is not model)
        if model is self.current:
            self.set_current(self.models[-1] if self.models else None)
        else:
            self.models_changed.emit()

    def mark_saved(self, model: OpenModel) -> None:
        model.saved = True
        self.models_changed.emit()

    def set_current(self, model: OpenModel | None) -> None:
        self.current = model
        if self.snapshot is None:
            self.select_token(None)
            self._tokenizer_replaced()
        self.models_changed.emit()

    def set_size(self, size: int) -> None:
        model = self.current
        if model is not None and size != len(model.shown):
            model.shown = model.full if size == len(model.full) else model.full.truncated(size)
            self._tokenizer_replaced()

    def show_snapshot(self, snapshot: Tokenizer, *, training: bool) -> None:
        if self.snapshot is None:
            self.select_token(None)
        self.snapshot, self.training = snapshot, training
        self._tokenizer_replaced()

    def end_training(self, result: OpenModel | None) -> None:
        """Show the trained model, or without one go back to the model shown before."""
        had_snapshot = self.snapshot is not None
        self.snapshot, self.training = None, False
        if result is not None:
            self.add_model(result)
        elif had_snapshot:
            self.set_current(self.current)

    def select_token(self, token_id: int | None) -> None:
        if token_id != self.selected_token:
            self.selected_token = token_id
            self.selection_changed.emit()

    def set_text(self, text: str) -> None:
        if text is not self.text:
            self.text = text
            self.text_changed.emit()

    def set_match_specials(self, match: bool) -> None:
        if match != self.match_specials:
            self.match_specials = match
            self.text_changed.emit()

    def set_sources(self, sources: Iterable[Source]) -> None:
        self.sources = tuple(sources)
        self.sources_changed.emit()

    def add_sources(self, paths: Iterable[Path]) -> None:
        listed = {source.path for source in self.sources}
        added = dict.fromkeys(path.absolute() for path in paths)
        self.set_sources([*self.sources, *(Source(p) for p in added if p not in listed)])

    def set_usage(self, usage: Usage | None) -> None:
        """Give the frequencies measured with `tokenizer` as it is now."""
        if usage is not self.usage:
            self.usage = usage
            self.usage_changed.emit()

    def announce_export(self, path: Path, _: object) -> None:
        """For the end of a job that writes `path`."""
        self.announced.emit(f"Exported {path.name}.")

    def _tokenizer_replaced(self) -> None:
        self.set_usage(None)
        self.tokenizer_changed.emit()
