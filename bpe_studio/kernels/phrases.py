"""Finishing the encoding of pieces whose words have been encoded one by one."""

from bpe_studio.kernels.arrays import Int64s, UInt32s
from bpe_studio.kernels.intrinsics import raw
from bpe_studio.kernels.ranks import (
    JOB_WORDS,
    Chain,
    Ranks,
    add_job,
    chain_room,
    collect_job,
    merge_jobs,
)
from bpe_studio.kernels.runtime import kernel


@kernel
def merge_words(ranks: Ranks, chain: Chain, tokens: UInt32s, ends: Int64s) -> None:
    """Merges each piece's tokens further, in place. `ends` has where each piece's tokens end.

    The chain must have room for the longest piece.
    """
    ids, linked = raw(tokens), raw(chain.ids)
    piece = read = written = 0
    while piece < len(ends):
        # Take as many pieces as the chain holds. One with a single token has nothing to merge.
        first, start, jobs, free = piece, read, 0, 0
        while piece < len(ends) and (jobs + 1) * JOB_WORDS <= len(chain.jobs):
            length = ends[piece] - start
            if length > 1:
                if free + chain_room(length, 1) > len(chain.ids):
                    break
                for index in range(length):
                    linked[free + index] = ids[start + index]
                free = add_job(ranks, chain, jobs, free, free + length)
                jobs += 1
            start, piece = ends[piece], piece + 1
        merge_jobs(ranks, chain, jobs)

        job = 0
        for number in range(first, piece):
            length = ends[number] - read
            if length > 1:
                place, length = collect_job(chain, job)
                for index in range(length):
                    ids[written + index] = linked[place + index]
                job += 1
            elif length:
                ids[written] = ids[read]
            read, written = ends[number], written + length
            ends[number] = written
