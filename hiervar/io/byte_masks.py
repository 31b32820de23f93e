"""Two operations that Numba lacks. Kernels get a few machine instructions, and Python the functions as written."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from hiervar.arrays import Ints

WINDOW = 32  # bytes compared at once; their mask fits a signed 64-bit integer


def places_of(byte: int, text: Ints, start: int) -> int:
    """Set bit k where `text[start + k]` is this byte. Compiled code trusts the caller to keep the window in `text`."""
    if not 0 <= start <= len(text) - WINDOW:
        raise IndexError(f"a window at {start} leaves a text of {len(text)} bytes")
    return sum(1 << k for k, found in enumerate(text[start : start + WINDOW].tolist()) if found == byte)


def count_bits(mask: int) -> int:
    return mask.bit_count()


@type_callable(places_of)
def _type_places_of(context: Any) -> Any:
    def typer(byte: Any, text: Any, start: Any) -> Any:
        if text.dtype == types.uint8 and text.ndim == 1 and text.layout == "C":
            return types.int64(types.uint8, text, types.intp)
        return None

    return typer


@lower_builtin(places_of, types.uint8, types.Array, types.intp)
def _lower_places_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    byte, text, start = arguments
    vector, lane = ir.VectorType(ir.IntType(8), WINDOW), ir.IntType(32)
    address = builder.gep(context.make_array(signature.args[1])(context, builder, text).data, [start])
    window = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
    first_lane = builder.insert_element(vector(None), byte, lane(0))
    every_lane = builder.shuffle_vector(first_lane, first_lane, ir.VectorType(lane, WINDOW)([0] * WINDOW))
    equal = builder.icmp_unsigned("==", window, every_lane)
    return builder.zext(builder.bitcast(equal, ir.IntType(WINDOW)), ir.IntType(64))


@type_callable(count_bits)
def _type_count_bits(context: Any) -> Any:
    return lambda mask: types.int64(types.int64)


@lower_builtin(count_bits, types.int64)
def _lower_count_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.ctpop(arguments[0])
