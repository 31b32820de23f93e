"""Find the calls that are not 0/0 in the text of a VCF record, without parsing the many that are."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, register_jitable, type_callable

from hiervar.base.arrays import Ints, kernel
from hiervar.core.genotypes import ABSENT, UNKNOWN, Calls

WINDOW = 32  # bytes compared at once; their mask fits a signed 64-bit integer

_TAB, _COLON, _SLASH, _BAR, _DOT, _ZERO, _NINE = b"\t:/|.09"
_LOOKAHEAD = 4  # after a tab come 0/0 and the byte that ends it
_UNUSUAL = -3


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


def scan_calls(text: Ints, layout: str, n_alts: int, n_people: int) -> Calls | None:
    """Scan the bytes from the tab after FORMAT (`layout`) to the end of the line, without its ending.

    None means that the record is not `n_people` plain calls of one or two listed alleles, and needs a full parser.
    """
    if layout.partition(":")[0] != "GT":
        return None
    calls = np.empty((n_people, 3), dtype=np.int32)
    count = _scan(text, _TAB if layout == "GT" else _COLON, n_alts, calls)
    return None if count == _UNUSUAL else calls[:count]


@kernel
def _scan(text: Ints, call_end: int, n_alts: int, calls: Calls) -> int:
    """Fill `calls`, which has a row for everyone, and count them. A call ends at a tab or at the byte `call_end`."""
    at = count = people_before = 0
    while at < len(text):
        if at + _LOOKAHEAD + WINDOW <= len(text):
            tabs, step = places_of(_TAB, text, at), WINDOW
            zeros = places_of(_ZERO, text, at + 1) & places_of(_ZERO, text, at + 3)
            joined = places_of(_SLASH, text, at + 2) | places_of(_BAR, text, at + 2)
            ended = places_of(_TAB, text, at + 4) | places_of(call_end, text, at + 4)
            to_parse = tabs & ~(zeros & joined & ended)
        else:
            tabs, step = 1 if text[at] == _TAB else 0, 1
            to_parse = tabs
        while to_parse:
            below = (to_parse & -to_parse) - 1  # the bits under the lowest that is set
            to_parse &= to_parse - 1
            person = people_before + count_bits(tabs & below)
            first, end = _allele(text, at + count_bits(below) + 1, n_alts)
            second = ABSENT
            if end < len(text) and (text[end] == _SLASH or text[end] == _BAR):
                second, end = _allele(text, end + 1, n_alts)
            if first == _UNUSUAL or second == _UNUSUAL or person >= len(calls):
                return _UNUSUAL
            if end < len(text) and text[end] != _TAB and text[end] != call_end:
                return _UNUSUAL
            if first != 0 or second != 0:
                calls[count, 0], calls[count, 1], calls[count, 2] = person, first, second
                count += 1
        people_before += count_bits(tabs)
        at += step
    return count if people_before == len(calls) else _UNUSUAL


@register_jitable(_nrt=False)  # unlike an inner kernel, it can be called from `_scan.py_func`
def _allele(text: Ints, start: int, n_alts: int) -> tuple[int, int]:
    """Return the number of the allele that starts here, and where it ends."""
    if start < len(text) and text[start] == _DOT:
        return UNKNOWN, start + 1
    allele, end = 0, start
    while end < len(text) and _ZERO <= text[end] <= _NINE and allele <= n_alts:
        allele = 10 * allele + int(text[end]) - _ZERO
        end += 1
    return (allele if end > start and allele <= n_alts else _UNUSUAL), end
