"""Saving and exporting: which files a model becomes, and whether they may go in a folder."""

from collections.abc import Mapping
from pathlib import Path

from bpe_studio import limits
from bpe_studio.errors import BpeError, check_choice
from bpe_studio.formats import folder as model_folder
from bpe_studio.formats import huggingface_writer
from bpe_studio.formats.documents import FILE_LIMIT, blaming
from bpe_studio.formats.exports import EXPORT_FORMATS
from bpe_studio.formats.layout import layout_of, own_files
from bpe_studio.formats.names import TOKENIZER
from bpe_studio.formats.storage import Folder, replace_files
from bpe_studio.model import Model
from bpe_studio.paths import PathLike, checked_path


def holds_model(folder: Path) -> bool:
    """Whether saving or exporting there would need `overwrite`."""
    try:
        return layout_of(Folder(folder)) is not None
    except (BpeError, OSError):
        return False


def save_model(
    model: Model, folder: PathLike, *, overwrite: bool = False, words: bool = False
) -> str | None:
    """Write the model folder. Returns a note for the user if Hugging Face cannot read it."""
    derived, note = {}, None
    if model.recipe.has_merges:
        try:
            derived = huggingface_writer.files(model)
        except BpeError as error:
            note = f"saved without {TOKENIZER}, as Hugging Face would give other IDs: {error}"
    _write(folder, model_folder.files(model, derived, words=words), overwrite)
    return note


def export_model(model: Model, folder: PathLike, *, format: str, overwrite: bool = False) -> None:
    check_choice("format", format, EXPORT_FORMATS)
    try:
        files = EXPORT_FORMATS[format].files(model)
    except BpeError as error:
        raise BpeError(EXPORT_FORMATS[format].refusal(model) or error) from None
    _write(folder, files, overwrite)


def _write(target: PathLike, files: Mapping[str, bytes], overwrite: bool) -> None:
    path = checked_path(target, "the folder")
    with blaming(f"cannot save to {path}"):
        if path.exists() and not path.is_dir():
            raise BpeError("it is a file, not a folder")
        folder = Folder(path)
        own = own_files(folder)
        if own and not overwrite:
            raise BpeError("it holds a model already; choose another folder, or overwrite")
        for name, content in files.items():
            if len(content) > limits.MODEL_FILE_BYTES:
                raise BpeError(f"{name} would be over {FILE_LIMIT}")
            if name not in own and (folder.has(name) or (path / name).is_dir()):
                raise BpeError(
                    f"the {name} there is not part of a model; move it, or choose another folder"
                )
        replace_files(path, files, own.difference(files))
