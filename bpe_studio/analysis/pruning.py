"""Removing the tokens that a corpus needs least.

    count each token's uses
    until the vocabulary is small enough:
        remove the rarest token that no remaining merge uses, the highest ID among equals
        add its count to both of its parts

Each use of a removed token becomes two tokens, so its count is also what removing it costs.
"""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from heapq import heapify, heappop, heappush
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpe_studio.analysis.inputs import open_corpora, open_text
from bpe_studio.analysis.usage import usage_steps
from bpe_studio.chat.roles import roles
from bpe_studio.corpus import Corpus
from bpe_studio.counting.mixing import stated_amounts, weights_for
from bpe_studio.embeddings import marked_as_pruned
from bpe_studio.errors import BpeError, whole_number
from bpe_studio.model import LEFT, RESULT, RIGHT, Model
from bpe_studio.progress import NOTHING_SKIPPED, Progress, Steps
from bpe_studio.project import Project, as_project
from bpe_studio.recipes.layouts import TokenKind
from bpe_studio.source import Sources, has_shares
from bpe_studio.tokenizer import Tokenizer


@dataclass(frozen=True, eq=False)
class Pruning:
    """The order in which a model's tokens go, which settles every size at once."""

    tokenizer: Tokenizer
    order: NDArray[np.intp]
    lengths: NDArray[np.float64]
    """About how many tokens the corpus takes after each number of removals, from none."""

    @property
    def minimum_size(self) -> int:
        return len(self.tokenizer) - len(self.order)

    @property
    def free_size(self) -> int:
        """The smallest size at which the corpus is encoded as before."""
        return len(self.tokenizer) - int(np.count_nonzero(self.lengths[1:] == self.lengths[0]))

    def cost(self, vocab_size: int) -> float:
        """The fraction by which the corpus grows. A freed part may merge again and lessen it."""
        return float(self.lengths[len(self.tokenizer) - vocab_size] / self.lengths[0] - 1)

    def pruned(self, vocab_size: int) -> Tokenizer:
        model = self.tokenizer.model
        check_size(model, vocab_size)
        is_kept = model.kinds != TokenKind.UNUSED
        is_kept[self.order[: model.size - vocab_size]] = False
        if is_kept.all():
            return self.tokenizer
        smaller = marked_as_pruned(model.in_order(np.flatnonzero(is_kept)))
        return Tokenizer(smaller, self.tokenizer.source)


def check_size(model: Model, vocab_size: int | None) -> None:
    """Needs no corpus, so a wrong size is refused before one is read."""
    model.recipe.algorithm.require_merges(
        "pruning follows a model's merges, and longest-match has none: "
        "prune a byte-level model, and export that as gct"
    )
    if vocab_size is not None:
        least = model.size - int(np.count_nonzero(_may_go(model)))
        if not least <= whole_number("vocab_size", vocab_size, least=0) <= model.size:
            raise BpeError(
                f"vocab_size {vocab_size:,} is out of range: the model has {model.size:,} tokens, "
                f"and {least:,} must stay (starting, special and added ones, and their parts)"
            )


def open_needs(corpus: Sources | Project, **reading: Any) -> list[Corpus]:
    """Of a project, the text that it trains on, so that its held-out text can judge the result."""
    if isinstance(corpus, Project) and corpus.sources:
        sources = as_project(corpus, **reading).sources
        return [open_text(source, hold_out=corpus.hold_out or 0) for source in sources]
    return open_corpora(corpus, **reading)


def pruning_steps(
    tokenizer: Tokenizer,
    corpora: Sequence[Corpus],
    *,
    specials: bool = False,
    threads: int | None = None,
) -> Steps[Pruning]:
    """Counts uses, each corpus by its source's weight or share."""
    model = tokenizer.model
    check_size(model, None)
    amounts = stated_amounts([corpus.source for corpus in corpora])
    by_shares = has_shares(corpus.source for corpus in corpora)
    # Sources of equal weight are counted together. A share depends on its source's own size.
    groups: dict[tuple[Fraction, int], list[Corpus]] = {}
    for number, (corpus, amount) in enumerate(zip(corpora, amounts, strict=True)):
        if amount:
            groups.setdefault((amount, number if by_shares else 0), []).append(corpus)
    if not groups:
        raise BpeError("every weight is 0, so there is no text to prune for")
    counted = yield from _uses(tokenizer, list(groups.values()), specials, threads)
    weights = [amount for amount, _ in groups]
    if by_shares:
        token_bytes = np.array([len(token or b" ") for token in model.tokens])
        weights = weights_for(weights, [Fraction(int(uses @ token_bytes)) for uses in counted])
    return order_of_removal(tokenizer, np.array(weights, np.float64) @ np.array(counted))


