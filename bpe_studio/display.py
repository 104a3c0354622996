"""Tokens as people read them."""

from collections.abc import Iterable, Iterator

import regex

from bpe_studio.batch import utf8
from bpe_studio.model import Model

_WHITESPACE_SIGNS = {" ": "·", "\t": "→", "\n": "↵"}
_UNSEEN = regex.compile(r"[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]")
_STRAY_BYTES = range(0xDC80, 0xDD00)
"""Where `surrogateescape` puts the bytes that are not UTF-8."""


def readable(token: bytes, *, whitespace: bool = True) -> str:
    """Real text, in which nothing is invisible.

    >>> readable(b" caf\\xc3\\xa9\\n\\xe7")
    '·café↵<0xE7>'

    With `whitespace=False`, spaces, tabs and newlines stay as they are.
    """
    text = token.decode(errors="surrogateescape")
    if text.isascii() and text.isprintable():
        return text.replace(" ", _WHITESPACE_SIGNS[" "]) if whitespace else text
    # `regex` would release the GIL at each call. In a loop, that starves the window's thread.
    return _UNSEEN.sub(lambda match: _sign(match[0], whitespace), text, concurrent=False)


def _sign(character: str, whitespace: bool) -> str:
    if character in _WHITESPACE_SIGNS:
        return _WHITESPACE_SIGNS[character] if whitespace else character
    if character == "\r":
        return "␍"
    code = ord(character)
    return f"<0x{code & 0xFF:02X}>" if code < 0x80 or code in _STRAY_BYTES else f"<U+{code:04X}>"


def token_text(model: Model, token_id: int) -> str:
    """`readable` for an ID. A special token, and the marker, go by their names."""
    marker = model.recipe.naming.marker if ends_word(model, token_id) else ""
    return readable(token_body(model, token_id)) + marker


def token_body(model: Model, token_id: int) -> bytes:
    """The text that a token stands for, without its marker."""
    token = model.tokens[token_id]
    if token is None:
        return utf8(model.literals[token_id])
    return token[:-1] if ends_word(model, token_id) else token


def ends_word(model: Model, token_id: int) -> bool:
    """Whether a token is the marker, or ends with it."""
    token = model.tokens[token_id] or b""
    return model.recipe.spacing.ends_word(token) and token_id not in model.shadowed


def token_groups(
    text: str, ids: Iterable[int], starts: Iterable[int], ends: Iterable[int]
) -> Iterator[tuple[str, list[int]]]:
    """All of an annotated text in stretches, each with its tokens.

    Tokens that share a character are taken together, and text that is dropped has none.
    """
    first = last = 0
    group: list[int] = []
    for token_id, start, end in zip(ids, starts, ends, strict=True):
        if start >= last:
            if group:
                yield text[first:last], group
            if start > last:
                yield text[last:start], []
            first, group = start, []
        last = end
        group.append(int(token_id))
    if group:
        yield text[first:last], group
    if last < len(text):
        yield text[last:], []
