"""Reading and writing the text and JSON of model files, with errors that say where."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import webencodings

from bpe_studio import limits
from bpe_studio.errors import BpeError

_T = TypeVar("_T")

Json = bytes | msgspec.Raw

FILE_LIMIT = f"the limit of {limits.MODEL_FILE_BYTES >> 30} GiB for one model file"

_SLICE_LENGTH = 20_000
_DEEPEST_NESTING = 64
_HEAD_BYTES = 4096


@contextmanager
def blaming(source: Path | str) -> Iterator[None]:
    """Put the name of a file, or of a part of one, before any error raised inside."""
    try:
        yield
    except BpeError as error:
        raise BpeError(f"{source}: {error}") from None
    except OSError as error:
        raise BpeError(f"{source}: {error.strerror or error}") from None


def quoted(entry: object) -> str:
    """An entry of a file, short enough for a one-line message."""
    text = repr(entry)
    return text if len(text) <= 70 else f"{text[:50]}…{text[-15:]}"


def slices(items: Sequence[_T]) -> Iterator[Sequence[_T]]:
    """The items in runs short enough that a bulk call on one lets other threads carry on."""
    return (items[start : start + _SLICE_LENGTH] for start in range(0, len(items), _SLICE_LENGTH))


def read_text(path: Path) -> str:
    if path.stat().st_size > limits.MODEL_FILE_BYTES:
        raise BpeError(f"over {FILE_LIMIT}")
    try:
        text: str = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        raise BpeError(f"not {error.encoding.upper()} text, at byte {error.start}") from None
    return text


def read_head(path: Path | None) -> str:
    """How a file begins, to tell what it is; nothing if it is absent or unreadable."""
    try:
        if path is None or not path.is_file():
            return ""
        with path.open("rb") as file:
            head: str = webencodings.decode(file.read(_HEAD_BYTES), "utf-8")[0]
    except OSError:
        return ""
    return head


def read_json(path: Path) -> bytes:
    return read_text(path).encode()


def decode(document: Json, shape: type[_T]) -> _T:
    """JSON of the given shape. Of a key that is given twice, the last counts."""
    try:
        return msgspec.json.decode(document, type=shape)
    except msgspec.ValidationError as error:
        raise BpeError(_one_line(error)) from None
    except msgspec.DecodeError as error:
        raise BpeError(f"{_one_line(error)}, after {_text_before(error, document)}") from None
    except RecursionError:
        raise BpeError("brackets are nested too deeply") from None


def parse(document: Json, shape: type[_T]) -> _T:
    """A small JSON document of the given shape, in which no key is given twice."""
    value = decode(document, object)
    _check_nesting(value)
    check_unique_keys(document, _string_count(msgspec.json.encode(value)))
    return convert(value, shape)


def convert(value: object, shape: type[_T]) -> _T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise BpeError(_one_line(error)) from None


def check_unique_keys(document: Json, strings_decoded: int) -> None:
    """A repeated key leaves fewer strings in the result than there are in the text."""
    if _string_count(bytes(document)) != strings_decoded:
        json.loads(bytes(document), object_pairs_hook=_refuse_repeated_key)


def dump(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def _string_count(document: bytes) -> int:
    unescaped = document.replace(b"\\\\", b"")
    return (unescaped.count(b'"') - unescaped.count(b'\\"')) // 2


def _refuse_repeated_key(pairs: list[tuple[str, Any]]) -> None:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise BpeError(f"{quoted(key)} is listed {count} times")


def _check_nesting(value: object) -> None:
    """What is kept from a file must be shallow enough to pickle and to write out again."""
    level = [value]
    for _ in range(_DEEPEST_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    if level:
        raise BpeError("brackets are nested too deeply")


def _one_line(error: Exception) -> str:
    message = " ".join(str(error).split())[:200]
    return message.replace("Input data was truncated", "the JSON is cut off")


def _text_before(error: Exception, document: Json) -> str:
    place = re.search(r"\(byte (\d+)\)", str(error))
    before = bytes(document)[: int(place[1]) if place else None]
    return quoted(" ".join(before[-50:].decode(errors="ignore").split()))
