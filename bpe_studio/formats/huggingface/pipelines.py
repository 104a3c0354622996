"""The steps and token names with which Hugging Face gives our IDs, for each kind of spacing."""

from collections.abc import Mapping, Sequence
from functools import singledispatch
from typing import Any, NamedTuple

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import quoted
from bpe_studio.formats.export_checks import as_byte_level, check_names_are_mapped
from bpe_studio.formats.huggingface.published import numbered, restoring_decoder
from bpe_studio.formats.huggingface.steps import Step, isolating, replacing
from bpe_studio.formats.patterns import Engine, exported_pattern
from bpe_studio.formats.placeholders import check_holes, filled
from bpe_studio.formats.sentencepiece.huggingface import parts_of
from bpe_studio.formats.vocabulary import named_ids
from bpe_studio.model import Model
from bpe_studio.recipes import BYTE_LEVEL
from bpe_studio.recipes.naming import unmapped
from bpe_studio.recipes.spacing import KeptSpaces, MarkedWords, SentencePieceSpaces
from bpe_studio.splitting.conventions import AddedToken
from bpe_studio.splitting.splits import DIGIT_RUNS, EACH_DIGIT, SPLITS, Split

_STAND_INS = "\x1c\x1d\x1e\x1f\t\n\v\f\r"
"""One-byte characters that separate words, and so are in no word."""


class Pipeline(NamedTuple):
    names: Sequence[str | None]
    """Each ID's name in `model.vocab`."""
    normalizers: list[Step]
    pre_tokenizers: list[Step]
    decoders: list[Step]
    options: Mapping[str, Any] = {}
    """For `model`, where they are not the usual ones."""
    added_tokens: Sequence[AddedToken] | None = None
    """The added tokens to list in the file. None stands for all of the model's."""


def pipeline_of(model: Model) -> Pipeline:
    """Raises `BpeError` if Hugging Face would give other IDs."""
    check_holes(model)
    return _by_spacing(model.recipe.spacing, model)


@singledispatch
def _by_spacing(spacing: KeptSpaces, model: Model) -> Pipeline:
    """Byte-level BPE. The other kinds of spacing register their own pipelines below."""
    model = as_byte_level(model)
    check_names_are_mapped(model)
    conventions = model.conventions
    built_in = model.split == SPLITS["gpt2"]
    steps = [_split(split) for split in conventions.presplits]
    if model.split and not built_in:
        if conventions.add_prefix_space:
            raise BpeError("Hugging Face can add a prefix space only to the gpt2 split")
        steps.append(_split(model.split))
    steps.append(_byte_map(add_prefix_space=conventions.add_prefix_space, use_regex=built_in))
    normalizers = [{"type": form} for form in conventions.normalizers]
    return Pipeline(_listed_names(model), normalizers, steps, _byte_decoders(model))


def _byte_decoders(model: Model) -> list[Step]:
    literal = (token.text for token in model.added_tokens if model.is_literal(token.id))
    return [*filter(None, map(restoring_decoder, literal)), _byte_map()]


def _listed_names(model: Model) -> Sequence[str | None]:
    """The names for `model.vocab`. An added token keeps its ID only if it is listed there.

    But an ordinary piece might then be looked up and find it, so such tokens are left out
    wherever Hugging Face would number them alike anyway.
    """
    all_names = filled(model.names)
    literal = [token for token in model.added_tokens if model.is_literal(token.id)]
    findable = [
        token
        for token in literal
        if not token.special
        and unmapped(token.text)
        and (model.conventions.ignore_merges or len(token.text) == 1)
    ]
    if not findable:
        return all_names
    first = min(token.id for token in findable)
    unlisted = {token.text: token.id for token in sorted(literal, key=lambda t: t.id)}
    unlisted = {text: token_id for text, token_id in unlisted.items() if token_id >= first}
    names = [None if name in unlisted else name for name in all_names]
    if numbered(unlisted, named_ids(names)) == unlisted:
        return names
    # Text that spells an added token is cut out before any piece is looked up.
    for token in findable:
        if token.single_word or not token.text.isascii():
            raise BpeError(f"Hugging Face would renumber the added token {quoted(token.text)}")
    return all_names


@_by_spacing.register
def _sentencepiece(spacing: SentencePieceSpaces, model: Model) -> Pipeline:
    return Pipeline(filled(model.names), *parts_of(model))


@_by_spacing.register
def _marked(spacing: MarkedWords, model: Model) -> Pipeline:
    """The marker becomes a space: each word is followed by exactly one, and ends with it."""
    split = spacing.split
    separators = "[^A-Za-z0-9']+" if split.lowercase else f"{split.dropped}+"
    normalizers = [
        *({"type": form} for form in model.conventions.normalizers),
        replacing({"Regex": separators}, " "),
        # Lowering comes after that step, which drops the kelvin sign before it can become a k.
        *([{"type": "Lowercase"}] if split.lowercase else []),
        replacing({"Regex": r"\A "}, ""),
        replacing({"Regex": r"(?<=[^ ])\z"}, " "),
    ]
    pre_tokenizers = [isolating("[^ ]+ ")]
    if not model.recipe.alphabet.by_character:
        names = [None if t is None else BYTE_LEVEL.naming.name(t) for t in model.tokens]
        # The real space byte is never produced. A name outside the byte map decodes as itself.
        names = [" " if id_ in model.shadowed else name for id_, name in enumerate(names)]
        pre_tokenizers.append(_byte_map())
        decoders = _byte_decoders(model)
    else:
        names = [None if token is None else token.decode() for token in model.tokens]
        # A learned token must not be named like a special one, so the first character of such a
        # name is swapped for a stand-in. The branch above cannot do this: beside ByteLevel,
        # tokenizers 1.0 skips the decoder that would swap them back.
        firsts = sorted({text[0] for text in _collisions(model, names)} - {" "})
        swaps = dict(zip(firsts, _STAND_INS, strict=False))
        normalizers += [replacing({"String": old}, new) for old, new in swaps.items()]
        decoders = [replacing({"String": new}, old) for old, new in swaps.items()]
        decoders.append({"type": "Fuse"})
        table = str.maketrans(swaps)
        names = [name and name.translate(table) for name in names]
    if colliding := _collisions(model, names):
        raise BpeError(f"the special token {quoted(colliding[0])} is spelled like a learned token")
    for token in model.added_tokens:
        names[token.id] = token.text
    return Pipeline(filled(names), normalizers, pre_tokenizers, decoders)


def _collisions(model: Model, names: Sequence[str | None]) -> list[str]:
    return sorted({token.text for token in model.added_tokens}.intersection(names))


def _split(split: Split) -> Step:
    if split in (EACH_DIGIT, DIGIT_RUNS):
        return {"type": "Digits", "individual_digits": split == EACH_DIGIT}
    return isolating(exported_pattern(split, Engine.HUGGING_FACE))


def _byte_map(*, add_prefix_space: bool = False, use_regex: bool = False) -> Step:
    return {
        "type": "ByteLevel",
        "add_prefix_space": add_prefix_space,
        "trim_offsets": True,
        "use_regex": use_regex,
    }
