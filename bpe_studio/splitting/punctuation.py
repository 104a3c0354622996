"""Hugging Face's `Punctuation` step, as a split."""

from functools import cache

from bpe_studio.splitting.splits import Split
from bpe_studio.splitting.unicode import stored_classes


@cache
def punctuation_split() -> Split:
    """Matches one punctuation character: ASCII's, symbols included, or Unicode 8's.

    The class is spelled out, so that it means the same in every engine.
    """
    runs = stored_classes()["punctuation"].reshape(-1, 2).tolist()
    return Split(f"[{''.join(f'{_spelled(start)}-{_spelled(end - 1)}' for start, end in runs)}]")


def _spelled(point: int) -> str:
    return chr(point) if point > 0xFFFF else f"\\u{point:04x}"
