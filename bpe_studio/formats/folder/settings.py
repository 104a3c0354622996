"""`model.json` and `training.json`: what a model folder holds beyond tokens and merges."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Annotated, Any

import msgspec
import numpy as np

from bpe_studio import limits
from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import check_unique_keys, convert, decode, dump, parse, quoted
from bpe_studio.formats.names import SAVED
from bpe_studio.formats.vocabulary import missing_starting_tokens
from bpe_studio.history import History, StopReason
from bpe_studio.model import Model
from bpe_studio.recipes import TIES, named_recipe
from bpe_studio.splitting.conventions import AddedToken, Conventions, Metaspace, Normalizer
from bpe_studio.splitting.splits import (
    DIGIT_RUNS,
    EACH_DIGIT,
    EACH_SPACE,
    SPACE_RUNS,
    Split,
    named_split,
    pattern_split,
)

FORMAT_VERSION = 1

_Count = Annotated[int, msgspec.Meta(ge=0, le=limits.HIGHEST_COUNT)]
_OTHER_SPLITS = {split.name: split for split in (EACH_DIGIT, DIGIT_RUNS, SPACE_RUNS, EACH_SPACE)}


class _Pattern(msgspec.Struct):
    pattern: str


class Settings(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The content of `model.json`."""

    format_version: int
    recipe: str
    split: str | _Pattern | None
    files: tuple[str, ...] = SAVED
    """What the save wrote, and so what a later one may replace."""
    tokenizer_crc32: int | None = None
    """Tells whether another program has changed `tokenizer.json` since."""
    missing_bytes: tuple[int, ...] = ()
    normalizers: tuple[Normalizer, ...] = ()
    presplits: tuple[str | _Pattern, ...] = ()
    add_prefix_space: bool = False
    ignore_merges: bool = False
    metaspace: Metaspace | None = None
    added_tokens: tuple[AddedToken, ...] = ()
    also_ordinary: tuple[int, ...] = ()
    """The IDs of added and special tokens that are ordinary tokens too."""
    extras: dict[str, Any] = {}

    @classmethod
    def of(cls, model: Model, files: Iterable[str], tokenizer_crc32: int | None) -> "Settings":
        conventions = model.conventions
        return cls(
            format_version=FORMAT_VERSION,
            recipe=model.recipe.name,
            split=_entry(model.split) if model.split else None,
            files=tuple(sorted(files)),
            tokenizer_crc32=tokenizer_crc32,
            missing_bytes=tuple(b"".join(missing_starting_tokens(model.recipe, model.tokens))),
            normalizers=conventions.normalizers,
            presplits=tuple(map(_entry, conventions.presplits)),
            add_prefix_space=conventions.add_prefix_space,
            ignore_merges=conventions.ignore_merges,
            metaspace=conventions.metaspace,
            added_tokens=conventions.added_tokens,
            also_ordinary=tuple(
                sorted(token.id for token in model.added_tokens if not model.is_literal(token.id))
            ),
            extras=dict(conventions.extras),
        )

    @classmethod
    def parse(cls, document: bytes) -> "Settings":
        content = parse(document, dict[str, Any])
        check_unique_keys(document)
        version = content.get("format_version")
        if type(version) is not int or version < 1:
            raise BpeError(f"format_version is {quoted(version)}, not a version number")
        if version > FORMAT_VERSION:
            raise BpeError(
                f"format_version {quoted(version)} is newer than {FORMAT_VERSION}, "
                "the latest that this release reads: upgrade BPE Studio"
            )
        return convert(content, cls)

    def model_split(self) -> Split | None:
        spacing = named_recipe(self.recipe).spacing
        if self.split and self.split == spacing.split.name:
            return spacing.split
        return spacing.stored_split(self.recipe, None if self.split is None else _split(self.split))

    def conventions(self) -> Conventions:
        conventions = Conventions(
            added_tokens=self.added_tokens,
            normalizers=self.normalizers,
            presplits=tuple(map(_split, self.presplits)),
            add_prefix_space=self.add_prefix_space,
            ignore_merges=self.ignore_merges,
            metaspace=self.metaspace,
            extras=self.extras,
        )
        is_irregular = bool(self.missing_bytes or self.also_ordinary)
        spacing = named_recipe(self.recipe).spacing
        spacing.check_stored(self.recipe, conventions, is_irregular=is_irregular)
        return conventions


def _entry(split: Split) -> str | _Pattern:
    return split.name or _Pattern(split.pattern)


def _split(entry: str | _Pattern) -> Split:
    if isinstance(entry, _Pattern):
        return pattern_split(entry.pattern)
    return _OTHER_SPLITS.get(entry) or named_split(entry)


class _Training(msgspec.Struct):
    """The content of `training.json`: a `History`, field for field."""

    min_count: Annotated[int, msgspec.Meta(ge=0)]
    ties: str
    max_token_length: Annotated[int, msgspec.Meta(ge=0)] | None
    stop_reason: StopReason
    text_bytes: _Count
    pieces: _Count
    distinct_pieces: _Count
    start_tokens: _Count
    counts: list[_Count]
    saved: list[_Count]
    words: tuple[tuple[str, _Count], ...] = ()
    real_counts: list[_Count] | None = None
    first_phrase: _Count | None = None
    whole_characters: bool = False


def dump_history(history: History, *, words: bool) -> bytes:
    content = {field.name: getattr(history, field.name) for field in fields(history)}
    if not (words and history.words):
        del content["words"]
    for optional in ("real_counts", "first_phrase", "whole_characters"):
        if content[optional] is None or content[optional] is False:
            del content[optional]
    # NumPy's arrays and its integers alike become plain numbers.
    return dump({k: v.tolist() if hasattr(v, "tolist") else v for k, v in content.items()})


def parse_history(document: bytes, model: Model) -> History:
    training = decode(document, _Training)
    steps = len(model.steps)
    lengths = {len(each) for each in (training.counts, training.real_counts) if each is not None}
    if lengths != {steps} or len(training.saved) > steps:
        raise BpeError(
            f"it has {len(training.counts)} 'counts' and {len(training.saved)} 'saved', "
            f"but the model has {steps} steps; without this file the model opens"
        )
    if training.ties not in TIES:
        raise BpeError(f"ties is {quoted(training.ties)}, not one of {', '.join(TIES)}")
    arrays: dict[str, Any] = {
        name: np.array(values, np.int64)
        for name in ("counts", "saved", "real_counts")
        if (values := getattr(training, name)) is not None
    }
    return History(**msgspec.structs.asdict(training) | arrays)
