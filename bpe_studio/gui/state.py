"""What the window shows. Panels know this object, and not each other."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from bpe_studio.analysis.usage import Usage
from bpe_studio.counting.sources import CountCache
from bpe_studio.errors import BpeError
from bpe_studio.gui.binding import Bound
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.vocabulary_tables import VocabularyTables
from bpe_studio.plan import fixed_options, recipe_of
from bpe_studio.project import DEFAULT_VOCAB_SIZE, Project
from bpe_studio.recipes import Recipe
from bpe_studio.source import Source
from bpe_studio.tokenizer import Tokenizer


class State(QObject):
    """Read the attributes freely; change them through the methods, on the GUI thread."""

    models_changed = Signal()
    """A model was opened, closed or saved, or another became current."""
    tokenizer_changed = Signal()
    """`tokenizer` changed: there is a new model, size or snapshot. This fires often, so do the work
    in a `Job`, and while `training` is true do only what must be live."""
    selection_changed = Signal()
    text_changed = Signal()
    """`text` or `match_specials` changed."""
    word_clicked = Signal(int)
    """The user asks why the text splits as it does at this code point."""
    project_changed = Signal()
    """`project` may have changed: it was edited, or its base was opened, resized or exported."""
    sources_changed = Signal()
    usage_changed = Signal()
    zoom_changed = Signal()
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
        self.zoom = 1.0
        """How much larger than usual the inspected text is drawn."""
        self.draft = Bound(self, Project())
        """What the controls edit. It keeps the options that do not apply to the present recipe."""
        self.sources: tuple[Source, ...] = ()
        self.source_row = -1
        self.source: Bound[Source | None] = Bound(self, None)
        """The source in `source_row`. Editing it edits the project."""
        self.extra_sources: Bound[tuple[Source, ...]] = Bound(self, ())
        """Text to judge models on, which is no part of the project."""
        self.count_cache: CountCache = {}
        """The last run's counts. A run changes it on its own thread, so others take a copy."""
        self.tables = VocabularyTables()
        self.usage: Usage | None = None
        """Real frequencies for `tokenizer`. It is dropped whenever that changes."""
        self.draft.changed.connect(self._follow_draft)
        self.source.changed.connect(self._follow_source)

    @property
    def base(self) -> OpenModel | None:
        """The open model that the project extends."""
        base = self.draft.value.base
        matching = (one for one in self.models if one.full is base or one.origin == str(base))
        return None if base is None else next(matching, None)

    @property
    def recipe(self) -> Recipe:
        return recipe_of(self.draft.value, self.base.full.model if self.base else None)

    @property
    def unused_options(self) -> set[str]:
        unused = fixed_options(self.recipe, self.base.full.model if self.base else None)
        return unused if self.draft.value.pattern is None else unused | {"split"}

    @property
    def project(self) -> Project:
        """What Train runs: the draft's options that apply, with the base at the size shown."""
        draft = self.draft.value
        changes: dict[str, Any] = {
            name: None for name in self.unused_options if getattr(draft, name) is not None
        }
        if self.base is not None:
            changes["base"] = self.base.shown
        return replace(draft, **changes) if changes else draft

    @property
    def size_asked(self) -> int:
        """The number beside the recipe: of new merges, or else of all tokens."""
        sizes = self.draft.value.merges, self.draft.value.vocab_size, DEFAULT_VOCAB_SIZE
        return next(size for size in sizes if size is not None)

    @property
    def inputs(self) -> list[Path]:
        """The files and folders that the window reads, which no export may replace."""
        return Project([*self.sources, *self.extra_sources.value]).inputs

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

    def located(self, project: Project) -> Project:
        """Names the base by its path or `hf:` name, if that holds the model at the size shown."""
        base = self.base
        if isinstance(project.base, Tokenizer) and base and base.origin and base.shown is base.full:
            return replace(project, base=base.origin)
        return project

    def shareable_project(self) -> Project:
        """What Train runs, in a form that another computer can run."""
        project = self.located(self.project)
        if self.base is not None and isinstance(project.base, Tokenizer):
            raise BpeError(
                f"The project extends {self.base.name}, which no file holds at the size shown. "
                "Export that model, and extend it at its full size."
            )
        return project

    def add_model(self, model: OpenModel, *, show: bool = True) -> OpenModel:
        self.add_models([model], show=show)
        return model

    def add_models(self, models: Sequence[OpenModel], *, show: bool = True) -> None:
        """The first becomes current, with `show` or if none is."""
        for model in models:
            model.name = self._unused_name(model.name)
            self.models += (model,)
        if models and (show or self.current is None):
            self.set_current(models[0])
        else:
            self.models_changed.emit()
        self.project_changed.emit()

    def rename_model(self, model: OpenModel, name: str) -> None:
        if name != model.name:
            model.name = ""  # Its own old name is free again.
            model.name = self._unused_name(name)
            self.models_changed.emit()
            self.project_changed.emit()

    def close_model(self, model: OpenModel) -> None:
        if model is self.base:
            self.draft.edit(base=None)
        self.models = tuple(other for other in self.models if other is not model)
        if model is self.current:
            self.set_current(self.models[-1] if self.models else None)
        else:
            self.models_changed.emit()

    def note_written(self, folder: Path, whole: OpenModel | None) -> None:
        """A model was written to `folder`. `whole` is that model, if it opens from there again."""
        for model in self.models:
            if model is whole:
                model.saved, model.origin = True, model.origin or str(folder)
            elif model.origin and Path(model.origin).resolve() == folder.resolve():
                model.saved, model.origin = False, None
        self.models_changed.emit()
        self.project_changed.emit()

    def set_current(self, model: OpenModel | None) -> None:
        self.current = model
        if self.snapshot is None:
            self.select_token(None)
            self._tokenizer_replaced()
        self.models_changed.emit()

    def set_size(self, size: int) -> None:
        """Show the current model at the nearest size that it can have."""
        if (model := self.current) is None:
            return
        size = min(max(size, model.full.model.minimum_size), len(model.full))
        if size != len(model.shown):
            model.shown = model.full.truncated(size)
            self._tokenizer_replaced()
            if model is self.base:
                self.project_changed.emit()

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

    def set_zoom(self, zoom: float) -> None:
        self.zoom = min(max(zoom, 0.6), 4)
        self.zoom_changed.emit()

    def set_match_specials(self, match: bool) -> None:
        if match != self.match_specials:
            self.match_specials = match
            self.text_changed.emit()

    def replace_source(self, row: int, *new: Source) -> None:
        if row >= 0:
            self.draft.edit(sources=[*self.sources[:row], *new, *self.sources[row + 1 :]])

    def remove_source(self) -> None:
        if source := self.source.value:
            self.replace_source(self.source_row)
            self.announced.emit(f"Removed {source.title}. Edit › Undo brings it back.")

    def select_source(self, row: int) -> None:
        self.source_row = min(max(row, 0), len(self.sources) - 1)
        self.source.set(self.sources[self.source_row] if self.sources else None)

    def set_usage(self, usage: Usage | None) -> None:
        """Give the frequencies measured with `tokenizer` as it is now."""
        if usage is not self.usage:
            self.usage = usage
            self.usage_changed.emit()

    def _unused_name(self, name: str) -> str:
        taken = {model.name for model in self.models}
        names = chain([name], (f"{name} ({number})" for number in count(2)))
        return next(name for name in names if name not in taken)

    def _follow_draft(self) -> None:
        if self.sources != self.draft.value.sources:
            self.sources = self.draft.value.sources
            self.select_source(self.source_row)
            self.sources_changed.emit()
        self.project_changed.emit()

    def _follow_source(self) -> None:
        if self.source.value is not None:
            self.replace_source(self.source_row, self.source.value)

    def _tokenizer_replaced(self) -> None:
        in_use = *(model.full for model in self.models), self.snapshot
        self.tables.keep_only([one.model for one in in_use if one is not None])
        self.set_usage(None)
        self.tokenizer_changed.emit()
