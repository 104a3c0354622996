"""`tokenizer.json` version 2.0, which tokenizers 1 saves, as the version 1.0 that means the same.

Version 2.0 has `model.byte_level` in place of a ByteLevel step, a `piece_normalizer` for the space
that is put first, a syntax for each pattern, and IDs in place of names in the post-processor.
"""

from typing import Any

import msgspec

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, convert, decode, parse, quoted
from bpe_studio.formats.huggingface.companions import Companions
from bpe_studio.formats.huggingface.steps import Step, sequence, steps_of
from bpe_studio.formats.patterns import Engine, exported_pattern, imported_split
from bpe_studio.formats.vocabulary import parse_ids
from bpe_studio.splitting.splits import SPLITS

Document = dict[str, msgspec.Raw]


class _Model(msgspec.Struct):
    byte_level: bool = False
    vocab: msgspec.Raw = msgspec.Raw(b"{}")


class _Part(msgspec.Struct):
    """A part of a post-processor's template: some tokens, or the text A or B."""

    ids: list[int] = []
    seq: str | None = None
    type_id: int = 0


def as_version_1(document: Document, companions: Companions) -> tuple[Document, Companions]:
    parts: dict[str, Any] = {}
    for key in document.keys() - {"model"}:
        with blaming(key):
            parts[key] = parse(document[key], object)
    with blaming("model"):
        model = decode(document["model"], _Model)
    with blaming("added_tokens"):
        added = convert(parts.get("added_tokens") or [], list[Step])
    with blaming("pre_tokenizer"):
        steps = list(map(_older_step, steps_of(parts.get("pre_tokenizer"), "pretokenizers")))
    with blaming("piece_normalizer"):
        steps = _with_spacing(steps, parts.get("piece_normalizer"), model.byte_level)
    with blaming("post_processor"):
        parts["post_processor"] = _older_template(parts.get("post_processor"), model, added)
    with blaming("role_to_token"):
        roles = convert(parts.get("role_to_token") or {}, dict[str, str])
    for key, inner in (("normalizer", "normalizers"), ("decoder", "decoders")):
        with blaming(key):
            parts[key] = sequence(inner, list(map(_older_step, steps_of(parts.get(key), inner))))
    parts |= {
        "version": "1.0",
        "pre_tokenizer": sequence("pretokenizers", steps),
        "added_tokens": [
            each | {"special": True} if each.get("control") else each for each in added
        ],
    }
    older = {key: msgspec.Raw(msgspec.json.encode(part)) for key, part in parts.items()}
    return document | older, Companions(roles | companions.config, companions.added)


def _older_step(step: Step) -> Step:
    match step:
        case {"pattern": {"Regex": {"pattern": str() as pattern, **rest}}}:
            if rest.get("syntax") != "oniguruma":  # The other engine is tiktoken's too.
                split = imported_split(pattern, Engine.TIKTOKEN)
                pattern = exported_pattern(split, Engine.HUGGING_FACE)
            step = step | {"pattern": {"Regex": pattern}}
    return {"behavior": "Isolated", "invert": False} | step if step["type"] == "Split" else step


def _with_spacing(steps: list[Step], spacing: object, is_byte_level: bool) -> list[Step]:
    """The pre-tokenizer's steps, with the one that deals with spaces in version 1.0."""

    def is_only(pattern: dict[str, str], behavior: str) -> bool:
        return steps == [
            {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": False}
        ]

    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False}
    match spacing:
        case None:
            return [*steps, byte_level] if is_byte_level else steps
        case {"type": "PrefixSpace"} if is_byte_level:
            if not steps or is_only({"Regex": SPLITS["gpt2"].pattern}, "Isolated"):
                return [byte_level | {"add_prefix_space": True, "use_regex": bool(steps)}]
        case {"type": "Metaspace", "replacement": str() as mark, "prepend": scheme, **rest}:
            is_plain = rest.get("whitespace_match", "only_space") == "only_space"
            if is_plain and (not steps or is_only({"String": mark}, "MergedWithNext")):
                older = {"replacement": mark, "prepend_scheme": scheme, "split": bool(steps)}
                return [{"type": "Metaspace", **older}]
    kind = convert(spacing, Step).get("type")
    raise BpeError(f"{quoted(kind)} is not supported with these options or this pre-tokenizer")


def _older_template(processor: object, model: _Model, added: list[Step]) -> Step | None:
    if processor is None:
        return None
    step = convert(processor, Step)
    if step.get("type") != "TemplateProcessing":
        raise BpeError(f"{quoted(step.get('type'))} is not supported")
    names = {id_: name for name, id_ in parse_ids(model.vocab, last_wins=True).items()}
    names |= {convert(each.get("id"), int): convert(each.get("content"), str) for each in added}
    tokens: dict[str, Step] = {}
    templates: dict[str, list[Step]] = {"single": [], "pair": []}
    for key, template in templates.items():
        for part in convert(step.get(key) or [], list[_Part]):
            if part.seq:
                template.append({"Sequence": {"id": part.seq, "type_id": part.type_id}})
            for token_id in part.ids:
                if (name := names.get(token_id)) is None:
                    raise BpeError(f"no token has the ID {token_id}")
                template.append({"SpecialToken": {"id": name, "type_id": part.type_id}})
                tokens[name] = {"id": name, "ids": [token_id], "tokens": [name]}
    return {"type": "TemplateProcessing", **templates, "special_tokens": tokens}
