"""Machine operations that Numba lacks, in LLVM's portable terms, so they work on x86 and ARM.

Places count elements of the array, whatever the width of the access. With `NUMBA_BOUNDSCHECK=1`
every access but a prefetch is checked.
"""

from typing import Any

from bpe_studio.kernels.runtime import cgutils, intrinsic, ir, numba, types

BLOCK = 32
"""How many 32-bit values `block_minimum` takes at once."""


def _int(bits: int) -> Any:
    return ir.IntType(bits)


def _vector(bits: int, lanes: int) -> Any:
    return ir.VectorType(_int(bits), lanes)


def address_of(context: Any, builder: Any, kind: Any, array: Any, place: Any, size: Any) -> Any:
    """The address of `size` bytes at a place in an array, or behind a pointer from `raw`."""
    if isinstance(kind, types.CPointer):
        return builder.bitcast(builder.gep(array, [place]), _int(8).as_pointer())
    view = context.make_array(kind)(context, builder, array)
    if numba.config.BOUNDSCHECK and size is not None:
        first = builder.mul(place, view.itemsize)
        limit = builder.add(builder.mul(view.nitems, view.itemsize), _int(64)(1))
        cgutils.do_boundscheck(context, builder, first, limit)
        cgutils.do_boundscheck(context, builder, builder.add(first, size), limit)
    return builder.bitcast(builder.gep(view.data, [place]), _int(8).as_pointer())


def _load(context: Any, builder: Any, signature: Any, values: Any, kind: Any, size: int) -> Any:
    address = address_of(context, builder, signature.args[0], values[0], values[1], _int(64)(size))
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _int(32)(0))
    return builder.shuffle_vector(single, single, _vector(32, lanes)(None))


@intrinsic
def raw(typing: Any, array: Any) -> Any:
    """The array as a bare pointer, which spares each access Python's test for a negative index."""
    checked = numba.config.BOUNDSCHECK

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return values[0] if checked else context.make_array(array)(context, builder, values[0]).data

    return (array if checked else types.CPointer(array.dtype))(array), generate


