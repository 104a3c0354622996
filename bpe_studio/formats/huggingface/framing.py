"""The post-processor, with which Hugging Face puts tokens before and after a text."""

from dataclasses import replace
from typing import Any, NamedTuple

from bpe_studio.formats.huggingface.steps import Step, sequence
from bpe_studio.model import Model


class Frame(NamedTuple):
    """The names of the tokens around one text."""

    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


def frame_of(model: Model) -> Frame:
    for step in _steps(model):
        match step:
            case {"cls": [str() as first, _], "sep": [str() as last, _]}:
                return Frame((first,), (last,))
            case {"single": list() as parts} if None in (names := list(map(_token_of, parts))):
                text = names.index(None)
                return Frame(*(tuple(filter(None, side)) for side in (names[:text], names[text:])))
    return Frame()


def with_frame(model: Model, frame: Frame) -> Model:
    """Names that are not added tokens of the model are left out."""
    ids = {token.text: token.id for token in model.added_tokens}

    def framed(text: str, type_id: int) -> list[Step]:
        before, after = (
            [{"SpecialToken": {"id": name, "type_id": type_id}} for name in side if name in ids]
            for side in frame
        )
        return [*before, {"Sequence": {"id": text, "type_id": type_id}}, *after]

    # A ByteLevel step adds no token, but it decides the offsets.
    steps = [step for step in _steps(model) if step.get("type") == "ByteLevel"]
    if used := sorted(ids.keys() & {*frame.before, *frame.after}):
        listed = {name: {"id": name, "ids": [ids[name]], "tokens": [name]} for name in used}
        template = {"single": framed("A", 0), "pair": framed("A", 0) + framed("B", 1)}
        steps.append({"type": "TemplateProcessing", **template, "special_tokens": listed})
    return with_extras(model, post_processor=sequence("processors", steps))


def with_extras(model: Model, **changed: Any) -> Model:
    """The model with these parts of Hugging Face's files. An empty one is removed."""
    extras = {key: value for key, value in {**model.conventions.extras, **changed}.items() if value}
    return replace(model, conventions=replace(model.conventions, extras=extras))


def _steps(model: Model) -> list[Step]:
    match model.conventions.extras.get("post_processor"):
        case {"processors": list() as steps}:
            return [step for step in steps if isinstance(step, dict)]
        case dict() as step:
            return [step]
    return []


def _token_of(part: object) -> str | None:
    match part:
        case {"SpecialToken": {"id": str() as name}}:
            return name
    return None
