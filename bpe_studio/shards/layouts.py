"""The files of one shard, in each layout. All numbers are little-endian."""

import os
import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bpe_studio.encoding.streaming import write_npy_header
from bpe_studio.kernels.arrays import Int64s

_INDEX_ROWS_AT_ONCE = 1 << 20
_SYNC_BYTES = 1 << 22


class Shard(ABC):
    """One shard that is being written."""

    title: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]
    """The first of its files holds the IDs."""
    longest_document: ClassVar[int]

    def __init__(self, stem: Path, dtype: np.dtype[Any]) -> None:
        self.paths = [stem.with_suffix(suffix) for suffix in self.suffixes]
        self.dtype, self.tokens, self.documents = dtype, 0, 0
        self._files = [path.open("w+b") for path in self.paths]
        self._syncer, self._unsynced = ThreadPoolExecutor(1, "bpe-studio"), 0
        self._syncing = self._syncer.submit(lambda: None)
        self._write_header()

    @staticmethod
    @abstractmethod
    def dtype_for(id_count: int) -> np.dtype[Any]:
        """The type that holds the IDs below `id_count`."""

    @abstractmethod
    def _write_header(self) -> None:
        """Called first to leave room for the header, and again once the counts are known."""

    def add(self, ids: NDArray[Any], lengths: Int64s) -> None:
        """`lengths` are of the documents that end among these IDs, wherever they began."""
        file = self._files[0]
        self._unsynced += file.write(ids.astype(self.dtype, copy=False).data)
        # The disk writes while we encode, so that `finish` has little to wait for.
        if self._unsynced >= _SYNC_BYTES and self._syncing.done():
            self._syncing.result()
            self._syncing, self._unsynced = self._syncer.submit(os.fsync, file.fileno()), 0
        self.tokens += len(ids)
        self.documents += len(lengths)

    def finish(self) -> None:
        self._syncing.result()
        self._write_header()
        for file in self._files:
            file.flush()
            os.fsync(file.fileno())

    def close(self) -> None:
        self._syncer.shutdown()
        for file in self._files:
            with suppress(OSError):  # Only an unfinished file has anything left to write.
                file.close()


class NumpyShard(Shard):
    """One row of IDs."""

    title = "NumPy"
    suffixes = (".npy",)
    longest_document = np.iinfo(np.int64).max

    @staticmethod
    def dtype_for(id_count: int) -> np.dtype[Any]:
        return np.dtype("<u2" if id_count <= 1 << 16 else "<u4")

    def _write_header(self) -> None:
        write_npy_header(self._files[0], self.dtype, self.tokens)


class MegatronShard(Shard):
    """Bare IDs, and their index. For two documents of 3 and 2 `uint16` IDs, the index is:

    `MMIDIDX\\0\\0`, version 1, type 8, 2 sequences, 3 document bounds; then the sequences' lengths
    3 and 2, their offsets in bytes 0 and 6, and the bounds 0, 1 and 2.
    """

    title = "Megatron"
    suffixes = (".bin", ".idx")
    longest_document = np.iinfo(np.int32).max

    _HEADER = struct.Struct("<9sQBQQ")
    _TYPE_CODES: ClassVar[Mapping[str, int]] = {"uint16": 8, "int32": 4}

    @staticmethod
    def dtype_for(id_count: int) -> np.dtype[Any]:
        return np.dtype("<u2" if id_count < 65_500 else "<i4")  # Megatron's own threshold.

    def _write_header(self) -> None:
        index, code, count = self._files[1], self._TYPE_CODES[self.dtype.name], self.documents
        index.seek(0)
        index.write(self._HEADER.pack(b"MMIDIDX\0\0", 1, code, count, count + 1))

    def add(self, ids: NDArray[Any], lengths: Int64s) -> None:
        super().add(ids, lengths)
        self._files[1].write(lengths.astype("<i4").data)

    def finish(self) -> None:
        # The lengths are read back, so that memory does not grow with the number of documents.
        index, offset, step = self._files[1], 0, _INDEX_ROWS_AT_ONCE
        for first in range(0, self.documents, step):
            index.seek(self._HEADER.size + 4 * first)
            lengths = np.frombuffer(index.read(4 * min(step, self.documents - first)), "<i4")
            sizes = lengths.astype(np.int64) * self.dtype.itemsize
            index.seek(0, os.SEEK_END)
            index.write((offset + sizes.cumsum() - sizes).astype("<i8").data)
            offset += int(sizes.sum())
        for first in range(0, self.documents + 1, step):
            index.write(np.arange(first, min(first + step, self.documents + 1), dtype="<i8").data)
        super().finish()


LAYOUTS: dict[str, type[Shard]] = {"npy": NumpyShard, "megatron": MegatronShard}