def _loader(size: int) -> Any:
    """Reads this many bytes at any alignment."""

    def load(typing: Any, array: Any, place: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            loaded = _load(context, builder, signature, values, _int(8 * size), size)
            return builder.zext(loaded, _int(64))

        return types.int64(array, types.int64), generate

    return intrinsic(load)


def _storer(size: int) -> Any:
    """Writes this many of a value's low bytes at any alignment."""

    def store(typing: Any, array: Any, place: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            kind = _int(8 * size)
            address = address_of(context, builder, array, values[0], values[1], _int(64)(size))
            address = builder.bitcast(address, kind.as_pointer())
            builder.store(builder.trunc(values[2], kind), address, align=1)

        return types.void(array, types.int64, types.int64), generate

    return intrinsic(store)


load_word, load_two_bytes = _loader(8), _loader(2)
store_word, store_two_bytes = _storer(8), _storer(2)


@intrinsic
def copy_bytes(typing: Any, target: Any, to: Any, source: Any, start: Any, size: Any) -> Any:
    """`memcpy`: a constant size of 16 or 32 becomes one load and one store."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        destination = address_of(context, builder, target, values[0], values[1], values[4])
        origin = address_of(context, builder, source, values[2], values[3], values[4])
        cgutils.raw_memcpy(builder, destination, origin, values[4], 1)

    return types.void(target, types.int64, source, types.int64, types.int64), generate


@intrinsic
def prefetch(typing: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = address_of(context, builder, array, values[0], values[1], None)
        for_reading, keep_close, as_data = _int(32)(0), _int(32)(3), _int(32)(1)
        call_llvm(
            builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_close, as_data
        )

    return types.void(array, types.int64), generate


@intrinsic
def high_bits(typing: Any, array: Any, place: Any) -> Any:
    """The top bit of each of 64 bytes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        block = _load(context, builder, signature, values, _vector(8, 64), 64)
        return builder.bitcast(builder.icmp_signed("<", block, block.type(None)), _int(64))

    return types.int64(array, types.int64), generate


def _byte_comparison(operator: str) -> Any:
    """Gives a bit for each of 64 bytes: how it compares with one byte."""

    def compare(typing: Any, array: Any, place: Any, byte: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            block = _load(context, builder, signature, values, _vector(8, 64), 64)
            holds = builder.icmp_unsigned(operator, block, _splat(builder, values[2], 64))
            return builder.bitcast(holds, _int(64))

        return types.int64(array, types.int64, types.uint8), generate

    return intrinsic(compare)


equal_bits, bits_below = _byte_comparison("=="), _byte_comparison("<")


@intrinsic
def block_minimum(typing: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        block = _load(context, builder, signature, values, _vector(32, BLOCK), 4 * BLOCK)
        return builder.sext(
            call_llvm(builder, f"llvm.vector.reduce.smin.v{BLOCK}i32", _int(32), block), _int(64)
        )

    return types.int64(array, types.int64), generate


def _two_words(context: Any, builder: Any, kind: Any, array: Any, place: Any) -> Any:
    address = address_of(context, builder, kind, array, place, _int(64)(16))
    return builder.bitcast(address, _vector(64, 2).as_pointer())


@intrinsic
def stamp_two_words(typing: Any, words: Any, to: Any, source: Any, start: Any, stamp: Any) -> Any:
    """Copies 16 bytes into `words`, through the stamp that is there: a mask, then bits to set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        loaded, mask, bits = (
            builder.load(_two_words(context, builder, *place), align=1)
            for place in [
                (source, values[2], values[3]),
                (words, values[0], values[4]),
                (words, values[0], builder.add(values[4], _int(64)(2))),
            ]
        )
        target = _two_words(context, builder, words, values[0], values[1])
        builder.store(builder.or_(builder.and_(loaded, mask), bits), target, align=1)

    return types.void(words, types.int64, source, types.int64, types.int64), generate


@intrinsic
def two_words_differ(typing: Any, array: Any, place: Any, other: Any, other_place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.load(_two_words(context, builder, array, *values[:2]), align=1)
        second = builder.load(_two_words(context, builder, other, *values[2:]), align=1)
        unequal = builder.bitcast(builder.icmp_signed("!=", first, second), _int(2))
        return builder.icmp_unsigned("!=", unequal, unequal.type(0))

    return types.boolean(array, types.int64, other, types.int64), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), generate


@intrinsic
def mix(typing: Any, first: Any, second: Any) -> Any:
    """A hash of two words: the halves of their 128-bit product, folded together."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        product = builder.mul(*(builder.zext(value, _int(128)) for value in values))
        high = builder.trunc(builder.lshr(product, _int(128)(64)), _int(64))
        return builder.xor(high, builder.trunc(product, _int(64)))

    return types.int64(types.int64, types.int64), generate


@intrinsic
def choose(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A conditional expression without a branch, for conditions that cannot be predicted."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choice = builder.select(*values)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.int64(types.boolean, types.int64, types.int64), generate


@intrinsic
def rarely(typing: Any, condition: Any) -> Any:
    """The condition, with a hint to keep the code for when it holds out of the way."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_llvm(builder, "llvm.expect.i1", _int(1), values[0], cgutils.false_bit)

    return types.boolean(types.boolean), generate


@intrinsic
def copy_eight_plus(typing: Any, target: Any, to: Any, source: Any, start: Any, added: Any) -> Any:
    """Copies eight 32-bit values, adding a number to each."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = _vector(32, 8)
        destination = address_of(context, builder, target, values[0], values[1], _int(64)(32))
        origin = address_of(context, builder, source, values[2], values[3], _int(64)(32))
        loaded = builder.load(builder.bitcast(origin, kind.as_pointer()), align=1)
        total = builder.add(loaded, _splat(builder, values[4], 8))
        builder.store(total, builder.bitcast(destination, kind.as_pointer()), align=1)

    return types.void(target, types.int64, source, types.int64, types.int32), generate
