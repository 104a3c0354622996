"""The steps that make up the normalizer, pre-tokenizer and decoder of `tokenizer.json`."""

from collections.abc import Iterator
from typing import Any

from bpe_studio.formats.documents import convert

Step = dict[str, Any]


def sequence(key: str, steps: list[Step]) -> Step | None:
    if len(steps) > 1:
        return {"type": "Sequence", key: steps}
    return steps[0] if steps else None


def steps_of(component: object, key: str) -> Iterator[Step]:
    """The steps of a component in order, with every `Sequence` opened up."""
    if component is None:
        return
    step = convert(component, Step)
    if convert(step.get("type"), str) != "Sequence":
        yield step
        return
    for inner in convert(step.get(key), list[Step]):
        yield from steps_of(inner, key)


def isolating(pattern: str) -> Step:
    """The pre-tokenizer that makes a piece of each match, and of the text between matches."""
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}


def replacing(pattern: dict[str, str], content: str) -> Step:
    return {"type": "Replace", "pattern": pattern, "content": content}
