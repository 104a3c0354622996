"""What a model format is, and the list of all of them.

A new format is a subclass of `Format` in a module of its own, registered in `formats/__init__.py`.
"""

from collections.abc import Mapping
from pathlib import Path
from string import Template
from textwrap import dedent
from typing import NamedTuple

from bpe_studio.errors import BpeError
from bpe_studio.formats.storage import Folder
from bpe_studio.model import Model
from bpe_studio.splitting.splits import Split


class Given(NamedTuple):
    """What the user states about a model whose files do not say it."""

    split: Split | None = None
    special_tokens: Mapping[str, int] | None = None


class Format:
    """One way to store a model. Its methods take a folder and the name of the main file there."""

    name: str
    title: str
    purpose: str = ""
    file_names: tuple[str, ...]
    """All that `write` may give, with the main file first."""
    claims: tuple[str, ...] = ()
    """Patterns for the names of files that are read as this format even if they are damaged."""
    takes_split = False
    """Whether `read` follows a given split."""
    exportable = True
    example = """
        import bpe_studio

        tokenizer = bpe_studio.load($folder)
        ids = tokenizer.encode("Hello, world!")
    """

    def recognises(self, folder: Folder, name: str) -> bool:
        """Whether this is the main file of such a model, judged by content and never in depth."""
        raise NotImplementedError

    def files(self, folder: Folder, name: str) -> set[str]:
        """The names that belong to the model, if they exist: all that replacing it may delete."""
        return {name}

    def needs_split(self, folder: Folder, name: str) -> bool:
        return False

    def read(self, folder: Folder, name: str, given: Given) -> Model:
        raise NotImplementedError

    def check(self, model: Model) -> None:
        """Raises `BpeError` with what this format cannot hold."""

    def check_destination(self, folder: Folder, model: Model | None, replaced: set[str]) -> None:
        """Raises `BpeError` if a file that stays in the folder would change what is read there."""

    def write(self, model: Model) -> Mapping[str, bytes]:
        """Each file's name and content. Raises `BpeError` as `check` does."""
        raise NotImplementedError

    def note(self, model: Model) -> str | None:
        """What the user must know to use what was written."""
        return None

    def keeps_ids(self, model: Model) -> bool:
        """False where writing is a conversion to another tokenizer."""
        return True

    def reopens(self, model: Model) -> bool:
        """Whether `load` gives this model again from what `write` gave."""
        return self.keeps_ids(model)

    def refusal(self, model: Model, *, by_title: bool = False) -> str | None:
        """Why this format cannot hold the model, and which one can. None if this one can."""
        if (obstacle := self._obstacle(model)) is None:
            return None
        exact = (each for each in export_formats().values() if each.keeps_ids(model))
        working = next((each for each in exact if each._obstacle(model) is None), None)
        advice = "save the model folder"
        if working:
            advice = f"export to {working.title if by_title else working.name}"
        return f"{self.title if by_title else self.name} would change the IDs: {obstacle}; {advice}"

    def snippet(self, folder: Path) -> str:
        """Lines of Python that load what was written to `folder`."""
        return Template(dedent(self.example).strip()).substitute(folder=repr(str(folder)))

    def _obstacle(self, model: Model) -> str | None:
        try:
            self.check(model)
        except BpeError as error:
            return str(error)
        return None


FORMATS: dict[str, Format] = {}
"""By name. Where a folder has the files of several formats, the earliest is the model there."""


def register(*formats: Format) -> None:
    FORMATS.update({format.name: format for format in formats})


def export_formats() -> dict[str, Format]:
    return {name: format for name, format in FORMATS.items() if format.exportable}
