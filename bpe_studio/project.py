"""Everything that decides a training run, as immutable data.

To add an option, declare it here, use it in `plan.py`, and give it a control in the window.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bpe_studio.chat.settings import ChatSettings
from bpe_studio.errors import BpeError
from bpe_studio.options import checked_names, option, typed
from bpe_studio.paths import PathLike, checked_path
from bpe_studio.recipes import RECIPES, TIES
from bpe_studio.recipes.layouts import SpecialTokens
from bpe_studio.source import READING_OPTIONS, Source, Sources, as_sources
from bpe_studio.splitting.splits import SPLITS

if TYPE_CHECKING:
    from bpe_studio.tokenizer import Tokenizer

DEFAULT_VOCAB_SIZE = 32_000
DEFAULT_PHRASE_SAMPLE = 256_000_000

_ALTERNATIVES = {
    "vocab_size": "merges",
    "merges": "vocab_size",
    "split": "pattern",
    "pattern": "split",
}


@dataclass(frozen=True, init=False)
class Project(ChatSettings):
    """An option that is None takes the base's value, a count file's, or the recipe's default.

    Only names and types are checked here, so that a project can be kept while it is half made.
    `plan.make_plan` checks the rest.
    """

    sources: tuple[Source, ...]
    recipe: str | None = option(
        "By default byte-level.", "NAME", choices=RECIPES, affects_counts=True
    )
    split: str | None = option(
        "How text is cut into pieces. By default qwen3.5.",
        "NAME",
        choices=SPLITS,
        affects_counts=True,
    )
    pattern: str | None = option(
        "An expression to split by, in place of a named split.", "REGEX", affects_counts=True
    )
    normalizer: str | None = option(
        "Normalizes text, in training and in encoding.",
        "FORM",
        choices=("NFC", "NFKC"),
        affects_counts=True,
    )
    hold_out: float | None = option(
        "The fraction of each source that training never sees.", "X", float, affects_counts=True
    )
    special_tokens: SpecialTokens | None = option(
        "Special tokens, in place of the defaults; or to add to a base.",
        "NAME",
        object,
        affects_counts=True,
    )
    vocab_size: int | None = option(
        f"All tokens, special ones too. By default {DEFAULT_VOCAB_SIZE}.", "N", int
    )
    merges: int | None = option("Merges to learn, in place of a size.", "N", int, least=0)
    min_count: int | None = option("Stop when the best pair is rarer than this.", "N", int, least=0)
    ties: str | None = option("Which of equally frequent pairs wins.", "RULE", choices=TIES)
    max_token_length: int | None = option(
        "The longest that a token may be, or 0 for no bound. For byte-level, 256 by default.",
        "BYTES",
        int,
        least=0,
    )
    whole_characters: bool | None = option(
        "Learn only tokens that are whole characters, or the start of one.", type=bool
    )
    character_coverage: float | None = option(
        "For sentencepiece, the part of the text whose characters get tokens. By default 0.99995.",
        "X",
        float,
    )
    phrase_tokens: int | None = option("The last N merges may join words.", "N", int, least=0)
    phrase_sample: int | None = option(
        "Phrases are learned from about this much text. By default 256MB.",
        "SIZE",
        int,
        least=1,
        is_size=True,
    )
    base: "Tokenizer | PathLike | None" = option(
        "A tokenizer to extend. Its IDs stay.", "MODEL", object
    )
    threads: int | None = option(
        "By default, one for each core.", "N", int, least=1, affects_counts=True
    )

    def __init__(
        self,
        sources: Sources = (),
        *,
        format: str | None = None,
        field: str | None = None,
        encoding: str | None = None,
        weights: Sequence[float] | None = None,
        **options: Any,
    ) -> None:
        """`format`, `field` and `encoding` go to each source that has none of its own."""
        sources = as_sources(
            sources, format=format, field=field, encoding=encoding, weights=weights
        )
        specials = _frozen_specials(options.get("special_tokens"))
        vars(self).update(typed(self, options), sources=sources, special_tokens=specials)

    @property
    def inputs(self) -> list[Path]:
        """The sources' files and folders and their parallel texts, which no output may replace."""
        return [path for one in self.sources for path in (one.path, one.parallel) if path]

    # The file's module needs NumPy, which `--help` should not wait for.
    @staticmethod
    def read(path: PathLike) -> "Project":
        """Opens a project file. Its paths are relative to the file."""
        from bpe_studio.project_file import read_project

        return read_project(checked_path(path, "the project file"))

    def write(self, path: PathLike) -> None:
        """Saves a project file, all or nothing."""
        from bpe_studio.project_file import write_project

        write_project(self, checked_path(path, "the project file"))


def as_project(given: Sources | Project, **options: Any) -> Project:
    """A project of these sources; or the project given, with the options in place of its own."""
    if not isinstance(given, Project):
        return _checked_sources(Project(given, **options))
    is_set = {name: value for name, value in options.items() if value is not None}
    displaced: dict[str, Any] = {
        _ALTERNATIVES[name]: None for name in is_set if name in _ALTERNATIVES
    }
    project = replace(given, **displaced | options)
    if reading := {name: is_set[name] for name in is_set.keys() & READING_OPTIONS}:
        sources = tuple(replace(source, **reading) for source in project.sources)
        project = replace(project, sources=sources)
    return _checked_sources(project)


def without_sources(**options: Any) -> Project:
    """The settings for texts or counts in memory. Those that need a source are refused."""
    for name in ("sources", "hold_out", "weights", *READING_OPTIONS):
        if options.get(name):
            raise BpeError(f"{name} is for files and Sources: give it to train")
    return Project(**options)


def _checked_sources(project: Project) -> Project:
    """Refuses a project file that was given as a corpus, whose few lines would be trained on."""
    from bpe_studio.project_file import is_project_file

    for source in project.sources:
        if source.path and not source.format and is_project_file(source.path):
            raise BpeError(
                f"{source.path} is a project file, not a corpus: "
                "give it with --project, or in Python as Project.read(path)"
            )
    return project


def _frozen_specials(given: Any) -> SpecialTokens | None:
    if isinstance(given, Mapping):
        return dict(zip(checked_names("special_tokens", list(given)), given.values(), strict=True))
    return None if given is None else checked_names("special_tokens", given)