def _uses(
    tokenizer: Tokenizer, groups: Sequence[Sequence[Corpus]], specials: bool, threads: int | None
) -> Generator[Progress, None, list[NDArray[np.int64]]]:
    total = sum(corpus.stored_bytes for group in groups for corpus in group)
    counted, before = [], Progress("evaluating", 0, total, NOTHING_SKIPPED)
    for group in groups:
        with closing(usage_steps(tokenizer, group, specials=specials, threads=threads)) as reports:
            for report in reports:
                done, skipped = before.done + report.done, before.skipped + report.skipped
                fields = {**before.fields, **report.fields}
                progress = replace(before, done=done, skipped=skipped, fields=fields)
                yield progress
        assert report.usage is not None
        counted.append(report.usage.counts)
        before = progress
    yield replace(before, finished=True)
    return counted


def order_of_removal(tokenizer: Tokenizer, uses: NDArray[Any]) -> Pruning:
    model = tokenizer.model
    counts, may_go = uses.tolist(), _may_go(model).tolist()
    # In SentencePiece's models, any two tokens that spell a third can make it.
    ways, listed = (_WaysToMake(one, len(counts)) for one in (model.applied_merges, model.merges))
    parts = model.applied_merges[:, [LEFT, RIGHT]].ravel()
    merges_using = np.bincount(parts, minlength=len(counts)).tolist()
    # `np.unique` gives the same, but holds the GIL for long enough to stall the window.
    made = np.flatnonzero(np.bincount(model.applied_merges[:, RESULT])).tolist()
    # A token's count is final once no merge uses it, so no entry in the heap goes stale.
    free = [(counts[id_], -id_) for id_ in made if may_go[id_] and not merges_using[id_]]
    heapify(free)
    order, costs = [], []
    while free:
        count, negated_id = heappop(free)
        order.append(-negated_id)
        costs.append(count)
        # Where several merges make a token, its parts are those of the earliest.
        for part in listed.parts(-negated_id)[:2]:
            counts[part] += count
        for part in ways.parts(-negated_id):
            merges_using[part] -= 1
            if not merges_using[part] and may_go[part]:
                heappush(free, (counts[part], -part))
    lengths = np.cumsum([uses.sum(), *costs], dtype=np.float64)
    return Pruning(tokenizer, np.array(order, np.intp), lengths)


class _WaysToMake:
    """The merges that make each token, the earliest first.

    They stay in arrays, since building or freeing so many Python objects would stall the window.
    """

    def __init__(self, merges: NDArray[np.int32], tokens: int) -> None:
        by_result = merges[np.argsort(merges[:, RESULT], kind="stable")]
        self._starts = np.searchsorted(by_result[:, RESULT], np.arange(tokens + 1)).data
        self._parts = by_result[:, [LEFT, RIGHT]].ravel().data

    def parts(self, token_id: int) -> Sequence[int]:
        """Two for each merge."""
        return self._parts[2 * self._starts[token_id] : 2 * self._starts[token_id + 1]]


def _may_go(model: Model) -> NDArray[np.bool_]:
    """By ID: the learned tokens, but for those that settings name, and the parts of those."""
    may_go = np.zeros(len(model.tokens), bool)
    may_go[model.removable_ids] = True
    may_go[_named_ids(model)] = False
    merges = model.applied_merges
    while may_go[parts := merges[~may_go[merges[:, RESULT]], :RESULT]].any():
        may_go[parts] = False
    return may_go


def _named_ids(model: Model) -> list[int]:
    """An ordinary token may have a role, or be one that the post-processor or padding adds."""
    named = [id_ for id_ in model.conventions.named_ids() if 0 <= id_ < len(model.tokens)]
    with_roles = set(roles(model).values())
    return named + [id_ for id_, name in enumerate(model.names) if name in with_roles]
