"""Encoding a short text without the cost of passing the arguments.

`encode_text` takes some thirty arrays. Numba needs longer to unwrap them than to encode a sentence,
so here they are unwrapped once, into a block of memory, and each call passes only its address.
"""

from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import read_only
from bpe_studio.kernels.encode import Cache, Rules, encode_text
from bpe_studio.kernels.runtime import StandIn, intrinsic, kernel, numba, types
from bpe_studio.kernels.scan import Scanner, Window

SHORT_BYTES = 1 << 16
"""Texts are short below this size. The window and the IDs must have room for it."""

_BLOCK_BYTES = 1 << 14


class ShortEncoder:
    """Write a text to the start of `text`, call `encode` with its size, and read `ids`.

    `encode` returns the number of IDs, or -1 if the cache must grow.
    """

    def __init__(
        self, scanner: Scanner, window: Window, rules: Rules, cache: Cache, ids: NDArray[Any]
    ) -> None:
        text, (start, end, token_end) = np.empty(SHORT_BYTES, np.uint8), np.zeros((3, 1), np.int64)
        batch = Batch(read_only(text), read_only(start), read_only(end))
        self.text, self.ids = text.data, ids.data
        # The block holds bare addresses, so the arrays must be kept alive here.
        self._arguments = (end, batch, scanner, window, rules, cache, ids.view(np.uint8), token_end)
        self._block = np.empty(_BLOCK_BYTES, np.uint8)
        address = self._block.ctypes.data
        _pack(self._arguments, address)
        # Calling the compiled function itself also skips Numba's look at the arguments' types.
        kinds = types.TypeRef(numba.typeof(self._arguments)), types.int64, types.int64
        self.encode = partial(cast(StandIn, _encode_packed).load().compile(kinds), None, address)


@intrinsic
def _store(typing: Any, value: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        assert context.get_abi_sizeof(values[0].type) <= _BLOCK_BYTES
        builder.store(values[0], builder.inttoptr(values[1], values[0].type.as_pointer()))

    return types.void(value, types.int64), generate


@intrinsic
def _load(typing: Any, kind: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.get_value_type(kind.instance_type).as_pointer()
        return builder.load(builder.inttoptr(values[1], pointer))

    return kind.instance_type(kind, types.int64), generate


@kernel
def _pack(arguments: Any, address: int) -> None:
    _store(arguments, address)


@kernel
def _encode_packed(kind: Any, address: int, size: int) -> int:
    """`kind` tells the compiler what is at the address. Its value is never looked at."""
    end, batch, scanner, window, rules, cache, out, token_ends = _load(kind, address)
    end[0] = size
    for field in range(len(window.cursor)):
        window.cursor[field] = 0
    return encode_text(batch, scanner, window, rules, cache, out, token_ends)
