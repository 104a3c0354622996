"""Calling the encoder without the cost of passing its arguments.

`encode_text` takes some thirty arrays. Numba needs longer to unwrap them than to encode a sentence,
so here they are unwrapped once, into a block of memory, and each call passes only its address.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Bytes, Int64s
from bpe_studio.kernels.encode import Cache, Rules, encode_text
from bpe_studio.kernels.intrinsics import store_word
from bpe_studio.kernels.runtime import StandIn, intrinsic, kernel, numba, types
from bpe_studio.kernels.scan import Scanner, Window

GO_ON = -1
"""In place of a size: take the batch as it is, from where the window's cursor stands."""

_BLOCK_BYTES = 1 << 14


class EncodeCall:
    """`run` returns what `encode_text` does. Given a size, it encodes so much of the batch's data,
    as its one segment."""

    _compiled: ClassVar[Callable[..., int] | None] = None

    def __init__(
        self,
        batch: Batch,
        scanner: Scanner,
        window: Window,
        rules: Rules,
        cache: Cache,
        out: Bytes,
        token_ends: Int64s,
    ) -> None:
        # The block holds bare addresses, so the arrays must be kept alive here.
        self._arguments = (batch.for_kernels(), scanner, window, rules, cache, out, token_ends)
        self._block = np.empty(_BLOCK_BYTES, np.uint8)
        address = self._block.ctypes.data
        _pack(self._arguments, address)
        # Calling the compiled function itself also skips Numba's look at the arguments' types.
        if EncodeCall._compiled is None:
            kinds = types.TypeRef(numba.typeof(self._arguments)), types.int64, types.int64
            EncodeCall._compiled = cast(StandIn, _encode_packed).load().compile(kinds)
        self.run = partial(EncodeCall._compiled, None, address)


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
    batch, scanner, window, rules, cache, out, token_ends = _load(kind, address)
    if size != GO_ON:
        store_word(batch.ends, 0, size)
        for field in range(len(window.cursor)):
            window.cursor[field] = 0
    return encode_text(batch, scanner, window, rules, cache, out, token_ends)
