"""The SentencePiece family in GGUF: `llama` has scores, and `gemma4` a list of merges.

Unlike SentencePiece, llama.cpp cuts user-defined tokens out of the raw text, as it does special
ones. So on the way to and from pieces, they pass as special tokens.
"""

from dataclasses import replace
from typing import Any

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import quoted
from bpe_studio.formats.merges import Pairs
from bpe_studio.formats.sentencepiece.pieces import Kind, Piece, model_of, pieces_of
from bpe_studio.model import Model
from bpe_studio.splitting.conventions import AddedToken, Metaspace

FAMILIES = ("llama", "gemma4")


def model_from(pieces: list[Piece], merges: Pairs | None, *, adds_space: bool) -> Model:
    defined = {piece.text for piece in pieces if piece.kind == Kind.USER_DEFINED}
    pieces = [p._replace(kind=Kind.CONTROL) if p.text in defined else p for p in pieces]
    model = model_of(pieces, Metaspace(prefix="always" if adds_space else "never"), merges)
    added = [
        AddedToken(t.text, t.id, special=False) for t in model.added_tokens if t.text in defined
    ]
    return replace(
        model,
        special_tokens={
            text: id_ for text, id_ in model.special_tokens.items() if text not in defined
        },
        conventions=replace(model.conventions, added_tokens=tuple(added)),
    )


def vocabulary_of(model: Model) -> dict[str, Any]:
    """The entries under `tokenizer.ggml`. Raises `BpeError` if llama.cpp would give other IDs."""
    if not model.fallback_ids:
        raise BpeError("llama.cpp needs a token for every byte")
    adds_space = model.conventions.metaspace_rules.prefix != "never"
    for token in model.added_tokens:
        if token.normalized and (adds_space or {" ", "▁"}.intersection(token.text)):
            raise BpeError(f"it would treat the spaces around {quoted(token.text)} differently")
    specials = {token.text: token.id for token in model.added_tokens}
    conventions = replace(model.conventions, added_tokens=())
    pieces = pieces_of(replace(model, special_tokens=specials, conventions=conventions))
    kinds = [int(piece.kind) for piece in pieces]
    for token in model.added_tokens:
        if not token.special:
            kinds[token.id] = int(Kind.USER_DEFINED)
    return {
        "model": "llama",
        "pre": "default",
        "tokens": [piece.text for piece in pieces],
        "scores": [float(piece.score) for piece in pieces],
        "token_type": kinds,
        "add_space_prefix": adds_space,
    }
