"""Fetching a tokenizer's files from the Hugging Face Hub: the app's only use of the network."""

import json
import os
from contextlib import suppress
from pathlib import Path

import huggingface_hub as client  # Its parts load on first use.

from bpe_studio.errors import BpeError
from bpe_studio.formats.names import (
    CHAT_TEMPLATE,
    COMPANIONS,
    CONFIG,
    MERGES_TEXT,
    MORE_TEMPLATES,
    TOKENIZER,
    VOCAB,
)
from bpe_studio.paths import PathLike

PREFIX = "hf:"
TIMEOUT_SECONDS = 10.0


def is_name(path: PathLike) -> bool:
    return os.fspath(path).startswith(PREFIX)


def fetch(name: str) -> Path:
    """A folder in the Hub client's cache that holds all of the tokenizer's files."""
    repository = name.removeprefix(PREFIX).replace(os.sep, "/")
    try:
        return _download(repository)
    except BpeError:
        raise
    except Exception as error:  # The client lets its HTTP library's own errors through.
        with suppress(OSError, ValueError):
            if folder := _cached(repository):
                return folder
        raise BpeError(_explained(error)) from error


def _download(repository: str) -> Path:
    # Not `snapshot_download`: it waits for ever, and offline it may return a part of the files.
    info = client.model_info(repository, timeout=TIMEOUT_SECONDS)
    names = _wanted([file.rfilename for file in info.siblings or ()])
    for name in names:
        path = client.hf_hub_download(repository, name, revision=info.sha)
    with suppress(OSError):
        _receipt(repository).write_text(json.dumps([info.sha, names]))
    return Path(path).parent


def _wanted(listed: list[str]) -> list[str]:
    """The files to fetch, with the main one last."""
    settings = [
        name for name in listed if name in COMPANIONS or name.startswith(f"{MORE_TEMPLATES}/")
    ]
    for main in ([TOKENIZER], [MERGES_TEXT, VOCAB]):
        if set(main).issubset(listed):
            return settings + main
    raise BpeError(f"it has neither a {TOKENIZER} nor a {VOCAB} with {MERGES_TEXT}")


def _receipt(repository: str) -> Path:
    """Our note of the last whole download, which tells an absent file from one not fetched."""
    return client.cached_assets_path("bpe-studio", repository) / "files.json"


def _cached(repository: str) -> Path | None:
    """The cached copy, if it is known to be whole."""
    try:
        revision, names = json.loads(_receipt(repository).read_bytes())
    except (OSError, ValueError):
        # Another program fetched it. The client remembers the files that it found to be absent.
        revision, names = None, [CONFIG, CHAT_TEMPLATE, TOKENIZER]
    found = [client.try_to_load_from_cache(repository, name, revision=revision) for name in names]
    return Path(found[-1]).parent if None not in found and isinstance(found[-1], str) else None


def _explained(error: Exception) -> str:
    from huggingface_hub import errors  # Importing it loads an HTTP library, which is slow.

    if isinstance(error, errors.HFValidationError):
        return f"that is not a model's name; write it as {PREFIX}owner/name"
    for cause in (error, error.__cause__):
        if isinstance(cause, errors.GatedRepoError):
            return "access is refused until you accept its terms on the Hub and run `hf auth login`"
        if isinstance(cause, errors.RepositoryNotFoundError):
            return "the Hub has no such model, or it is private and needs `hf auth login`"
        if isinstance(cause, errors.HfHubHTTPError) and cause.response is not None:
            return f"the Hub refused the request with HTTP status {cause.response.status_code}"
    if isinstance(error, OSError) and error.filename:
        return f"cannot write to the Hub client's cache, {error.filename}: {error.strerror}"
    detail = " ".join(str(error.__cause__ or error).split())[:150]
    return f"cannot reach the Hugging Face Hub, and no whole copy is cached; offline? ({detail})"
