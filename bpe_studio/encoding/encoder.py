"""From text to IDs, for any model."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import BATCH_BYTES, TEXT_BYTES, Batch
from bpe_studio.encoding.phrases import WORD_EDGES, joined_words, merges_within_words
from bpe_studio.encoding.rules import compile_rules
from bpe_studio.encoding.workspace import WholeTokens, Workspace, new_chain
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.kernels.ranks import merge_piece
from bpe_studio.kernels.scan import Scanner
from bpe_studio.kernels.tables import expected_pieces
from bpe_studio.kernels.utf8 import NO_TOKEN, spell_piece
from bpe_studio.model import Model
from bpe_studio.parallel import thread_count
from bpe_studio.splitting.automata import Compiled, scanned
from bpe_studio.splitting.pipeline import Chunk, Pipeline
from bpe_studio.splitting.splits import PHRASES, UNSPLIT
from bpe_studio.splitting.steps import compile_split, compile_vocabulary

_SHORT_FOR_PHRASES = 2000
"""Up to this many bytes, encoding word by word takes more calls than it saves."""


class Encoded(NamedTuple):
    ids: NDArray[Any]
    """Unsigned, and no wider than the vocabulary needs."""
    token_ends: Int64s
    """For each segment, where its IDs end."""
    is_valid: bool
    """Whether the text was valid UTF-8."""


class Encoder:
    """Safe to share between threads: each call borrows a workspace of its own."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.rules = compile_rules(model)
        self.dtype = np.dtype(f"u{self.rules.id_bytes}")
        lacking = np.flatnonzero(self.rules.alphabet.tokens[:256] == NO_TOKEN).tolist()
        self.drops_text = self.rules.alphabet.lacks_bytes and not TEXT_BYTES.isdisjoint(lacking)
        """Whether valid text can hold a byte without a token. GPT-NeoX lacks only other bytes."""
        self._pipelines: dict[bool | frozenset[int], Pipeline] = {}
        self._idle: list[Workspace] = []

    def pipeline(self, specials: bool | frozenset[int]) -> Pipeline:
        """`specials` says whether special tokens are matched, or the IDs of those that are."""
        if specials not in self._pipelines:
            model = self.model
            tokens = [
                token
                for token in model.added_tokens
                if not token.special
                or (token.id in specials if isinstance(specials, frozenset) else specials)
            ]
            cuts = self._vocabulary_cuts
            self._pipelines[specials] = Pipeline(model.split, tokens, model.conventions, cuts)
        return self._pipelines[specials]

    def expect(self, text_bytes: int, threads: int | None) -> None:
        """Sizes the caches for so much text, which spares growing them."""
        if self._of_words:
            self._of_words.expect(text_bytes, threads)
            return
        count = min(thread_count(threads), text_bytes // BATCH_BYTES + 1)
        workspaces = [self._borrow() for _ in range(count)]
        for workspace in workspaces:
            workspace.expect(expected_pieces(text_bytes // count))
        self._idle += workspaces

    def encode_short(self, data: bytes, specials: bool) -> list[int]:
        """For one text that is not worth spreading over threads."""
        pipeline = self._pipelines.get(specials) or self.pipeline(specials)
        text = data if pipeline.is_plain else pipeline.prepare_quickly(data)
        if text is None or (len(text) > _SHORT_FOR_PHRASES and self._of_words):
            chunk = pipeline.prepare(Batch.whole(data))
            return list(self.encode_chunk(chunk, pipeline).ids.tolist())
        workspace = self._borrow()
        ids = workspace.encode_one(text, pipeline.scanner)
        self._idle.append(workspace)
        return ids

    def encode_chunk(self, chunk: Chunk, pipeline: Pipeline) -> Encoded:
        """The IDs with the added tokens among them, and where each document's IDs end."""
        text, literals = chunk.text, chunk.literals
        encoded = self.encode_segments(text, chunk.scanner)
        if text.ends is chunk.document_ends:
            return encoded
        ids_before = np.concatenate([[0], encoded.token_ends])
        token_ends = ids_before[np.searchsorted(text.starts, chunk.document_ends)]
        token_ends += np.searchsorted(literals.starts, chunk.document_ends)
        ids = encoded.ids
        if len(literals.ids):
            ids = np.insert(
                ids, ids_before[np.searchsorted(text.starts, literals.starts)], literals.ids
            )
        return Encoded(ids, token_ends, encoded.is_valid)

    def encode_segments(self, batch: Batch, scanner: Scanner) -> Encoded:
        if self._of_words:
            pieces = scanned(batch, scanner)
            ids, ends, is_valid = self._of_words.encode_segments(pieces, compile_split(WORD_EDGES))
            ids = joined_words(self.rules.ranks, ids, ends)
            ends = np.append(0, ends)[np.searchsorted(pieces.starts, batch.ends)]
            return Encoded(ids, ends, is_valid)
        workspace, token_ends = self._borrow(), np.empty(len(batch.starts), np.int64)
        ids = workspace.encode(batch, scanner, token_ends).copy()
        encoded = Encoded(ids, token_ends, not workspace.found_invalid)
        if workspace.is_worth_keeping:
            self._idle.append(workspace)
        return encoded

    def encode_pieces(self, pieces: Batch) -> tuple[NDArray[Any], Int64s]:
        """Encodes each segment as one piece. Returns the IDs, and where each segment's end."""
        return self.encode_segments(pieces, compile_split(UNSPLIT))[:2]

    def starting_ids(self, piece: bytes) -> list[int]:
        """The piece before any merge."""
        ids = np.empty(len(piece) + 1, np.int32)
        count = spell_piece(self.rules.alphabet, np.frombuffer(piece, np.uint8), ids)
        return list(ids[:count].tolist())

    def trace(self, piece: bytes) -> list[list[int]]:
        """Each merge in turn: its rank, the starting token that it begins at, and its result."""
        ids = self.starting_ids(piece)
        chain = new_chain(len(ids), logged=True)
        chain.ids[: len(ids)] = ids
        steps = len(ids) - merge_piece(self.rules.ranks, chain, len(ids))
        return list(chain.log[: 3 * steps].reshape(-1, 3).tolist())

    def _borrow(self) -> Workspace:
        try:
            return self._idle.pop()
        except IndexError:
            return Workspace(self.rules, self._whole_tokens)

    @cached_property
    def _of_words(self) -> "Encoder | None":
        """For a model with phrases, the encoder that has only the merges within words."""
        model = self.model
        if model.split != PHRASES or model.conventions.ignore_merges:
            return None
        merges = model.merges[: merges_within_words(model)]
        return Encoder(replace(model, split=WORD_EDGES, merges=merges, history=None))

    @cached_property
    def _vocabulary_cuts(self) -> Compiled | None:
        """For a model whose own pieces are too long to be worth caching."""
        model = self.model
        if model.is_longest_match:
            return compile_vocabulary(t.decode() for t in model.tokens if t and len(t) > 1)
        if not model.conventions.metaspace:
            return None
        texts = map(bytes.decode, model.mergeable_tokens)
        return compile_vocabulary(texts, fuses_unknown=self.rules.alphabet.fuses_unknown)

    @cached_property
    def _whole_tokens(self) -> WholeTokens | None:
        model = self.model
        if not model.conventions.ignore_merges:
            return None
        return WholeTokens(Batch.of(model.mergeable_tokens), model.mergeable_ids.astype(np.int32))
