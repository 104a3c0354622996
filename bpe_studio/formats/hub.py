"""Fetching a tokenizer's files from the Hugging Face Hub: the app's only use of the network."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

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

# One slash after "https:" will do, since `Path` turns two into one.
_SITE = re.compile(rf"({PREFIX})?(https?:/+)?(www\.)?(huggingface|hf)\.co/")
_REVISION = r"(?P<revision>refs/(?:pr|convert)/[^/]+|[^/]+)"
_PAGE = re.compile(rf"(?P<name>.+?)(?:/(?:tree|blob|resolve|raw)/{_REVISION}(?P<inner>/.*)?)?")
_NAME = re.compile(rf"(?P<name>[^@]+)(?:@{_REVISION}(?P<inner>/.*)?)?")
_MAIN_FILES = ([TOKENIZER], [MERGES_TEXT, VOCAB], ["tekken.json"], ["tokenizer.model"])
_WORDPIECE = "vocab.txt"
"""Fetched only so that the refusal can name the kind of tokenizer."""
_LONE_FILE = re.compile(r"[^/]*(\.tiktoken|\.model(\.v\w+)?)|tokenizer\.gguf")
_HOW_TO_WRITE = f"that is not a model's name; write it as {PREFIX}owner/name"
_SETTINGS = {*COMPANIONS, "tiktoken.json"}


class Address(NamedTuple):
    repository: str
    revision: str | None
    inner: str
    """A sub-folder or a file; empty for the whole repository."""


def is_name(path: PathLike) -> bool:
    """Whether this is "hf:owner/name", or a page's address pasted from a browser."""
    text = os.fspath(path).replace(os.sep, "/")
    return text.startswith(PREFIX) or bool(_SITE.match(text) and not os.path.exists(path))  # noqa: PTH110


def title(name: PathLike) -> str:
    with suppress(BpeError):
        return address_of(name).repository.rpartition("/")[2]
    return os.fspath(name)


def address_of(name: PathLike) -> Address:
    text = os.fspath(name).replace(os.sep, "/").strip()
    if site := _SITE.match(text):
        found = _PAGE.fullmatch(re.split("[?#]", text[site.end() :])[0].strip("/"))
    else:
        found = _NAME.fullmatch(text.removeprefix(PREFIX).strip("/"))
    if not found:
        raise BpeError(_HOW_TO_WRITE)
    parts = found["name"].split("/")
    inner = "/".join(parts[2:]) + (found["inner"] or "")
    revision = found["revision"] and unquote(found["revision"])
    return Address("/".join(parts[:2]), revision, unquote(inner).strip("/"))


def fetch(name: str) -> Path:
    """The tokenizer's folder in the Hub client's cache, or its file if the name is of one."""
    address = address_of(name)
    try:
        return _download(address)
    except BpeError:
        raise
    except Exception as error:  # The client lets its HTTP library's own errors through.
        with suppress(OSError, ValueError):
            if cached := _cached(address):
                return cached
        raise BpeError(_explained(error)) from error


def _download(address: Address) -> Path:
    # Not `snapshot_download`: it waits for ever, and offline it may return a part of the files.
    repository, revision, inner = address
    info = client.model_info(repository, revision=revision, timeout=TIMEOUT_SECONDS)
    names = _wanted([file.rfilename for file in info.siblings or ()], inner)
    for name in names:
        path = client.hf_hub_download(repository, name, revision=info.sha)
    with suppress(OSError):
        _receipt(address).write_text(json.dumps([info.sha, names]))
    return Path(path) if names[-1] == inner else Path(path).parent


def _wanted(listed: list[str], inner: str) -> list[str]:
    """The files to fetch, with the main one last. Weights are never among them."""
    folder, _, file = inner.rpartition("/") if inner in listed else (inner, "", "")
    prefix = f"{folder}/" if folder else ""
    here = [name.removeprefix(prefix) for name in listed if name.startswith(prefix)]
    settings = [name for name in here if name in _SETTINGS or name.startswith(f"{MORE_TEMPLATES}/")]
    lone = list(filter(_LONE_FILE.fullmatch, here))
    choices = [main for main in _MAIN_FILES if set(main).issubset(here)]
    choices += [lone] if len(lone) == 1 else []
    choices += [[_WORDPIECE]] if _WORDPIECE in here else []
    if file and file not in settings:
        choices = [main for main in choices if file in main]
        if not choices and (file in lone or file.endswith(".json")):
            choices = [[file]]
    if not choices:
        advice = "; weights are not downloaded, so fetch a GGUF file yourself"
        has_gguf = any(name.endswith(".gguf") for name in here)
        raise BpeError(f"it has no tokenizer file, such as {TOKENIZER}{advice if has_gguf else ''}")
    return [prefix + name for name in sorted(settings + choices[0], key=file.__eq__)]


def _receipt(address: Address) -> Path:
    """Our note of the last whole download, which tells an absent file from one not fetched."""
    name = quote(f"{address.revision or 'main'}:{address.inner}", safe="")
    return client.cached_assets_path("bpe-studio", address.repository) / f"{name}.json"


def _cached(address: Address) -> Path | None:
    """The cached copy, if it is known to be whole."""
    repository, revision, inner = address
    try:
        revision, names = json.loads(_receipt(address).read_bytes())
    except (OSError, ValueError):
        # Another program fetched it. The client remembers the files that it found to be absent.
        names = [f"{inner}/{name}".lstrip("/") for name in (CONFIG, CHAT_TEMPLATE, TOKENIZER)]
    found = [client.try_to_load_from_cache(repository, name, revision=revision) for name in names]
    if None in found or not isinstance(found[-1], str):
        return None
    return Path(found[-1]) if names[-1] == inner else Path(found[-1]).parent


def _explained(error: Exception) -> str:
    from huggingface_hub import errors  # Importing it loads an HTTP library, which is slow.

    if isinstance(error, errors.HFValidationError):
        return _HOW_TO_WRITE
    for cause in (error, error.__cause__):
        if isinstance(cause, errors.GatedRepoError):
            return "access is refused until you accept its terms on the Hub and run `hf auth login`"
        if isinstance(cause, errors.RevisionNotFoundError):
            return "it has no such branch, tag or commit"
        if isinstance(cause, errors.RepositoryNotFoundError):
            return "the Hub has no such model, or it is private and needs `hf auth login`"
        if isinstance(cause, errors.HfHubHTTPError) and cause.response is not None:
            return f"the Hub refused the request with HTTP status {cause.response.status_code}"
    if isinstance(error, OSError) and error.filename:
        return f"cannot write to the Hub client's cache, {error.filename}: {error.strerror}"
    detail = " ".join(str(error.__cause__ or error).split())[:150]
    return f"cannot reach the Hugging Face Hub, and no whole copy is cached; offline? ({detail})"
