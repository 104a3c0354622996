"""Token IDs as text, by the million."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpe_studio.errors import BpeError

Ids = NDArray[np.integer[Any]]

# Work goes in parts, so that a thread that does it lets the window's thread run.
_IDS_PER_PART = 1 << 17
_PART = re.compile(r"(?s).{1,262144}[0-9]*")
_SEPARATORS = " \t\r\n\N{NO-BREAK SPACE},;[]()"
_TO_SPACES = bytes.maketrans(_SEPARATORS.encode("latin-1"), b" " * len(_SEPARATORS))
_WORD = re.compile(f"[^{re.escape(_SEPARATORS)}]+")
_LONGEST_QUOTED = 40
_ID = re.compile("0*[0-9]{1,18}")


def id_parts(ids: Ids) -> Iterator[bytes]:
    """The IDs between spaces, in parts."""
    highest = int(ids.max(initial=0))
    known = _spellings(np.arange(highest + 1)) if highest < len(ids) else None
    for start in range(0, len(ids), _IDS_PER_PART):
        part = ids[start : start + _IDS_PER_PART]
        padded = _spellings(part) if known is None else known[part]
        yield padded.tobytes().translate(None, b"\0")[start == 0 :]


def format_ids(ids: Ids) -> str:
    return b"".join(id_parts(ids)).decode()


def parse_ids(text: str, source: str) -> NDArray[np.int64]:
    """Numbers between spaces, commas or brackets. An error names the text as `source`."""
    parts = [np.empty(0, np.int64)]
    for part in _PART.finditer(text):
        spaced = part[0].encode("latin-1", "replace").translate(_TO_SPACES).strip(b" ")
        plain = not spaced.translate(None, b"0123456789 ")
        ids = np.fromstring(spaced, np.int64, sep=" ") if plain else None
        if ids is None or ids.max(initial=0) >= 10**18:  # A longer number is cut down to fit.
            words = _WORD.finditer(text, max(part.start() - _LONGEST_QUOTED, 0))
            found = next(word[0] for word in words if not _ID.fullmatch(word[0]))
            raise BpeError(f"{source} holds {found[:_LONGEST_QUOTED]!r}, which is not a token ID")
        parts.append(ids)
    return np.concatenate(parts)


def id_spans(text: str) -> NDArray[np.int64]:
    """Where the IDs that `parse_ids` reads lie: a row of starts, and a row of ends."""
    spans = [word.span() for word in _WORD.finditer(text)]
    return np.array(spans, np.int64).reshape(-1, 2).T.copy()


def _spellings(ids: Ids) -> NDArray[np.uint64]:
    """Each ID as one word: a space and seven digits, with zero bytes for leading zeros."""
    places = 10 ** np.arange(6, -1, -1, dtype=np.int32)
    leading = ids.astype(np.int32)[:, None] // places
    letters = np.full((len(ids), 8), ord(" "), np.uint8)
    letters[:, 1:] = np.where((leading > 0) | (places == 1), leading % 10 + ord("0"), 0)
    return letters.view(np.uint64).ravel()
