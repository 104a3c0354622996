"""The public tokenizer."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from numpy.typing import NDArray

from bpe_studio import batch
from bpe_studio.batch import utf8
from bpe_studio.chat.configuring import configured
from bpe_studio.chat.roles import guessed_roles, roles
from bpe_studio.chat.settings import Changes
from bpe_studio.corpus import open_as_text
from bpe_studio.encoding.decoder import Decoder
from bpe_studio.encoding.encoder import Encoder
from bpe_studio.encoding.spans import Annotation, Annotator
from bpe_studio.encoding.streaming import by_document, encode_corpus, encode_documents, joined_ids
from bpe_studio.errors import BpeError, whole_number
from bpe_studio.formats import export_model, save_model
from bpe_studio.history import StopReason
from bpe_studio.limits import memory_advice
from bpe_studio.model import Model
from bpe_studio.paths import PathLike, checked_path
from bpe_studio.progress import OnProgress, Progress, run_to_end
from bpe_studio.source import Source, Sources
from bpe_studio.splitting.pipeline import Pipeline

if TYPE_CHECKING:
    from bpe_studio.project import Project

_in_smaller_parts = partial(memory_advice, "encode the text in smaller parts")


class Tokenizer:
    """A trained or opened model: immutable, picklable and safe to share between threads.

    >>> import bpe_studio
    >>> tokenizer = bpe_studio.train_from_texts(["low lower lowest"], merges=2)
    >>> tokenizer.tokenize("slow")
    ['s', 'low']
    """

    def __init__(self, model: Model, source: PathLike | None = None) -> None:
        self._model = model
        self._source = Path(source).absolute() if source and Path(source).exists() else None

    def __reduce__(self) -> tuple[type["Tokenizer"], tuple[Model]]:
        return Tokenizer, (self._model,)

    def __len__(self) -> int:
        return self._model.size

    def __repr__(self) -> str:
        return f"<Tokenizer: {self._model.recipe.name}, {len(self):,} tokens>"

    @property
    def model(self) -> Model:
        return self._model

    @property
    def source(self) -> Path | None:
        """The file or folder that it was opened from. No pickle or saved file holds this."""
        return self._source

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self._model)

    @property
    def vocab(self) -> dict[str, int]:
        """Each token's name and ID, in ID order. Like the three below, it is a copy."""
        return self._vocab.copy()

    @property
    def merges(self) -> list[tuple[str, str]]:
        """The names of each merge's two parts, in the order learned."""
        return self._merges.copy()

    @property
    def merge_counts(self) -> list[int]:
        """How often each merge's pair occurred. Empty where the model came without counts."""
        history = self._model.history
        return history.counts[: len(self._model.merges)].tolist() if history else []

    @property
    def special_tokens(self) -> dict[str, int]:
        return dict(self._model.special_tokens)

    @property
    def roles(self) -> dict[str, str]:
        """The name of the token for "bos", "eos", "pad" and "unk", where there is one."""
        return roles(self._model)

    @property
    def guessed_roles(self) -> set[str]:
        """The roles that nobody stated, and that follow only from a special token's name."""
        return guessed_roles(self._model)

    @property
    def stop_reason(self) -> StopReason | None:
        """Why training ended; None where that is not known."""
        return self._model.history.stop_reason if self._model.history else None

    @cached_property
    def checksum(self) -> str:
        """A SHA-256 of the tokens, the merges and how text is prepared. Saving keeps it."""
        model, conventions = self._model, self._model.conventions
        added = sorted(model.added_tokens, key=lambda token: token.id)
        splits = [split.pattern for split in (*conventions.presplits, model.split) if split]
        steps = conventions.add_prefix_space, conventions.ignore_merges, conventions.metaspace
        described = model.recipe.name, model.tokens, added, splits, conventions.normalizers, *steps
        merges = model.merges.astype("<i4").tobytes()
        return hashlib.sha256(msgspec.json.encode(described) + merges).hexdigest()

    def encode(self, text: str, *, specials: bool = False) -> list[int]:
        """With `specials`, text that spells a special token becomes that token."""
        try:  # For a sentence, each call in Python is a twentieth of the time.
            data = str.encode(text)
        except (TypeError, UnicodeEncodeError):
            data = utf8(text)
        if specials is False and len(data) <= batch.BATCH_BYTES:
            return self.encoder.encode_short(data, False)
        return self.encode_bytes(data, specials=specials)

    def encode_bytes(self, data: bytes, *, specials: bool = False) -> list[int]:
        _check_switch(specials)
        if not isinstance(data, bytes):
            if not isinstance(data, bytearray | memoryview):
                raise BpeError(f"data must be bytes, not {type(data).__name__}")
            data = bytes(data)
        if len(data) <= batch.BATCH_BYTES:
            return self.encoder.encode_short(data, specials)
        ids: list[int] = []
        self.encoder.expect(len(data), None)
        with _in_smaller_parts():
            for chunk in encode_documents(self.encoder, [data], specials=specials):
                ids += chunk.ids.tolist()
        return ids

    def encode_batch(
        self, texts: Iterable[str], *, specials: bool = False, threads: int | None = None
    ) -> list[NDArray[Any]]:
        """An array of IDs for each text, on all cores."""
        _check_switch(specials)
        if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
            raise BpeError("encode_batch takes several texts; for one, use encode")
        with _in_smaller_parts():
            return by_document(
                encode_documents(self.encoder, texts, specials=specials, threads=threads)
            )

    def encode_file(
        self,
        path: PathLike,
        *,
        specials: bool = False,
        format: str | None = None,
        encoding: str = "utf-8",
        threads: int | None = None,
        progress: OnProgress | None = None,
    ) -> NDArray[Any]:
        """The IDs of a text file, plain or compressed, as one array. Uses all cores.

        A file of records is refused, unless `format` is "text".
        """
        _check_switch(specials)
        path = checked_path(path, "the file to encode")
        corpus = open_as_text(Source(path, format=format, encoding=encoding))

        def chunks() -> Iterator[NDArray[Any]]:
            for chunk in encode_corpus(self.encoder, corpus, specials=specials, threads=threads):
                yield chunk.ids
                if progress:
                    progress(Progress("encoding", chunk.done, corpus.stored_bytes))

        with _in_smaller_parts():
            return joined_ids(chunks(), self.encoder.dtype, corpus.stored_bytes)

    def decode(self, ids: Iterable[int] | NDArray[Any], *, specials: bool = False) -> str:
        """Special tokens are skipped unless `specials`. Invalid UTF-8 becomes U+FFFD."""
        return self._decoder(specials).decode(ids)

    def decode_bytes(self, ids: Iterable[int] | NDArray[Any], *, specials: bool = False) -> bytes:
        return self._decoder(specials).decode_bytes(ids)

    def annotate(self, text: str, *, specials: bool = False) -> Annotation:
        """The IDs with their spans, as three arrays."""
        _check_switch(specials)
        with _in_smaller_parts():
            return self._annotator.annotate(text, specials)

    def spans(self, text: str, *, specials: bool = False) -> list[tuple[int, int]]:
        """Each token's start and end in code points. Tokens within one character share its span."""
        _, starts, ends = self.annotate(text, specials=specials)
        return list(zip(starts.tolist(), ends.tolist(), strict=True))

    def tokenize(self, text: str, *, specials: bool = False) -> list[str]:
        """The tokens' names. A character that the model never saw stands for itself."""
        names, unknown = self._model.names, self._model.unknown_id
        if unknown is None:
            return [names[id_] or "" for id_ in self.encode(text, specials=specials)]
        ids, starts, ends = (column.tolist() for column in self.annotate(text, specials=specials))
        seen = utf8(text)
        shown = (
            seen.lower() if self.encoder.pipeline(specials).scanner.lowercase else seen
        ).decode()
        return [
            shown[start:end] if id_ == unknown else names[id_] or ""
            for id_, start, end in zip(ids, starts, ends, strict=True)
        ]

    def pieces(self, text: str) -> list[str]:
        """The text as it is split before merging. `longest-match` does not split."""
        with _in_smaller_parts():
            return self._splitter.split_text(text)

    def truncated(self, vocab_size: int) -> "Tokenizer":
        """The tokenizer that training to this smaller size would have given."""
        model = self._model.truncated(vocab_size)
        return self if model is self._model else Tokenizer(model, self._source)

    def pruned(
        self,
        corpus: "Sources | Project",
        *,
        vocab_size: int,
        specials: bool = False,
        threads: int | None = None,
        progress: OnProgress | None = None,
        **reading: Any,
    ) -> "Tokenizer":
        """The tokenizer without the tokens that the corpus needs least. The IDs close up."""
        # Counting uses is built on this class, so it cannot be imported before it.
        from bpe_studio.analysis.pruning import check_size, open_needs, pruning_steps

        _check_switch(specials)
        check_size(self._model, whole_number("vocab_size", vocab_size, least=0))
        corpora = open_needs(corpus, **reading)
        steps = pruning_steps(self, corpora, specials=specials, threads=threads)
        return run_to_end(steps, progress).pruned(vocab_size)

    def renumbered(self) -> "Tokenizer":
        """The tokenizer with its IDs in the same order, but from 0 and without gaps."""
        return Tokenizer(self._model.without_gaps(), self._source)

    def configured(self, **changes: Any) -> "Tokenizer":
        """The tokenizer with other chat settings, or with tokens added or renamed.

        No existing ID moves. `chat.settings.Changes` declares the keywords.
        """
        return Tokenizer(configured(self._model, Changes.of(**changes)), self._source)

    def save(self, folder: PathLike, *, overwrite: bool = False, words: bool = False) -> str | None:
        """Writes the model folder, all or nothing. Returns a note for the user, if there is one.

        With `words`, the corpus's most frequent pieces are saved too.
        """
        return save_model(self._model, folder, overwrite=overwrite, words=words)

    def export(
        self, folder: PathLike, *, format: str, overwrite: bool = False, renumbered: bool = False
    ) -> str | None:
        """Writes a folder for another library. Returns a note for the user, if there is one.

        `renumbered` first closes any gaps in the IDs.
        """
        model = self._model.without_gaps() if renumbered else self._model
        return export_model(model, folder, format=format, overwrite=overwrite, source=self._source)

    @cached_property
    def _vocab(self) -> dict[str, int]:
        return {name: id_ for id_, name in enumerate(self._model.names) if name is not None}

    @cached_property
    def _merges(self) -> list[tuple[str, str]]:
        names = self._model.names
        return [
            (names[left] or "", names[right] or "")
            for left, right, _ in self._model.merges.tolist()
        ]

    @cached_property
    def _splitter(self) -> Pipeline:
        model = self._model
        tokens = [token for token in model.added_tokens if not token.special]
        return Pipeline(model.split, tokens, model.conventions)

    @cached_property
    def _annotator(self) -> Annotator:
        return Annotator(self.encoder)

    @cached_property
    def _decoders(self) -> dict[bool, Decoder]:
        return {}

    def _decoder(self, specials: bool) -> Decoder:
        _check_switch(specials)
        if specials not in self._decoders:
            self._decoders[specials] = Decoder(self._model, specials)
        return self._decoders[specials]


def _check_switch(specials: object) -> None:
    """tiktoken takes the names to allow. Here they would count as true, and allow all."""
    if specials not in (False, True, None):
        raise BpeError(f"specials must be True or False, not {specials!r:.60}")
