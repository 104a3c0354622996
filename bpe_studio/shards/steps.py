"""Sharding as a generator of progress. The window, the command line and the API drive it."""

import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from bpe_studio.analysis.inputs import MEMORY_ADVICE, checked_tokenizer
from bpe_studio.corpus import Corpus, Part, Tally, open_corpus
from bpe_studio.counting.listing import count_files_in
from bpe_studio.errors import BpeError, check_choice, whole_number
from bpe_studio.limits import HIGHEST_COUNT, memory_advice
from bpe_studio.options import check_known
from bpe_studio.parallel import in_background, thread_count
from bpe_studio.paths import PathLike, checked_path
from bpe_studio.progress import NOTHING_SKIPPED, Progress, Steps
from bpe_studio.project import Project, as_project
from bpe_studio.shards.documents import PART_BYTES, DocumentEncoder
from bpe_studio.shards.folder import MANIFEST, check_shard_folder, staged
from bpe_studio.shards.layouts import LAYOUTS
from bpe_studio.shards.writer import ShardWriter
from bpe_studio.source import READING_OPTIONS, Sources
from bpe_studio.tokenizer import Tokenizer

DEFAULT_SHARD_TOKENS = 100_000_000

_PHASE = "sharding"
_PROJECT_OPTIONS = (*READING_OPTIONS, "hold_out", "threads")


def sharding_steps(
    tokenizer: Tokenizer,
    corpus: Sources | Project,
    folder: PathLike,
    *,
    layout: str = "npy",
    shard_tokens: int = DEFAULT_SHARD_TOKENS,
    separator: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Steps[dict[str, Any]]:
    """Returns the manifest. Nothing is in the folder until then."""
    check_known(options, [*_PROJECT_OPTIONS, "layout", "shard_tokens", "separator", "overwrite"])
    model, project = checked_tokenizer(tokenizer).model, as_project(corpus, **options)
    check_choice("layout", layout, LAYOUTS)
    shard_tokens = whole_number("shard_tokens", shard_tokens, least=1, most=HIGHEST_COUNT // 2)
    threads = thread_count(project.threads)
    separator, separator_id = _separator(tokenizer, separator)
    folder = checked_path(folder, "the folder")
    check_shard_folder(folder, overwrite=overwrite, inputs=project.inputs)
    listed = yield from in_background(partial(_list_parts, project), Progress(_PHASE, 0, 0))

    encoder = DocumentEncoder(tokenizer.encoder, separator_id)
    done, total = 0, sum(part.stored_bytes for _, parts in listed for part in parts)
    skipped = sum((corpus.skipped for corpus, _ in listed), NOTHING_SKIPPED)
    sources: list[dict[str, Any]] = []
    fields: dict[str, tuple[str, ...]] = {}
    with staged(folder, overwrite=overwrite) as staging, memory_advice(MEMORY_ADVICE):
        tokenizer.encoder.expect(total, threads)
        writer = ShardWriter(staging, LAYOUTS[layout], len(model.tokens), shard_tokens)
        with closing(writer):
            for one, parts in listed:
                name, tally, before = one.source.title, Tally(), writer.documents
                with closing(encoder.encode(parts, threads)) as encoded:
                    for block in encoded:
                        writer.write(block.ids, block.ends, name)
                        done, tally = done + block.stored_bytes, tally + block.tally
                        skipped += block.skipped
                        fields |= {name: tally.fields} if tally.fields else {}
                        yield Progress(_PHASE, done, total, skipped, fields=fields)
                documents = writer.documents - before
                sources.append({"name": name, "fields": [*tally.fields], "documents": documents})
            writer.finish_shard()
        if not writer.documents:
            raise BpeError(f"there is no text to encode in {', '.join(s['name'] for s in sources)}")
        manifest = {
            "format_version": 1,
            "layout": layout,
            "dtype": writer.dtype.name,
            "documents": writer.documents,
            "tokens": sum(shard["tokens"] for shard in writer.shards),
            "separator": {"token": separator, "id": separator_id},
            "vocab_size": len(model.tokens),
            "tokenizer_checksum": tokenizer.checksum,
            "sources": sources,
            "shards": writer.shards,
        }
        (staging / MANIFEST).write_bytes(f"{json.dumps(manifest, indent=2)}\n".encode())
    return manifest


def _separator(tokenizer: Tokenizer, name: str | None) -> tuple[str, int]:
    name = tokenizer.roles.get("eos") if name is None else name
    if name is None:
        raise BpeError(
            "this model has no eos token to put after each document: "
            "give it one, or name a token as the separator"
        )
    if not isinstance(name, str):
        raise BpeError(f"separator must be a token's name, not {name!r:.60}")
    if (token_id := tokenizer.special_tokens.get(name)) is None:
        token_id = tokenizer.vocab.get(name)
    if token_id is None:
        specials = ", ".join(list(tokenizer.special_tokens)[:5]) or "none"
        raise BpeError(f"separator {name!r:.60} is not a token; the special ones are {specials}")
    return name, token_id


def _list_parts(project: Project, cancelled: Callable[[], bool]) -> list[tuple[Corpus, list[Part]]]:
    if not project.sources:
        raise BpeError("there is no text to encode: add a file or a folder")
    hold_out = project.hold_out or 0
    corpora = [
        open_corpus(replace(source, sample=None), hold_out=hold_out, cancelled=cancelled)
        for source in project.sources
    ]
    if found := [file for corpus in corpora for file in count_files_in(corpus)]:
        raise BpeError(f"{found[0].path} holds piece counts, and shards take the text itself")
    return [(corpus, corpus.parts(part_bytes=PART_BYTES)) for corpus in corpora]
