"""Which fields of a file's records hold their text."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from bpe_studio.corpus.survey import Candidate, KeyPath, Survey, dotted
from bpe_studio.errors import BpeError
from bpe_studio.source import Field

TURN_KEYS = ("content", "value", "text")
"""Where a path ends at an object, such as a chat's turn or one of its parts, these are read."""

_PLAIN_NAMES = ("text", "content")
_CHAT_NAMES = ("messages", "conversations")
_KNOWN_NAMES = frozenset({*_PLAIN_NAMES, *_CHAT_NAMES, "instruction"})
_MOST_LISTED = 20
_MOST_QUOTED = 40
_SERIALISED = re.compile(r"""\[ ?\{ ?["']\w+["']:""")


class NotText(Exception):
    """A chosen field holds something else. The argument says what, such as "a number"."""


class FieldChoice:
    """The choice for one file. With `surveys` it always finds the candidates, for a preview."""

    def __init__(self, path: str, wanted: Sequence[Field], *, surveys: bool = False) -> None:
        self.file = path
        self.wanted = tuple(map(str, wanted))
        self.has_numbers = any(isinstance(field, int) for field in wanted)
        self.paths: tuple[KeyPath, ...] = ()
        self.stand_ins: list[tuple[KeyPath, ...]] = []  # for rows with no text at `paths`
        self.stood_in: dict[KeyPath, None] = {}  # those of them that have given text
        self.is_guess = False
        self.in_doubt = False
        self.candidates: Survey = {}
        self._surveys = surveys

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(dotted, (*self.paths, *self.stood_in)))

    @property
    def is_chat(self) -> bool:
        """Whether the records were recognised as chats."""
        is_known = not (self.wanted or self.is_guess)
        return is_known and any(_folded(name) in _CHAT_NAMES for name in self.names)

    def match(self, leaves: Collection[KeyPath]) -> tuple[KeyPath, ...]:
        """The paths that names alone settle, in records that have values at `leaves`, or none."""
        return next(self.matches(leaves), ())

    def matches(self, leaves: Collection[KeyPath]) -> Iterator[tuple[KeyPath, ...]]:
        """What each rule that applies would read, the best first."""
        if self.wanted:
            if all(found := [self._named(name, leaves) for name in self.wanted]):
                yield tuple(dict.fromkeys(found))
            return
        for name in (*_PLAIN_NAMES, *_CHAT_NAMES):
            path = self._named(name, leaves)
            if path and (name in _PLAIN_NAMES or _has_turns(path, leaves)):
                yield (path,)
        instruction, given, output = (
            self._named(name, leaves) for name in ("instruction", "input", "output")
        )
        if instruction and output:
            yield tuple(filter(None, [instruction, given, output]))

    def _named(self, name: str, leaves: Collection[KeyPath]) -> KeyPath:
        """The path of this name: spelled exactly, or else in another letter case."""
        paths = {leaf[:depth] for leaf in leaves for depth in range(1, len(leaf) + 1)}
        alike = [path for path in paths if _folded(dotted(path)) == _folded(name)]
        exact = [path for path in alike if dotted(path) == name]
        if len(alike) > 1 and not exact:
            raise BpeError(
                f"{self.file} has several fields like {quoted(name)}: "
                f"set field to one of {listed(sorted(map(dotted, alike)))}"
            )
        # A key that holds a dot wins over a nested field that is spelled alike.
        path = min(exact or alike, key=lambda path: (len(path), path), default=())
        return path if path in leaves or (path and _has_turns(path, leaves)) else ()

    def choose(
        self, leaves: Collection[KeyPath], look: Callable[[], Survey], note: str = ""
    ) -> None:
        """`look` surveys the first records, if names do not settle it. `note` ends the advice."""
        self.paths = self.match(leaves)
        if self._surveys or not self.paths:
            self.candidates = {leaf: Candidate(dotted(leaf), 0, "") for leaf in leaves} | look()
        if self.paths:
            return
        if self.wanted:
            missing = next(name for name in self.wanted if not self._named(name, leaves))
            raise self.refusal(f"has no text field {quoted(missing)}", note)
        texts = {path: each for path, each in self.candidates.items() if each.size}
        largest = max(texts, key=lambda path: texts[path].size, default=())
        # A plain field is not put in doubt by labels below it, as in {"meta": {"lang": "en"}}.
        others = [path for path in texts if path != largest]
        if any(len(largest) > 1 or not texts[path].is_label for path in others):
            raise self.refusal("has several fields that may hold its text", note)
        if not largest:
            raise self.refusal("has no field that plainly holds its text", note)
        if _SERIALISED.match(texts[largest].words):
            raise BpeError(
                f"{self.file}: {field_title(largest)} holds records written as strings, not text: "
                "save the data as JSON Lines, with those as lists and objects"
            )
        self.paths, self.is_guess = (largest,), True

    def check_guess(self, seen: Survey, text_bytes: int) -> None:
        """Refuses later records that have a well-known field, or more text outside the guess."""
        rivals = [each for path, each in seen.items() if path not in self.paths]
        is_outranked = self.match([path for path, each in seen.items() if each.size])
        prose = sum(each.size for each in rivals if not each.is_label)
        # Labels do not add up, but a field of words that outgrows the guess is no mere label.
        if is_outranked or max([prose, *(each.size for each in rivals)]) > text_bytes:
            self.candidates = seen
            raise self.refusal(f"has more text outside {quoted(self.names[0])} further on")

    def offer(self, names: Iterable[str]) -> None:
        """Gives a preview what to choose from, where the records cannot be surveyed."""
        self.in_doubt = True
        self.candidates = {(name,): Candidate(name, 0, "") for name in names}

    def refusal(self, cause: str, note: str = "") -> BpeError:
        self.in_doubt = True
        by_size = sorted(self.candidates.values(), key=lambda each: -each.size)
        found = [
            f"{quoted(each.name)} ({each.size:,} bytes: {quoted(each.words)})"
            for each in by_size
            if each.size
        ] or [quoted(each.name) for each in by_size]
        return BpeError(
            f"{self.file} {cause}: set field to one or more of {_joined(found)}{note}"
            if found
            else f"{self.file} {cause}"
        )


def has_known_name(names: Iterable[str]) -> bool:
    return not _KNOWN_NAMES.isdisjoint(map(_folded, names))


def _has_turns(path: KeyPath, leaves: Iterable[KeyPath]) -> bool:
    return any(leaf[: len(path) + 1] == (*path, key) for leaf in leaves for key in TURN_KEYS)


def _folded(name: str) -> str:
    return name.strip().casefold()


def field_title(path: KeyPath) -> str:
    return f"field {quoted(dotted(path))}"


def quoted(name: str) -> str:
    return repr(name if len(name) <= _MOST_QUOTED else name[:_MOST_QUOTED] + "...")


def listed(names: Iterable[str]) -> str:
    return _joined([quoted(name) for name in names])


def _joined(items: Sequence[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
