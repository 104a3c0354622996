"""Fetching a tokenizer's files from the Hugging Face Hub: the app's only use of the network."""

from pathlib import Path
from typing import Any

from bpe_studio.errors import BpeError
from bpe_studio.formats.names import COMPANIONS, MERGES_TEXT, TOKENIZER, VOCAB

PREFIX = "hf:"


def fetch(repository: str) -> Path:
    """A folder in the Hub client's cache that holds the tokenizer's files, and no weights."""
    folder = _download(repository, [TOKENIZER, *COMPANIONS])
    if (folder / TOKENIZER).is_file():
        return folder
    folder = _download(repository, [VOCAB, MERGES_TEXT])
    if (folder / VOCAB).is_file() and (folder / MERGES_TEXT).is_file():
        return folder
    raise BpeError(f"it has neither a {TOKENIZER} nor a {VOCAB} with {MERGES_TEXT}")


def _download(repository: str, names: list[str]) -> Path:
    import huggingface_hub
    from huggingface_hub.utils.tqdm import tqdm

    class Silent(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

    try:
        return Path(
            huggingface_hub.snapshot_download(repository, allow_patterns=names, tqdm_class=Silent)
        )
    except Exception as error:  # The client lets its HTTP library's own errors through.
        raise BpeError(_explained(error)) from error


def _explained(error: Exception) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.HFValidationError):
        return f"that is not a model's name; write it as {PREFIX}owner/name"
    for cause in (error, error.__cause__):
        if isinstance(cause, errors.GatedRepoError):
            return "access is refused until you accept its terms on the Hub and run `hf auth login`"
        if isinstance(cause, errors.RepositoryNotFoundError):
            return "the Hub has no such model, or it is private and needs `hf auth login`"
        if isinstance(cause, errors.HfHubHTTPError):
            return f"the Hub refused the request with HTTP status {cause.response.status_code}"
    if isinstance(error, OSError) and error.filename:
        return f"cannot write to the Hub client's cache, {error.filename}: {error.strerror}"
    detail = " ".join(str(error.__cause__ or error).split())[:150]
    return f"cannot reach the Hugging Face Hub; are you offline? ({detail})"
