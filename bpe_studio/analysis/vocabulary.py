"""A vocabulary as a table that is searched, filtered and sorted as an array of IDs."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bpe_studio.analysis.facts import LONG_TOKEN_BYTES, TokenFacts
from bpe_studio.analysis.usage import Usage
from bpe_studio.display import token_text
from bpe_studio.errors import BpeError, check_choice
from bpe_studio.model import LEFT, RESULT, RIGHT, Model
from bpe_studio.paths import PathLike
from bpe_studio.spreadsheet import Cell, write_csv

Mask = NDArray[np.bool_]
SORTS = ("id", "text", "name", "bytes", "count", "parts", "uses")
"""`count` is from training; `uses` is from a `Usage`."""


class VocabularyTable:
    """Slow to build for a large model, and then quick. IDs without a token are never selected."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.facts = TokenFacts(model)
        self.present = self.facts.present

    def truncated(self, model: Model) -> "VocabularyTable":
        """The table for a truncation of the model it was first built for, in milliseconds."""
        whole = self.facts.model
        if whole.recipe.layout.last and model.size == len(model.tokens) < len(whole.tokens):
            return VocabularyTable(model)  # The recipe's last tokens have moved down.
        present = self.facts.present.copy()
        present[whole.removable_ids[model.size - whole.minimum_size :]] = False
        table = copy.copy(self)
        table.model, table.present = model, present
        return table

    def text(self, token_id: int) -> str:
        return token_text(self.facts.model, token_id)

    def name(self, token_id: int) -> str:
        return self.facts.names.texts[token_id]

    def byte_length(self, token_id: int) -> int:
        """Without the marker."""
        return int(self.facts.lengths[token_id])

    def count(self, token_id: int) -> int | None:
        """How often training saw the token when it learned it, if that is known."""
        return int(self.facts.counts[token_id]) or None

    def parts(self, token_id: int) -> tuple[int, int] | None:
        left, right = self.facts.parts[token_id].tolist()
        return (left, right) if left >= 0 and self.present[left] and self.present[right] else None

    def used_in(self, token_id: int) -> NDArray[np.int32]:
        """The tokens that have this one as a part, by ID."""
        merges = self.model.merges
        return np.unique(
            merges[(merges[:, LEFT] == token_id) | (merges[:, RIGHT] == token_id), RESULT]
        )

    def select(
        self,
        query: str = "",
        *,
        regex: bool = False,
        kind: str = "all",
        sort: str = "id",
        descending: bool = False,
        usage: Usage | None = None,
    ) -> NDArray[np.intp]:
        """The IDs of one kind that match a query, in order.

        A plain query is looked for in each token's text, readable text and name, in any letter
        case, and a number also finds that ID. A regular expression is run on the real text.
        """
        check_choice("kind", kind, KINDS)
        if sort not in SORTS:
            raise BpeError(f"cannot sort by {sort!r}: choose one of {', '.join(SORTS)}")
        if usage is None and (KINDS[kind].needs_usage or sort == "uses"):
            raise BpeError("this needs the tokens' frequencies: count them on a corpus first")
        uses = np.zeros(len(self.present), np.int64)
        if usage is not None:
            uses[: len(usage.counts)] = usage.counts[: len(uses)]
        chosen = self.present & KINDS[kind].test(self, uses)
        if query:
            chosen &= self.facts.matching(query) if regex else self.facts.containing(query)
        ids = np.flatnonzero(chosen)
        if sort in self.facts.orders:
            order = self.facts.orders[sort]
            ids = order[chosen[order]][:: -1 if descending else 1]
        else:
            numbers = {"bytes": self.facts.lengths, "count": self.facts.counts, "uses": uses}
            keys = ids if sort == "id" else numbers[sort][ids]
            ids = ids[np.argsort(-keys if descending else keys, kind="stable")]
        return ids


@dataclass(frozen=True)
class Kind:
    title: str
    test: Callable[[VocabularyTable, NDArray[np.int64]], Mask]
    """Takes the table, and each ID's uses on a corpus."""
    needs_usage: bool = False


def _unused(table: VocabularyTable, uses: NDArray[np.int64]) -> Mask:
    return np.asarray((uses == 0) & ~table.facts.special)


def _only_a_step(table: VocabularyTable, uses: NDArray[np.int64]) -> Mask:
    needed = uses > 0
    frontier = np.flatnonzero(needed)
    while len(frontier):
        parts = table.facts.parts[frontier].ravel()
        parts = parts[parts >= 0]
        frontier = np.unique(parts[~needed[parts]])
        needed[frontier] = True
    return needed & _unused(table, uses)


KINDS: Mapping[str, Kind] = {
    "all": Kind("All", lambda table, _: table.present),
    "learned": Kind("Learned", lambda table, _: table.facts.learned),
    "starting": Kind("Starting", lambda table, _: ~table.facts.learned & ~table.facts.special),
    "special": Kind("Special or added", lambda table, _: table.facts.special),
    "partial": Kind("Partial UTF-8", lambda table, _: table.facts.partial),
    "long": Kind("Very long", lambda table, _: table.facts.lengths >= LONG_TOKEN_BYTES),
    "digits": Kind("Digits", lambda table, _: table.facts.digits),
    "unreachable": Kind("Unreachable", lambda table, _: table.facts.unreachable),
    "rare": Kind("Rare in training", lambda table, _: table.facts.rare),
    "unused": Kind("Unused", _unused, needs_usage=True),
    "step": Kind("Only a step", _only_a_step, needs_usage=True),
}


def vocabulary_rows(
    table: VocabularyTable, ids: NDArray[np.intp], *, usage: Usage | None = None
) -> tuple[list[str], list[list[Cell]]]:
    """A header, and a row for each ID."""
    header = ["id", "text", "name", "bytes", "count", "left", "right"]
    rows = []
    for id_ in ids.tolist():
        parts = table.parts(id_)
        row: list[Cell] = [id_, table.text(id_), table.name(id_), table.byte_length(id_)]
        row += [table.count(id_), *(map(table.text, parts) if parts else (None, None))]
        rows.append(row if usage is None else [*row, int(usage.counts[id_])])
    return header if usage is None else [*header, "uses"], rows


def write_vocabulary_csv(
    table: VocabularyTable,
    ids: NDArray[np.intp],
    path: PathLike,
    *,
    usage: Usage | None = None,
) -> None:
    write_csv(path, *vocabulary_rows(table, ids, usage=usage))
