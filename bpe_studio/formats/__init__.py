"""Models on disk: BPE Studio's own folder, and the formats of other libraries."""

from bpe_studio.formats.exports import EXPORT_FORMATS, ExportFormat
from bpe_studio.formats.loading import (
    has_tiers,
    load_model,
    load_tier_models,
    looks_like_model,
    needs_split,
)
from bpe_studio.formats.saving import (
    export_model,
    holds_model,
    save_model,
)

__all__ = [
    "EXPORT_FORMATS",
    "ExportFormat",
    "export_model",
    "has_tiers",
    "holds_model",
    "load_model",
    "load_tier_models",
    "looks_like_model",
    "needs_split",
    "save_model",
]
