"""Reading a model's roles and other chat settings."""

from bpe_studio.chat.settings import CHATML, ChatSettings
from bpe_studio.chat.templates import CHATML_TEMPLATE
from bpe_studio.formats.huggingface.config import (
    name_of,
    named_templates,
    stated_settings,
    tokenizer_config,
)
from bpe_studio.formats.huggingface.framing import frame_of
from bpe_studio.limits import HIGHEST_COUNT
from bpe_studio.model import Model

ROLES = ("bos", "eos", "pad", "unk")


def roles(model: Model) -> dict[str, str]:
    """The token in each role that has one, as transformers will see it."""
    config = tokenizer_config(model)
    return {role: name for role in ROLES if (name := config.get(f"{role}_token"))}


def guessed_roles(model: Model) -> set[str]:
    """The roles that nobody stated, and that follow only from a special token's name."""
    stated = stated_settings(model)
    return {
        role for role, name in roles(model).items() if name_of(stated.get(f"{role}_token")) != name
    }


def current_settings(model: Model) -> ChatSettings:
    tokens, frame, stated = roles(model), frame_of(model), stated_settings(model)
    template, length = named_templates(model).get("default"), stated.get("model_max_length")
    # transformers writes 10**30 for no limit.
    has_limit = type(length) is int and 0 < length <= HIGHEST_COUNT
    return ChatSettings(
        bos_token=tokens.get("bos"),
        eos_token=tokens.get("eos"),
        pad_token=tokens.get("pad"),
        add_bos=bool(frame.before),
        add_eos=bool(frame.after),
        chat_template=CHATML if template == CHATML_TEMPLATE else template,
        model_max_length=length if has_limit else None,
    )
