"""Piece counts as a Parquet file, with the settings that made them.

The columns are `piece` and `count`, most frequent first. If there were weights, `real_count` has
the counts without them. The settings are JSON in the metadata.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import msgspec
import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.chat.settings import ChatSettings
from bpe_studio.corpus import Tally
from bpe_studio.counting.counts import Counted, check_total, exact_dot
from bpe_studio.counting.threads import Countable, Stream
from bpe_studio.errors import BpeError
from bpe_studio.kernels.scan import Scanner
from bpe_studio.plan import Plan, default_settings, fixed_options
from bpe_studio.progress import Progress, Steps
from bpe_studio.project import Project
from bpe_studio.recipes import named_recipe
from bpe_studio.splitting.conventions import Conventions
from bpe_studio.splitting.splits import SCRIPT_RUNS

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

FORMAT_VERSION = 2

_KEY = b"bpe_studio.counts"
_REAL = "real_count"
_PARQUET_MAGIC = b"PAR1"
_ROWS_AT_ONCE = 100_000
_ROWS_SORTED_AT_ONCE = 500_000


class _Version(msgspec.Struct):
    format_version: int


class _Settings(_Version):
    recipe: str
    split: str | None
    pattern: str | None
    special_tokens: dict[str, int]
    text_bytes: Annotated[int, msgspec.Meta(ge=0)]
    scale: Annotated[int, msgspec.Meta(ge=1)]
    # Version 1 lacks the rest.
    normalizer: str | None = None
    by_shares: bool = False
    read: Tally | None = None


@dataclass(frozen=True)
class CountFile:
    path: Path
    stored_bytes: int
    modified: int
    pieces: int
    settings: _Settings
    columns: tuple[str, ...]
    column: str = "count"
    """The one that `stream` reads."""

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path,)

    @property
    def fingerprint(self) -> Hashable:
        return self.path, self.stored_bytes, self.modified, self.column

    @property
    def tally(self) -> Tally:
        return self.settings.read or Tally(
            text_bytes=self.settings.text_bytes // self.settings.scale
        )

    def without_weights(self) -> "CountFile | None":
        return replace(self, column=_REAL) if _REAL in self.columns else None

    def completed(self, project: Project) -> Project:
        """The project, with this file's settings for those that it leaves out."""
        own = self.settings
        if project.base is not None or project.recipe not in (None, own.recipe):
            return project
        project = replace(project, recipe=own.recipe)
        if project.split is None and project.pattern is None:
            project = replace(project, split=own.split, pattern=own.pattern)
        project = replace(project, normalizer=project.normalizer or own.normalizer)
        if project.min_count is None and own.by_shares:
            least = default_settings(named_recipe(own.recipe), None, by_shares=True).min_count
            project = replace(project, min_count=least)
        if project.special_tokens is None:
            # The project's reserved tokens would otherwise come on top of the file's.
            reserved = set(
                ChatSettings(reserved_tokens=project.reserved_tokens).brought_specials(())
            )
            ids = {name: id_ for name, id_ in own.special_tokens.items() if name not in reserved}
            is_numbered = list(ids.values()) != list(range(len(ids)))
            project = replace(project, special_tokens=ids if is_numbered else tuple(ids))
        return project

    def check(self, plan: Plan) -> None:
        """Refuses a plan under which the corpus would have had other pieces."""
        own, wanted = self.settings, _settings(plan)
        comparisons: list[tuple[str, object, object]] = [
            ("recipe", own.recipe, wanted.recipe),
            ("split", own.split or own.pattern, wanted.split or wanted.pattern),
            ("normalizer", own.normalizer, wanted.normalizer),
        ]
        own_ends = sorted(plan.recipe.spacing.document_ends(own.special_tokens))
        ends = sorted(token.text for token in plan.piece_rules.tokens)
        comparisons.append(("special_tokens", own_ends, ends))
        for name, counted_with, asked_for in comparisons:
            if counted_with != asked_for:
                raise BpeError(
                    f"{self.path} was counted with {name} {counted_with!r}, not {asked_for!r}: "
                    "use the same setting, or count again"
                    + (
                        "; or add tokens afterwards, with configure"
                        if name == "special_tokens"
                        else ""
                    )
                )
        split, tokens, conventions = plan.piece_rules
        # Without a normalizer, `normalized` only decides which tokens are looked for first.
        is_flagged = any(token.lstrip or token.rstrip or token.single_word for token in tokens)
        is_mixed = len({token.normalized for token in tokens}) > 1
        is_late = conventions.normalizers and any(token.normalized for token in tokens)
        usual = Conventions(metaspace=plan.recipe.spacing.metaspace)
        has_steps = replace(conventions, normalizers=()) != usual
        has_steps |= bool(usual.metaspace) and split != SCRIPT_RUNS
        if has_steps or is_flagged or is_mixed or is_late:
            raise BpeError(f"base prepares text in its own way, so it cannot use {self.path}")

    def stream(self, scanner: Scanner, group: int) -> Stream:
        import pyarrow as pa

        total = rows = done = 0
        with _opened(self.path) as file:
            for table in file.iter_batches(_ROWS_AT_ONCE, columns=["piece", self.column]):
                table.validate(full=True)
                pieces = table["piece"].cast(pa.large_string())
                counts = table[self.column].cast(pa.int64())
                if pieces.null_count or counts.null_count or counts.to_numpy().min(initial=1) < 1:
                    raise ValueError("every row needs a piece and a count of 1 or more")
                _, bounds, data = pieces.buffers()
                offsets = np.frombuffer(bounds, np.int64, len(pieces) + 1, 8 * pieces.offset)
                total += exact_dot(np.diff(offsets), counts.to_numpy())
                check_total(total)
                rows += len(pieces)
                step = self.stored_bytes * rows // self.pieces - done
                done += step
                batch = Batch(np.frombuffer(data, np.uint8), offsets[:-1], offsets[1:])
                yield Countable(batch, scanner, 0, group, np.array(counts), step)
        yield Countable(Batch.of([]), scanner, max(self.settings.text_bytes, total), group)


