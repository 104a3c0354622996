"""How a model was made, in words, as far as the model itself records it."""

from bpe_studio.model import Model
from bpe_studio.sizes import byte_size

WHY_IT_ENDED = {
    "size": "Reached the size asked for.",
    "no-pairs": "No pair was left to merge.",
    "min-count": "No pair left is as frequent as the minimum count.",
    "limit": "The tokens' text reached its limit: set Longest token, or raise Minimum count.",
    "stopped": "Stopped, with the merges so far.",
}
_LONGEST_PATTERN = 400


def base_size(model: Model) -> int:
    """The size of the model that this one extends, or else its own."""
    history = model.history
    if history is None or not history.is_extension:
        return model.size
    return model.size - len(history.saved)


def model_facts(model: Model) -> dict[str, str]:
    facts = {"Size": f"{model.size:,} tokens", "Recipe": model.recipe.name}
    if split := model.split:
        is_long = len(split.pattern) > _LONGEST_PATTERN
        facts["Split"] = split.name or split.pattern[:_LONGEST_PATTERN] + "…" * is_long
    if normalizers := model.conventions.normalizers:
        facts["Normalizer"] = ", ".join(normalizers)
    facts["Special tokens"] = f"{len(model.special_tokens):,}"
    if (base := base_size(model)) < model.size:
        facts["Extends"] = f"A model of {base:,} tokens"
    if history := model.history:
        longest = history.max_token_length
        if history.first_phrase is not None:
            facts["Phrases"] = f"The last {len(history.counts) - history.first_phrase:,} merges"
        facts |= {
            "Text": f"{byte_size(history.text_bytes)}, {history.distinct_pieces:,} distinct pieces",
            "Minimum count": f"{history.min_count:,}",
            "Ties": history.ties,
            "Longest token": f"{longest:,} bytes" if longest else "No bound",
            **({"Whole characters": "Yes"} if history.whole_characters else {}),
            "Rare tokens": f"{len(history.rare_steps()):,} occurred fewer than ten times",
            "Ending": WHY_IT_ENDED[history.stop_reason],
        }
    return facts
