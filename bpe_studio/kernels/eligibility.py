"""The one rule for whether two tokens may merge.

A pair's answer never changes from no to yes, so the merge loop asks only when the pair's turn
comes, and then forgets it for good.
"""

from typing import NamedTuple

from bpe_studio.kernels.arrays import Int32s, Int64s, UInt32s
from bpe_studio.kernels.cells import CellArray
from bpe_studio.kernels.pairs import TOKEN_BITS, TOKEN_MASK
from bpe_studio.kernels.runtime import inline

NEVER, SPACES, ANY_SCRIPT = range(-2, 1)
"""In place of a script: a digit, for one; only spaces; or only marks that inherit their script."""


class Scripts(NamedTuple):
    """SentencePiece's rule: one script a token, after at most one space."""

    most_characters: int
    """0 if the rule does not apply."""
    character_counts: Int32s
    scripts: Int32s
    starts_with_space: Int32s


class Characters(NamedTuple):
    """The rule of `whole_characters`. Its arrays are empty if it does not apply.

    Every token is a part of valid text, so these three numbers tell whether it is valid itself.
    """

    starts_inside: Int32s
    """Whether the token's first byte continues a character."""
    begun: Int32s
    """How many characters begin in it."""
    lacking: Int32s
    """How many more bytes those characters have than the token has."""


class Rule(NamedTuple):
    """The bounds, and what they need to know about each token.

    A fingerprint reads a token's bytes as the digits of one number, modulo 2⁶⁴. So a merged
    token's follows from its halves', and the loop need not spell it.
    """

    max_bytes: int
    taken: Int64s
    """The sorted fingerprints of a base's tokens, none of which may be learned a second time."""
    byte_lengths: Int32s
    """Without the end-of-word marker."""
    fingerprints: Int64s
    """New tokens get theirs, and their shifts, only if `taken` is not empty."""
    shifts: Int64s
    """What a fingerprint is multiplied by to make room for this token's digits."""
    scripts: Scripts
    characters: Characters
    least_real_count: int
    """How often a pair must really occur, whatever its weight."""
    enough_real_count: int
    """Where counting a pair's real occurrences stops; 0 if there are no weights to see past."""
    piece_places: Int64s
    """Each piece's first cell, in ascending order."""
    piece_real_counts: Int64s


@inline
def count_up_to(ascending: Int64s, value: int) -> int:
    """How many of the values are at most this one."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def _joined_fingerprint(rule: Rule, left: int, right: int) -> int:
    return int(rule.fingerprints[left] * rule.shifts[right] + rule.fingerprints[right])


@inline
def _scripts_agree(rule: Scripts, left: int, right: int) -> bool:
    first, second = rule.scripts[left], rule.scripts[right]
    if rule.character_counts[left] + rule.character_counts[right] > rule.most_characters:
        return False
    if rule.starts_with_space[right]:
        return bool(first == SPACES and second == SPACES)
    if first == SPACES:
        return bool(rule.character_counts[left] == 1 and second != NEVER)
    lower = min(first, second)
    return bool(lower == ANY_SCRIPT or (lower != NEVER and first == second))


@inline
def _keeps_characters(rule: Characters, left: int, right: int) -> bool:
    """Whether the merged token is whole characters, or the start of one."""
    is_whole = rule.lacking[left] + rule.lacking[right] == 0
    is_within_one = rule.begun[left] + rule.begun[right] == 1
    return bool(not rule.starts_inside[left] and (is_whole or is_within_one))


@inline
def may_merge(rule: Rule, left: int, right: int) -> bool:
    if len(rule.characters.begun) and not _keeps_characters(rule.characters, left, right):
        return False
    if rule.scripts.most_characters and not _scripts_agree(rule.scripts, left, right):
        return False
    if rule.byte_lengths[left] + rule.byte_lengths[right] > rule.max_bytes:
        return False
    if not len(rule.taken):
        return True
    fingerprint = _joined_fingerprint(rule, left, right)
    place = count_up_to(rule.taken, fingerprint)
    return bool(place == 0 or rule.taken[place - 1] != fingerprint)


@inline
def real_count(rule: Rule, cells: CellArray, places: UInt32s, key: int, left_width: int) -> int:
    """How often a pair occurs without weights. Its first few places nearly always settle that."""
    total = 0
    for place in places:
        if total >= rule.enough_real_count:
            break
        if cells[place] == key >> TOKEN_BITS and cells[place + left_width] == key & TOKEN_MASK:
            total += rule.piece_real_counts[count_up_to(rule.piece_places, place) - 1]
    return total


@inline
def note_merge(rule: Rule, left: int, right: int, new: int) -> None:
    rule.byte_lengths[new] = rule.byte_lengths[left] + rule.byte_lengths[right]
    if len(rule.taken):
        rule.fingerprints[new] = _joined_fingerprint(rule, left, right)
        rule.shifts[new] = rule.shifts[left] * rule.shifts[right]
    most_characters, character_counts, scripts, starts_with_space = rule.scripts
    if most_characters:
        character_counts[new] = character_counts[left] + character_counts[right]
        scripts[new] = max(scripts[left], scripts[right])
        starts_with_space[new] = starts_with_space[left]
    starts_inside, begun, lacking = rule.characters
    if len(begun):
        starts_inside[new] = starts_inside[left]
        begun[new], lacking[new] = begun[left] + begun[right], lacking[left] + lacking[right]
