"""The IDs of the inspected text, which can also be typed or pasted to decode them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.gui.inspector.spans import Spans
from bpe_studio.gui.inspector.token_text import TokenText
from bpe_studio.gui.theme import fixed_font
from bpe_studio.id_text import format_ids, id_spans, parse_ids
from bpe_studio.tokenizer import Tokenizer

MOST_LISTED = 3000
"""For a text with more tokens, the box lists those that are visible."""


class Decoded(NamedTuple):
    ids: NDArray[np.int64]
    text: str
    has_specials: bool


class IdsBox(TokenText):
    def __init__(self) -> None:
        super().__init__(colored=False)
        self.setFont(fixed_font())

    def list_ids(self, spans: Spans, *, whole: bool) -> None:
        self.setReadOnly(not whole)
        text = format_ids(spans.ids)
        if text != self.text:
            self.set_text(text)
        if not whole:
            self.reveal(0)
        lengths = np.strings.str_len(spans.ids.astype(str))
        ends = np.cumsum(lengths + 1) - 1
        self.set_tokens(Spans(spans.ids, ends - lengths, ends, spans.first))

    def link_typed(self, spans: Spans) -> None:
        """Link the IDs, as the user spelled them, to the same IDs in the text."""
        self.set_tokens(Spans(spans.ids, *id_spans(self.text)))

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


def decode(tokenizer: Tokenizer, text: str) -> Decoded:
    ids = parse_ids(text, "The list")
    special = [token.id for token in tokenizer.model.added_tokens if token.special]
    return Decoded(ids, tokenizer.decode(ids, specials=True), bool(np.isin(ids, special).any()))
