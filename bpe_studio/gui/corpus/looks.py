"""A first look at each source, taken in the background."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial

from PySide6.QtCore import QObject, QTimer, Signal

from bpe_studio.corpus import Preview, open_corpus, preview
from bpe_studio.counting.files import describe
from bpe_studio.gui.jobs import Job, stop_check
from bpe_studio.gui.state import State
from bpe_studio.gui.wording import counted
from bpe_studio.progress import Skipped
from bpe_studio.sizes import byte_size
from bpe_studio.source import Source

_CHARACTERS = 2000
_TELLING_MILLISECONDS = 100
"""Looks that come in quick succession are shown together, as each showing redraws all rows."""


@dataclass(frozen=True)
class Look:
    size: int | None = None
    """In stored bytes."""
    kind: str = "reading…"
    text: str = ""
    """The start of the first documents, or a count file's description."""
    preview: Preview | None = None
    problem: str | None = None
    text_bytes: int = 0
    """An estimate."""

    @property
    def reading(self) -> str:
        """The fields that are read, or else what there is to say instead."""
        if self.problem:
            return "choose a field" if self.preview and self.preview.in_doubt else "needs attention"
        return (", ".join(self.preview.chosen) or "–") if self.preview else self.kind

    @property
    def summary(self) -> str:
        kind = self.reading if self.problem else self.kind
        return kind if self.size is None else f"{byte_size(self.size)} · {kind}"


def _look_at(source: Source) -> Look:
    if source.path and (description := describe(source.path)):
        size = source.path.stat().st_size
        return Look(size, "counts", description, text_bytes=size)
    corpus = open_corpus(source, cancelled=stop_check())
    seen = preview(corpus, documents=8, characters=_CHARACTERS)
    kind = counted(seen.files, "file") if source.path and source.path.is_dir() else seen.format
    text = "\n\n".join(document.strip() for document in seen.documents)[:_CHARACTERS]
    estimate = corpus.stored_bytes if seen.problem else corpus.text_estimate()
    return Look(corpus.stored_bytes, kind, text, seen, seen.problem, estimate)


@lru_cache(maxsize=4096)
def _key(source: Source) -> Source:
    """The source without the settings that leave its first documents alone."""
    return replace(source.reading, sample=None)


class Looks(QObject):
    changed = Signal()

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._state = state
        self.skipped_in_training: Skipped | None = None
        """A run has read all sources whole, so it knows more than their first looks."""
        self._looks: dict[Source, Look] = {}
        self._looking_at: Source | None = None
        self._soon = QTimer(self, singleShot=True, interval=_TELLING_MILLISECONDS)
        self._soon.timeout.connect(self.changed)
        self._job = Job(self, failed=self._fail, needs_engine=False)
        state.sources_changed.connect(self._follow_sources)

    def of(self, source: Source | None) -> Look:
        return self._looks.get(_key(source), Look()) if source else Look()

    def look_again(self, skipped: Skipped) -> None:
        """After a run, look again at the sources with a problem, which may be mended by now."""
        self.skipped_in_training = skipped if skipped != Skipped() else None
        self._looks = {key: look for key, look in self._looks.items() if not look.problem}
        self._keep_up()
        self.changed.emit()

    def _follow_sources(self) -> None:
        self.skipped_in_training = None
        self._keep_up()
        self.changed.emit()

    def _keep_up(self) -> None:
        wanted = dict.fromkeys(map(_key, self._state.sources))
        self._looks = {key: look for key, look in self._looks.items() if key in wanted}
        if self._looking_at not in wanted:
            self._looking_at = next((key for key in wanted if key not in self._looks), None)
            self._job.cancel()
            if self._looking_at is not None:
                self._job.run(partial(_look_at, self._looking_at), self._take)

    def _fail(self, message: str) -> None:
        self._take(Look(problem=message))

    def _take(self, look: Look) -> None:
        assert self._looking_at is not None
        self._looks[self._looking_at], self._looking_at = look, None
        self._keep_up()
        if self._looking_at is None:
            self._soon.stop()
            self.changed.emit()
        elif not self._soon.isActive():
            self._soon.start()
