"""What a path is: which model it stands for, in which format, and with which files."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from bpe_studio.errors import BpeError
from bpe_studio.formats import foreign, hub
from bpe_studio.formats.registry import FORMATS, Format
from bpe_studio.formats.storage import Folder
from bpe_studio.paths import PathLike

TIERS = ("S", "M", "L", "XL")


class Stored(NamedTuple):
    """A model on disk, by the name of its main file."""

    format: Format
    folder: Folder
    name: str

    @property
    def files(self) -> set[str]:
        return set(filter(self.folder.has, self.format.files(self.folder, self.name)))


@dataclass(frozen=True)
class Identity:
    """What can be told of a model without opening it."""

    name: str
    """What to call it: its folder's name, unless its file has a name of its own."""
    needs_split: bool = False
    tiers: dict[str, Path] = field(default_factory=dict)
    """For a folder of `longest-match` tiers, each one's folder."""


def identify(path: PathLike) -> Identity | None:
    """None unless this is a tokenizer or a part of one, which may be damaged or unsupported."""
    if hub.is_name(path):
        return Identity(hub.title(path))
    with suppress(BpeError, OSError, ValueError):
        path = Path(os.path.abspath(path))  # noqa: PTH100 (it drops "..", and keeps links)
        folder, name = folder_and_name(path)
        if stored := locate(folder, name) or (name and claimed(folder, [name])):
            usual = name is None or stored.name in stored.format.file_names
            needs_split = stored.format.needs_split(folder, stored.name)
            return Identity(folder.path.name if usual else path.stem, needs_split)
        if tiers := tier_folders(path):
            return Identity(path.name, tiers=tiers)
        if name and foreign.kind_of(path):
            return Identity(path.stem)
    return None


def folder_and_name(path: Path) -> tuple[Folder, str | None]:
    return (Folder(path), None) if path.is_dir() else (Folder(path.parent), path.name)


def locate(folder: Folder, name: str | None, *, has_split: bool = False) -> Stored | None:
    """The model that a folder, or its file `name`, stands for."""
    whole = held_in(folder)
    if name is None:
        found = [whole] if whole else all_in(folder)
        return found[0] if len(found) == 1 else None
    alone = _recognised(folder, name) if folder.has(name) else None
    if whole is None or name not in whole.files:
        return alone
    # Naming one file opens the whole model that it is part of. The file opens alone only if that
    # model has lost its main file, or if a split was given and the file's own format takes one.
    if alone and (not folder.has(whole.name) or (has_split and alone.format.takes_split)):
        return alone
    return whole


def held_in(folder: Folder) -> Stored | None:
    """The model that has its format's usual file names, and that a save there would replace."""
    usual = (Stored(format, folder, format.file_names[0]) for format in FORMATS.values())
    return next((each for each in usual if each.format.recognises(folder, each.name)), None)


def claimed(folder: Folder, names: Iterable[str]) -> Stored | None:
    """What these files seem to be by name alone. Reading that shows what is wrong with them."""
    for name in names:
        for format in FORMATS.values():
            if any(fnmatch(name.lower(), pattern) for pattern in format.claims):
                return Stored(format, folder, name)
    return None


def tier_folders(root: Path) -> dict[str, Path]:
    tiers = {tier: root / tier for tier in TIERS if (root / tier).is_dir()}
    return tiers if any(locate(Folder(tier), None) for tier in tiers.values()) else {}


def _recognised(folder: Folder, name: str) -> Stored | None:
    fitting = (format for format in FORMATS.values() if format.recognises(folder, name))
    return next((Stored(format, folder, name) for format in fitting), None)


def all_in(folder: Folder) -> list[Stored]:
    """Each model in a folder, whatever its files are called."""
    found = filter(None, (_recognised(folder, name) for name in folder.few_names()))
    return list({frozenset({stored.name, *stored.files}): stored for stored in found}.values())
