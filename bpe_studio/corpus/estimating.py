"""How much text a source holds, judging by a few of its files."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from itertools import accumulate
from statistics import fmean

from bpe_studio.corpus.dividing import can_seek, whole_units
from bpe_studio.corpus.fields import FieldChoice
from bpe_studio.corpus.files import File, Span
from bpe_studio.corpus.parts import read_blocks
from bpe_studio.corpus.stream import COLUMNAR_FORMATS, Stream, open_stream
from bpe_studio.corpus.unpacking import unpack
from bpe_studio.errors import BpeError
from bpe_studio.limits import MIB
from bpe_studio.source import Source

_FILES_TRIED = 4
_TEXT_FILES_TRIED = 100
_PLACES_TRIED = 8
_TRIED_BYTES = MIB
_MOST_UNPACKED_BYTES = 256 * MIB


def estimate_text(files: Sequence[File], source: Source) -> int:
    kinds: defaultdict[tuple[str, str | None], list[File]] = defaultdict(list)
    for file in files:
        if file.size:
            kinds[file.format, file.compression].append(file)
    estimate = 0.0
    for kind, alike in kinds.items():
        # Larger files are likelier to be tried. Plain text is cheap to try, and may be binary.
        count = _TEXT_FILES_TRIED if kind == ("text", None) else _FILES_TRIED
        ends = list(accumulate(file.size for file in alike))
        tried = [alike[bisect_right(ends, (k + 0.5) / count * ends[-1])] for k in range(count)]
        ratios = {file: _text_per_byte(file, source) for file in set(tried)}
        # Rounding hides that libraries for unpacking read ahead by different amounts.
        estimate += ends[-1] * float(f"{fmean(ratios[file] for file in tried):.2g}")
    return round(estimate)


def _text_per_byte(file: File, source: Source) -> float:
    try:
        with open_stream(file, source) as stream:
            if stream.is_skipped():
                return 0
            if file.format == "text":
                text, unpacked = (
                    len(next(read(stream.whole, 1 << 14), b""))
                    for read in (stream.chunks, stream.unpacked)
                )
                return text / max(unpacked, 1) * _expansion(stream)
            if file.size > _TRIED_BYTES and can_seek(stream):
                return _in_places(stream)
            return _at_start(stream)
    except BpeError:
        return 1  # Reading will meet the fault again, and report it.


def _in_places(stream: Stream) -> float:
    size = stream.file.size
    starts = [size * k // _PLACES_TRIED for k in range(_PLACES_TRIED)]
    if stream.file.format == "parquet":
        from bpe_studio.corpus.columnar import row_group_starts

        groups = row_group_starts(stream) or [0]
        starts = sorted({groups[len(groups) * k // _PLACES_TRIED] for k in range(_PLACES_TRIED)})
    length = _TRIED_BYTES // len(starts)
    runs = map(lambda a, b: Span(a, min(a + length, b)), starts, [*starts[1:], size])
    file = stream.file._replace(spans=whole_units(stream, runs))
    with open_stream(file, stream.source) as places:
        blocks = read_blocks(places, FieldChoice(file.path, stream.source.fields))
        return sum(block.batch.text_bytes for block in blocks) / file.stored_bytes


def _at_start(stream: Stream) -> float:
    file = stream.file
    is_copied = file.compression and file.format in COLUMNAR_FORMATS
    text = passed = 0
    for block in read_blocks(stream, FieldChoice(file.path, stream.source.fields)):
        place = stream.place if file.compression else stream.stored.tell()
        # Once the reader moves on, it has given all the text of what it had passed.
        if place > passed >= _TRIED_BYTES and not is_copied:
            return text / passed * _expansion(stream)
        text, passed = text + block.batch.text_bytes, place
    return text / file.size


def _expansion(stream: Stream) -> float:
    """Unpacked bytes for each stored one."""
    if not stream.file.compression:
        return 1
    stream.stored.seek(0)
    start = BytesIO(stream.stored.read(_TRIED_BYTES))
    size, packed = 0, 1
    with suppress(BpeError):  # The start of an archive is an archive that is cut short.
        for chunk in unpack(start, stream.file, 1 << 14):
            size, packed = size + len(chunk), start.tell()
            if size > _MOST_UNPACKED_BYTES:
                break
    return size / packed
