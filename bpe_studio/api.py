"""The functions that `bpe_studio` exports."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypedDict, Unpack

from bpe_studio.analysis.output import whole_file
from bpe_studio.corpus import ReadOptions
from bpe_studio.errors import BpeError
from bpe_studio.formats import load_model, load_tier_models
from bpe_studio.limits import memory_advice
from bpe_studio.paths import PathLike, Paths, checked_path, listed_paths
from bpe_studio.progress import OnProgress, run_to_end
from bpe_studio.tokenizer import Tokenizer
from bpe_studio.training.cluster import count_on_cluster
from bpe_studio.training.count_files import write_counts
from bpe_studio.training.in_memory import count_given, count_texts
from bpe_studio.training.options import TrainingOptions
from bpe_studio.training.sources import OpenSources, Source, count_here
from bpe_studio.training.starting import SpecialTokens
from bpe_studio.training.trainer import MEMORY_ADVICE, require_text, steps_after, training_steps


class Options(TypedDict, total=False):
    recipe: str | None
    split: str | None
    pattern: str | None
    vocab_size: int | None
    merges: int | None
    min_count: int | None
    ties: str | None
    special_tokens: SpecialTokens | None
    max_token_length: int | None
    threads: int | None
    base: Tokenizer | None


def train(
    paths: Paths,
    *,
    format: str | None = None,
    field: str | None = None,
    encoding: str = "utf-8",
    weights: Sequence[float] | None = None,
    progress: OnProgress | None = None,
    **options: Unpack[Options],
) -> Tokenizer:
    """Trains on files and folders. `weights`, one for each path, multiply its counts."""
    reading = ReadOptions(format=format, field=field, encoding=encoding)
    steps = training_steps(as_sources(paths, reading, weights), TrainingOptions(**options))
    return run_to_end(steps, progress)


def train_from_texts(
    texts: Iterable[str], *, progress: OnProgress | None = None, **options: Unpack[Options]
) -> Tokenizer:
    """Trains on documents in memory, or from a generator."""
    plan = TrainingOptions(**options).plan()
    return run_to_end(steps_after(count_texts(texts, plan), plan), progress)


def train_from_counts(
    counts: Mapping[str, int], *, progress: OnProgress | None = None, **options: Unpack[Options]
) -> Tokenizer:
    """Trains on pieces that are already split and counted."""
    plan = TrainingOptions(**options).plan()
    return run_to_end(steps_after(count_given(counts, plan), plan), progress)


def count(
    paths: Paths,
    output: PathLike,
    *,
    scheduler: str | None = None,
    overwrite: bool = False,
    recipe: str | None = None,
    split: str | None = None,
    pattern: str | None = None,
    special_tokens: SpecialTokens | None = None,
    threads: int | None = None,
    format: str | None = None,
    field: str | None = None,
    encoding: str = "utf-8",
    weights: Sequence[float] | None = None,
    progress: OnProgress | None = None,
) -> None:
    """Saves a corpus's piece counts as Parquet, which `train` takes in place of the corpus.

    With `scheduler`, the address of a Dask scheduler, its workers do the counting.
    """
    output = checked_path(output, "the output")
    if output.is_dir():
        raise BpeError(f"{output} is a folder: name a file for the counts")
    if output.is_file() and not overwrite:
        raise BpeError(f"{output} already exists: choose another name, or overwrite it")
    sources = as_sources(paths, ReadOptions(format=format, field=field, encoding=encoding), weights)
    if scheduler is not None:
        sources = [replace(source, path=source.path.absolute()) for source in sources]
    options = TrainingOptions(
        recipe=recipe,
        split=split,
        pattern=pattern,
        special_tokens=special_tokens,
        threads=threads,
        merges=0,
    )
    opened = OpenSources(sources, options)
    if output.exists() and any(source.path.samefile(output) for source in sources):
        raise BpeError(f"{output} is one of the sources: choose another name for the counts")
    counter = (
        count_here
        if scheduler is None
        else lambda tasks, splitting, _: count_on_cluster(scheduler, tasks, splitting)
    )
    with whole_file(output) as file, memory_advice(MEMORY_ADVICE):
        counted = run_to_end(opened.count(counter=counter), progress)
        write_counts(file, require_text(counted, opened.plan, sources).counts, opened.plan)


def load(path: PathLike, *, split: str | None = None, pattern: str | None = None) -> Tokenizer:
    """Opens a model folder, a published tokenizer's file, or "hf:owner/name".

    `split` or `pattern` is for a `.tiktoken` file, which does not say how to split.
    """
    return Tokenizer(load_model(path, split=split, pattern=pattern))


def load_tiers(root: PathLike) -> dict[str, Tokenizer]:
    """Opens the `longest-match` tiers S, M, L and XL under one folder."""
    return {tier: Tokenizer(model) for tier, model in load_tier_models(root).items()}


def as_sources(paths: Paths, reading: ReadOptions, weights: Sequence[float] | None) -> list[Source]:
    given = listed_paths(paths)
    if weights is None:
        weights = [1] * len(given)
    if not isinstance(weights, Iterable) or len(weights := list(weights)) != len(given):
        raise BpeError(f"weights needs one number for each of the {len(given)} paths")
    return [Source(path, reading, weight) for path, weight in zip(given, weights, strict=True)]
