"""What `bpe_studio` exports: the functions below, and each name that is imported `as` itself."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from bpe_studio.analysis.candidates import candidates as candidates
from bpe_studio.analysis.comparison import compare as compare
from bpe_studio.analysis.evaluation import evaluate as evaluate
from bpe_studio.analysis.explanation import explain as explain
from bpe_studio.analysis.health import health as health
from bpe_studio.analysis.report import write_report as write_report
from bpe_studio.analysis.scoring import scorecard as scorecard
from bpe_studio.balancing import balance as balance
from bpe_studio.counting.cluster import count_on_cluster
from bpe_studio.counting.in_memory import count_given
from bpe_studio.counting.saving import saving_steps
from bpe_studio.embeddings import adapt_embeddings as adapt_embeddings
from bpe_studio.embeddings import id_map as id_map
from bpe_studio.formats import load_model, load_tier_models
from bpe_studio.paths import PathLike, checked_path
from bpe_studio.plan import make_plan
from bpe_studio.progress import OnProgress, run_to_end
from bpe_studio.project import Project as Project
from bpe_studio.project import as_project, without_sources
from bpe_studio.shards import sharding_steps
from bpe_studio.source import Source as Source
from bpe_studio.source import Sources
from bpe_studio.tokenizer import Tokenizer as Tokenizer
from bpe_studio.training.steps import learning_steps, text_training_steps, training_steps


def train(
    paths: Sources | Project, *, progress: OnProgress | None = None, **options: Any
) -> Tokenizer:
    """Trains on files and folders, or runs a project. The options are `Project`'s."""
    return run_to_end(training_steps(as_project(paths, **options)), progress)


def train_from_texts(
    texts: Iterable[str], *, progress: OnProgress | None = None, **options: Any
) -> Tokenizer:
    """Trains on documents in memory, or from a generator."""
    return run_to_end(text_training_steps(texts, without_sources(**options)), progress)


def train_from_counts(
    counts: Mapping[str, int], *, progress: OnProgress | None = None, **options: Any
) -> Tokenizer:
    """Trains on pieces that are already split and counted."""
    plan = make_plan(without_sources(**options))
    return run_to_end(learning_steps(count_given(counts, plan), plan), progress)


def count(
    paths: Sources | Project,
    output: PathLike,
    *,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: OnProgress | None = None,
    **options: Any,
) -> None:
    """Saves a corpus's piece counts as Parquet, which `train` takes in place of the corpus.

    With `scheduler`, the address of a Dask scheduler, its workers do the counting.
    """
    project, output = as_project(paths, **options), checked_path(output, "the output")
    counter = None if scheduler is None else partial(count_on_cluster, scheduler)
    run_to_end(saving_steps(project, output, overwrite=overwrite, remote=counter), progress)


def shard(
    tokenizer: Tokenizer,
    corpus: Sources | Project,
    folder: PathLike,
    *,
    progress: OnProgress | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Encodes a corpus into a folder of shards, all or nothing, and returns their manifest.

    The options are `layout`, `shard_tokens`, `separator`, `overwrite`, `threads`, and how to read.
    """
    return run_to_end(sharding_steps(tokenizer, corpus, folder, **options), progress)


def load(
    path: PathLike,
    *,
    split: str | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Tokenizer:
    """Opens a model folder, a published tokenizer's file, or "hf:owner/name".

    The keywords are for a file of ranks, which has neither a split nor special tokens.
    """
    model = load_model(path, split=split, pattern=pattern, special_tokens=special_tokens)
    return Tokenizer(model, source=path)


def load_tiers(root: PathLike) -> dict[str, Tokenizer]:
    """Opens the `longest-match` tiers S, M, L and XL under one folder."""
    models = load_tier_models(root)
    return {tier: Tokenizer(model, source=Path(root, tier)) for tier, model in models.items()}
