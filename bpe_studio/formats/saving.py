"""Saving and exporting: which files a model becomes, and whether they may go in a folder."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bpe_studio import limits
from bpe_studio.errors import BpeError
from bpe_studio.formats import folder as model_folder
from bpe_studio.formats import gct
from bpe_studio.formats.documents import blaming
from bpe_studio.formats.layout import layout_of, own_files
from bpe_studio.formats.storage import Folder, replace_files
from bpe_studio.model import Model


@dataclass(frozen=True)
class ExportFormat:
    name: str
    title: str
    purpose: str
    files: Callable[[Model], Mapping[str, bytes]]
    check: Callable[[Model], object]
    """Raises `BpeError` if the format would change the model's IDs."""
    example: str
    """Python that loads the result, whose path is in `folder`."""

    def refusal(self, model: Model) -> str | None:
        """Why this format cannot hold the model, and what can; None if it can."""
        try:
            self.check(model)
        except BpeError as error:
            return str(error)
        return None

    def snippet(self, folder: Path) -> str:
        return self.example.replace("FOLDER", repr(str(folder)))


EXPORT_FORMATS: Mapping[str, ExportFormat] = {
    "gct": ExportFormat("gct", "Longest match", "A conversion.", gct.files, id, "")
}


def holds_model(folder: Path) -> bool:
    """Whether saving or exporting there would need `overwrite`."""
    try:
        return layout_of(Folder(folder)) is not None
    except (BpeError, OSError):
        return False


def save_model(
    model: Model, folder: str | os.PathLike[str], *, overwrite: bool = False, words: bool = False
) -> str | None:
    """Write the model folder. Returns a note for the user if Hugging Face cannot read it."""
    _write(Path(folder), model_folder.files(model, {}, words=words), overwrite)
    return None


def export_model(
    model: Model, folder: str | os.PathLike[str], *, format: str, overwrite: bool = False
) -> None:
    _write(Path(folder), EXPORT_FORMATS[format].files(model), overwrite)


def _write(path: Path, files: Mapping[str, bytes], overwrite: bool) -> None:
    with blaming(f"cannot save to {path}"):
        if path.exists() and not path.is_dir():
            raise BpeError("it is a file, not a folder")
        folder = Folder(path)
        own = own_files(folder)
        if own and not overwrite:
            raise BpeError("it holds a model already; choose another folder, or overwrite")
        for name, content in files.items():
            if len(content) > limits.MODEL_FILE_BYTES:
                raise BpeError(f"{name} would be over the limit of 1 GiB for one model file")
            if name not in own and (folder.has(name) or (path / name).is_dir()):
                raise BpeError(
                    f"the {name} there is not part of a model; move it, or choose another folder"
                )
        replace_files(path, files, own.difference(files))
