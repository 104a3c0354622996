"""The settings that say how a corpus is read."""

import codecs
from dataclasses import dataclass

from bpe_studio.errors import BpeError, check_choice

FORMAT_TITLES = {
    "text": "Text",
    "jsonl": "JSON Lines",
    "json": "JSON",
    "csv": "CSV",
    "tsv": "TSV",
    "parquet": "Parquet",
}
FORMATS = tuple(FORMAT_TITLES)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Without `format` the extension decides; `encoding` is for files with no byte-order mark."""

    format: str | None = None
    field: str | None = None
    encoding: str = "utf-8"

    def check(self) -> None:
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
        if not isinstance(self.field, str | None):
            raise BpeError(f"field must be the name of a field, not {self.field!r}")
        try:
            # Unlike a lookup, this also refuses codecs such as base64.
            "".encode(self.encoding)
        except (LookupError, TypeError, ValueError):
            raise BpeError(
                f"unknown text encoding {self.encoding!r}: "
                "set encoding to a name such as utf-8, cp1252 or shift_jis"
            ) from None

    @property
    def codec(self) -> str:
        """Python's own name for `encoding`."""
        return codecs.lookup(self.encoding).name.removesuffix("-sig")
