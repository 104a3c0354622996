"""Opening whatever the user points at: corpora go to the Train list, and models to the chooser."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QWidget

from bpe_studio.gui import dialogs
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.state import OpenModel, State
from bpe_studio.gui.train.panel import SAMPLE_CORPUS
from bpe_studio.gui.widgets import column, combo, label, named
from bpe_studio.source import Source
from bpe_studio.splitting.splits import SPLITS

if TYPE_CHECKING:
    from bpe_studio.model import Model
    from bpe_studio.tokenizer import Tokenizer

HUB_PREFIX = "hf:"
_MODEL_FILES = "Tokenizers (*.json *.tiktoken merges.txt);;All files (*)"
_PART_NAMES = ("tokenizer", "vocab", "merges", "model", "special_tokens", "training", "tiktoken")
_RECENT, _MOST_RECENT = "recent", 12


class _Request(NamedTuple):
    origin: str
    split: str | None = None
    pattern: str | None = None


def recent_paths() -> list[str]:
    return [line for line in str(QSettings().value(_RECENT, "")).split("\n") if line]


def remember(*origins: str) -> None:
    newest_first = dict.fromkeys([*reversed(origins), *recent_paths()])
    QSettings().setValue(_RECENT, "\n".join(list(newest_first)[:_MOST_RECENT]))


def forget_recent() -> None:
    QSettings().remove(_RECENT)


def ready_tokenizer(model: Model) -> Tokenizer:
    """With the slow first looks at a large model already taken, off the GUI thread."""
    from bpe_studio.tokenizer import Tokenizer

    tokenizer = Tokenizer(model)
    tokenizer.truncated(model.minimum_size)
    return tokenizer


def _sort_out(origins: Sequence[str]) -> tuple[list[Path], list[str]]:
    """Corpora, and models."""
    from bpe_studio.formats import has_tiers, looks_like_model

    corpora, models = [], []
    for origin in origins:
        if origin.startswith(HUB_PREFIX) or looks_like_model(Path(origin)) or has_tiers(origin):
            models.append(origin)
        else:
            corpora.append(Path(origin))
    return corpora, models


def _load(request: _Request) -> list[OpenModel] | _Request:
    """The models there; or the request back, if the user must first name a split."""
    from bpe_studio.formats import has_tiers, load_model, load_tier_models, needs_split

    origin, split, pattern = request
    path = Path(origin.removeprefix(HUB_PREFIX))
    is_part = path.is_file() and path.stem.removesuffix("_config") in _PART_NAMES
    name = path.parent.name if is_part else path.name.removesuffix(".tiktoken")
    if not origin.startswith(HUB_PREFIX):
        if split is None and pattern is None and needs_split(path):
            return request
        if has_tiers(path):
            family = object()
            return [
                OpenModel(f"{name} {tier}", ready_tokenizer(model), True, origin, tier, family)
                for tier, model in load_tier_models(path).items()
            ]
    model = load_model(origin, split=split, pattern=pattern)
    return [OpenModel(name or "model", ready_tokenizer(model), origin=origin)]


class _Question(QDialog):
    def __init__(self, parent: QWidget, title: str, text: str, *fields: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(440)
        buttons = QDialogButtonBox()
        buttons.addButton("Open", QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.setLayout(column(label(text, wrap=True), *fields, buttons, spacing=12, margin=18))

    def is_accepted(self) -> bool:
        self.exec()
        self.deleteLater()
        return self.result() == QDialog.DialogCode.Accepted


class Opener(QObject):
    began = Signal()
    failed = Signal(str)

    def __init__(self, window: QWidget, state: State) -> None:
        super().__init__(window)
        self._window, self._state = window, state
        self._unsorted: list[str] = []
        self._requests: deque[_Request] = deque()
        self._sorting = Job(self, failed=self.failed.emit, needs_engine=False)
        self._loading = Job(self, failed=self._fail)

    def open(self, origins: Iterable[str]) -> None:
        self._unsorted += map(_absolute, origins)
        if self._unsorted and not self._sorting.busy:
            batch, self._unsorted = self._unsorted, []
            self._sorting.run(partial(_sort_out, batch), self._route)

    def add_corpora(self, paths: Sequence[Path]) -> None:
        if paths:
            if self._state.sources == (Source(SAMPLE_CORPUS),):
                self._state.set_sources([])  # It must not slip into the user's own model.
            self._state.add_sources(paths)
            remember(*map(str, paths))

    def open_models(self, origins: Iterable[str]) -> None:
        self._requests += (_Request(origin) for origin in origins)
        if self._requests and not self._loading.busy:
            self.began.emit()
        self._load_next()

    def ask_for_file(self) -> None:
        self.open_models(map(str, dialogs.choose_files(self._window, "Open a model", _MODEL_FILES)))

    def ask_for_folder(self) -> None:
        if folder := dialogs.choose_folder(self._window, "Open a model folder"):
            self.open_models([str(folder)])

    def ask_for_hub_name(self) -> None:
        name = named(QLineEdit(placeholderText="openai-community/gpt2"), "Model name")
        text = "The model's name, as owner/name. Only its tokenizer files are fetched."
        accepted = _Question(self._window, "Open from Hugging Face", text, name).is_accepted()
        if accepted and (typed := name.text().strip()):
            self.open_models([HUB_PREFIX + typed.removeprefix(HUB_PREFIX)])

    def _route(self, result: tuple[list[Path], list[str]]) -> None:
        self.add_corpora(result[0])
        self.open_models(result[1])
        self.open([])

    def _load_next(self) -> None:
        if self._requests and not self._loading.busy:
            request = self._requests.popleft()
            name = Path(request.origin).name
            self._state.announced.emit(f"Opening {name}…")
            self._loading.run(partial(_load, request), self._take)

    def _take(self, result: list[OpenModel] | _Request) -> None:
        if isinstance(result, _Request):
            self._state.announced.emit("")
            self._ask_for_split(result.origin)
        else:
            self._state.add_models(result)
            remember(result[0].origin or "")
            self._state.announced.emit(f"Opened {', '.join(model.name for model in result)}.")
        self._load_next()

    def _fail(self, message: str) -> None:
        self._state.announced.emit("")
        self.failed.emit(message)
        self._load_next()

    def _ask_for_split(self, origin: str) -> None:
        split = combo("Split of the file")
        split.addItems(list(SPLITS))
        split.setPlaceholderText("Choose a split")
        split.setCurrentIndex(-1)
        pattern = named(QLineEdit(placeholderText="Or its own pattern"), "Pattern of the file")
        text = (
            f"{Path(origin).name} does not say how text is split, and a wrong split gives wrong "
            "IDs. Use gpt2 for r50k and p50k, llama3 for cl100k, and gpt4o for o200k."
        )
        question = _Question(self._window, "Open a tiktoken file", text, split, pattern)
        if question.is_accepted():
            own = pattern.text() or None
            chosen = None if own else split.currentText() or None
            self._requests.appendleft(_Request(origin, chosen, own))


def _absolute(origin: str) -> str:
    return origin if origin.startswith(HUB_PREFIX) else str(Path(origin).absolute())
