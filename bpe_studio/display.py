"""Tokens as people read them."""

from weakref import WeakKeyDictionary

import regex

from bpe_studio.batch import utf8
from bpe_studio.model import Model
from bpe_studio.recipes import MARKER

_WHITESPACE_SIGNS = {" ": "·", "\t": "→", "\n": "↵"}
_UNSEEN = regex.compile(r"[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]")
_STRAY_BYTES = range(0xDC80, 0xDD00)
"""Where `surrogateescape` puts the bytes that are not UTF-8."""
_LITERAL_TEXTS: WeakKeyDictionary[Model, dict[int, str]] = WeakKeyDictionary()


def readable(token: bytes, *, whitespace: bool = True) -> str:
    """Real text, in which nothing is invisible.

    >>> readable(b" caf\\xc3\\xa9\\n\\xe7")
    '·café↵<0xE7>'

    With `whitespace=False`, spaces, tabs and newlines stay as they are.
    """
    text = token.decode(errors="surrogateescape")
    if text.isascii() and text.isprintable():
        return text.replace(" ", _WHITESPACE_SIGNS[" "]) if whitespace else text
    return _UNSEEN.sub(lambda match: _sign(match[0], whitespace), text)


def _sign(character: str, whitespace: bool) -> str:
    if character in _WHITESPACE_SIGNS:
        return _WHITESPACE_SIGNS[character] if whitespace else character
    if character == "\r":
        return "␍"
    code = ord(character)
    return f"<0x{code & 0xFF:02X}>" if code < 0x80 or code in _STRAY_BYTES else f"<U+{code:04X}>"


def token_text(model: Model, token_id: int) -> str:
    """`readable` for an ID. A special token, and the marker, go by their names."""
    marker = model.recipe.marker if ends_word(model, token_id) else None
    return readable(token_body(model, token_id)) + (marker or "")


def token_body(model: Model, token_id: int) -> bytes:
    """The text that a token stands for, without its marker."""
    token = model.tokens[token_id]
    if token is None:
        return utf8(_literal_texts(model)[token_id])
    return token[:-1] if ends_word(model, token_id) else token


def ends_word(model: Model, token_id: int) -> bool:
    """Whether a token is the marker, or ends with it."""
    token = model.tokens[token_id]
    if model.recipe.marker is None or token is None:
        return False
    return token_id == model.marker_id if token == MARKER else token.endswith(MARKER)


def _literal_texts(model: Model) -> dict[int, str]:
    # `model.names` would do, but naming a whole vocabulary is too slow for each step of the slider.
    if model not in _LITERAL_TEXTS:
        _LITERAL_TEXTS[model] = {token.id: token.text for token in model.added_tokens}
    return _LITERAL_TEXTS[model]
