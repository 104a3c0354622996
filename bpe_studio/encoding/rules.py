"""Compiling a model into the tables that the kernels read."""

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import Int32s, Int64s, power_of_two
from bpe_studio.kernels.encode import Rules
from bpe_studio.kernels.rank_table import NO_RANK, RankTableBuilder
from bpe_studio.kernels.ranks import SEVERAL, Ranks
from bpe_studio.kernels.trie import Trie, build_trie
from bpe_studio.kernels.utf8 import NO_TOKEN, Alphabet
from bpe_studio.model import Model
from bpe_studio.recipes.layouts import TokenKind

_NO_TRIE = Trie(np.empty(0, np.int64), *np.empty((3, 0), np.int32))


def compile_rules(model: Model) -> Rules:
    id_bytes = 2 if len(model.tokens) <= 1 << 16 else 4
    trie = _trie(model) if model.is_longest_match else _NO_TRIE
    alphabet = alphabet_of(model)
    return Rules(alphabet, _ranks(model), _byte_ranks(model, alphabet), trie, id_bytes)


def _byte_ranks(model: Model, alphabet: Alphabet) -> Int32s:
    if alphabet.by_character or alphabet.marker != NO_TOKEN:
        return np.empty(0, np.int32)
    byte_of = np.full(len(model.tokens) + 1, -1)
    byte_of[alphabet.tokens] = np.arange(256)
    pairs = byte_of[model.merges[:, :2]]
    rows = np.flatnonzero(pairs.min(axis=1) >= 0)[::-1]  # The earliest is written last.
    ranks = np.full((256, 256), NO_RANK, np.int32)
    ranks[pairs[rows, 0], pairs[rows, 1]] = rows
    return ranks.ravel()


def alphabet_of(model: Model) -> Alphabet:
    """The ID of each byte, or each code point, that has a token of its own."""
    alphabet = model.recipe.alphabet
    units = {
        unit: id_
        for id_ in np.flatnonzero(model.kinds == TokenKind.STARTING).tolist()
        if id_ != model.marker_id and (unit := alphabet.unit(model.tokens[id_] or b"")) is not None
    }
    tokens = np.full(max(255, *units, 0) + 1, NO_TOKEN, np.int32)
    tokens[list(units)] = list(units.values())
    unknown, marker = (
        NO_TOKEN if id_ is None else id_ for id_ in (model.unknown_id, model.marker_id)
    )
    lacks_bytes = alphabet.drops_bytes(len(units) + len(model.recipe.spacing.marker))
    fallback = model.fallback_ids
    # Only bytes that no valid text needs may lack a token. Any token will do for those.
    spare = model.unknown_id or 0
    byte_tokens = np.array([fallback.get(byte, spare) for byte in range(256) if fallback], np.int32)
    fuses = model.conventions.metaspace_rules.fuses_unknown and not fallback
    return Alphabet(tokens, alphabet.by_character, unknown, marker, lacks_bytes, byte_tokens, fuses)


def _ranks(model: Model) -> Ranks:
    if len(merges := model.applied_merges) >= NO_RANK:
        raise BpeError(f"the model has {len(merges):,} merges, and the limit is {NO_RANK - 1:,}")
    lefts, rights, results = (np.array(column, np.int32) for column in merges.T)
    rows = _shared_ranks(model, results)
    is_tied = np.isin(rows, rows[results != results[rows]])
    tied = np.flatnonzero(is_tied)
    table = RankTableBuilder(len(rows)).add(lefts, rights, rows)
    tied_table = RankTableBuilder(len(tied)).add(lefts[tied], rights[tied], np.arange(len(tied)))
    return Ranks(table, np.where(is_tied, SEVERAL, results), tied_table, results[tied])


def _shared_ranks(model: Model, results: Int32s) -> Int64s:
    """Each merge's rank. Under SentencePiece's rule it is that of the first with the same score."""
    rows = np.arange(len(results))
    if not model.conventions.metaspace_rules.any_split:
        return rows
    starts_score = np.diff(model.score_places[results], prepend=-1) != 0
    return np.maximum.accumulate(rows * starts_score)


def _trie(model: Model) -> Trie:
    produced = [b"" if id_ in model.shadowed else t or b"" for id_, t in enumerate(model.tokens)]
    tokens = Batch.of(produced)
    lengths = (tokens.ends - tokens.starts).astype(np.int32)
    most_nodes = len(tokens.data) + 1
    edges = np.zeros(power_of_two(most_nodes * 5 // 4), np.int64)
    trie = Trie(edges, np.zeros(most_nodes, np.int32), np.zeros(most_nodes, np.int32), lengths)
    longest_first = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    build_trie(trie, tokens.for_kernels(), longest_first, np.zeros(len(lengths), np.int32))
    return trie
