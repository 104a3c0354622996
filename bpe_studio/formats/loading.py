"""Opening whatever the user points at: a folder, one of its files, or a name on the Hub."""

import os
import re
from collections.abc import Mapping
from functools import partial

from bpe_studio.errors import BpeError
from bpe_studio.formats import foreign, hub
from bpe_studio.formats.documents import blaming, convert, read_head, refuse_pointer
from bpe_studio.formats.finding import TIERS, Stored, all_in, claimed, locate, tier_folders
from bpe_studio.formats.registry import FORMATS, Given
from bpe_studio.formats.storage import Folder, read_steadily
from bpe_studio.model import Model
from bpe_studio.paths import PathLike, checked_path
from bpe_studio.splitting.splits import chosen_split

_OWNER_AND_NAME = re.compile(r"\w[\w-]*/\w[\w.-]*")


def load_model(
    path: PathLike,
    *,
    split: str | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Model:
    """The keywords are for the formats that do not record these things."""
    with blaming("special_tokens must map names to IDs"):
        specials = None if special_tokens is None else convert(special_tokens, dict[str, int])
    given = Given(chosen_split(split, pattern), specials)
    target, source = checked_path(path, "the model"), os.fspath(path)
    if hub.is_name(source):
        with blaming(source):
            target = hub.fetch(source)
    try:
        home, name = (target, None) if target.is_dir() else (target.parent, target.name)
        return read_steadily(home, partial(_read, name=name, given=given))
    except BpeError as error:
        if hub.is_name(source):
            raise BpeError(str(error).replace(str(target), source)) from None
        raise
    except OSError as error:
        raise BpeError(f"{source}: {error.strerror or error}") from None
    except MemoryError:
        raise BpeError(f"{source}: there is not enough free memory to open it") from None


def load_tier_models(root: PathLike) -> dict[str, Model]:
    root = checked_path(root, "the tiers' folder")
    with blaming(root):
        if not (tiers := tier_folders(root)):
            raise BpeError(f"it has no model in any of the tiers' folders, {', '.join(TIERS)}")
    return {tier: load_model(folder) for tier, folder in tiers.items()}


def _read(folder: Folder, name: str | None, given: Given) -> Model:
    stored = locate(folder, name, has_split=bool(given.split)) or _unrecognised(folder, name)
    model = stored.format.read(folder, stored.name, given)
    with blaming(folder.path / (name or "")):
        if given.split not in (None, model.split) and not stored.format.takes_split:
            raise BpeError("it says how to split text, so leave out split and pattern")
        if given.special_tokens not in (None, model.special_tokens):
            raise BpeError("it lists its own special tokens, so leave out special_tokens")
    return model


def _unrecognised(folder: Folder, name: str | None) -> Stored:
    """The format that a damaged file was meant to be in, or else an error that says what it is."""
    path = folder.path / (name or "")
    if name and not folder.has(name):
        may_be_on_hub = _OWNER_AND_NAME.fullmatch(path.as_posix()) and not folder.path.exists()
        advice = f"; for a model on the Hub, write {hub.PREFIX}{path.as_posix()}"
        raise BpeError(f"{path}: no such file or folder{advice if may_be_on_hub else ''}")
    if not name and (several := [stored.name for stored in all_in(folder)]):
        raise BpeError(f"{path}: it holds several models; open one of {', '.join(several)}")
    names = [name] if name else folder.few_names()
    for each in names:
        if kind := foreign.kind_of(folder.path / each):
            raise BpeError(f"{folder.path / each}: it is {kind}, which is not supported")
    if stored := claimed(folder, names):
        return stored
    for each in names:
        with blaming(folder.path / each):
            refuse_pointer(folder.path / each)
    if name and read_head(path).lstrip().startswith("{"):
        return Stored(FORMATS["huggingface"], folder, name)
    if tier_folders(path):
        raise BpeError(f"{path}: it holds tiers; open one's folder, or use load_tiers")
    usual = ", ".join(dict.fromkeys(format.file_names[0] for format in FORMATS.values()))
    problem = "not a tokenizer in a known format" if name else "no model here"
    raise BpeError(f"{path}: {problem}; open a file such as {usual}")
