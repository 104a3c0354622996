"""The hash of the tables whose keys are one word."""

from bpe_studio.kernels.intrinsics import mix
from bpe_studio.kernels.runtime import inline

_SPREAD = 0x4F1B_BCDC_BFA5_3E0B


@inline
def home_slot(key: int, mask: int) -> int:
    return int((mix(key, _SPREAD) >> 16) & mask)
