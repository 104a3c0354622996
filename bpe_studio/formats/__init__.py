"""Models on disk: BPE Studio's own folder, and the formats of other libraries."""

from bpe_studio.formats.finding import Identity, identify
from bpe_studio.formats.folder import ModelFolder
from bpe_studio.formats.gct import Gct
from bpe_studio.formats.gguf import Gguf
from bpe_studio.formats.gpt2 import Gpt2
from bpe_studio.formats.huggingface import HuggingFace
from bpe_studio.formats.loading import load_model, load_tier_models
from bpe_studio.formats.registry import FORMATS, Format, export_formats, register
from bpe_studio.formats.saving import WouldReplace, check_output_folder, export_model, save_model
from bpe_studio.formats.sentencepiece.model_file import SentencePiece
from bpe_studio.formats.tekken import Tekken
from bpe_studio.formats.tiktoken import Tiktoken, check_extendable

register(ModelFolder(), HuggingFace(), Gpt2(), Tiktoken(), Gct(), Tekken(), SentencePiece(), Gguf())

__all__ = [
    "FORMATS",
    "Format",
    "Identity",
    "WouldReplace",
    "check_extendable",
    "check_output_folder",
    "export_formats",
    "export_model",
    "identify",
    "load_model",
    "load_tier_models",
    "register",
    "save_model",
]
