"""Opening Hugging Face's `tokenizer.json`, if it is byte-level BPE or SentencePiece's."""

from collections.abc import Mapping
from typing import get_args

import msgspec

from bpe_studio.batch import TEXT_BYTES
from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, convert, decode, parse, quoted
from bpe_studio.formats.huggingface.companions import AddedEntry, Companions
from bpe_studio.formats.huggingface.published import (
    added_tokens,
    published_model,
    restoring_decoder,
)
from bpe_studio.formats.huggingface.steps import Step, steps_of
from bpe_studio.formats.huggingface.version_2 import as_version_1
from bpe_studio.formats.merges import parse_pairs
from bpe_studio.formats.patterns import (
    Engine,
    escaped,
    imported_split,
    leaves_no_gaps,
    unmatched_run,
)
from bpe_studio.formats.placeholders import used_ids
from bpe_studio.formats.sentencepiece import huggingface as sentencepiece
from bpe_studio.formats.vocabulary import missing_bytes, parse_ids
from bpe_studio.model import Model
from bpe_studio.splitting.conventions import Conventions, Normalizer
from bpe_studio.splitting.punctuation import punctuation_split
from bpe_studio.splitting.splits import DIGIT_RUNS, EACH_DIGIT, SPLITS, Split, pattern_split

KEPT = ("truncation", "padding", "post_processor", "decoder")
_NULL = msgspec.Raw(b"null")


class _Bpe(msgspec.Struct):
    type: str | None = None
    vocab: msgspec.Raw = _NULL
    merges: msgspec.Raw = _NULL
    dropout: float | None = None
    unk_token: str | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    fuse_unk: bool | None = None
    byte_fallback: bool | None = None
    ignore_merges: bool | None = None


class _ByteLevel(msgspec.Struct):
    add_prefix_space: bool = True
    use_regex: bool = True


class _Digits(msgspec.Struct):
    individual_digits: bool = False


class _Split(msgspec.Struct):
    pattern: dict[str, str]
    behavior: str
    invert: bool = False


def read(document: Mapping[str, msgspec.Raw], companions: Companions) -> Model:
    version = decode(document.get("version", _NULL), object)
    if version == "2.0":
        document, companions = as_version_1(dict(document), companions)
    elif version not in (None, "1.0"):
        raise BpeError(f"version {quoted(version)} of this format is not supported")
    with blaming("model"):
        bpe = decode(document["model"], _Bpe)
    _check_is_plain_bpe(bpe)
    parts = {}
    for key in ("added_tokens", "normalizer", "pre_tokenizer", *KEPT):
        with blaming(key):
            parts[key] = parse(document.get(key, _NULL), object)
    with blaming("pre_tokenizer"):
        pre_tokenizers = list(steps_of(parts["pre_tokenizer"], "pretokenizers"))
    with blaming("normalizer"):
        normalizers = list(steps_of(parts["normalizer"], "normalizers"))
    with blaming("added_tokens"):
        added = convert(parts["added_tokens"] or [], list[AddedEntry])
    with blaming("vocab"):
        ids = parse_ids(bpe.vocab, last_wins=True)
    with blaming("merges"):
        pairs = parse_pairs(bpe.merges)
    if pairs.lefts[:1] == ["#version:"]:
        # The first line of a merges.txt, which Hugging Face skips here too.
        del pairs.lefts[0], pairs.rights[0]
    extras = {key: parts[key] for key in KEPT if parts[key] is not None}
    if sentencepiece.is_family(normalizers, pre_tokenizers):
        options, tokens = msgspec.structs.asdict(bpe), added_tokens(companions.added_to(added), ids)
        steps = sentencepiece.Parts(normalizers, pre_tokenizers, [], options, tokens)
        return companions.applied_to(sentencepiece.read(steps, used_ids(ids), pairs, extras))
    with blaming("pre_tokenizer"):
        presplits, add_prefix_space, split = _pre_tokenizer(pre_tokenizers)
    match parts["pre_tokenizer"], companions.config:
        case {"type": "ByteLevel"}, {"add_prefix_space": bool() as stated}:
            add_prefix_space = stated  # In transformers this setting wins over the step's own.
    with blaming("normalizer"):
        forms = _normalizers(normalizers)
    with blaming("decoder"):
        _check_decoder(parts["decoder"], added)
    conventions = Conventions(
        normalizers=forms,
        presplits=presplits,
        add_prefix_space=add_prefix_space,
        ignore_merges=bool(bpe.ignore_merges),
        extras=extras,
    )
    added = companions.added_to(added)
    model = published_model("model.vocab", ids, pairs, added, split, conventions)
    fallback = "byte_fallback" if bpe.byte_fallback else "unk_token" if bpe.unk_token else None
    if fallback and TEXT_BYTES.intersection(missing_bytes(model.tokens)):
        raise BpeError(f"{fallback} is not supported where the vocabulary lacks some bytes")
    return companions.applied_to(model)


