"""What Scorecard and Health share: the texts that they read, and a job that runs over those."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from PySide6.QtWidgets import QMenu, QWidget

from bpe_studio.analysis.texts import OF_THE_PROJECT, Text, distinct_names, texts_of
from bpe_studio.corpus import Corpus
from bpe_studio.gui import dialogs
from bpe_studio.gui.binding import Bound
from bpe_studio.gui.corpus.reading import ReadingForm
from bpe_studio.gui.jobs import Job, stop_check
from bpe_studio.gui.layouts import PADDING, column, row
from bpe_studio.gui.messages import Notice
from bpe_studio.gui.on_demand import OnDemand
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import ElidedLabel, MenuButton, ProgressBar, button, named
from bpe_studio.gui.wording import counted, menu_text
from bpe_studio.source import Source


def open_texts(texts: Sequence[Text]) -> list[Corpus]:
    return [text.open(stop_check()) for text in texts]


def _marked(source: Source, is_parallel: bool) -> Source:
    """An added source is marked as parallel by being its own parallel text."""
    return replace(source, parallel=source.path if is_parallel else None)


class CorpusTab(OnDemand):
    """A tab with a job over the held-out corpora."""

    def __init__(self, state: State, name: str, verb: str, start: Callable[[], None]) -> None:
        super().__init__()
        self._state = state
        self._extra = state.extra_sources
        self._notice = Notice(f"{name} message")
        self._status = named(ElidedLabel("muted"), f"{name} status")
        self._job = Job(self, failed=self._fail)
        self._sources = MenuButton(f"{name} corpora", self._list_sources)
        self._start = button(verb, start, "primary")
        self._stop = named(button("Stop", self._job.stop), f"Stop {name.lower()}")
        self._bar = ProgressBar(f"{name} progress")
        policy = self._bar.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._bar.setSizePolicy(policy)
        self._job.busy_changed.connect(self._show_busy)
        self._job.busy_changed.connect(self.invalidate)
        self._extra.changed.connect(self._forget_texts)
        state.draft.changed.connect(self._forget_texts)

    @cached_property
    def all_texts(self) -> list[Text]:
        added = [source for source in self._extra.value if not source.parallel]
        parallel = [source for source in self._extra.value if source.parallel]
        return texts_of(self._state.draft.value, added, parallel)

    def _forget_texts(self) -> None:
        vars(self).pop("all_texts", None)
        self.invalidate()

    @property
    def texts(self) -> list[Text]:
        """The project's held-out text, and then what was added here."""
        return [text for text in self.all_texts if text.parallel != OF_THE_PROJECT]

    def _lay_out(
        self,
        before: Sequence[QWidget],
        after: Sequence[QWidget | tuple[QWidget, int] | None],
        body: QWidget,
    ) -> None:
        """`before` and `after` stand on either side of the button that starts the job."""
        header = row(*before, self._start, self._stop, *after)
        self.setLayout(
            column(header, self._bar, self._notice, (body, 1), spacing=3, margin=PADDING)
        )
        self._show_busy(False)

    def _fail(self, message: str) -> None:
        self._status.clear()
        self._notice.show_error(message)

    def _show_busy(self, busy: bool) -> None:
        had_focus = (self._start if busy else self._stop).hasFocus()
        self._bar.show_report(None)
        self._bar.setVisible(busy)
        self._stop.setVisible(busy)
        self._start.setVisible(not busy)
        if had_focus:
            (self._stop if busy else self._start).setFocus()

    def refresh(self) -> None:
        texts = self.texts
        noun = "held-out text" if all(text.hold_out for text in texts) else "text"
        self._sources.setText(counted(len(texts), noun) if texts else "Add text")

    def _list_sources(self, menu: QMenu) -> None:
        menu.addAction("Add files…", self._add_files)
        menu.addAction("Add folder…", self._add_folder)
        menu.addAction("Add parallel texts…", self._add_parallel)
        training = menu.addAction("Add the training corpus", self._add_training_corpus)
        training.setEnabled(bool(self._state.sources))
        if sources := self._extra.value:
            menu.addSeparator()
            for source, name in zip(sources, distinct_names(sources), strict=True):
                choices = menu.addMenu(menu_text(name))
                menu.aboutToShow.connect(choices.deleteLater)
                choices.addAction("Format, field and encoding…", partial(self._ask_reading, source))
                mark = choices.addAction("Parallel text", partial(self._toggle_parallel, source))
                mark.setCheckable(True)
                mark.setChecked(bool(source.parallel))
                mark.setEnabled(source.path is not None)
                choices.addAction("Remove", partial(self._remove, source))
            menu.addAction("Remove all", partial(self._extra.set, ()))

    def _add(self, sources: Iterable[Source], *, parallel: bool = False) -> None:
        """A text that is there already is only marked anew."""
        marked = [*self._extra.value, *(_marked(source, parallel) for source in sources)]
        self._extra.set(tuple({source.reading: source for source in marked}.values()))

    def _toggle_parallel(self, source: Source) -> None:
        self._add([source], parallel=not source.parallel)

    def _add_parallel(self) -> None:
        title = "Add texts that say the same, one for each language"
        self._add(map(Source, dialogs.choose_files(self, title)), parallel=True)

    def _add_files(self) -> None:
        self._add(map(Source, dialogs.choose_files(self, "Add text to measure on")))

    def _add_folder(self) -> None:
        if folder := dialogs.choose_folder(self, "Add a folder to measure on"):
            self._add([Source(folder)])

    def _add_training_corpus(self) -> None:
        self._add(self._state.sources)

    def _ask_reading(self, source: Source) -> None:
        edited = Bound(self, source)
        form = ReadingForm(edited)
        if dialogs.Question(self, "Reading", source.title, "OK", form).is_accepted():
            self._extra.set(tuple(edited.value if s is source else s for s in self._extra.value))

    def _remove(self, source: Source) -> None:
        self._extra.set(tuple(one for one in self._extra.value if one is not source))
