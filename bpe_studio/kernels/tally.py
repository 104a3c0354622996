"""Counting what passes by while a corpus is encoded: characters, words, tokens and examples."""

import numpy as np

from bpe_studio.kernels.arrays import Bytes, Int64s, UInt32s
from bpe_studio.kernels.runtime import inline, kernel

EXAMPLES = 4
"""How many examples of each token are kept."""
CONTEXT = 8
"""How many tokens are kept on each side of an example."""
NO_TOKEN = 0
"""`contexts` holds each ID plus one, so that memory that is still zero means "no token"."""


@inline
def space_width(first: int, second: int, third: int) -> np.uint8:
    """The length of the whitespace character that starts with these bytes, or 0.

    Whitespace is what `str.split` splits on. Without branches, so that a loop over it vectorizes.
    """
    one = ((first >= 0x09) & (first <= 0x0D)) | ((first >= 0x1C) & (first <= 0x20))
    two = (first == 0xC2) & ((second == 0x85) | (second == 0xA0))
    general = ((third >= 0x80) & (third <= 0x8A)) | (third == 0xA8) | (third == 0xA9)
    three = (
        ((first == 0xE2) & (second == 0x80) & (general | (third == 0xAF)))
        | ((first == 0xE2) & (second == 0x81) & (third == 0x9F))
        | ((first == 0xE1) & (second == 0x9A) & (third == 0x80))
        | ((first == 0xE3) & (second == 0x80) & (third == 0x80))
    )
    return np.uint8(np.uint8(one | three) | np.uint8((two | three) << 1))


@kernel
def tally_text(
    data: Bytes,
    starts: Int64s,
    ends: Int64s,
    widths: Bytes,
) -> tuple[int, int, int]:
    """The characters, words and whitespace bytes. `widths` is scratch, of len(data) + 3."""
    characters = words = space_bytes = 0
    # Byte i's `space_width` goes in widths[i + 3], as if a space stood before the segment.
    widths[0], widths[1], widths[2] = 0, 0, 1
    for segment in range(len(starts)):
        text = data[starts[segment] : ends[segment]]
        size = len(text)
        for i in range(size - 2):
            widths[i + 3] = space_width(text[i], text[i + 1], text[i + 2])
        for i in range(max(size - 2, 0), size):
            widths[i + 3] = space_width(text[i], text[size - 1], 0)
        for i in range(size):
            after_space = (widths[i + 2] == 1) | (widths[i + 1] == 2) | (widths[i] == 3)
            words += after_space & (widths[i + 3] == 0)
            characters += (text[i] & 0xC0) != 0x80
            space_bytes += widths[i + 3]
    return characters, words, space_bytes


@kernel
def tally_ids(ids: UInt32s, counts: Int64s) -> None:
    for token in ids:
        counts[token] += 1


@kernel
def tally_examples(
    ids: UInt32s,
    ends: Int64s,
    first: int,
    stop: int,
    counts: Int64s,
    contexts: UInt32s,
) -> None:
    """Counts ids[first:stop], whose documents end at `ends`, and keeps some with their context.

    `contexts` is [ID, EXAMPLES, 2 * CONTEXT + 1]. The first occurrences fill it; then the 8th,
    the 16th and so on replace the oldest, which spreads the examples over the corpus.
    """
    start = 0
    for end in ends:
        for position in range(max(start, first), min(end, stop)):
            token = ids[position]
            counts[token] += 1
            seen = counts[token]
            if seen > EXAMPLES and seen & (seen - 1):
                continue
            turn = min(seen, EXAMPLES) - 1
            while seen > EXAMPLES:
                seen >>= 1
                turn += 1
            for offset in range(2 * CONTEXT + 1):
                near = position + offset - CONTEXT
                inside = start <= near < end
                contexts[token, turn % EXAMPLES, offset] = ids[near] + 1 if inside else NO_TOKEN
        start = end
