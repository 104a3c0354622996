"""What users pass to the analysis functions, checked."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from bpe_studio.corpus import Corpus, open_corpus
from bpe_studio.counting.files import describe
from bpe_studio.errors import BpeError
from bpe_studio.project import Project, as_project
from bpe_studio.source import Source, Sources, as_sources
from bpe_studio.tokenizer import Tokenizer

Tokenizers = Tokenizer | Iterable[Tokenizer] | Mapping[str, Tokenizer]

MEMORY_ADVICE = "break the text's longest runs into lines or words, or use fewer threads"
NO_CORPUS = "no corpus was given: name a file or a folder"
NOTHING_HELD_OUT = "the project holds no text out: set hold_out, and train again"


def checked_tokenizer(tokenizer: object) -> Tokenizer:
    if not isinstance(tokenizer, Tokenizer):
        kind = type(tokenizer).__name__
        raise BpeError(f"expected a tokenizer, not {kind}: get one from load or train")
    return tokenizer


def named_tokenizers(tokenizers: Tokenizers) -> dict[str, Tokenizer]:
    """Those without a name are called "model 1", "model 2" and so on."""
    if isinstance(tokenizers, Mapping):
        named = {str(name): tokenizer for name, tokenizer in tokenizers.items()}
    else:
        several = tokenizers if isinstance(tokenizers, Iterable) else [tokenizers]
        named = {f"model {number}": one for number, one in enumerate(several, 1)}
    if not named:
        raise BpeError("no tokenizer was given")
    return {name: checked_tokenizer(tokenizer) for name, tokenizer in named.items()}


def open_corpora(paths: Sources | Project, **reading: Any) -> list[Corpus]:
    """Of a project, the text that training leaves out."""
    if isinstance(paths, Project):
        project = as_project(paths, **reading)
    else:
        project = as_project(as_sources(paths, **reading))
    if not project.sources:
        raise BpeError(NO_CORPUS)
    if isinstance(paths, Project):
        return [open_held_out(source, project.hold_out) for source in project.sources]
    return list(map(open_text, project.sources))


def open_held_out(
    source: Source, hold_out: float | None, cancelled: Callable[[], bool] | None = None
) -> Corpus:
    if not hold_out:
        raise BpeError(NOTHING_HELD_OUT)
    return open_text(source, cancelled, hold_out).held_out()


def open_text(
    source: Source, cancelled: Callable[[], bool] | None = None, hold_out: float = 0
) -> Corpus:
    if source.path and describe(source.path):
        raise BpeError(
            f"{source.path} holds piece counts, and measuring a model takes the text itself"
        )
    return open_corpus(source, hold_out=hold_out, cancelled=cancelled)
