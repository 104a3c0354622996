"""Which special tokens a model has, and where their IDs lie."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum

from bpe_studio import limits
from bpe_studio.errors import BpeError, whole_number

SpecialTokens = tuple[str, ...] | Mapping[str, int]


class TokenKind(IntEnum):
    UNUSED = 0
    """An ID with no token."""
    LITERAL = 1
    """A special or added token that comes only from its own text, never from merging."""
    STARTING = 2
    SHADOWED = 3
    """It decodes, but encoding prefers another token with the same bytes."""
    LEARNED = 4


@dataclass(frozen=True)
class Layout:
    """IDs go to the special tokens, then to the starting tokens, then to the learned ones."""

    default_specials: tuple[str, ...] = ()
    keeps_defaults: bool = False
    """Whether a user's special tokens are added to the defaults, and do not replace them."""
    takes_specials: bool = True
    takes_ids: bool = True
    """Whether a user may choose the special tokens' IDs."""
    last: tuple[TokenKind, ...] = ()
    """The kinds that come after the learned tokens instead, and move down when those are cut."""
    moves_opened_ids: bool = True
    """Whether they also move down in a model that was not trained here."""

    @property
    def required_specials(self) -> tuple[str, ...]:
        return self.default_specials if self.keeps_defaults else ()

    def check_takes_specials(self, recipe: str, what: str) -> None:
        if not self.takes_specials:
            raise BpeError(f"recipe {recipe} has no special tokens, so it takes no {what}")

    def closes_gaps(self, *, was_trained_here: bool) -> bool:
        """Whether the IDs close up after learned tokens have been cut."""
        return bool(self.last) and (was_trained_here or self.moves_opened_ids)

    def special_ids(self, recipe: str, given: SpecialTokens | None) -> dict[str, int]:
        given = self.default_specials if given is None else given
        check_special_names(given)
        if not isinstance(given, Mapping):
            names = dict.fromkeys([*self.required_specials, *given])
            return {name: number for number, name in enumerate(names)}
        if not self.takes_ids:
            raise BpeError(f"recipe {recipe} numbers its special_tokens itself: give a list")
        by_id: dict[int, str] = {}
        for name, value in given.items():
            what = f"the ID of special token {name!r}"
            token_id = whole_number(what, value, least=0, most=limits.HIGHEST_ID)
            if by_id.setdefault(token_id, name) != name:
                raise BpeError(
                    f"special tokens {by_id[token_id]!r} and {name!r} share ID {token_id}"
                )
        if missing := [name for name in self.required_specials if name not in given]:
            raise BpeError(f"special_tokens for {recipe} must include {', '.join(missing)}")
        if self.required_specials and by_id.get(0) != self.required_specials[0]:
            raise BpeError(f"special token {self.required_specials[0]} must have ID 0")
        return {by_id[token_id]: token_id for token_id in sorted(by_id)}


def check_special_names(names: Collection[str]) -> None:
    for name, times in Counter(iter(names)).items():
        if not name or name.encode(errors="ignore").decode() != name:
            raise BpeError(f"a special token needs a name of valid text, not {name!r}")
        if times > 1:
            raise BpeError(f"special token {name!r} is listed twice")


def check_no_clashes(specials: Mapping[str, int], starting_names: Iterable[str]) -> None:
    for name in starting_names:
        if name in specials:
            raise BpeError(f"special token {name!r} is named like a starting token: rename it")
