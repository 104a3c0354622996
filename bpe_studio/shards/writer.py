"""Dealing a stream of documents out to shards."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.shards.layouts import Shard


class ShardWriter:
    """A shard ends with the first document that brings it to `shard_tokens`."""

    def __init__(self, folder: Path, layout: type[Shard], id_count: int, shard_tokens: int) -> None:
        self._folder, self._layout, self._shard_tokens = folder, layout, shard_tokens
        self.dtype = layout.dtype_for(id_count)
        self.shards: list[dict[str, Any]] = []
        """The finished shards, as the manifest lists them."""
        self.documents = 0
        self._open: Shard | None = None
        self._unfinished = 0
        """How many IDs of the last document have been written."""

    def write(self, ids: NDArray[Any], ends: Int64s, source: str) -> None:
        """`ends` are the places after the separators. `source` is for an error to name."""
        lengths = ends - np.concatenate([[-self._unfinished], ends[:-1]])
        self._unfinished = len(ids) - int(ends[-1]) if len(ends) else self._unfinished + len(ids)
        if max(lengths.max(initial=0), self._unfinished) > self._layout.longest_document:
            raise BpeError(
                f"a document of {source} has over {self._layout.longest_document:,} tokens, "
                f"the most that {self._layout.title} can index: divide it, or choose layout npy"
            )
        if (is_empty := lengths == 1).any():  # Such a document is its separator alone.
            ids = np.delete(ids, ends[is_empty] - 1)
            ends, lengths = (ends - is_empty.cumsum())[~is_empty], lengths[~is_empty]
        self.documents += len(lengths)

        start = first = 0
        while start < len(ids):
            if self._open is None:
                self._open = self._layout(self._folder / f"{len(self.shards):05}", self.dtype)
            room = max(self._shard_tokens - self._open.tokens, 1)
            last = int(np.searchsorted(ends, start + room))
            is_full = last < len(ends)
            stop = int(ends[last]) if is_full else len(ids)
            self._open.add(ids[start:stop], lengths[first : last + 1])
            if is_full:
                self.finish_shard()
            start, first = stop, last + 1

    def finish_shard(self) -> None:
        if shard := self._open:
            shard.finish()
            files = [path.name for path in shard.paths]
            self.shards.append(
                {"files": files, "documents": shard.documents, "tokens": shard.tokens}
            )
            self.close()

    def close(self) -> None:
        if self._open:
            self._open.close()
        self._open = None
