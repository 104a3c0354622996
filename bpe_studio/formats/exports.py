"""The formats that a model can be exported to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template
from textwrap import dedent

from bpe_studio.errors import BpeError
from bpe_studio.formats import gct, gpt2, huggingface_writer, tiktoken
from bpe_studio.model import Model


@dataclass(frozen=True)
class ExportFormat:
    name: str
    title: str
    purpose: str
    files: Callable[[Model], Mapping[str, bytes]]
    """Raises `BpeError` as `check` does."""
    check: Callable[[Model], None] | None
    """Raises `BpeError` if the format would change the model's IDs. None for a conversion."""
    example: str

    def obstacle(self, model: Model) -> str | None:
        try:
            if self.check:
                self.check(model)
        except BpeError as error:
            return str(error)
        return None

    def refusal(self, model: Model) -> str | None:
        """Why this format cannot hold the model, and what can; None if it can."""
        if (obstacle := self.obstacle(model)) is None:
            return None
        if not model.recipe.has_merges:
            return f"{self.name} needs merges, and this model has none; export to gct"
        exact = (other for other in EXPORT_FORMATS.values() if other.check and other is not self)
        working = next((other.name for other in exact if other.obstacle(model) is None), None)
        advice = f"export to {working}" if working else "save the model folder, or convert to gct"
        return f"{self.name} would change the IDs: {obstacle}; {advice}"

    def snippet(self, folder: Path) -> str:
        """Lines of Python that load what was exported to `folder`."""
        return Template(dedent(self.example).strip()).substitute(folder=repr(str(folder)))


_TRANSFORMERS_EXAMPLE = """
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained($folder)
    ids = tokenizer.encode("Hello, world!", add_special_tokens=False)
"""
_TIKTOKEN_EXAMPLE = """
    import base64, json, pathlib, tiktoken

    folder = pathlib.Path($folder)
    # Not load_tiktoken_bpe: it caches by path, and would miss a later export to this folder.
    lines = (folder / "tokenizer.tiktoken").read_bytes().splitlines()
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, lines)}
    settings = json.loads((folder / "tiktoken.json").read_bytes())
    tokenizer = tiktoken.Encoding(folder.name, mergeable_ranks=ranks, **settings)
    ids = tokenizer.encode("Hello, world!")
"""
_GCT_EXAMPLE = """
    import bpe_studio

    tokenizer = bpe_studio.load($folder)
    ids = tokenizer.encode("Hello, world!")
"""

EXPORT_FORMATS: Mapping[str, ExportFormat] = {
    export.name: export
    for export in (
        ExportFormat(
            "huggingface",
            "Hugging Face",
            "tokenizer.json, for transformers, tokenizers and the many tools that read it.",
            huggingface_writer.files,
            huggingface_writer.check,
            _TRANSFORMERS_EXAMPLE,
        ),
        ExportFormat(
            "gpt2",
            "GPT-2",
            "vocab.json and merges.txt, for tools that expect GPT-2's own pair of files.",
            gpt2.files,
            gpt2.check,
            _TRANSFORMERS_EXAMPLE,
        ),
        ExportFormat(
            "tiktoken",
            "tiktoken",
            "A file of ranks with its pattern, for OpenAI's tiktoken and its ports.",
            tiktoken.files,
            tiktoken.check,
            _TIKTOKEN_EXAMPLE,
        ),
        ExportFormat(
            "gct",
            "Longest match (GCT)",
            "A vocabulary without merges. From a BPE model this is a conversion: the IDs change.",
            gct.files,
            None,
            _GCT_EXAMPLE,
        ),
    )
}
