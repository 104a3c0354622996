"""Recognising JSON records in a file whose name does not say so, such as `part-00000`.

Read as text, they would teach the tokenizer braces and escapes without any sign of a fault.
"""

import re
from collections.abc import Callable
from heapq import nlargest
from operator import attrgetter

import msgspec

from bpe_studio.corpus.fields import has_known_name
from bpe_studio.corpus.files import File
from bpe_studio.corpus.stream import Stream, open_stream
from bpe_studio.errors import BpeError
from bpe_studio.limits import MIB
from bpe_studio.source import Source

_FILES_TRIED = 100
_LOOKED_AT_BYTES = 4 * MIB
_OBJECT = re.compile(r'\{[ \t]*"')
_ARRAY_OF_OBJECTS = re.compile(r'\[\s*\{\s*"')
_KEY = re.compile(r'[{,]\s*"([^"\\]{1,40})"\s*:')


def with_json_recognised(
    files: list[File], source: Source, check_cancelled: Callable[[], None]
) -> list[File]:
    """Opening every file would double a large folder's time, so the largest are tried first."""

    def recognised(file: File) -> File:
        if file.format != "text":
            return file
        check_cancelled()
        try:
            with open_stream(file, source) as stream:
                format = _json_format(stream)
        except BpeError:
            return file  # Reading will meet the fault again, and report it.
        return file._replace(format=format, may_be_text=True) if format else file

    if source.format:
        return files
    texts = (file for file in files if file.format == "text")
    if all(recognised(file) is file for file in nlargest(_FILES_TRIED, texts, attrgetter("size"))):
        return files
    return list(map(recognised, files))


def _json_format(stream: Stream) -> str | None:
    """An object on each line is JSON Lines. Other JSON counts only if it names a field of text."""
    opening = stream.opening
    has_text_field = bool(stream.source.fields) or has_known_name(_KEY.findall(opening))
    if _ARRAY_OF_OBJECTS.match(opening):
        return "json" if has_text_field else None
    if not _OBJECT.match(opening):
        return None
    start = next(stream.chunks(stream.whole, _LOOKED_AT_BYTES), b"")
    first, *rest = start.lstrip().splitlines()
    try:
        keys = msgspec.json.decode(first, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        # The record may hold NaN, be in another encoding, or be longer than what was read.
        return "jsonl" if has_text_field else None
    if second := next(filter(bytes.strip, rest), None):
        return "jsonl" if second.lstrip().startswith(b"{") else None
    return "jsonl" if stream.source.fields or has_known_name(keys) else None
