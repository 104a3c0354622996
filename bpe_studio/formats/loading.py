"""Opening whatever the user points at: a folder, one of its files, or a name on the Hub."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from bpe_studio.errors import BpeError
from bpe_studio.formats import folder as model_folder
from bpe_studio.formats import gct, gpt2, hub, huggingface_reader, tiktoken
from bpe_studio.formats.companions import Companions
from bpe_studio.formats.documents import blaming, decode, read_json
from bpe_studio.formats.layout import Layout, is_ranks_file, is_tokenizer_json, layout_of
from bpe_studio.formats.names import (
    COMPANIONS,
    CORE,
    MERGES_TEXT,
    MODEL,
    RANKS,
    RANKS_SETTINGS,
    RANKS_SUFFIX,
    SAVED,
    TIERS,
    TOKENIZER,
    VOCAB,
)
from bpe_studio.formats.storage import Folder
from bpe_studio.model import Model
from bpe_studio.paths import PathLike, checked_path
from bpe_studio.recipes import BYTE_LEVEL
from bpe_studio.splitting.splits import Split, chosen_split

_STANDS_FOR_ITS_FOLDER = {*SAVED, *COMPANIONS, MERGES_TEXT, RANKS_SETTINGS} - {TOKENIZER}
_BINARY_FORMATS = {".model": "SentencePiece", ".gguf": "GGUF"}


def load_model(path: PathLike, *, split: str | None = None, pattern: str | None = None) -> Model:
    """`split` or `pattern` is for the formats that do not record one."""
    chosen = chosen_split(split, pattern)
    target = checked_path(path, "the model")
    source = os.fspath(path)
    if source.startswith(hub.PREFIX):
        with blaming(source):
            target = hub.fetch(source.removeprefix(hub.PREFIX).replace(os.sep, "/"))
    try:
        model = _open_folder(Folder(target), chosen) if target.is_dir() else _open(target, chosen)
    except BpeError as error:
        if source.startswith(hub.PREFIX):
            raise BpeError(str(error).replace(str(target), source)) from None
        raise
    except OSError as error:
        raise BpeError(f"{source}: {error.strerror or error}") from None
    except MemoryError:
        raise BpeError(f"{source}: there is not enough free memory to open it") from None
    if chosen and model.split not in (chosen, tiktoken.as_it_reads(chosen)):
        raise BpeError(f"{source}: it says how to split text, so leave out split and pattern")
    return model


def load_tier_models(root: PathLike) -> dict[str, Model]:
    root = checked_path(root, "the tiers' folder")
    tiers = {tier: root / tier for tier in TIERS if os.path.isdir(root / tier)}  # noqa: PTH112
    if not tiers:
        raise BpeError(f"{root}: it has none of the tiers' folders, {', '.join(TIERS)}")
    return {tier: load_model(folder) for tier, folder in tiers.items()}


def has_tiers(path: PathLike) -> bool:
    with suppress(BpeError, OSError):
        tiers = (Folder(Path(path, tier)) for tier in TIERS)
        return layout_of(Folder(Path(path))) is None and any(t.has(TOKENIZER) for t in tiers)
    return False


def looks_like_model(path: Path) -> bool:
    """Whether to open this as a model, damaged or not, rather than as a corpus."""
    if str(path).startswith(hub.PREFIX):
        return True
    with suppress(BpeError, OSError):
        if path.is_dir():
            folder = Folder(path)
            return bool(layout_of(folder) or _ranks_in(folder)) or has_tiers(path)
        if path.name in _STANDS_FOR_ITS_FOLDER:
            return looks_like_model(path.parent) and not has_tiers(path.parent)
        is_json = path.suffix.lower() == ".json" and is_tokenizer_json(path)
        return is_json or path.name == TOKENIZER or _is_ranks(path) or bool(_gpt2_pair(path))
    return False


def needs_split(path: Path) -> bool:
    """Whether this is a `.tiktoken` file, or its folder, with no pattern saved beside it."""
    with suppress(BpeError, OSError):
        folder = Folder(path if path.is_dir() else path.parent)
        if path.is_dir():
            is_ranks = layout_of(folder) in (None, Layout.TIKTOKEN) and bool(_ranks_in(folder))
        else:
            is_ranks = _is_ranks(path)
        return is_ranks and not tiktoken.has_pattern(folder.find(RANKS_SETTINGS))
    return False


def _open_folder(folder: Folder, split: Split | None) -> Model:
    layout = layout_of(folder)
    if layout == Layout.SAVED:
        return model_folder.read(folder)
    if layout == Layout.GPT2:
        return _open_pair(folder, VOCAB, MERGES_TEXT, split)
    if layout != Layout.TIKTOKEN and (tokenizer := folder.find(TOKENIZER)):
        return _open_json(tokenizer, Companions.read(folder))
    if ranks := _ranks_in(folder):
        return tiktoken.read(ranks, folder.find(RANKS_SETTINGS), split)
    if folder.has(MERGES_TEXT):
        folder.require(VOCAB)
    if any(map(folder.has, CORE)):
        return model_folder.read(folder)
    if has_tiers(folder.path):
        raise BpeError(f"{folder.path}: it holds tiers; open one's folder, or use load_tiers")
    raise BpeError(
        f"{folder.path}: no model here: no {MODEL}, {TOKENIZER}, {VOCAB} or {RANKS_SUFFIX} file"
    )


def _open(path: Path, split: Split | None) -> Model:
    folder = Folder(path.parent)
    file = folder.find(path.name)
    if file is None:
        raise BpeError(f"{path}: no such file or folder")
    layout = layout_of(folder) if path.name in (*_STANDS_FOR_ITS_FOLDER, TOKENIZER) else None
    if pair := _gpt2_pair(path):
        # A tokenizer.json beside the pair knows the split, which they do not.
        described = layout == Layout.TOKENIZER_JSON and split is None
        if not described and (layout != Layout.SAVED or path.name == MERGES_TEXT):
            return _open_pair(folder, *pair, split)
    if path.name in (*CORE, MERGES_TEXT, RANKS_SETTINGS) or (layout and path.name != TOKENIZER):
        return _open_folder(folder, split)
    if _is_ranks(path):
        return tiktoken.read(file, folder.find(RANKS_SETTINGS), split)
    if kind := _BINARY_FORMATS.get(path.suffix.lower()):
        raise BpeError(f"{path}: {kind} files are not supported, only byte-level BPE")
    if path.name != TOKENIZER:
        return _open_json(file, Companions())
    if layout == Layout.SAVED and folder.has(MODEL) and not _was_edited(folder, file):
        return model_folder.read(folder)
    return _open_json(file, Companions.read(folder))


def _was_edited(folder: Folder, tokenizer: Path) -> bool:
    """Whether a saved folder's `tokenizer.json` may now be another model than the folder's."""
    settings = model_folder.read_settings(folder)
    with blaming(tokenizer):
        checksum = zlib.crc32(read_json(tokenizer).replace(b"\r\n", b"\n"))
    return settings.recipe == BYTE_LEVEL.name and checksum != settings.tokenizer_crc32


def _open_json(path: Path, companions: Companions) -> Model:
    with blaming(path):
        document = decode(read_json(path), dict[str, msgspec.Raw])
        if "model" in document:
            return huggingface_reader.read(document, companions)
        return gct.read(document)


def _open_pair(folder: Folder, vocab: str, merges: str, split: Split | None) -> Model:
    companions = Companions.read(folder) if vocab == VOCAB else Companions()
    return gpt2.read(folder.require(vocab), folder.require(merges), companions, split)


def _gpt2_pair(path: Path) -> tuple[str, str] | None:
    """The names of both files, if this is one of a pair. tokenizers may give them a prefix."""
    prefix = path.name.removesuffix(VOCAB).removesuffix(MERGES_TEXT)
    for pair in ((prefix + VOCAB, prefix + MERGES_TEXT), ("encoder.json", "vocab.bpe")):
        if path.name in pair and Folder(path.parent).has(*pair):
            return pair
    return None


def _is_ranks(path: Path) -> bool:
    """Llama 3 ships its ranks as `tokenizer.model`."""
    suffix = path.suffix.lower()
    return suffix == RANKS_SUFFIX or (suffix == ".model" and is_ranks_file(path))


def _ranks_in(folder: Folder) -> Path | None:
    if ranks := folder.find(RANKS):
        return ranks
    found = list(folder.path.glob(f"*{RANKS_SUFFIX}"))
    return found[0] if len(found) == 1 else None
