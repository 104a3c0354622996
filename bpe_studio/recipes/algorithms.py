"""How a piece is turned into tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from bpe_studio.errors import BpeError

_Ids = TypeVar("_Ids")


@dataclass(frozen=True)
class Merging:
    """Pairs of tokens are merged, the earliest merge first."""

    has_merges: ClassVar[bool] = True

    def steps(self, tokens: Sequence[bytes | None], merged: _Ids) -> _Ids | list[int]:
        """The ID that each step of training made, given the ID that each merge makes."""
        return merged

    def require_merges(self, refusal: str) -> None:
        """For work that follows merges: raises `BpeError` with this message if there are none."""


class LongestMatch(Merging):
    """At each byte, the longest token that fits is taken."""

    has_merges = False

    def steps(self, tokens: Sequence[bytes | None], merged: _Ids) -> _Ids | list[int]:
        return longer_than_a_byte(tokens)

    def require_merges(self, refusal: str) -> None:
        raise BpeError(refusal)


def longer_than_a_byte(tokens: Sequence[bytes | None]) -> list[int]:
    """The IDs of those tokens."""
    return [id_ for id_, token in enumerate(tokens) if token and len(token) > 1]
