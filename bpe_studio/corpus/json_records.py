"""JSON Lines, JSON arrays and wrapper objects. The contents say which, whatever the extension.

{"id": 1, "text": "A record on each line."}
{"messages": [{"role": "user", "content": "Fields may differ between records."}]}
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import getitem
from typing import Any, TypeVar

from bpe_studio.batch import Batch
from bpe_studio.corpus.blocks import BLOCK_BYTES, Block, record_blocks
from bpe_studio.corpus.fields import FieldChoice, NotText, has_known_name, listed
from bpe_studio.corpus.files import Span
from bpe_studio.corpus.json_fields import joined_texts, texts_at
from bpe_studio.corpus.json_shortcut import Shortcut
from bpe_studio.corpus.json_values import Values, line_values, spread_values
from bpe_studio.corpus.lines import BadRecord, line_ends, whole_lines
from bpe_studio.corpus.stream import Stream
from bpe_studio.corpus.survey import KeyPath, dotted, survey
from bpe_studio.errors import BpeError

# The general parser holds the GIL, and the values of a small chunk stay in the processor's cache.
_CHUNK_BYTES = 1 << 18
_SAMPLE_CHUNK_BYTES = 1 << 15
_SAMPLE_BYTES = 1 << 18
_FEWEST_SAMPLED = 32
_SEARCHED_BYTES = 1 << 24
# An array, or a first line that leaves its record open.
_SPREAD = re.compile(r"\[|[^\r\n]*[{\[,:][ \t]*[\r\n]")

_LIST_ON_EACH_LINE = re.compile(rb"\s*+\[[^\r\n]*\][ \t]*[\r\n]\s*\[")
_Result = TypeVar("_Result")


def is_json_lines(stream: Stream) -> bool:
    if stream.file.format == "jsonl" and stream.opening.startswith("["):
        # Each line may be a list, such as a chat's turns.
        return bool(_LIST_ON_EACH_LINE.match(next(stream.chunks(stream.whole))))
    return not _SPREAD.match(stream.opening)


def read_json(stream: Stream, choice: FieldChoice, *, in_bulk: bool) -> Iterator[Block]:
    """`in_bulk` is for reading all of a file: it runs a kernel, and leaves UTF-8 unchecked."""
    try:
        # Every part of a file samples its start, so that all choose the same fields.
        sample, is_whole = _sample(stream, choice)
        picker = _Picker(sample, choice)
        is_one_object = is_whole and len(sample) == 1 and stream.opening.startswith("{")
        is_wrapper = is_one_object and stream.file.format == "json"
        if is_wrapper and not choice.is_chat:
            yield from picker.unwrapped_blocks(sample[0])
            return
        del sample
        shortcut = picker.shortcut() if in_bulk and not is_whole else None
        # The shortcut's larger blocks take 8% off the time of training and of sharding.
        size = BLOCK_BYTES if shortcut else _CHUNK_BYTES
        for blocks in _read(stream, stream.spans, size, picker.blocks, shortcut):
            yield from blocks
    except RecursionError:
        raise BpeError(f"{stream.file.path} has a record that is nested too deeply") from None
    except UnicodeDecodeError:
        stream.explain_bad_text()


def _read(
    stream: Stream,
    spans: Sequence[Span],
    size: int,
    use: Callable[[Values], _Result],
    shortcut: Shortcut | None = None,
) -> Iterator[_Result]:
    """Passes the values to `use`. A fault in parsing or using them gains its file and line."""
    by_lines, is_array = is_json_lines(stream), stream.opening.startswith("[")
    for span in spans:
        chunks, line = stream.chunks(span, size), 0
        parsed = (
            line_values(chunks, shortcut) if by_lines else spread_values(chunks, is_array, shortcut)
        )
        try:
            for values in parsed:
                yield use(values)
                line += values.lines
        except BadRecord as fault:
            before = whole_lines(stream.chunks(Span(0, span.start))) if span.start else ()
            line += sum(map(line_ends, before)) + fault.line
            raise BpeError(f"{stream.file.path}, line {line}: {fault.cause}") from None


def _sample(stream: Stream, choice: FieldChoice) -> tuple[list[Any], bool]:
    """The first records, until their names settle the choice, and whether those are all."""
    sample: list[Any] = []
    leaves: dict[KeyPath, object] = {}
    size, most = 0, _SEARCHED_BYTES if choice.wanted else _SAMPLE_BYTES
    for values in _read(stream, [stream.whole], _SAMPLE_CHUNK_BYTES, lambda values: values):
        sample += [record for record in values.records if record is not None]
        size += values.size
        if len(sample) > 1:
            leaves |= survey(sample if not leaves else values.records)
            is_enough = len(sample) >= _FEWEST_SAMPLED or size > _SAMPLE_BYTES
            if size > most or (is_enough and choice.match(leaves)):
                return sample, False
    return sample, True


class _Picker:
    """Takes the text out of records, by the fields that a sample of them suggests."""

    def __init__(self, sample: Sequence[Any], choice: FieldChoice) -> None:
        self._choice = choice
        if seen := survey(sample):
            choice.choose(seen, lambda: seen)
        if not choice.wanted and len(choice.paths) == 2:
            # Many instruction sets leave `input` out where it is empty, so the sample may lack it.
            choice.paths = (choice.paths[0], ("input",), choice.paths[1])
        self._fields = choice.names
        keys = {path[0] for path in choice.paths}
        usual = [record for record in sample if type(record) is dict and keys & record.keys()]
        self._usual_fields = survey(usual)
        """The fields that occur beside the chosen ones. A record may have only these."""
        filled = survey([record for record in usual if any(map(record.get, keys))])
        self._side_texts = {
            path for path, each in filled.items() if each.size and path[0] not in keys
        }
        """Fields that have text while the chosen ones do too, and so never stand in for them."""
        self._record_keys = {path[0] for path in seen}

    def shortcut(self) -> Shortcut | None:
        paths = self._choice.paths
        if not Shortcut.fits(paths):
            return None
        if not self._choice.is_guess:
            return Shortcut(paths)
        # A well-known name outranks the guess once it holds text, which takes a closer look.
        return None if has_known_name(self._record_keys) else Shortcut(paths, self._record_keys)

    def blocks(self, values: Values) -> Iterator[Block]:
        records, choice = values.records, self._choice
        if isinstance(records, Batch):
            return record_blocks(records, self._fields)
        are_strings = set(map(type, records)) == {str}
        texts = records if are_strings else self._texts(values)
        batch = Batch.of(list(map(str.encode, texts)))
        if choice.is_guess:
            keys = set().union(*(record for record in records if type(record) is dict))
            # Where the guess holds most of the bytes, only a well-known name can outrank it.
            if values.size > 2 * len(batch.data) or has_known_name(keys):
                choice.check_guess(survey(records), len(batch.data))
        return record_blocks(batch, self._fields)

    def _texts(self, values: Values) -> list[str]:
        try:
            texts = joined_texts(values.records, self._choice.paths)
        except NotText:
            texts = [""] * len(values.records)  # The loop below then finds the line at fault.
        if all(texts):
            return texts
        for index, record in enumerate(values.records):
            try:
                texts[index] = texts[index] or self._unusual_text(record)
            except NotText as fault:
                raise BadRecord(values.line_of(index), str(fault)) from None
        return texts

    def _unusual_text(self, record: Any) -> str:
        """For a record whose chosen fields are empty. It is blank, unless it has text elsewhere."""
        choice = self._choice
        if text := joined_texts([record], choice.paths)[0]:
            return text
        seen = survey([record])
        if not seen and type(record) is not dict:
            return texts_at([record], (), "the record")[0]
        for paths in choice.matches(seen.keys() - self._side_texts):
            if text := joined_texts([record], paths)[0]:
                self._fields = tuple(dict.fromkeys([*self._fields, *map(dotted, paths)]))
                return text
        new = (each for path, each in seen.items() if path not in self._usual_fields)
        lost = [each.name for each in new if each.size]
        if lost and not choice.wanted and not any(path in seen for path in choice.paths):
            raise NotText(
                f"the record has no {listed(self._fields or ['text'])}, but has text in "
                f"{listed(lost)}: set field to all that is to be read"
            )
        return ""

    def unwrapped_blocks(self, wrapper: Any) -> Iterator[Block]:
        """A file's only value: the records are the items of the first list on each path."""
        paths_by_list: dict[KeyPath, list[KeyPath]] = {}
        for path in self._choice.paths:
            value, depth = wrapper, 0
            while type(value) is dict and depth < len(path):
                value, depth = value.get(path[depth]), depth + 1
            paths_by_list.setdefault(path[:depth] if type(value) is list else (), []).append(path)
        for start, paths in paths_by_list.items():
            items = reduce(getitem, start, wrapper) if start else [wrapper]
            try:
                texts = joined_texts(items, paths, len(start))
            except NotText as fault:
                raise BpeError(f"{self._choice.file}: {fault}") from None
            yield from record_blocks(Batch.of([text.encode() for text in texts]), self._fields)
