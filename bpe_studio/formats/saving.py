"""Saving and exporting: whether a model's files may go in a folder, and putting them there."""

from collections.abc import Iterable, Mapping
from itertools import takewhile
from pathlib import Path

from bpe_studio import limits
from bpe_studio.errors import BpeError, check_choice
from bpe_studio.formats.attachments import attachments
from bpe_studio.formats.documents import FILE_LIMIT, blaming
from bpe_studio.formats.finding import folder_and_name, held_in, locate
from bpe_studio.formats.folder import ModelFolder, files_and_note
from bpe_studio.formats.registry import FORMATS, export_formats
from bpe_studio.formats.storage import (
    Folder,
    check_can_make,
    check_is_no_file,
    locked,
    replace_files,
)
from bpe_studio.model import Model
from bpe_studio.paths import PathLike, checked_path


class WouldReplace(BpeError):
    """An output exists, and only the user's consent to overwrite it is lacking."""


def save_model(
    model: Model, folder: PathLike, *, overwrite: bool = False, words: bool = False
) -> str | None:
    """Writes the model folder. Returns a note for the user if Hugging Face cannot read it."""
    files, note = files_and_note(model, words=words)
    _write(folder, ModelFolder.name, model, files, overwrite)
    return note


def export_model(
    model: Model,
    folder: PathLike,
    *,
    format: str,
    overwrite: bool = False,
    source: PathLike | None = None,
) -> str | None:
    """Returns a note for the user, if there is one. The model's `source` is never replaced."""
    check_choice("format", format, export_formats())
    try:
        files = FORMATS[format].write(model)
    except BpeError as error:
        raise BpeError(FORMATS[format].refusal(model) or error) from None
    _write(folder, format, model, files, overwrite, source)
    return FORMATS[format].note(model)


def check_output_folder(
    folder: PathLike,
    *,
    overwrite: bool,
    format: str = ModelFolder.name,
    model: Model | None = None,
    source: PathLike | None = None,
) -> None:
    """Refuses now what saving or exporting would refuse after long work.

    `model` may be the untrained one: only how it splits and normalizes text matters.
    """
    check_choice("format", format, FORMATS)
    path = checked_path(folder, "the folder")
    with blaming(f"cannot save to {path}"):
        check_can_make(path)
        _check_is_not_source(path, format, source)
        _replaced_files(Folder(path), format, model, FORMATS[format].file_names, overwrite)


def _check_is_not_source(folder: Path, format: str, source: PathLike | None) -> None:
    """Saving keeps all of a model, so only an export may not replace its source."""
    if not (source and FORMATS[format].exportable and (held := held_in(Folder(folder)))):
        return
    for path in (Path(source), Path(source).resolve()):
        opened = locate(*folder_and_name(path))
        if opened and opened.files & held.files and opened.folder.path.samefile(folder):
            raise BpeError("it holds the model that is being exported; choose another folder")


def _replaced_files(
    folder: Folder, format: str, model: Model | None, names: Iterable[str], overwrite: bool
) -> set[str]:
    """The files of the model that is there now, once it is sure that `names` may replace them."""
    held = held_in(folder)
    own = held.files if held else set()
    for name in names:
        if name not in own and (folder.has(name) or (folder.path / name).is_dir()):
            raise BpeError(
                f"the {name} there is not part of a model; move it, or choose another folder"
            )
    for earlier in takewhile(lambda each: each.name != format, FORMATS.values()):
        name = earlier.file_names[0]
        if earlier.recognises(folder, name) and earlier.files(folder, name).isdisjoint(own):
            raise BpeError(
                f"the {name} there is a second model, which would be opened in place of the new "
                "one; move it, or choose another folder"
            )
    FORMATS[format].check_destination(folder, model, own)
    if own and not overwrite:
        raise WouldReplace("it already holds a model; choose another folder, or overwrite it")
    return own | attachments(folder) if own else own


def _write(
    target: PathLike,
    format: str,
    model: Model,
    files: Mapping[str, bytes],
    overwrite: bool,
    source: PathLike | None = None,
) -> None:
    path = checked_path(target, "the folder")
    with blaming(f"cannot save to {path}"):
        for name, content in files.items():
            if len(content) > limits.MODEL_FILE_BYTES:
                raise BpeError(f"{name} would be over {FILE_LIMIT}")
        check_is_no_file(path)
        with locked(path):
            _check_is_not_source(path, format, source)
            old = _replaced_files(Folder(path), format, model, files, overwrite)
            replace_files(path, files, old.difference(files))
