"""Words that two threads share."""

from typing import Any

from bpe_studio.kernels.intrinsics import address_of, call_llvm
from bpe_studio.kernels.runtime import intrinsic, ir, types


def _shared_word(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = address_of(
        context, builder, signature.args[0], values[0], values[1], ir.IntType(64)(8)
    )
    return builder.bitcast(address, ir.IntType(64).as_pointer())


@intrinsic
def load_shared(typing: Any, words: Any, place: Any) -> Any:
    """A word that another thread stores. All that it wrote before then can be read too."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_shared_word(context, builder, signature, values), "acquire", 8)

    return types.int64(words, types.int64), generate


@intrinsic
def store_shared(typing: Any, words: Any, place: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _shared_word(context, builder, signature, values)
        builder.store_atomic(values[2], address, "release", 8)

    return types.void(words, types.int64, types.int64), generate


@intrinsic
def exchange_if(typing: Any, words: Any, place: Any, expected: Any, word: Any) -> Any:
    """Stores the word if the expected one is there, as one step. Says whether it was."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _shared_word(context, builder, signature, values)
        return builder.extract_value(builder.cmpxchg(address, *values[2:], "seq_cst"), 1)

    return types.boolean(words, types.int64, types.int64, types.int64), generate


@intrinsic
def pause(typing: Any) -> Any:
    """Tells an x86 core that it is only waiting, which spares a thread that shares the core."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if builder.module.triple.startswith("x86"):
            call_llvm(builder, "llvm.x86.sse2.pause", ir.VoidType())

    return types.void(), generate
