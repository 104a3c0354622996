"""The model folder: BPE Studio's own format, for every recipe. docs/files.md lists its files."""

import re
from dataclasses import replace

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, dump, read_head, read_json
from bpe_studio.formats.folder.contents import Stated, contents_for
from bpe_studio.formats.folder.edits import with_edits
from bpe_studio.formats.folder.settings import FORMAT_VERSION, Settings, dump_history, parse_history
from bpe_studio.formats.huggingface import HuggingFace
from bpe_studio.formats.huggingface.companions import companion_names
from bpe_studio.formats.names import (
    CORE,
    MERGES,
    MODEL,
    SAVED,
    SPECIALS,
    TOKENIZER,
    TRAINING,
    VOCAB,
)
from bpe_studio.formats.registry import Format, Given
from bpe_studio.formats.storage import Folder
from bpe_studio.model import Model
from bpe_studio.recipes import BYTE_LEVEL, END_OF_WORD, named_recipe

_SETTINGS_HEAD = re.compile(r'\s*\{(?=.*"format_version"\s*:)(?=.*"recipe"\s*:)', re.DOTALL)
_TRAINING_HEAD = re.compile(r'\s*\{.*"distinct_pieces"\s*:', re.DOTALL)


class ModelFolder(Format):
    name = "folder"
    title = "Model folder"
    purpose = "All that BPE Studio knows of the model. If it has merges, transformers opens it too."
    file_names = SAVED
    claims = (MERGES, SPECIALS)
    exportable = False

    def recognises(self, folder: Folder, name: str) -> bool:
        if name != MODEL:
            return False
        lacks_only_specials = folder.has(VOCAB, MERGES) and not folder.has(TOKENIZER)
        return _has_settings(folder) or folder.has(*CORE) or lacks_only_specials

    def files(self, folder: Folder, name: str) -> set[str]:
        names = _saved_files(folder)
        if TOKENIZER in names and not names.isdisjoint(CORE):
            names |= companion_names(folder)  # transformers may have added these.
        return names

    def read(self, folder: Folder, name: str, given: Given) -> Model:
        # Other programs write only the three core files, and those are end-of-word's.
        settings = Settings(FORMAT_VERSION, END_OF_WORD.name, split=None, files=CORE)
        if folder.has(MODEL):
            settings = _read_settings(folder)
        with blaming(folder.path / MODEL):
            recipe = named_recipe(settings.recipe)
            stated = Stated(settings, recipe, settings.model_split(), settings.conventions())
        model = contents_for(recipe).read(folder, stated)
        if TRAINING in settings.files and (training := folder.find(TRAINING)):
            with blaming(training):
                model = replace(model, history=parse_history(read_json(training), model))
        return with_edits(model, folder, settings.tokenizer_crc32)

    def check_destination(self, folder: Folder, model: Model | None, replaced: set[str]) -> None:
        contents = contents_for(model.recipe if model else BYTE_LEVEL)
        contents.tokenizer_format.check_destination(folder, model, replaced)

    def write(self, model: Model) -> dict[str, bytes]:
        return files_and_note(model, words=False)[0]


def files_and_note(model: Model, *, words: bool) -> tuple[dict[str, bytes], str | None]:
    """The folder's files, and why those for Hugging Face are not among them, if they are not."""
    files, checksum, note = contents_for(model.recipe).write(model)
    if model.history:
        files[TRAINING] = dump_history(model.history, words=words)
    return files | {MODEL: dump(Settings.of(model, [*files, MODEL], checksum))}, note


def _read_settings(folder: Folder) -> Settings:
    path = folder.require(MODEL)
    with blaming(path):
        return Settings.parse(read_json(path))


def _has_settings(folder: Folder) -> bool:
    return bool(_SETTINGS_HEAD.match(read_head(folder.find(MODEL))))


def _saved_files(folder: Folder) -> set[str]:
    if _has_settings(folder):
        try:
            return {MODEL, *_read_settings(folder).files}.intersection(SAVED)
        except BpeError:
            return set(SAVED)
    # The list of files is lost, or another program wrote the three: judge by content.
    if _TRAINING_HEAD.match(read_head(folder.find(TRAINING))):
        return set(SAVED)
    if HuggingFace().recognises(folder, TOKENIZER):
        return set(SAVED) - {TRAINING}
    return set(CORE)
