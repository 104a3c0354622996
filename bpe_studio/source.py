"""One file, folder or typed text of a corpus, with how to read it and how much it counts."""

import codecs
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from bpe_studio.errors import BpeError, whole_number
from bpe_studio.options import check_known, check_values, declared, option, typed
from bpe_studio.paths import PathLike, checked_path

FORMAT_TITLES = {
    "text": "Text",
    "jsonl": "JSON Lines",
    "json": "JSON",
    "csv": "CSV",
    "tsv": "TSV",
    "parquet": "Parquet",
    "arrow": "Arrow",
    "wordcounts": "Word counts",
}

READING_OPTIONS = ("format", "field", "encoding")
"""The options of a source that can also be given once, for all sources."""

Field = str | int
"""A name, a dotted path, or a column's number from 1."""


@dataclass(frozen=True, init=False)
class Source:
    """Constructing one checks only names and types, so that a half-edited source can be kept."""

    path: Path | None
    name: str | None = option("What reports call the source. By default its file's name.", "NAME")
    format: str | None = option("By default the extension decides.", "NAME", choices=FORMAT_TITLES)
    field: Field | tuple[Field, ...] | None = option(
        "What holds a record's text: a name, a dotted path, a column's number, or several.",
        "NAME",
        object,
    )
    encoding: str | None = option("For text without a byte-order mark. By default utf-8.", "CODEC")
    weight: float | None = option("Multiplies the source's counts. By default 1.", "X", float)
    share: float | None = option("The source's part of the mix, in any unit.", "X", float)
    sample: int | None = option(
        "Read about this many bytes of text at most, spread evenly.",
        "SIZE",
        int,
        least=1,
        is_size=True,
    )
    parallel: Path | None = option(
        "For balancing: a text that says the same in every language. It is not trained on.",
        "PATH",
        object,
    )
    text: str | None = option("A short corpus itself, in place of a path.", "TEXT")

    def __init__(self, path: PathLike | None = None, **options: Any) -> None:
        values = typed(self, options)
        values["field"] = _plain_field(values.get("field"))
        if values.get("parallel") is not None:
            values["parallel"] = checked_path(values["parallel"], "parallel")
        if values.get("text") is None:
            path = checked_path(path, "a corpus")
        elif path is not None:
            raise BpeError("a source takes a path or text, not both")
        vars(self).update(values, path=path)

    @property
    def title(self) -> str:
        """What reports call it. It gives away no folder above the source."""
        if self.name or self.path is None:
            return self.name or "Typed text"
        return Path(os.path.abspath(self.path)).name or str(self.path)  # noqa: PTH100

    @property
    def reading(self) -> "Source":
        """The source without what has no effect on the text that it gives."""
        return replace(self, name=None, weight=None, share=None, parallel=None)

    def check(self) -> None:
        check_values(self)
        try:
            # Unlike a lookup, this also refuses codecs such as base64.
            "".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, ValueError):
            raise BpeError(
                f"unknown text encoding {self.encoding!r}: "
                "set encoding to a name such as utf-8, cp1252 or shift_jis"
            ) from None

    @property
    def fields(self) -> tuple[Field, ...]:
        """`field` as a tuple, which is empty if the records are to decide."""
        if self.field is None:
            return ()
        return self.field if isinstance(self.field, tuple) else (self.field,)

    @property
    def codec(self) -> str:
        """Python's own name for `encoding`."""
        is_stated = self.encoding and self.text is None
        return codecs.lookup(str(self.encoding) if is_stated else "utf-8").name.removesuffix("-sig")


def _plain_field(given: object) -> Field | tuple[Field, ...] | None:
    """A list of no fields is None, and a list of one is that field."""
    if given is None:
        return None
    fields: dict[Field, None] = {}
    for field in given if isinstance(given, list | tuple) else [given]:
        if isinstance(field, str):
            fields[str(field)] = None
        elif isinstance(field, Integral):
            fields[whole_number("a column's number in field", field, least=1)] = None
        else:
            raise BpeError(
                f"field must be a name, a column's number or a list of those, not {given!r:.60}"
            )
    return tuple(fields) if len(fields) > 1 else next(iter(fields), None)


Sources = PathLike | Source | Iterable[PathLike | Source]


def has_shares(sources: Iterable[Source]) -> bool:
    return any(source.share is not None for source in sources)


def as_sources(
    given: Sources, *, weights: Sequence[float] | None = None, **reading: Any
) -> tuple[Source, ...]:
    """Paths and sources alike as sources. `reading` fills in what a source leaves open."""
    several = (
        given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    )
    check_known(reading, declared(Source))
    sources = [one if isinstance(one, Source) else Source(one) for one in several]
    if weights is not None:
        if not isinstance(weights, Iterable) or len(weights := list(weights)) != len(sources):
            raise BpeError(f"weights needs one number for each of the {len(sources)} sources")
        sources = [replace(one, weight=x) for one, x in zip(sources, weights, strict=True)]
    return tuple(_filled_in(one, reading) for one in sources)


def _filled_in(source: Source, reading: Mapping[str, Any]) -> Source:
    stated = {key: value for key, value in reading.items() if value is not None}
    missing = {key: value for key, value in stated.items() if getattr(source, key) is None}
    return replace(source, **missing) if missing else source
