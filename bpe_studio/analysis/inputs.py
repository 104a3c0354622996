"""What users pass to the analysis functions, checked."""

import os
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from bpe_studio.corpus import Corpus, ReadOptions, open_corpus
from bpe_studio.errors import BpeError
from bpe_studio.progress import Progress
from bpe_studio.tokenizer import PathLike, Tokenizer
from bpe_studio.training.count_files import describe

_Report = TypeVar("_Report", bound=Progress)

Paths = PathLike | Iterable[PathLike]
Tokenizers = Tokenizer | Iterable[Tokenizer] | Mapping[str, Tokenizer]
OnProgress = Callable[[Progress], object]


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


def open_corpora(paths: Paths, options: ReadOptions) -> list[Corpus]:
    several = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    if not several:
        raise BpeError("no corpus was given: name a file or a folder")
    corpora = []
    for path in several:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise BpeError(f"a corpus is the path of a file or folder, not {path!r}")
        corpora.append(open_text(Path(path), options))
    return corpora


def open_text(
    path: Path, options: ReadOptions, cancelled: Callable[[], bool] | None = None
) -> Corpus:
    if describe(path):
        raise BpeError(f"{path} holds piece counts, and measuring a model takes the text itself")
    return open_corpus(path, options, cancelled=cancelled)


def last_report(steps: Generator[_Report], progress: OnProgress | None) -> _Report:
    """Runs the steps to their end."""
    with closing(steps):
        for report in steps:
            if progress is not None:
                progress(report)
    return report
