"""Reading and writing the text and JSON of model files, with errors that say where."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import webencodings

from bpe_studio import limits
from bpe_studio.errors import BpeError

_T = TypeVar("_T")

Json = bytes | msgspec.Raw

FILE_LIMIT = f"the limit of {limits.MODEL_FILE_BYTES >> 30} GiB for one model file"

_SLICE_LENGTH = 10_000
_RUN_BYTES = 1 << 17
_FEW_KEYS = 16
_DEEPEST_NESTING = 64
_ESCAPE = re.compile(rb'\\[\\"]')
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


def runs_of_entries(text: bytes, separator: re.Pattern[bytes]) -> Iterator[bytes]:
    """A large JSON list or object as several small ones, for the same reason."""
    opening, closing = (b"{", b"}") if text.lstrip()[:1] == b"{" else (b"[", b"]")
    start = 0
    while cut := separator.search(text, start + _RUN_BYTES):
        yield (opening if start else b"") + text[start : cut.start()] + closing
        start = cut.end()
    yield (opening if start else b"") + text[start:]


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
        raise BpeError(f"{_one_line(error)}, {_place(error, document)}") from None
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
        return msgspec.convert(value, shape, str_keys=True)
    except msgspec.ValidationError as error:
        raise BpeError(_one_line(error)) from None


def check_unique_keys(document: Json, strings_decoded: int) -> None:
    """A repeated key leaves fewer strings in the result than there are in the text."""
    if _string_count(bytes(document)) != strings_decoded:
        json.loads(bytes(document), object_pairs_hook=_refuse_repeated_key)


def dump(value: object) -> bytes:
    """JSON with an indent of 2 and a final newline."""
    return b"".join([*_formatted(value, b"\n"), b"\n"])


def _formatted(value: object, newline: bytes) -> Iterator[bytes]:
    """In parts, of which none takes long. `newline` ends with the value's own indent."""
    if not (isinstance(value, dict | list) and value):
        yield _indented(value, newline)
        return
    is_object = isinstance(value, dict)
    yield b"{" if is_object else b"["
    if isinstance(value, dict) and len(value) <= _FEW_KEYS:
        for number, (key, inner) in enumerate(value.items()):
            yield b"%b%b  %b: " % (b"," if number else b"", newline, msgspec.json.encode(str(key)))
            yield from _formatted(inner, newline + b"  ")
    else:
        entries = iter(value.items() if isinstance(value, dict) else value)
        for start in range(0, len(value), _SLICE_LENGTH):
            run = islice(entries, _SLICE_LENGTH)
            text = _indented(dict(run) if is_object else list(run), newline)
            yield (b"," if start else b"") + text[1 : -1 - len(newline)]
    yield newline + (b"}" if is_object else b"]")


def _indented(value: object, newline: bytes) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).replace(b"\n", newline)


def _string_count(document: bytes) -> int:
    return (document.count(b'"') - _ESCAPE.findall(document).count(b'\\"')) // 2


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
