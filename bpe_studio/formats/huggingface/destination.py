"""Files that make transformers read a folder's tokenizer otherwise than it was written."""

from contextlib import suppress

from bpe_studio.errors import BpeError
from bpe_studio.formats.huggingface.companions import companion_names, parse_settings
from bpe_studio.formats.storage import Folder
from bpe_studio.model import Model
from bpe_studio.splitting.splits import SPLITS

# For these types of model, transformers 5 takes only the tokens and merges from our files.
# The split and the normalizers are those of a class of its own.
_IMPOSED: dict[str, tuple[str, tuple[str, ...]]] = {
    "qwen2": ("qwen2", ("NFC",)),
    **dict.fromkeys(
        ("qwen3_5", "qwen3_5_moe", "qwen3_5_moe_text", "qwen4_exp"), ("qwen3.5", ("NFC",))
    ),
    "hyperclovax_vision_v2": ("gpt2", ()),
    "siglip2": ("Gemma", ()),
}


def check_beside(folder: Folder, model: Model | None, replaced: set[str]) -> None:
    if name := min(filter(folder.has, companion_names(folder) - replaced), default=None):
        raise BpeError(
            f"the {name} there is not part of a model, and transformers would apply it to this "
            "one; move it, or choose another folder"
        )
    if model is None or (model_type := _model_type(folder)) not in _IMPOSED:
        return
    split, normalizers = _IMPOSED[model_type]
    own = model.conventions
    is_alike = model.split == SPLITS.get(split, "") and own.normalizers == normalizers
    if not is_alike or own.presplits or own.ignore_merges:
        raise BpeError(
            f"its config.json is for a {model_type} model, for which transformers 5 uses the "
            f"{split} split{' and NFC' if normalizers else ''} whatever the files say, and so "
            "would give other IDs; keep this tokenizer in a folder of its own"
        )


def _model_type(folder: Folder) -> str:
    with suppress(BpeError):
        return str(parse_settings(folder, "config.json").get("model_type"))
    return ""
