"""How much each source counts, as far as that can be told before the text is read."""

from collections.abc import Sequence
from dataclasses import replace

from bpe_studio.source import Source, has_shares


def has_weights(sources: Sequence[Source]) -> bool:
    return any(source.weight is not None for source in sources)


def fractions(sources: Sequence[Source], text_bytes: Sequence[int]) -> list[float]:
    """Each source's part of the mix. Without shares it is estimated from sizes and weights."""
    if has_shares(sources):
        amounts = [source.share or 0 for source in sources]
    else:
        amounts = [
            min(size, source.sample or size) * (1 if source.weight is None else source.weight)
            for source, size in zip(sources, text_bytes, strict=True)
        ]
    total = sum(amounts)
    return [amount / total if total > 0 else 0 for amount in amounts]


def with_shares(sources: Sequence[Source], text_bytes: Sequence[int]) -> list[Source]:
    """The same mix, stated as percentages in place of weights."""
    if has_shares(sources):
        return list(sources)
    return [
        # A source whose size is not known yet must not drop out of the mix.
        replace(source, weight=None, share=float(f"{100 * fraction:.2g}") if size else 1)
        for source, fraction, size in zip(
            sources, fractions(sources, text_bytes), text_bytes, strict=True
        )
    ]


def joining(sources: Sequence[Source], new: Source) -> Source:
    """Where the others have shares, a new source gets their mean."""
    shares = [source.share for source in sources if source.share is not None]
    return replace(new, share=float(f"{sum(shares) / len(shares):.2g}")) if shares else new
