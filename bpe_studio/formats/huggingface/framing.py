"""The post-processor, with which Hugging Face puts tokens before and after a text."""

from typing import Any

from bpe_studio.model import Model


def framed(model: Model, first: str | None, last: str | None) -> dict[str, Any] | None:
    """The model's post-processor, changed to add these two tokens. Either may be None."""
    ids = {token.text: token.id for token in model.added_tokens}

    def frame(text: str, type_id: int) -> list[dict[str, Any]]:
        before, after = (
            [{"SpecialToken": {"id": name, "type_id": type_id}}] if name in ids else []
            for name in (first, last)
        )
        return [*before, {"Sequence": {"id": text, "type_id": type_id}}, *after]

    # A ByteLevel step adds no token, but it decides the offsets.
    steps = [step for step in _steps(model) if step.get("type") == "ByteLevel"]
    if used := [name for name in (first, last) if name in ids]:
        listed = {name: {"id": name, "ids": [ids[name]], "tokens": [name]} for name in used}
        template = {"single": frame("A", 0), "pair": frame("A", 0) + frame("B", 1)}
        steps.append({"type": "TemplateProcessing", **template, "special_tokens": listed})
    return {"type": "Sequence", "processors": steps} if steps[1:] else next(iter(steps), None)


def _steps(model: Model) -> list[dict[str, Any]]:
    match model.conventions.extras.get("post_processor"):
        case {"processors": list() as steps}:
            return [step for step in steps if isinstance(step, dict)]
        case dict() as step:
            return [step]
    return []