def _check_is_plain_bpe(bpe: _Bpe) -> None:
    kind = bpe.type
    if kind is None and bpe.merges == _NULL:
        # Older files name no type.
        if bytes(bpe.vocab).startswith(b"["):
            kind = "Unigram"
        elif bpe.unk_token:
            kind = "WordPiece" if bpe.continuing_subword_prefix else "WordLevel"
    if kind not in (None, "BPE"):
        raise BpeError(f"{quoted(kind)} models are not supported, only BPE")
    for option in ("dropout", "continuing_subword_prefix", "end_of_word_suffix"):
        if value := getattr(bpe, option):
            raise BpeError(f"{option} ({quoted(value)}) is not supported, only plain BPE")


def _unsupported(step: Step, where: str = "") -> BpeError:
    return BpeError(f"{quoted(step['type'])} is not supported{where}")


def _normalizers(steps: list[Step]) -> tuple[Normalizer, ...]:
    for step in steps:
        if step["type"] not in get_args(Normalizer):
            raise _unsupported(step, f", only {', '.join(get_args(Normalizer))}")
    return tuple(step["type"] for step in steps)


def _check_decoder(component: object, added: list[AddedEntry]) -> None:
    restoring = [restoring_decoder(entry.content) for entry in added]
    for step in steps_of(component, "decoders"):
        if step["type"] not in ("ByteLevel", "Fuse") and step not in restoring:
            raise _unsupported(step, ", only ByteLevel")


def _pre_tokenizer(steps: list[Step]) -> tuple[tuple[Split, ...], bool, Split | None]:
    """The presplits, whether a space is put first, and the last split."""
    splits: list[Split] = []
    byte_level = None
    for step in steps:
        if byte_level:
            raise _unsupported(step, " after ByteLevel")
        match step["type"]:
            case "ByteLevel":
                byte_level = convert(step, _ByteLevel)
            case "Digits":
                splits.append(
                    EACH_DIGIT if convert(step, _Digits).individual_digits else DIGIT_RUNS
                )
            case "Split":
                splits.append(_split(convert(step, _Split)))
            case "Punctuation":
                behavior = convert(step.get("behavior", "Isolated"), str)
                splits.append(_with_behavior(punctuation_split(), behavior, invert=False))
            case _:
                raise _unsupported(step, ", only ByteLevel, Digits, Punctuation and Split")
    if byte_level is None:
        raise BpeError("it has no ByteLevel step; BPE on characters needs ▁ for spaces")
    if byte_level.use_regex:
        splits.append(SPLITS["gpt2"])
    elif byte_level.add_prefix_space or not splits:
        return tuple(splits), byte_level.add_prefix_space, None
    return tuple(splits[:-1]), byte_level.add_prefix_space, splits[-1]


def _split(step: _Split) -> Split:
    match step.pattern:
        case {"Regex": pattern}:
            pass
        case {"String": text}:
            pattern = escaped(text)
        case _:
            raise BpeError("a Split has neither a Regex nor a String")
    return _with_behavior(imported_split(pattern, Engine.HUGGING_FACE), step.behavior, step.invert)


def _with_behavior(split: Split, behavior: str, invert: bool) -> Split:
    """A split whose matches are the pieces that a step with this behavior leaves."""
    match, gap = f"(?:{split.pattern})", unmatched_run(split.pattern)
    match behavior, invert:
        case "Isolated", _:
            return split
        case "Removed", True if leaves_no_gaps(split):
            return split
        case "Contiguous", _:
            return pattern_split(f"{match}+")
        case "MergedWithPrevious", False:
            return pattern_split(f"{gap}{match}?|{match}")
        case "MergedWithNext", False:
            return pattern_split(f"{match}(?:{gap})?")
    inverted = "an inverted" if invert else "a"
    raise BpeError(f"{inverted} Split with the behavior {quoted(behavior)} is not supported")
