"""Any BPE model as Hugging Face's `tokenizer.json` and `tokenizer_config.json`, with equal IDs."""

from typing import Any

from bpe_studio.formats.documents import dump
from bpe_studio.formats.huggingface.companions import AddedEntry
from bpe_studio.formats.huggingface.config import tokenizer_config
from bpe_studio.formats.huggingface.pipelines import pipeline_of
from bpe_studio.formats.huggingface.steps import sequence
from bpe_studio.formats.merges import first_of_each_pair, named_pairs
from bpe_studio.formats.names import CONFIG, TOKENIZER
from bpe_studio.formats.vocabulary import named_ids
from bpe_studio.model import Model


def check(model: Model) -> None:
    pipeline_of(model)


def files(model: Model) -> dict[str, bytes]:
    return {TOKENIZER: dump(document(model)), CONFIG: dump(tokenizer_config(model))}


def document(model: Model) -> dict[str, Any]:
    pipeline, extras = pipeline_of(model), model.conventions.extras
    added = model.added_tokens if pipeline.added_tokens is None else pipeline.added_tokens
    return {
        "version": "1.0",
        "truncation": extras.get("truncation"),
        "padding": extras.get("padding"),
        "added_tokens": [AddedEntry.of(token) for token in sorted(added, key=lambda t: t.id)],
        "normalizer": sequence("normalizers", pipeline.normalizers),
        "pre_tokenizer": sequence("pretokenizers", pipeline.pre_tokenizers),
        "post_processor": extras.get("post_processor"),
        "decoder": extras.get("decoder") or sequence("decoders", pipeline.decoders),
        "model": {
            "type": "BPE",
            "dropout": None,
            "unk_token": model.recipe.alphabet.unknown,
            "continuing_subword_prefix": None,
            "end_of_word_suffix": None,
            "fuse_unk": False,
            "byte_fallback": False,
            "ignore_merges": model.conventions.ignore_merges,
            **pipeline.options,
            "vocab": named_ids(pipeline.names),
            "merges": named_pairs(first_of_each_pair(model.applied_merges), pipeline.names),
        },
    }
