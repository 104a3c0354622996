"""Hugging Face's `tokenizer.json`, with the settings that transformers keeps beside it.

{"added_tokens": [...], "normalizer": null, "pre_tokenizer": {"type": "ByteLevel"},
 "model": {"type": "BPE", "vocab": {"h": 0, "i": 1, "hi": 2}, "merges": [["h", "i"]]}}
"""

import re

import msgspec

from bpe_studio.formats import gct
from bpe_studio.formats.documents import blaming, decode, read_head, read_json
from bpe_studio.formats.huggingface import reader, writer
from bpe_studio.formats.huggingface.companions import Companions, companion_names
from bpe_studio.formats.huggingface.destination import check_beside
from bpe_studio.formats.names import CONFIG, MERGES_TEXT, TOKENIZER, VOCAB
from bpe_studio.formats.registry import Format, Given
from bpe_studio.formats.storage import Folder
from bpe_studio.model import Model
from bpe_studio.recipes import BYTE_LEVEL, SENTENCEPIECE

_HEAD = re.compile(
    r'\s*\{.*("added_tokens"\s*:\s*\[|"pre_tokenizer"\s*:|"model"\s*:\s*\{.*"(vocab|merges)"\s*:\s*[\[{])',
    re.DOTALL,
)


class HuggingFace(Format):
    name = "huggingface"
    title = "Hugging Face"
    purpose = "tokenizer.json, for transformers, tokenizers and the many tools that read it."
    file_names = (TOKENIZER, CONFIG)
    claims = (TOKENIZER,)
    example = """
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained($folder)
        ids = tokenizer.encode("Hello, world!", add_special_tokens=False)
    """

    def recognises(self, folder: Folder, name: str) -> bool:
        return bool(_HEAD.match(read_head(folder.find(name))))

    def files(self, folder: Folder, name: str) -> set[str]:
        pair = (VOCAB, MERGES_TEXT) if folder.has(VOCAB, MERGES_TEXT) else ()
        return {name, *pair, *companion_names(folder)} if name == TOKENIZER else {name}

    def read(self, folder: Folder, name: str, given: Given) -> Model:
        companions = Companions.read(folder) if name == TOKENIZER else Companions()
        path = folder.require(name)
        with blaming(path):
            document = decode(read_json(path), dict[str, msgspec.Raw])
            # A GCT file has the same name, and may not show what it is in its first lines.
            is_gct = "model" not in document
            return gct.model_of(document) if is_gct else reader.read(document, companions)

    def check(self, model: Model) -> None:
        writer.check(model)

    def check_destination(self, folder: Folder, model: Model | None, replaced: set[str]) -> None:
        check_beside(folder, model, replaced)

    def write(self, model: Model) -> dict[str, bytes]:
        return writer.files(model)

    def reopens(self, model: Model) -> bool:
        return model.recipe in (BYTE_LEVEL, SENTENCEPIECE)
