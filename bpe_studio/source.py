"""One file or folder of a corpus, with how to read it and how much it counts."""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bpe_studio.errors import BpeError
from bpe_studio.options import check_known, check_values, declared, option, typed
from bpe_studio.paths import PathLike, checked_path

FORMAT_TITLES = {
    "text": "Text",
    "jsonl": "JSON Lines",
    "json": "JSON",
    "csv": "CSV",
    "tsv": "TSV",
    "parquet": "Parquet",
}


@dataclass(frozen=True, init=False)
class Source:
    path: Path
    format: str | None = option("By default the extension decides.", "NAME", choices=FORMAT_TITLES)
    field: str | None = option("The field that holds a record's text.", "NAME")
    encoding: str | None = option("For text without a byte-order mark. By default utf-8.", "CODEC")
    weight: float | None = option("Multiplies the source's counts. By default 1.", "X", float)

    def __init__(self, path: PathLike, **options: Any) -> None:
        vars(self).update(typed(self, options), path=checked_path(path, "a corpus"))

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
    def codec(self) -> str:
        """Python's own name for `encoding`."""
        return codecs.lookup(self.encoding or "utf-8").name.removesuffix("-sig")


Sources = PathLike | Source | Iterable[PathLike | Source]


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
    return tuple(
        replace(one, **{key: value for key, value in reading.items() if getattr(one, key) is None})
        for one in sources
    )
