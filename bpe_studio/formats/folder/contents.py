"""Which files of a model folder hold the tokens. That depends on the recipe's algorithm."""

import zlib
from dataclasses import replace
from typing import NamedTuple

from bpe_studio.errors import BpeError
from bpe_studio.formats.folder.core import core_files, read_core
from bpe_studio.formats.folder.settings import Settings
from bpe_studio.formats.gct import Gct
from bpe_studio.formats.huggingface import HuggingFace
from bpe_studio.formats.names import TOKENIZER
from bpe_studio.formats.registry import Format, Given
from bpe_studio.formats.storage import Folder
from bpe_studio.model import Model
from bpe_studio.recipes import Recipe
from bpe_studio.splitting.conventions import Conventions
from bpe_studio.splitting.splits import Split


class Stated(NamedTuple):
    """`model.json`, with what its entries stand for."""

    settings: Settings
    recipe: Recipe
    split: Split | None
    conventions: Conventions


class Written(NamedTuple):
    files: dict[str, bytes]
    checksum: int | None = None
    """That of Hugging Face's `tokenizer.json`, if it is among the files."""
    note: str | None = None
    """Why Hugging Face's files are left out, if the model has merges and yet they are."""


class WithMerges:
    """The three core files, and Hugging Face's two if they can hold the model."""

    tokenizer_format: Format = HuggingFace()
    """The format of the folder's `tokenizer.json`."""

    def read(self, folder: Folder, stated: Stated) -> Model:
        model = read_core(folder, stated.recipe, stated.settings, stated.conventions)
        return replace(model, split=stated.split)

    def write(self, model: Model) -> Written:
        files = core_files(model)
        try:
            files |= self.tokenizer_format.write(model)
        except BpeError as error:
            note = f"saved without {TOKENIZER}, as Hugging Face would give other IDs: {error}"
            return Written(files, note=note)
        return Written(files, zlib.crc32(files[TOKENIZER]))


class WithoutMerges:
    """Only a GCT file."""

    tokenizer_format: Format = Gct()

    def read(self, folder: Folder, stated: Stated) -> Model:
        return replace(self.tokenizer_format.read(folder, TOKENIZER, Given()), recipe=stated.recipe)

    def write(self, model: Model) -> Written:
        return Written(dict(self.tokenizer_format.write(model)))


def contents_for(recipe: Recipe) -> WithMerges | WithoutMerges:
    return WithMerges() if recipe.algorithm.has_merges else WithoutMerges()
