"""The lines of a file of ranks, such as `aGk= 256`."""

import base64
import binascii
import re
from contextlib import suppress
from functools import partial

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import quoted
from bpe_studio.formats.vocabulary import check_size, check_text_size, names_by_id
from bpe_studio.recipes.naming import Tokens

_PLAIN_LINES = re.compile(r"(?:\S++ [0-9]++\r?\n)++")
_from_base64 = partial(binascii.a2b_base64, strict_mode=True)


def dump_ranks(tokens: Tokens) -> bytes:
    listed = ((token, rank) for rank, token in enumerate(tokens) if token is not None)
    return b"".join(b"%b %d\n" % (base64.b64encode(token), rank) for token, rank in listed)


def parse_ranks(text: str) -> Tokens:
    tokens = _in_rank_order(text) or _line_by_line(text)
    check_text_size(tokens)
    return tokens


def _in_rank_order(text: str) -> Tokens | None:
    """Published files list the ranks from 0 up, and are read twice as fast in one go."""
    if not _PLAIN_LINES.fullmatch(text):
        return None
    check_size(count := text.count("\n"))
    words = text.split()
    with suppress(ValueError):
        tokens = tuple(map(_from_base64, words[::2]))
        if list(map(int, words[1::2])) == list(range(count)) and len(set(tokens)) == count:
            return tokens
    return None


def _line_by_line(text: str) -> Tokens:
    ranks: dict[str, int] = {}
    by_rank: dict[int, bytes] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.startswith("= "):  # Whisper's file lists an empty token.
            continue
        try:
            spelled, rank = line.split()
            by_rank[int(rank)] = token = _from_base64(spelled)
        except ValueError:
            raise BpeError(f"line {number}, {quoted(line)}, is not base64 and a rank") from None
        spelled = base64.b64encode(token).decode()
        if spelled in ranks:
            raise BpeError(f"line {number}: the token {quoted(spelled)} is listed twice")
        ranks[spelled] = int(rank)
        check_size(len(ranks))
    return tuple(map(by_rank.get, range(len(names_by_id(ranks)))))