def open_count_file(path: Path) -> CountFile | None:
    """None for any other file, even a damaged or unreadable one: that is for its reader to say."""
    try:
        with path.open("rb") as file:
            if file.read(len(_PARQUET_MAGIC)) != _PARQUET_MAGIC:
                return None
        with _opened(path) as parquet:
            metadata = parquet.metadata
        stored = (metadata.metadata or {})[_KEY]
    except (OSError, BpeError, KeyError):
        return None
    try:
        version = msgspec.json.decode(stored, type=_Version).format_version
        if version > FORMAT_VERSION:
            raise BpeError(f"{path} has the newer format_version {version}: update BPE Studio")
        settings = msgspec.json.decode(stored, type=_Settings)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise BpeError(f"{path} has damaged count settings: {error}") from None
    status = path.stat()
    return CountFile(
        path,
        status.st_size,
        status.st_ctime_ns,
        metadata.num_rows,
        settings,
        tuple(metadata.schema.names),
    )


def describe(path: Path) -> str | None:
    """One line on a count file; None for anything else."""
    file = open_count_file(path) if path.is_file() else None
    if file is None:
        return None
    own = file.settings
    split = f", split {own.split}" if own.split else ", own pattern" if own.pattern else ""
    normalizer = f", {own.normalizer}" if own.normalizer else ""
    return f"Counts of {file.pieces:,} pieces: {own.recipe}{split}{normalizer}"


def write_counts(file: BinaryIO, counted: Counted, plan: Plan) -> Steps[None]:
    """Sorts and writes a few rows at a time, so that Ctrl-C need not wait for millions."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    counts = counted.counts
    buffers = map(pa.py_buffer, (counts.offsets, counts.data))
    pieces = pa.LargeStringArray.from_buffers(len(counts), *buffers)
    tallies = (Tally(one.documents, one.text_bytes, one.fields) for one in counted.sources)
    settings = _settings(plan, counts.text_bytes, counts.scale)
    settings.by_shares, settings.read = counts.by_shares, sum(tallies, Tally())
    columns = {"piece": pieces, "count": counts.counts}
    if counts.real_counts is not None:
        columns[_REAL] = counts.real_counts
    table = pa.table(columns, metadata={_KEY: msgspec.json.encode(settings)})
    done = 0
    with ParquetWriter(file, table.schema, compression="zstd", write_page_checksum=True) as writer:
        for rows in counts.ranked_slices(_ROWS_SORTED_AT_ONCE):
            writer.write(
                table.take(rows).sort_by([("count", "descending"), ("piece", "ascending")])
            )
            done += len(rows)
            yield Progress("saving", done, len(counts))


def _settings(plan: Plan, text_bytes: int = 0, scale: int = 1) -> _Settings:
    split = None if "split" in fixed_options(plan.recipe) else plan.start.split
    name, pattern = (split.name, None if split.name else split.pattern) if split else (None, None)
    specials = dict(plan.start.special_tokens)
    normalizer = "+".join(plan.start.conventions.normalizers) or None
    return _Settings(
        FORMAT_VERSION, plan.recipe.name, name, pattern, specials, text_bytes, scale, normalizer
    )


@contextmanager
def _opened(path: Path) -> Iterator["ParquetFile"]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        with path.open("rb") as file, ParquetFile(file, page_checksum_verification=True) as parquet:
            yield parquet
    except (BpeError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise BpeError(f"{path} is a damaged count file: {' '.join(str(error).split())}") from None
