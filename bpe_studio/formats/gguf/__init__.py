"""The tokenizer in a GGUF file, which is llama.cpp's format for whole models.

tokenizer.ggml.model = "gpt2"        tokenizer.ggml.tokens = ["h", "i", "hi", "<end>"]
tokenizer.ggml.pre = "qwen2"         tokenizer.ggml.token_type = [1, 1, 1, 3]
tokenizer.ggml.eos_token_id = 3      tokenizer.ggml.merges = ["h i"]
"""

from contextlib import suppress

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, read_start, refuse_pointer
from bpe_studio.formats.gguf import reader, writer
from bpe_studio.formats.gguf.metadata import MAGIC, dump_header, read_header
from bpe_studio.formats.registry import Format, Given
from bpe_studio.formats.storage import Folder
from bpe_studio.model import Model

_FILE = "tokenizer.gguf"
_VERSION, _TENSOR_COUNT = slice(4, 8), slice(8, 16)


class Gguf(Format):
    name = "gguf"
    title = "GGUF"
    purpose = "The vocabulary, roles and template for llama.cpp, with no tensors."
    file_names = (_FILE,)
    claims = ("*.gguf",)
    takes_split = True

    def recognises(self, folder: Folder, name: str) -> bool:
        start = read_start(folder.find(name))
        return start.startswith(MAGIC) and b"\0\0" in start[_VERSION]

    def files(self, folder: Folder, name: str) -> set[str]:
        """A file with weights in it is never ours to replace."""
        return set() if any(read_start(folder.find(name))[_TENSOR_COUNT]) else {name}

    def needs_split(self, folder: Folder, name: str) -> bool:
        with suppress(BpeError):
            entries = reader.Entries(read_header(folder.require(name)))
            return entries.get("model", str) == "gpt2" and reader.splitter_of(entries) is None
        return False

    def read(self, folder: Folder, name: str, given: Given) -> Model:
        path = folder.require(name)
        with blaming(path):
            refuse_pointer(path)
            return reader.read(reader.Entries(read_header(path)), given.split)

    def check(self, model: Model) -> None:
        writer.entries(model)

    def write(self, model: Model) -> dict[str, bytes]:
        return {_FILE: dump_header(writer.entries(model))}

    def reopens(self, model: Model) -> bool:
        return not _normalizing(model)

    def note(self, model: Model) -> str | None:
        notes = []
        if not model.conventions.metaspace:
            notes.append(
                "llama.cpp's converter does not recognise a new vocabulary: to convert a model "
                f"with this one, have its get_vocab_base_pre return {writer.split_name(model)!r}"
            )
        if steps := _normalizing(model):
            notes.append(f"llama.cpp never normalizes, so normalize its text first, by {steps}")
        return "; ".join(notes) or None


def _normalizing(model: Model) -> str:
    steps: list[str] = list(model.conventions.normalizers)
    metaspace = model.conventions.metaspace_rules
    steps += ["SentencePiece's map of characters"] if metaspace.character_map else []
    steps += ["removing extra spaces"] if metaspace.collapses_spaces else []
    return " and ".join(steps)
