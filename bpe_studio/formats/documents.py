"""Reading and writing the text and JSON of model files, with errors that say where."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import webencodings

from bpe_studio import limits
from bpe_studio.corpus.files import refuse_lfs_pointer
from bpe_studio.errors import BpeError

_T = TypeVar("_T")

Json = bytes | msgspec.Raw

FILE_LIMIT = f"the limit of {limits.MODEL_FILE_BYTES >> 30} GiB for one model file"

_DEEPEST_NESTING = 64
_ESCAPE = re.compile(rb'\\[\\"]')
_HEAD_BYTES = 4096


@contextmanager
def blaming(source: Path | str) -> Iterator[None]:
    """Puts the name of a file, or of a part of one, before any error raised inside."""
    try:
        yield
    except BpeError as error:
        raise type(error)(f"{source}: {error}") from None
    except OSError as error:
        raise BpeError(f"{source}: {error.strerror or error}") from None


def quoted(entry: object) -> str:
    """An entry of a file, short enough for a one-line message."""
    text = repr(entry)
    return text if len(text) <= 70 else f"{text[:50]}…{text[-15:]}"


def read_text(path: Path) -> str:
    if path.stat().st_size > limits.MODEL_FILE_BYTES:
        raise BpeError(f"over {FILE_LIMIT}")
    refuse_pointer(path)
    try:
        text: str = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        raise BpeError(f"not {error.encoding.upper()} text, at byte {error.start}") from None
    return text


def read_start(path: Path | None) -> bytes:
    """How a file begins, to tell what it is. Empty if it is absent or unreadable."""
    with suppress(OSError):
        if path and path.is_file():
            with path.open("rb") as file:
                return file.read(_HEAD_BYTES)
    return b""


def read_head(path: Path | None) -> str:
    return str(webencodings.decode(read_start(path), "utf-8")[0])


def refuse_pointer(path: Path) -> None:
    refuse_lfs_pointer(read_start(path), "it")


def read_json(path: Path) -> bytes:
    return read_text(path).encode()


def decode(document: Json, shape: type[_T]) -> _T:
    """JSON of the given shape. Of a key that is given twice, the last counts."""
    try:
        return msgspec.json.decode(document, type=shape)
    except msgspec.ValidationError as error:
        raise BpeError(_one_line(error)) from None
    except msgspec.DecodeError as error:
        raise BpeError(f"{_one_line(error)}, {_place(error, document)}") from None
    except RecursionError:
        raise BpeError("brackets are nested too deeply") from None


def parse(document: Json, shape: type[_T]) -> _T:
    """As `decode`, for a small document of which parts may be kept as they are."""
    value = decode(document, object)
    _check_nesting(value)
    return convert(value, shape)


def convert(value: object, shape: type[_T]) -> _T:
    try:
        return msgspec.convert(value, shape, str_keys=True)
    except msgspec.ValidationError as error:
        raise BpeError(_one_line(error)) from None


def check_unique_keys(document: Json) -> None:
    json.loads(bytes(document), object_pairs_hook=_refuse_repeated_key)


def dump(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def string_count(document: Json) -> int:
    """How many strings some JSON holds, keys included, without the memory to decode them."""
    text = bytes(document)
    return (text.count(b'"') - _ESCAPE.findall(text).count(b'\\"')) // 2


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


def _place(error: Exception, document: Json) -> str:
    place = re.search(r"\(byte (\d+)\)", str(error))
    before = bytes(document)[: int(place[1]) if place else None]
    text = " ".join(before[-50:].decode(errors="ignore").split())
    return f"after {quoted(text)}" if text else "at the start"
