"""What a scorecard can show, one at a time. docs/analysis.md defines each."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # `--help` lists the measures, and should not wait for NumPy.
    from bpe_studio.analysis.metrics import Evaluation


class Measure(NamedTuple):
    title: str
    meaning: str
    style: str
    """A template for one value."""
    is_higher_better: bool = False
    field: str = "tokens"
    """The field of `Evaluation` that it reads."""

    @property
    def is_relative(self) -> bool:
        return self.style == _TIMES

    def of(self, row: "Evaluation") -> float | None:
        value: float | None = getattr(row, self.field)
        return value if row.bytes else None

    def shown(self, value: float | None) -> str:
        return "–" if value is None else self.style.format(value)


RELATIVE, RELATIVE_TO_MODEL = "relative", "relative_to_model"
_TIMES, _WHOLE, _DECIMAL = "{:,.2f}×", "{:,}", "{:,.2f}"

OF_ONE_ROW: Mapping[str, Measure] = {
    measure.field: measure
    for measure in (
        Measure("Tokens", "The length of the encoded text. Lower is cheaper.", _WHOLE),
        Measure(
            "Bytes per token",
            "Higher is cheaper. It flatters scripts with long characters, "
            "so compare along a row only.",
            _DECIMAL,
            True,
            "bytes_per_token",
        ),
        Measure(
            "Characters per token",
            "Higher is cheaper. A character says more in some scripts, "
            "so compare along a row only.",
            _DECIMAL,
            True,
            "characters_per_token",
        ),
        Measure(
            "Tokens per word",
            "Lower is cheaper. It says little about scripts with few spaces.",
            _DECIMAL,
            field="tokens_per_word",
        ),
        Measure(
            "Vocabulary used",
            "The part of the vocabulary that occurs. It grows with the length of the text.",
            "{:.1%}",
            True,
            "vocabulary_used",
        ),
        Measure(
            "Rényi efficiency",
            "How evenly the tokens are used, from 0 to 1.",
            "{:.3f}",
            True,
            "renyi_efficiency",
        ),
        Measure(
            "Cut characters",
            "Characters that are spread over several tokens.",
            _WHOLE,
            field="cut_characters",
        ),
        Measure(
            "Unknown characters",
            "Characters that training never saw, and that become the unknown token.",
            _WHOLE,
            field="unknown_tokens",
        ),
        Measure("Dropped bytes", "Text that no token stands for.", _WHOLE, field="dropped_bytes"),
    )
}
MEASURES: Mapping[str, Measure] = {
    RELATIVE: Measure("Relative cost", "Lower is cheaper.", _TIMES),
    RELATIVE_TO_MODEL: Measure("Relative to one model", "Lower is cheaper.", _TIMES),
    **OF_ONE_ROW,
}
GINI = Measure(
    "Gini coefficient",
    "How unequal the languages' costs are: 0 if all cost the same, and at most 1.",
    "{:.3f}",
)
