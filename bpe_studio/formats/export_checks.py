"""What several formats cannot hold. Each error completes "this format would change the IDs: "."""

from dataclasses import replace

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import quoted
from bpe_studio.model import Model
from bpe_studio.recipes import BYTE_LEVEL


def as_byte_level(model: Model) -> Model:
    """The model with GPT-2's names for its tokens, if its recipe differs in nothing else."""
    recipe = model.recipe
    if recipe.spacing.marker or recipe.alphabet.by_character or model.is_longest_match:
        raise BpeError(f"it has no place for the recipe {recipe.name}")
    return model if recipe == BYTE_LEVEL else replace(model, recipe=BYTE_LEVEL, stored_names=None)


def check_is_plain_byte_level(model: Model) -> None:
    """Refuses a model that takes more than bytes, one split, merges and special tokens."""
    conventions = as_byte_level(model).conventions
    features = {
        "normalizer": conventions.normalizers,
        "second pre-tokenizer": conventions.presplits,
        "prefix space": conventions.add_prefix_space,
        "added tokens that are not special": not all(t.special for t in model.added_tokens),
    }
    for feature, used in features.items():
        if used:
            raise BpeError(f"it has no place for this model's {feature}")


def check_matched_plainly(model: Model) -> None:
    for token in model.added_tokens:
        if token.depends_on_context:
            raise BpeError(f"it cannot match {quoted(token.text)} by what surrounds it")


def check_names_are_mapped(model: Model) -> None:
    """Other programs find a merge's result by joining names, so none may have gained a space."""
    for name, token in zip(model.names, model.tokens, strict=True):
        if name and token and name.endswith(" ") and not token.endswith(name.encode()):
            raise BpeError(
                f"the special token {quoted(name.rstrip(' '))} is spelled like a learned token"
            )
