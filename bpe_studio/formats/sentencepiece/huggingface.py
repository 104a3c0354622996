"""The SentencePiece family as Hugging Face's `tokenizer.json`, which has two forms for it:

"normalizer": [{"type": "Prepend", "prepend": "▁"}, {"type": "Replace", ..., "content": "▁"}]
"pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"}
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple, get_args

import msgspec
import numpy as np
import regex

from bpe_studio.batch import Batch
from bpe_studio.encoding.encoder import Encoder
from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, convert, quoted
from bpe_studio.formats.huggingface.steps import Step, isolating, replacing
from bpe_studio.formats.merges import Pairs
from bpe_studio.formats.patterns import escaped
from bpe_studio.formats.sentencepiece.pieces import assembled
from bpe_studio.formats.vocabulary import names_by_id, with_added
from bpe_studio.model import Model
from bpe_studio.splitting.conventions import AddedToken, Conventions, Metaspace, Normalizer
from bpe_studio.splitting.splits import EACH_SPACE

_PREPEND = {"type": "Prepend", "prepend": "▁"}
_TO_SIGN = replacing({"String": " "}, "▁")
_TO_SPACE = replacing({"String": "▁"}, " ")
_STRIP: Step = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
_ALTERNATIVE, _ESCAPE = regex.compile(r"(?s)(?:\\.|[^|\\])+"), regex.compile(r"(?s)\\(.)")


class _MetaspaceStep(msgspec.Struct):
    replacement: Literal["▁"]
    prepend_scheme: Literal["always", "first", "never"] = "always"
    add_prefix_space: bool = True
    """The older way to say "never"."""
    split: bool = True


class Parts(NamedTuple):
    """What `tokenizer.json` holds for such a model, beside its tokens and merges."""

    normalizers: list[Step]
    pre_tokenizers: list[Step]
    decoders: list[Step]
    options: dict[str, Any]
    """For the `model` object."""
    added_tokens: Sequence[AddedToken] = ()


def is_family(normalizers: list[Step], pre_tokenizers: list[Step]) -> bool:
    types = {step["type"] for step in pre_tokenizers}
    return "ByteLevel" not in types and ("Metaspace" in types or _TO_SIGN in normalizers)


def read(parts: Parts, ids: dict[str, int], merges: Pairs, extras: dict[str, Any]) -> Model:
    forms: list[Normalizer] = []
    steps, added = list(parts.normalizers), list(parts.added_tokens)
    while steps and steps[0]["type"] in get_args(Normalizer):
        forms.append(steps.pop(0)["type"])
    unknown, fuses = parts.options["unk_token"], bool(parts.options["fuse_unk"])
    metaspace = Metaspace(any_split=False, unknown=unknown, fuses_unknown=fuses)
    splits, symbols = False, _symbols_in(parts.pre_tokenizers)
    match steps, parts.pre_tokenizers:
        case [], [{"type": "Metaspace"} as step]:
            with blaming("Metaspace"):
                given = convert(step, _MetaspaceStep)
            prefix = given.prepend_scheme if given.add_prefix_space else "never"
            metaspace, splits = replace(metaspace, style="metaspace", prefix=prefix), given.split
        # Gemma splits at spaces, of which its normalizer has left none.
        case _, [] | [{"type": "Split", "pattern": {"String": " "}, "invert": False}] if steps in (
            [_TO_SIGN],
            [_PREPEND, _TO_SIGN],
        ):
            prefix = "always" if _PREPEND in steps else "never"
            metaspace = replace(metaspace, style="prepend", prefix=prefix)
        case _ if symbols and steps == [_PREPEND, _TO_SIGN] and ids.keys() >= symbols.keys():
            if token := next((each for each in added if each.normalized), None):
                raise BpeError(f"the added token {quoted(token.text)} must not be normalized here")
            added += [AddedToken(text, ids[text], False, normalized=True) for text in symbols]
        case _:
            names = ", ".join(quoted(step["type"]) for step in [*steps, *parts.pre_tokenizers])
            raise BpeError(f"beside ▁ for spaces, these steps are not supported together: {names}")
    if bool(parts.options["ignore_merges"]) != bool(symbols):
        raise BpeError("ignore_merges is not supported beside ▁ for spaces")
    if unknown in ids and unknown not in {token.text for token in added}:
        added.append(AddedToken(unknown, ids[unknown]))
    names_in_order = names_by_id(with_added(ids, ((token.text, token.id) for token in added)))
    conventions = Conventions(normalizers=tuple(forms), metaspace=metaspace, extras=extras)
    model = assembled(names_in_order, sorted(added, key=lambda t: t.id), merges, conventions)
    if model.fallback_ids and not parts.options["byte_fallback"]:
        raise BpeError("tokens such as '<0x41>' are not supported without byte_fallback")
    return replace(model, split=EACH_SPACE) if splits else model


def parts_of(model: Model) -> Parts:
    metaspace = model.conventions.metaspace_rules
    if metaspace.character_map or metaspace.collapses_spaces:
        raise BpeError("it cannot follow this model's SentencePiece normalizer exactly")
    if metaspace.equal_scores:
        raise BpeError(
            f"it cannot give one score to several tokens, {quoted(metaspace.equal_scores[0])}"
        )
    for id_ in model.mergeable_ids.tolist():
        if (name := model.names[id_] or "").endswith(" "):
            raise BpeError(f"the special token {quoted(name.rstrip(' '))} is spelled like another")
    normalizers: list[Step] = [{"type": form} for form in model.conventions.normalizers]
    has_prefix, steps, symbols = metaspace.prefix != "never", [], []
    if metaspace.style == "metaspace":
        step = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": metaspace.prefix}
        steps = [step | {"split": model.split == EACH_SPACE}]
    else:
        normalizers += [_PREPEND, _TO_SIGN] if has_prefix else [_TO_SIGN]
    if metaspace.style == "sentencepiece" and has_prefix:
        symbols = [token for token in model.added_tokens if token.normalized]
    if symbols:
        _check_pieces_can_be_looked_up(model, symbols)
        steps = _symbol_steps([token.text for token in symbols])
    decoders = [_TO_SPACE, {"type": "ByteFallback"}, {"type": "Fuse"}, *[_STRIP] * has_prefix]
    options = {
        "unk_token": metaspace.unknown,
        "fuse_unk": metaspace.fuses_unknown,
        "byte_fallback": bool(model.fallback_ids),
        "ignore_merges": bool(symbols),
    }
    listed = [token for token in model.added_tokens if not (symbols and token.normalized)]
    return Parts(normalizers, steps, decoders, options, listed)


def _symbol_steps(symbols: Sequence[str]) -> list[Step]:
    """The steps that stand for SentencePiece's user-defined symbols.

    An added token would change where spaces are put. So the first step cuts the symbols out, and
    `ignore_merges` looks them up whole. The second keeps text such as `<0x41>` from being found.
    """
    longest_first = sorted(symbols, key=lambda text: (-len(text), text))
    patterns = "|".join(map(escaped, longest_first)), r"\A<0(?=x[0-9A-F]{2}>\z)"
    return list(map(isolating, patterns))


def _symbols_in(steps: list[Step]) -> dict[str, None]:
    """The inverse of `_symbol_steps`; empty for any other steps."""
    match steps:
        case [{"pattern": {"Regex": str() as pattern}}, _]:
            symbols = [_ESCAPE.sub(r"\1", each) for each in _ALTERNATIVE.findall(pattern)]
            return dict.fromkeys(symbols if steps == _symbol_steps(symbols) else [])
    return {}


def _check_pieces_can_be_looked_up(model: Model, symbols: Sequence[AddedToken]) -> None:
    for token in symbols:
        if " " in token.text or token != AddedToken(token.text, token.id, False, normalized=True):
            raise BpeError(f"it would treat the text around {quoted(token.text)} differently")
    tokens = model.mergeable_tokens
    counts = np.diff(Encoder(model).encode_pieces(Batch.of(tokens))[1], prepend=0)
    for id_, text, count in zip(model.mergeable_ids, tokens, counts.tolist(), strict=True):
        if count > 1 or b"0x" in text:
            name = quoted(model.names[id_])
            raise BpeError(f"it cannot hold user-defined symbols beside the token {name}")
