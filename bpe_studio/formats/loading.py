"""Opening whatever the user points at."""

import os
from pathlib import Path

import msgspec

from bpe_studio.errors import BpeError
from bpe_studio.formats import folder as model_folder
from bpe_studio.formats import gct
from bpe_studio.formats.documents import blaming, decode, read_json
from bpe_studio.formats.layout import Layout, layout_of
from bpe_studio.formats.names import SAVED, TIERS, TOKENIZER
from bpe_studio.formats.storage import Folder
from bpe_studio.model import Model


def load_model(
    path: str | os.PathLike[str], *, split: str | None = None, pattern: str | None = None
) -> Model:
    target = Path(path)
    folder = Folder(target.parent if target.name in SAVED else target)
    if layout_of(folder) == Layout.SAVED:
        return model_folder.read(folder)
    file = folder.require(TOKENIZER)
    with blaming(file):
        return gct.read(decode(read_json(file), dict[str, msgspec.Raw]))


def has_tiers(path: str | os.PathLike[str]) -> bool:
    return any(Folder(Path(path) / tier).has(TOKENIZER) for tier in TIERS)


def load_tier_models(root: str | os.PathLike[str]) -> dict[str, Model]:
    if not has_tiers(root):
        raise BpeError(f"{root}: no tiers here")
    return {tier: load_model(Path(root) / tier) for tier in TIERS if (Path(root) / tier).is_dir()}


def looks_like_model(path: Path) -> bool:
    return layout_of(Folder(path.parent if path.name in SAVED else path)) is not None


def needs_split(path: Path) -> bool:
    return path.suffix == ".tiktoken"
