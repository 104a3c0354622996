"""The IDs of the inspected text, which can also be typed or pasted to decode them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.errors import BpeError
from bpe_studio.gui.inspector.boxes import Spans
from bpe_studio.gui.inspector.token_text import TokenText
from bpe_studio.gui.tables import shortened
from bpe_studio.gui.theme import fixed_font

if TYPE_CHECKING:
    from bpe_studio.tokenizer import Tokenizer

MOST_LISTED = 3000
"""For a text with more tokens, the box lists those that are visible."""
_WORD = re.compile(r"[^\s,;\[\]()]+")
_IDS_PER_CALL = 20_000


class Decoded(NamedTuple):
    text: str
    has_specials: bool


class IdsBox(TokenText):
    def __init__(self) -> None:
        super().__init__(colored=False)
        self.setFont(fixed_font())

    def list_ids(self, spans: Spans, *, whole: bool) -> None:
        self.setReadOnly(not whole)
        text = ids_text(spans.ids)
        if text != self.text:
            self.set_text(text)
        if not whole:
            self.reveal(0)
        lengths = np.strings.str_len(spans.ids.astype(str))
        ends = np.cumsum(lengths + 1) - 1
        self.set_tokens(Spans(spans.ids, ends - lengths, ends, spans.first))

    def link_typed(self, spans: Spans) -> None:
        """Link the IDs, as the user spelled them, to the same IDs in the text."""
        bounds = np.array([word.span() for word in _WORD.finditer(self.text)], np.int64)
        self.set_tokens(Spans(spans.ids, *bounds.reshape(-1, 2).T.copy()))

    def show_linked(self, number: int | None) -> None:
        self.set_linked(number)
        if number is not None and 0 <= number - self.spans.first < len(self.spans.ids):
            self.reveal(int(self.spans.starts[number - self.spans.first]))

    def _takes_paste(self) -> bool:
        return True

    def _take_pasted(self, text: str) -> None:
        if text:
            self.setReadOnly(False)
            self.setPlainText(text)


def ids_text(ids: NDArray[np.integer]) -> str:
    # In slices, so that a thread that does this lets the window's thread run.
    slices = (ids[at : at + _IDS_PER_CALL].tolist() for at in range(0, len(ids), _IDS_PER_CALL))
    return " ".join(" ".join(map(str, part)) for part in slices)


def parse_ids(text: str) -> list[int]:
    """Numbers between spaces or commas, with or without a list's brackets."""
    ids = []
    for match in _WORD.finditer(text):
        word = match[0]
        if not (word.isascii() and word.isdigit() and len(word) < 19):
            raise BpeError(f"{shortened(word, 30)!r} is not a token ID: give whole numbers from 0")
        ids.append(int(word))
    return ids


def decode(tokenizer: Tokenizer, ids: list[int]) -> Decoded:
    special = {token.id for token in tokenizer.model.added_tokens if token.special}
    return Decoded(tokenizer.decode(ids, specials=True), not special.isdisjoint(ids))
