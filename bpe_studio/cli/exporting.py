"""`export` and `configure`: saving a model in another form."""

from collections.abc import Collection
from typing import Annotated, Any

from click import UsageError

import bpe_studio as bpe
from bpe_studio.chat.settings import Changes
from bpe_studio.cli import options
from bpe_studio.cli.commands import Group
from bpe_studio.cli.saved import save_id_map, tell_embeddings, tell_saved
from bpe_studio.cli.terminal import tell
from bpe_studio.errors import BpeError
from bpe_studio.options import Option, declared

# The help must not wait for the formats to be imported. A test holds this to their registry.
_FORMATS = "huggingface, gpt2, tiktoken, sentencepiece, gguf, or gct for longest match."


def export(
    tokenizer: options.Model,
    output: options.OutputFolder,
    format: Annotated[str, Option(_FORMATS, "NAME")],
    renumbered: Annotated[bool, Option("Close the gaps in the IDs, which moves some of them.")],
    id_map_from: Annotated[
        str | None, Option("Also write id_map.json, from this model's IDs.", "MODEL")
    ],
    overwrite: options.Overwrite,
) -> None:
    """Write a model in another library's format."""
    from bpe_studio.embeddings import check_id_map
    from bpe_studio.formats import FORMATS

    original = None if id_map_from is None else bpe.load(id_map_from)
    if original is not None:
        check_id_map(format, tokenizer.model)
    note = tokenizer.export(output, format=format, overwrite=overwrite, renumbered=renumbered)
    tell(f"Exported to {output} as {format}.")
    if note:
        tell(note)
    if not FORMATS[format].keeps_ids(tokenizer.model):
        tell("This is a conversion to longest-match: its IDs and splits are not the original's.")
    exported = tokenizer.renumbered() if renumbered else tokenizer
    tell_embeddings(exported)
    if original is not None:
        save_id_map(original, exported, output)


def configure(
    tokenizer: options.Model,
    output: options.OutputFolder,
    changes: Annotated[
        dict[str, Any], Group(options.given, options.generated(Changes, *declared(Changes)))
    ],
    overwrite: options.Overwrite,
) -> None:
    """Change a model's roles or template, or add or rename tokens."""
    if not changes:
        raise UsageError("give something to change, such as --chat-template chatml")
    if "rename" in changes:
        changes["rename"] = _renamings(changes["rename"], tokenizer.vocab)
    changed, history = tokenizer.configured(**changes), tokenizer.model.history
    note = changed.save(output, overwrite=overwrite, words=bool(history and history.words))
    tell_saved(changed, output, note)


def _renamings(entries: list[str], known: Collection[str]) -> dict[str, str]:
    renamings: dict[str, str] = {}
    for entry in entries:
        # Either name may hold an equals sign, so the longest old name that is a token wins.
        signs = [place for place, character in enumerate(entry) if character == "="]
        if not signs:
            raise UsageError(f"--rename takes OLD=NEW, not {entry!r}")
        sign = max((place for place in signs if entry[:place] in known), default=signs[0])
        if entry[:sign] in renamings:
            raise BpeError(f"--rename gives {entry[:sign]!r} twice")
        renamings[entry[:sign]] = entry[sign + 1 :]
    return renamings
