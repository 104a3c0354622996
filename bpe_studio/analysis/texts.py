"""The texts that models are judged on: held out of a project, parallel, or added."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from bpe_studio.analysis.inputs import open_held_out, open_text
from bpe_studio.batch import Batch
from bpe_studio.corpus import Corpus
from bpe_studio.parallel_texts import parallel_text
from bpe_studio.project import Project
from bpe_studio.source import Source

OF_THE_PROJECT, ADDED = "Parallel text", "Added parallel text"
"""The sets of parallel texts. Two sets may say different things, so they are never compared."""

_SAMPLE_CHARACTERS = 2000


@dataclass(frozen=True)
class Text:
    name: str
    source: Source
    hold_out: float | None = None
    """If set, only that part of the source is meant."""
    parallel: str | None = None
    """The set of texts that say the same as this one."""

    @property
    def title(self) -> str:
        """For where no section tells a language's parallel text from its other text."""
        return f"{self.name} (parallel)" if self.parallel else self.name

    @cached_property
    def content(self) -> tuple[Source, float | None]:
        """Equal for two that read the same, whatever they are called."""
        return self.source.reading, self.hold_out

    def open(self, cancelled: Callable[[], bool] | None = None) -> Corpus:
        if self.hold_out:
            return open_held_out(self.source, self.hold_out, cancelled)
        return open_text(self.source, cancelled)


def texts_of(
    project: Project | None, added: Iterable[Source] = (), parallel: Iterable[Source] = ()
) -> list[Text]:
    """The project's held-out text and the added texts; then the two sets of parallel ones."""
    sources, hold_out = (project.sources, project.hold_out) if project else ((), None)
    names = distinct_names(sources)
    held = [
        Text(name, replace(source.reading, name=source.name), hold_out)
        for name, source in zip(names, sources, strict=True)
        if hold_out
    ]
    languages: dict[Source, Text] = {}
    for name, source in zip(names, sources, strict=True):
        if source.parallel:  # Two sources in one language may name the same text.
            text = parallel_text(source)
            own = replace(text, name=f"{name} (parallel)")
            languages.setdefault(text, Text(name, own, parallel=OF_THE_PROJECT))
    taken = {text.name for text in held}
    plain = [
        replace(text, name=f"{text.name} (whole)") if text.name in taken else text
        for text in _named(list(added), None)
    ]
    return [*held, *plain, *languages.values(), *_named(list(parallel), ADDED)]


def _named(sources: Sequence[Source], parallel: str | None) -> list[Text]:
    return [
        Text(name, replace(source.reading, name=source.name), parallel=parallel)
        for name, source in zip(distinct_names(sources), sources, strict=True)
    ]


def distinct_names(sources: Sequence[Source]) -> list[str]:
    return told_apart([source.title for source in sources], [source.path for source in sources])


def told_apart(titles: Sequence[str], paths: Sequence[Path | None]) -> list[str]:
    """Equal titles gain the name of the nearest folder that differs, or else a number."""
    names = list(titles)
    for title in [title for title, times in Counter(titles).items() if times > 1]:
        rows = [row for row, other in enumerate(titles) if other == title]
        folders = [_folders_upward(paths[row]) for row in rows]
        levels = (level for level in zip(*folders, strict=False) if len(set(level)) == len(rows))
        for row, mark in zip(rows, next(levels, range(1, len(rows) + 1)), strict=True):
            names[row] = f"{title} ({mark})"
    return names


def _folders_upward(path: Path | None) -> tuple[str, ...]:
    return Path(os.path.abspath(path)).parts[-2:0:-1] if path else ()  # noqa: PTH100


def sample_of(corpus: Corpus) -> str:
    """The start of the very text that is measured, which for a project is the held-out part."""
    found, (data, starts, ends) = "", _first_documents(corpus)
    for start, end in zip(starts, ends, strict=True):
        opening = data[start:end][: 4 * _SAMPLE_CHARACTERS].tobytes()
        found += opening.decode(errors="ignore").strip("\r\n") + "\n\n"
        if len(found) > _SAMPLE_CHARACTERS:
            break
    return cut_short(found.strip("\r\n"), _SAMPLE_CHARACTERS)


def _first_documents(corpus: Corpus) -> Batch:
    for part in corpus.parts():
        with closing(part.read()) as blocks:
            for block in blocks:
                if block.batch.text_bytes:
                    return block.batch
    return Batch.of([])


def cut_short(text: str, longest: int) -> str:
    """Ends between words where it can, since half a word is cut differently from the whole."""
    if len(text) <= longest:
        return text
    space = max(text.rfind(gap, longest // 2, longest + 1) for gap in " \n")
    return text[: longest if space < 0 else space].rstrip()
