"""Tokens that fill a model's unused IDs, for the libraries that cannot have gaps.

Hugging Face takes the number of tokens for the next free ID, and for a model's number of rows.
"""

from collections.abc import Sequence

from bpe_studio import limits
from bpe_studio.errors import BpeError
from bpe_studio.model import Model


def placeholder(token_id: int) -> str:
    """No text gives this token: no merge makes it, and no byte-mapped piece holds a space."""
    return f"<unused {token_id}>"


def filled(names: Sequence[str | None]) -> list[str]:
    """Each ID's name, with a placeholder for each unused ID."""
    return [name or placeholder(token_id) for token_id, name in enumerate(names)]


def used_ids(ids: dict[str, int]) -> dict[str, int]:
    """A vocabulary without our placeholders, and without an empty name such as Whisper has."""
    unused = {name for name in ids if " " in name and name == placeholder(ids[name])}
    if unused or "" in ids:
        return {name: token_id for name, token_id in ids.items() if name and name not in unused}
    return ids


def check_holes(model: Model) -> None:
    if len(model.tokens) > limits.VOCABULARY_SIZE:
        raise BpeError(
            f"with placeholders for its unused IDs it would have over {limits.VOCABULARY_SIZE:,} "
            "tokens, unless it is renumbered"
        )
