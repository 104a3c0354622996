"""What follows the saving of a model: the messages, and the ID map."""

from pathlib import Path
from typing import TYPE_CHECKING

from bpe_studio.cli.terminal import tell

if TYPE_CHECKING:
    from bpe_studio.tokenizer import Tokenizer


def tell_saved(tokenizer: "Tokenizer", folder: Path, note: str | None) -> None:
    guessed = tokenizer.guessed_roles
    roles = [
        f"{role} {name}{' (guessed from its name)' if role in guessed else ''}"
        for role, name in tokenizer.roles.items()
    ]
    if roles:
        tell(f"Roles: {', '.join(roles)}")
    tell(f"Saved {len(tokenizer):,} tokens to {folder}")
    if note:
        tell(note)


def tell_embeddings(tokenizer: "Tokenizer") -> None:
    """Says what a language model needs before it can use this extended or pruned tokenizer."""
    from bpe_studio.embeddings import embeddings_note

    if note := embeddings_note(tokenizer.model):
        tell(note)


def save_id_map(original: "Tokenizer", tokenizer: "Tokenizer", folder: Path) -> None:
    from bpe_studio.embeddings import write_id_map
    from bpe_studio.formats.names import ID_MAP

    write_id_map(original, tokenizer, folder / ID_MAP)
    tell(f"Saved the ID map to {folder / ID_MAP}")
