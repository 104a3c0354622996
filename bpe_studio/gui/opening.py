"""Opening whatever the user points at: corpora, models or a project."""

from collections import deque
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit, QWidget

from bpe_studio.formats import hub, identify, load_model
from bpe_studio.gui import dialogs, helper, recent
from bpe_studio.gui.corpus import adding
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.session import Session
from bpe_studio.gui.settings.special_tokens import parse
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import Combo, named
from bpe_studio.project_file import is_project_file
from bpe_studio.source import Source
from bpe_studio.splitting.splits import SPLITS
from bpe_studio.splitting.steps import why_slow
from bpe_studio.tokenizer import Tokenizer

Purpose = Literal["train", "new project", "measure"]
"""What the corpora among some paths are for."""
_MODEL_FILES = "Tokenizers (*.json *.tiktoken *.model *.gguf merges.txt);;All files (*)"


class _Request(NamedTuple):
    origin: str
    stated: dict[str, Any]
    """What the user says about a ranks file, as keywords of `load_model`."""


def read_tokenizer(origin: str | Path, **stated: Any) -> Tokenizer:
    """Call it on a job's thread. It also fills the caches that the GUI thread would wait for."""
    tokenizer = Tokenizer(helper.call(load_model, origin, **stated), source=origin)
    tokenizer.truncated(tokenizer.model.minimum_size)
    _why_slow(tokenizer)
    return tokenizer


def _why_slow(tokenizer: Tokenizer) -> str:
    return why_slow(*tokenizer.model.conventions.presplits, tokenizer.model.split) or ""


class _Sorted(NamedTuple):
    corpora: list[Path]
    models: list[str]
    projects: list[Path]


def _sort_out(origins: Sequence[str]) -> _Sorted:
    found = _Sorted([], [], [])
    for origin in origins:
        if helper.call(identify, origin):
            found.models.append(origin)
        elif is_project_file(Path(origin)):
            found.projects.append(Path(origin))
        else:
            found.corpora.append(Path(origin))
    return found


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
    new_project_wanted = Signal()
    failed = Signal(str)

    def __init__(self, window: QWidget, state: State, session: Session) -> None:
        super().__init__(window)
        self._window, self._state, self._session = window, state, session
        self._unsorted: deque[tuple[list[str], Purpose]] = deque()
        self._requests: deque[_Request] = deque()
        self._sorting = Job(self, failed=self._fail_sorting, needs_engine=False)
        self._loading = Job(self, failed=self._fail)
        session.opened.connect(self._open_base)

    def open(self, origins: Iterable[str], purpose: Purpose = "train") -> None:
        if batch := list(map(_absolute, origins)):
            self._unsorted.append((batch, purpose))
        self._sort_next()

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
        text = (
            "The model's name, as owner/name, or its address. Only its tokenizer files are fetched."
        )
        question = dialogs.Question(self._window, "Open from Hugging Face", text, "Open", name)
        if question.is_accepted() and (typed := name.text().strip()):
            self.open_models([typed if hub.is_name(typed) else f"hf:{typed}"])

    def _open_base(self) -> None:
        """A project's base becomes an open model, for the previews and to compare with."""
        if (base := self._state.draft.value.base) is not None and self._state.base is None:
            self._requests.append(_Request(str(base), {}))
            self._load_next()

    def _sort_next(self) -> None:
        if self._unsorted and not self._sorting.busy:
            batch, purpose = self._unsorted.popleft()
            self._sorting.run(partial(_sort_out, batch), partial(self._route, purpose))

    def _fail_sorting(self, message: str) -> None:
        self.failed.emit(message)
        self._sort_next()

    def _route(self, purpose: Purpose, found: _Sorted) -> None:
        if purpose == "new project" and (found.corpora or found.projects):
            self.new_project_wanted.emit()
        self.open_models(found.models)
        if not found.projects and purpose == "measure":
            extra = self._state.extra_sources
            extra.set(tuple(dict.fromkeys([*extra.value, *map(Source, found.corpora)])))
        elif not found.projects:
            adding.add_paths(self._state, found.corpora)
        elif found.corpora or found.projects[1:]:
            self.failed.emit("Open one project at a time, and add corpora to it afterwards.")
        else:
            self.began.emit()
            self._session.open(found.projects[0])
        self._sort_next()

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
            recent.remember(origin)
            names = ", ".join(model.name for model in result)
            self._state.announced.emit(f"Opened {names}. {_why_slow(result[0].full)}".strip())
        self._load_next()

    def _fail(self, message: str) -> None:
        self._state.announced.emit("")
        self.failed.emit(message)
        self._load_next()

    def _ask_about_ranks(self, origin: str) -> None:
        split = Combo("Split of the file")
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
        question = dialogs.Question(self._window, "Open a ranks file", text, "Open", *fields)

        def enable() -> None:
            question.accept_button.setEnabled(bool(pattern.text() or split.currentText()))

        split.currentIndexChanged.connect(enable)
        pattern.textChanged.connect(enable)
        enable()
        if question.is_accepted():
            stated = {
                "pattern": pattern.text() or None,
                "split": None if pattern.text() else split.currentText() or None,
                "special_tokens": {} if none.isChecked() else parse(specials.toPlainText()) or None,
            }
            self._requests.appendleft(_Request(origin, stated))


def _absolute(origin: str) -> str:
    return origin if hub.is_name(origin) else str(Path(origin).absolute())
