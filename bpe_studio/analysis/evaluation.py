"""Models on held-out corpora: one row for each model and source."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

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
from bpe_studio.source import Source, Sources
from bpe_studio.spreadsheet import write_csv
from bpe_studio.tokenizer import Tokenizer

_DERIVED_POINTS = 200
_MEASURED_POINTS = 7


@dataclass(frozen=True)
class EvaluationReport(Progress):
    """`done` and `total` count stored bytes, over all passes."""

    rows: tuple[Evaluation, ...] = ()
    """Those finished so far."""


class Trial(NamedTuple):
    name: str
    tokenizer: Tokenizer
    corpus: Corpus
    curve: bool = False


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
    trials = [Trial(name, one, corpus, curves) for name, one in models for corpus in corpora]
    return trial_steps(trials, specials=specials, threads=threads)


def trial_steps(
    trials: Sequence[Trial], *, specials: bool = False, threads: int | None = None
) -> Generator[EvaluationReport, None, EvaluationReport]:
    """Gives a row for each trial. Curves that take passes of their own come after all rows."""
    by_passes: dict[Tokenizer, list[int]] = {}
    for number, trial in enumerate(trials):
        if trial.curve and not _can_undo_merges(trial.tokenizer.model):
            by_passes.setdefault(trial.tokenizer, []).append(number)
    smaller_sizes = {one: _sizes(one.model, _MEASURED_POINTS)[:-1] for one in by_passes}
    total = sum(
        (1 + trial.curve * len(smaller_sizes.get(trial.tokenizer, ()))) * trial.corpus.stored_bytes
        for trial in trials
    )
    done = 0
    rows: tuple[Evaluation, ...] = ()
    skipped: dict[Corpus, Skipped] = {}
    fields: dict[str, tuple[str, ...]] = {}

    def tallied(tokenizer: Tokenizer, corpus: Corpus) -> Generator[EvaluationReport, None, Tally]:
        nonlocal done
        tally = Tally(tokenizer.model)
        chunks = encode_corpus(tokenizer.encoder, corpus, specials=specials, threads=threads)
        with closing(chunks), memory_advice(MEMORY_ADVICE):
            for chunk in chunks:
                tally.add(chunk)
                yield EvaluationReport("evaluating", done + chunk.done, total, rows=rows)
        done += corpus.stored_bytes
        # A source of a line or two may have nothing held out, which is no reason to stop.
        if not tally.text.bytes and not corpus.is_held_out:
            raise BpeError(f"there is no text in {corpus.path}")
        return tally

    for name, tokenizer, corpus, wants_curve in trials:
        tally = yield from tallied(tokenizer, corpus)
        row = tally.evaluation(name, source_name(corpus.source))
        if wants_curve and tokenizer not in by_passes:
            row = _with_curve(row, _lengths_when_undone(tokenizer.model, tally.counts))
        rows += (row,)
        skipped[corpus] = corpus.skipped + tally.skipped
        if row.fields:
            fields[corpus.source.title] = row.fields
        yield EvaluationReport("evaluating", done, total, rows=rows)

    for tokenizer, numbers in by_passes.items():
        lengths = {number: {len(tokenizer): rows[number].tokens} for number in numbers}
        for smaller in map(tokenizer.truncated, smaller_sizes[tokenizer]):
            for number in numbers:
                tally = yield from tallied(smaller, trials[number].corpus)
                lengths[number][len(smaller)] = int(tally.counts.sum())
        rows = tuple(_with_curve(row, lengths.get(number)) for number, row in enumerate(rows))
    passed_over = sum(skipped.values(), Skipped())
    last = EvaluationReport("evaluating", total, total, passed_over, True, fields=fields, rows=rows)
    yield last
    return last


def source_name(source: Source) -> str:
    return source.name or str(source.path or source.title)


def _with_curve(row: Evaluation, lengths: Mapping[int, int] | None) -> Evaluation:
    """`lengths` has the text's length in tokens at each size."""
    if not (lengths and row.tokens):
        return row
    sizes = tuple(sorted(lengths))
    return replace(row, curve=Curve(sizes, tuple(row.bytes / max(lengths[n], 1) for n in sizes)))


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
    """The corpus's length in tokens at smaller sizes, from its counts at the full size."""
    uses = counts.tolist()
    lengths = [sum(uses)]
    # Making lists of the columns would hold the GIL for long enough to stall the window.
    for left, right, result in zip(*(column.data for column in model.merges[::-1].T), strict=True):
        uses[left] += uses[result]
        uses[right] += uses[result]
        lengths.append(lengths[-1] + uses[result])
    return {size: lengths[model.size - size] for size in _sizes(model, _DERIVED_POINTS)}


def write_evaluation_csv(rows: Sequence[Evaluation], path: PathLike) -> None:
    write_csv(path, COLUMNS, [list(row.as_dict().values()) for row in rows])
