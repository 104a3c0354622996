"""Models on held-out corpora: one row for each model and source."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpe_studio.analysis.inputs import MEMORY_ADVICE, Tokenizers, named_tokenizers, open_corpora
from bpe_studio.analysis.metrics import COLUMNS, Curve, Evaluation, Tally
from bpe_studio.corpus import Corpus
from bpe_studio.encoding.streaming import encode_corpus
from bpe_studio.errors import BpeError
from bpe_studio.limits import memory_advice
from bpe_studio.model import LEFT, RESULT, RIGHT, Model
from bpe_studio.paths import PathLike
from bpe_studio.progress import OnProgress, Progress, Skipped, run_to_end
from bpe_studio.project import Project
from bpe_studio.source import Sources
from bpe_studio.spreadsheet import write_csv
from bpe_studio.tokenizer import Tokenizer

_DERIVED_POINTS = 200
_MEASURED_POINTS = 7


@dataclass(frozen=True)
class EvaluationReport(Progress):
    """`done` and `total` count stored bytes, over all passes."""

    rows: tuple[Evaluation, ...] = ()
    """Those finished so far."""


def evaluate(
    tokenizers: Tokenizers,
    paths: Sources | Project,
    *,
    specials: bool = False,
    curves: bool = False,
    threads: int | None = None,
    progress: OnProgress | None = None,
    **reading: Any,
) -> list[Evaluation]:
    """Measures each tokenizer on each file or folder. A mapping gives the tokenizers names.

    With `curves`, each row also has its compression at smaller vocabulary sizes.
    """
    models = list(named_tokenizers(tokenizers).items())
    corpora = open_corpora(paths, **reading)
    steps = evaluation_steps(models, corpora, specials=specials, curves=curves, threads=threads)
    return list(run_to_end(steps, progress).rows)


def evaluation_steps(
    models: Sequence[tuple[str, Tokenizer]],
    corpora: Sequence[Corpus],
    *,
    specials: bool = False,
    curves: bool = False,
    threads: int | None = None,
) -> Generator[EvaluationReport, None, EvaluationReport]:
    """Reports after each chunk of text; `close` stops it."""
    extra_sizes = [
        _sizes(one.model, _MEASURED_POINTS)[:-1]
        if curves and not _can_undo_merges(one.model)
        else []
        for _, one in models
    ]
    passes = sum(1 + len(sizes) for sizes in extra_sizes)
    total = passes * sum(corpus.stored_bytes for corpus in corpora)
    done = 0
    rows: list[Evaluation] = []
    fields: dict[str, tuple[str, ...]] = {}
    skipped = sum((corpus.skipped for corpus in corpora), Skipped())

    def run(tokenizer: Tokenizer, corpus: Corpus, tally: Tally) -> Iterator[EvaluationReport]:
        nonlocal done
        chunks = encode_corpus(tokenizer.encoder, corpus, specials=specials, threads=threads)
        with closing(chunks), memory_advice(MEMORY_ADVICE):
            for chunk in chunks:
                tally.add(chunk)
                if chunk.fields:
                    fields[corpus.source.title] = chunk.fields
                yield EvaluationReport(
                    "evaluating", done + chunk.done, total, skipped, rows=tuple(rows)
                )
        done += corpus.stored_bytes
        # A source of a line or two may have nothing held out, which is no reason to stop.
        if not tally.text.bytes and not corpus.is_held_out:
            raise BpeError(f"there is no text in {corpus.path}")

    for (name, tokenizer), smaller_sizes in zip(models, extra_sizes, strict=True):
        for corpus in corpora:
            tally = Tally(tokenizer.model)
            yield from run(tokenizer, corpus, tally)
            if len(rows) < len(corpora):  # The other models pass over the same.
                skipped += tally.skipped
            rows.append(tally.evaluation(name, corpus.source.name or str(corpus.path)))
            if not curves or not rows[-1].tokens:
                continue
            lengths = _lengths_when_undone(tokenizer.model, tally.counts)
            for size in smaller_sizes:
                smaller = tokenizer.truncated(size)
                smaller_tally = Tally(smaller.model)
                yield from run(smaller, corpus, smaller_tally)
                lengths[size] = int(smaller_tally.counts.sum())
            sizes = tuple(sorted(lengths))
            curve = Curve(sizes, tuple(tally.text.bytes / max(lengths[size], 1) for size in sizes))
            rows[-1] = replace(rows[-1], curve=curve)
    last = EvaluationReport(
        "evaluating", total, total, skipped, finished=True, fields=fields, rows=tuple(rows)
    )
    yield last
    return last


def _sizes(model: Model, points: int) -> list[int]:
    """From the model's minimum to its size, closer where the curve bends most.

    That is at first, and again where an extension's tokens begin.
    """
    extension = len(model.history.saved) if model.history else 0
    firsts = {model.minimum_size, max(model.size - extension, model.minimum_size)} - {model.size}
    shares = np.linspace(0, 1, points) ** 2
    spaced = (first + (model.size - first) * share for first in firsts for share in shares.tolist())
    return sorted({model.size, *map(round, spaced)})


def _can_undo_merges(model: Model) -> bool:
    """Whether encoding with a truncated model equals undoing the last merges in the result."""
    merges = model.merges
    if model.conventions.ignore_merges or len(merges) != model.size - model.minimum_size:
        return False
    rows = np.arange(len(merges))
    made_in_row = np.full(len(model.tokens), -1)
    made_in_row[merges[:, RESULT]] = rows
    return bool(np.all(made_in_row[merges[:, [LEFT, RIGHT]]] < rows[:, None]))


def _lengths_when_undone(model: Model, counts: NDArray[np.int64]) -> dict[int, int]:
    """The corpus's length in tokens at each size that follows from the counts at the full size."""
    uses = counts.tolist()
    lengths = [sum(uses)]
    if not _can_undo_merges(model):
        return {model.size: lengths[0]}
    for left, right, result in zip(*model.merges[::-1].T.tolist(), strict=True):
        uses[left] += uses[result]
        uses[right] += uses[result]
        lengths.append(lengths[-1] + uses[result])
    return {size: lengths[model.size - size] for size in _sizes(model, _DERIVED_POINTS)}


def write_evaluation_csv(rows: Sequence[Evaluation], path: PathLike) -> None:
    write_csv(path, COLUMNS, [list(row.as_dict().values()) for row in rows])
