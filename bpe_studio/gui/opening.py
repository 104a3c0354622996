"""Opening whatever the user points at: corpora go to the Train list, and models to the chooser."""

from collections import deque
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from bpe_studio.formats import (
    identify,
    load_model,
)
from bpe_studio.gui import dialogs, helper
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.settings.special_tokens import parse
from bpe_studio.gui.state import OpenModel, State
from bpe_studio.gui.train.panel import SAMPLE_CORPUS
from bpe_studio.gui.widgets import combo, named
from bpe_studio.source import Source
from bpe_studio.splitting.splits import SPLITS
from bpe_studio.tokenizer import Tokenizer

HUB_PREFIX = "hf:"
_MODEL_FILES = "Tokenizers (*.json *.tiktoken merges.txt);;All files (*)"
_RECENT, _MOST_RECENT = "recent", 12


class _Request(NamedTuple):
    origin: str
    stated: dict[str, Any]
    """What the user says about a ranks file, as keywords of `load_model`."""


def recent_paths() -> list[str]:
    return [line for line in str(QSettings().value(_RECENT, "")).split("\n") if line]


def remember(*origins: str) -> None:
    newest_first = dict.fromkeys([*reversed(origins), *recent_paths()])
    QSettings().setValue(_RECENT, "\n".join(list(newest_first)[:_MOST_RECENT]))


def forget_recent() -> None:
    QSettings().remove(_RECENT)


def read_tokenizer(origin: str | Path, **stated: Any) -> Tokenizer:
    """Call it on a job's thread, which also takes the slow first look at a large model."""
    tokenizer = Tokenizer(helper.call(load_model, origin, **stated), source=origin)
    tokenizer.truncated(tokenizer.model.minimum_size)
    return tokenizer


def _sort_out(origins: Sequence[str]) -> dict[str, bool]:
    """Whether each is a model."""
    return {origin: helper.call(identify, origin) is not None for origin in origins}


def _load(request: _Request) -> list[OpenModel] | _Request:
    """The models there; or the request back, if the user must first describe the file."""
    origin, stated = request
    found = helper.call(identify, origin)
    if found and found.needs_split and not stated:
        return request
    name = found.name if found else Path(origin).name
    if found and found.tiers:
        family = object()
        return [
            OpenModel(f"{name} {tier}", read_tokenizer(folder), True, str(folder), tier, family)
            for tier, folder in found.tiers.items()
        ]
    return [OpenModel(name, read_tokenizer(origin, **stated), origin=None if stated else origin)]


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
                self._state.remove_source()  # The sample must not slip into the user's own model.
            self._state.add_sources(paths)
            remember(*map(str, paths))

    def open_models(self, origins: Iterable[str]) -> None:
        self._requests += (_Request(origin, {}) for origin in origins)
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
        question = dialogs.Question(self._window, "Open from Hugging Face", text, "Open", name)
        if question.is_accepted() and (typed := name.text().strip()):
            self.open_models([HUB_PREFIX + typed.removeprefix(HUB_PREFIX)])

    def _route(self, is_model: dict[str, bool]) -> None:
        self.add_corpora([Path(origin) for origin in is_model if not is_model[origin]])
        self.open_models(origin for origin in is_model if is_model[origin])
        self.open([])

    def _load_next(self) -> None:
        if self._requests and not self._loading.busy:
            request = self._requests.popleft()
            name = Path(request.origin).name
            self._state.announced.emit(f"Opening {name}…")
            self._loading.run(partial(_load, request), partial(self._take, request.origin))

    def _take(self, origin: str, result: list[OpenModel] | _Request) -> None:
        if isinstance(result, _Request):
            self._state.announced.emit("")
            self._ask_about_ranks(origin)
        else:
            self._state.add_models(result)
            remember(origin)
            self._state.announced.emit(f"Opened {', '.join(model.name for model in result)}.")
        self._load_next()

    def _fail(self, message: str) -> None:
        self._state.announced.emit("")
        self.failed.emit(message)
        self._load_next()

    def _ask_about_ranks(self, origin: str) -> None:
        split = combo("Split of the file")
        split.addItems(list(SPLITS))
        split.setPlaceholderText("Choose a split")
        split.setCurrentIndex(-1)
        pattern = named(QLineEdit(placeholderText="Or its own pattern"), "Pattern of the file")
        specials = named(QPlainTextEdit(tabChangesFocus=True), "Special tokens of the file")
        specials.setPlaceholderText("Its special tokens, as name = ID on each line")
        none = named(QCheckBox("It has no special tokens"), "No special tokens")
        none.toggled.connect(specials.setDisabled)
        text = (
            f"{Path(origin).name} does not say how text is split, and a wrong split gives wrong "
            "IDs. To extend it, also state its special tokens, whose IDs must stay free."
        )
        fields = split, pattern, specials, none
        if dialogs.Question(self._window, "Open a ranks file", text, "Open", *fields).is_accepted():
            stated = {
                "pattern": pattern.text() or None,
                "split": None if pattern.text() else split.currentText() or None,
                "special_tokens": {} if none.isChecked() else parse(specials.toPlainText()) or None,
            }
            self._requests.appendleft(_Request(origin, stated))


def _absolute(origin: str) -> str:
    return origin if origin.startswith(HUB_PREFIX) else str(Path(origin).absolute())
