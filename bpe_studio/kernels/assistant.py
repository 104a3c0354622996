"""A second thread that takes half of each large merge.

    merge loop    replace the first half    add up, and update the pairs    list its places
    assistant     replace the second half                                   list its places

Handing a job over takes far less time than waking a thread would, so the assistant waits by
spinning, and leaves when no job has come for a while. The merge loop does any job itself that the
assistant has not begun. So the result is the same with or without one.

This makes merging 5 to 25% faster, the more if the two cores share a cache.
"""

from typing import NamedTuple

import numpy as np

from bpe_studio.kernels.arrays import Int64s, aligned_zeros
from bpe_studio.kernels.atomics import exchange_if, load_shared, pause, store_shared
from bpe_studio.kernels.intrinsics import raw
from bpe_studio.kernels.runtime import inline, kernel, routine
from bpe_studio.kernels.sites import (
    NEW_START,
    NOT_KEPT,
    PLACES,
    USED_RECORDS,
    WEIGHT,
    Sites,
    list_new_places,
    replace,
)

_JOB, _START, _END, _KEY, _NEW, _SAVED, IS_PRESENT, LARGE_MERGES, _MAIL_FIELDS = range(9)
_NO_JOB, _REPLACE, _LIST, _BEGUN = range(4)
_RECORD_BITS = 32
_RECORD_MASK = (1 << _RECORD_BITS) - 1
_MOST_TRIES = 64


class Assistant(NamedTuple):
    sites: Sites
    mail: Int64s
    parcel: Int64s
    """Two words for each of its records. Passing the records themselves between two cores would
    take a cache line for each."""
    least_places: int
    """Merges with fewer places are not worth sharing."""


def new_assistant(sites: Sites, least_places: int) -> Assistant:
    parcel = np.empty(2 * len(sites.used), np.int64)
    return Assistant(sites, aligned_zeros(_MAIL_FIELDS, np.int64), parcel, least_places)


@routine
def _do_job(assistant: Assistant, job: int) -> None:
    """Does the job unless the other thread has begun it."""
    sites, mail, parcel = assistant.sites, raw(assistant.mail), raw(assistant.parcel)
    records, used, state = raw(sites.records), raw(sites.used), raw(sites.state)
    if not exchange_if(mail, _JOB, job, _BEGUN):
        return
    if job == _REPLACE:
        mail[_SAVED] = replace(sites, mail[_START], mail[_END], mail[_KEY], mail[_NEW])
        for index in range(state[USED_RECORDS]):
            record = used[index]
            parcel[2 * index] = (records[record + PLACES] << _RECORD_BITS) | record
            parcel[2 * index + 1] = records[record + WEIGHT]
    else:
        for index in range(state[USED_RECORDS]):
            records[used[index] + NEW_START] = parcel[2 * index + 1]
        list_new_places(sites)
    store_shared(mail, _JOB, _NO_JOB)


@kernel
def assist(assistant: Assistant, patience: int) -> None:
    """Does jobs until it has looked for one so many times in vain."""
    mail, looks = raw(assistant.mail), 0
    store_shared(mail, IS_PRESENT, 1)
    while looks < patience:
        job = load_shared(mail, _JOB)
        if job in (_REPLACE, _LIST):
            _do_job(assistant, job)
            looks = 0
        looks += 1
        pause()
    store_shared(mail, IS_PRESENT, 0)


@inline
def hand_over(assistant: Assistant, start: int, end: int, key: int, new: int) -> int:
    """Asks for the pair to be replaced from about the middle of its slice. Returns from where."""
    mail, arena = raw(assistant.mail), raw(assistant.sites.arena)
    if end - start < assistant.least_places:
        return end
    mail[LARGE_MERGES] += 1
    if not load_shared(mail, IS_PRESENT):
        return end
    half = (start + end + 1) >> 1
    for middle in range(half, min(half + _MOST_TRIES, end)):
        # With a cell between them, neither half writes a cell that the other reads.
        if arena[middle] > arena[middle - 1] + raw(assistant.sites.widths)[new]:
            mail[_START], mail[_END], mail[_KEY], mail[_NEW] = middle, end, key, new
            store_shared(mail, _JOB, _REPLACE)
            return middle
    return end


@inline
def _finish(assistant: Assistant, job: int) -> None:
    _do_job(assistant, job)
    while load_shared(raw(assistant.mail), _JOB) != _NO_JOB:
        pause()


@routine
def add_records(assistant: Assistant, sites: Sites) -> int:
    """Waits for the assistant's records, and adds them to these. Returns the tokens it saved."""
    _finish(assistant, _REPLACE)
    records, used, state = raw(sites.records), raw(sites.used), raw(sites.state)
    parcel, theirs = raw(assistant.parcel), raw(assistant.sites.state)
    for index in range(0, 2 * theirs[USED_RECORDS], 2):
        record, places = parcel[index] & _RECORD_MASK, parcel[index] >> _RECORD_BITS
        earlier = records[record + PLACES]
        records[record + WEIGHT] += parcel[index + 1]
        records[record + PLACES], parcel[index + 1] = earlier + places, earlier
    for index in range(0, 2 * theirs[USED_RECORDS], 2):
        used[state[USED_RECORDS]] = parcel[index] & _RECORD_MASK
        state[USED_RECORDS] += parcel[index + 1] == 0
    return int(assistant.mail[_SAVED])


@routine
def list_together(assistant: Assistant, sites: Sites) -> None:
    """`list_new_places` for both halves. In each list, the assistant's places come last."""
    records, parcel = raw(sites.records), raw(assistant.parcel)
    for index in range(0, 2 * raw(assistant.sites.state)[USED_RECORDS], 2):
        start = records[(parcel[index] & _RECORD_MASK) + NEW_START]
        parcel[index + 1] = start + parcel[index + 1] * (start != NOT_KEPT)
    store_shared(raw(assistant.mail), _JOB, _LIST)
    list_new_places(sites)
    _finish(assistant, _LIST)
