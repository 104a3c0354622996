"""The chat settings, declared once for training and for changing a finished tokenizer."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from bpe_studio import limits
from bpe_studio.errors import BpeError, whole_number
from bpe_studio.options import checked_names, declared, option, typed

CHATML = "chatml"
CHATML_TOKENS = ("<|im_start|>", "<|im_end|>")
_RESERVED = re.compile(r"<\|reserved_([0-9]{1,9})\|>")


@dataclass(frozen=True, kw_only=True)
class ChatSettings:
    """None leaves a setting as it is. An empty string removes a role or the template."""

    reserved_tokens: int | None = option(
        "This many more special tokens, <|reserved_0|> and on.",
        "N",
        int,
        least=0,
        affects_counts=True,
    )
    bos_token: str | None = option(
        "The special token that begins a text.", "NAME", affects_counts=True
    )
    eos_token: str | None = option(
        "The special token that ends a text.", "NAME", affects_counts=True
    )
    pad_token: str | None = option(
        "The special token that pads a batch.", "NAME", affects_counts=True
    )
    add_bos: bool | None = option("Whether other libraries put BOS before a text.", type=bool)
    add_eos: bool | None = option("Whether other libraries put EOS after a text.", type=bool)
    chat_template: str | None = option(f"Jinja text, or {CHATML}.", "TEMPLATE", affects_counts=True)
    model_max_length: int | None = option(
        "The most tokens that the model takes, for transformers.", "N", int, least=1
    )

    def given(self) -> dict[str, Any]:
        """The chat settings that are not None."""
        values = {name: getattr(self, name) for name in declared(ChatSettings)}
        return {name: value for name, value in values.items() if value is not None}

    def brought_specials(self, existing: Collection[str]) -> list[str]:
        """The special tokens that these settings need beyond the existing ones, in ID order."""
        template_tokens = CHATML_TOKENS if self.chat_template == CHATML else ()
        needed = dict.fromkeys((self.bos_token, self.eos_token, self.pad_token, *template_tokens))
        names = [name for name in needed if name and name not in existing]
        count = self.reserved_tokens or 0
        whole_number("reserved_tokens", count, least=0, most=limits.VOCABULARY_SIZE)
        taken = (int(found[1]) for found in map(_RESERVED.fullmatch, existing) if found)
        first = max(taken, default=-1) + 1
        reserved = [f"<|reserved_{number}|>" for number in range(first, first + count)]
        return [name for name in names if name not in reserved] + reserved


@dataclass(frozen=True, kw_only=True)
class Changes(ChatSettings):
    """All that can change in a tokenizer without training. No existing ID moves."""

    special_tokens: Collection[str] | None = option("Special tokens to add.", "NAME", object)
    added_tokens: Collection[str] | None = option(
        "Ordinary tokens to add, which are matched wherever their text occurs.", "TEXT", object
    )
    rename: Mapping[str, str] | None = option(
        "New names for special or added tokens.", "OLD=NEW", object
    )

    @classmethod
    def of(cls, settings: ChatSettings | None = None, **values: Any) -> "Changes":
        """From some settings and a user's keywords, whose names and types are checked."""
        values = typed(cls, (settings.given() if settings else {}) | values)
        for name in ("special_tokens", "added_tokens"):
            if values.get(name) is not None:
                values[name] = checked_names(name, values[name])
        if (rename := values.get("rename")) is not None:
            if not isinstance(rename, Mapping):
                raise BpeError(f"rename must map old names to new ones, not {rename!r:.60}")
            old, new = (
                checked_names("rename", list(rename)),
                checked_names("rename", list(rename.values())),
            )
            values["rename"] = dict(zip(old, new, strict=True))
        return cls(**values)
