"""Find the calls that are not 0/0 in the text of a VCF record, without parsing the many that are."""

import numpy as np
from numba.extending import register_jitable

from hiervar.arrays import Ints, kernel
from hiervar.inputs.calls import ABSENT, UNKNOWN, Calls
from hiervar.io.byte_masks import WINDOW, count_bits, places_of

_TAB, _COLON, _SLASH, _BAR, _DOT, _ZERO, _NINE = b"\t:/|.09"
_LOOKAHEAD = 4  # after a tab come 0/0 and the byte that ends it
_UNUSUAL = -3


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
