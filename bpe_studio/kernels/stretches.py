"""Merging a very long piece, such as a line of DNA, as overlapping stretches that fit the cache.

A sequence of tokens is the right encoding if, and only if, each two neighbours are also what
their own text alone encodes to. So where two stretches have the same token at the same place,
the first one's tokens up to there and the second one's from there on are right together.

    ──────────────────┬──                 stretch 0
                  ────┴─────────────┬──   stretch 1
"""

from bpe_studio.kernels.intrinsics import copy_bytes, raw
from bpe_studio.kernels.ranks import FIRST_LEVEL, JOB_WORDS, Chain, Ranks, add_job, merge_jobs
from bpe_studio.kernels.runtime import inline, routine

STRETCH = 1023
STRETCHES = 32
"""How many stretches are merged at once."""

_OVERLAP = 128
_STEP = STRETCH - _OVERLAP
_NOT_FOUND = -1


@inline
def _token_at(stretches: Chain, place: int) -> int:
    is_start = stretches.following[stretches.preceding[place]] == place
    return int(stretches.ids[place]) if is_start else _NOT_FOUND


@routine
def merge_in_stretches(ranks: Ranks, chain: Chain, stretches: Chain, start: int, end: int) -> int:
    """Merges `chain.ids[start:end]` and returns its new end.

    If two stretches never agree, as among very long tokens, the piece is left as it was.
    """
    merged, jobs = raw(chain.following), raw(stretches.jobs)
    place = written = origin = start
    while place < end:
        # The last stretch of one round is merged again in the next, to meet its follower.
        count = min(STRETCHES, (end - origin - _OVERLAP - 1) // _STEP + 1)
        free = 0
        for number in range(count):
            first = origin + number * _STEP
            size = min(STRETCH, end - first)
            copy_bytes(stretches.ids, free, chain.ids, first, 4 * size)
            free = add_job(ranks, stretches, number, free, free + size)
        merge_jobs(ranks, stretches, count)
        for number in range(count):
            shift = jobs[number * JOB_WORDS + FIRST_LEVEL] - origin
            is_last = origin + STRETCH >= end
            if number == count - 1 and not is_last:
                break
            while place < min(origin + STRETCH, end):
                token = stretches.ids[place + shift]
                if not is_last and place >= origin + _STEP:
                    next_start = jobs[(number + 1) * JOB_WORDS + FIRST_LEVEL]
                    if _token_at(stretches, next_start + place - origin - _STEP) == token:
                        break
                merged[written] = token
                written += 1
                place = stretches.following[place + shift] - shift
            if not is_last and place == origin + STRETCH:
                return end
            origin += _STEP
    copy_bytes(chain.ids, start, merged, start, 4 * (written - start))
    return written
