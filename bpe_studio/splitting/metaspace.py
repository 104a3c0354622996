"""What the SentencePiece family does to text before it is split."""

from collections.abc import Sequence

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import Bytes, Int64s, read_only
from bpe_studio.kernels.rewrite import (
    LONGEST_KEY,
    LONGEST_REPLACEMENT,
    Rewriting,
    rewrite_segments,
)
from bpe_studio.kernels.utf8 import LONGEST_CHARACTER
from bpe_studio.splitting.conventions import AddedToken, Metaspace
from bpe_studio.splitting.edits import Edits, edited_by

_SPACE_SIGN = "▁".encode()


def parse_character_map(compiled: bytes) -> tuple[Int64s, bytes]:
    """The trie's units and the replacements, which follow the trie's size in four bytes."""
    size = int.from_bytes(compiled[:4], "little")
    replacements = compiled[4 + size :] + b"\0"
    is_whole = size % 4 == 0 and 0 < size <= len(compiled) - 4
    if compiled and not (
        is_whole and max(map(len, replacements.split(b"\0"))) < LONGEST_REPLACEMENT
    ):
        raise BpeError("its normalizer's map of characters is damaged")
    return np.frombuffer(compiled[4 : 4 + size], "<u4").astype(np.int64), replacements


class Rewriter:
    """`symbols` are the added tokens that are matched in normalized text."""

    def __init__(self, rules: Metaspace, symbols: Sequence[AddedToken]) -> None:
        self.rules = rules
        self._prefixes = rules.prefix != "never" and rules.style != "metaspace"
        units, replacements = parse_character_map(rules.character_map)
        # SentencePiece keeps its user-defined symbols from being mapped.
        protected = {token.text.encode() for token in symbols}
        self._rewriting = Rewriting(
            units,
            np.frombuffer(replacements + b" \0", np.uint8),
            Batch.of(sorted(protected - {b""}) if len(units) else []).for_kernels(),
            rules.collapses_spaces,
        )

    def spelling(self, symbol: str) -> str:
        """What a symbol looks like in the text in which it is sought."""
        if self.rules.style == "metaspace":
            return symbol
        return " " * (self._prefixes and self.rules.style == "prepend") + symbol.replace("▁", " ")

    def apply(self, batch: Batch, continued: bool) -> tuple[Batch, Edits] | None:
        text, rules, prefixes = batch.for_kernels(), self._rewriting, self._prefixes
        return edited_by(
            lambda out, edits: rewrite_segments(text, rules, continued, prefixes, out, edits), batch
        )

    def prefixed(self, data: bytes) -> bytes | None:
        """One document with its prefix, if that is all that happens to it; otherwise None."""
        rules = self.rules
        if rules.character_map or rules.collapses_spaces or _SPACE_SIGN in data:
            return None
        has_prefix = rules.style == "metaspace" and data.startswith(b" ")
        return data if rules.prefix == "never" or has_prefix or not data else b" " + data

    def allows_cut(self, text: Bytes, cut: int) -> bool:
        """Whether the characters beside a cut stay as they are, with or without the cut."""
        if self.rules.collapses_spaces and text[cut - 1] == ord(" "):
            return False
        reach = LONGEST_KEY * bool(self.rules.character_map) + LONGEST_CHARACTER
        if cut < reach or cut + reach > len(text):
            return False
        if not (
            change := self.apply(Batch.whole(read_only(text[cut - reach : cut + reach])), True)
        ):
            return True
        starts, ends = change[1].old_starts[1:], change[1].old_ends[1:]
        return not ((starts <= reach) & (ends >= reach)).any()
