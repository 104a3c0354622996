"""A file or folder, listed and divided into parts."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from bpe_studio.corpus.blocks import Skipped
from bpe_studio.corpus.files import File, list_files
from bpe_studio.corpus.options import ReadOptions
from bpe_studio.corpus.parts import Part
from bpe_studio.corpus.stream import open_stream
from bpe_studio.errors import BpeError
from bpe_studio.limits import MIB

PART_BYTES = 16 * MIB

FindCut = Callable[[bytes], int | None]


@dataclass(frozen=True)
class Corpus:
    path: Path
    options: ReadOptions
    files: tuple[File, ...]
    skipped: Skipped
    stored_bytes: int

    @property
    def fingerprint(self) -> Hashable:
        return self.options, self.files

    def parts(self, find_cut: FindCut | None = None) -> list[Part]:
        return [part for file in self.files for part in self._ranges(file, find_cut)]

    def _ranges(self, file: File, find_cut: FindCut | None) -> Iterator[Part]:
        cuts = [0]
        if find_cut and file.size > PART_BYTES and file.format == "text" and not file.compression:
            with open_stream(file, self.options) as stream:
                if stream.is_utf8 and not stream.is_binary:
                    for place in range(PART_BYTES, file.size - 4096, PART_BYTES):
                        stream._stored.seek(place)
                        if (cut := find_cut(stream._stored.read(4096))) is not None:
                            cuts.append(place + cut)
        for start, stop in pairwise([*cuts, file.size]):
            yield Part((file,), self.options, stop - start, start, stop if len(cuts) > 1 else None)


def open_corpus(
    path: Path, options: ReadOptions, *, cancelled: Callable[[], bool] | None = None
) -> Corpus:
    options.check()
    files, skipped = list_files(path, options.format, cancelled)
    if not files:
        raise BpeError(f"There is no text in {path}: the folder holds no files to read.")
    return Corpus(path, options, tuple(files), skipped, sum(file.size for file in files))
