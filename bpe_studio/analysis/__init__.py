"""Facts about tokenizers: metrics, vocabulary, and why a word splits as it does."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bpe_studio.analysis.checkup import health
    from bpe_studio.analysis.comparison import compare
    from bpe_studio.analysis.evaluation import evaluate
    from bpe_studio.analysis.explanation import explain

__all__ = ["compare", "evaluate", "explain", "health"]
_MODULES = {
    "compare": "comparison",
    "evaluate": "evaluation",
    "explain": "explanation",
    "health": "checkup",
}


def __getattr__(name: str) -> Any:
    # On first use, so that the window can show tokens' text before it has imported Numba.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
