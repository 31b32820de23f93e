"""Find the calls that are not 0/0 in the text of a VCF record, without parsing the many that are."""

import numpy as np

from hiervar.base.arrays import Ints, inner_kernel, kernel
from hiervar.core.genotypes import ABSENT, UNKNOWN, Calls

_WINDOW = 32  # bytes that are checked at once; their count of tabs must fit in one byte
_LOOKAHEAD = 4  # after a tab come 0/0 and the byte that ends it
_TAB, _COLON, _SLASH, _BAR, _DOT, _ZERO, _NINE = b"\t:/|.09"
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
    count = person = 0
    for start in range(0, len(text), _WINDOW):
        if start + _WINDOW + _LOOKAHEAD <= len(text):
            references = _count_references(text[start:], call_end)
            if references != _UNUSUAL:
                person += references
                continue
        for at in range(start, min(start + _WINDOW, len(text))):
            if text[at] != _TAB:
                continue
            first, end = _allele(text, at + 1, n_alts)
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
            person += 1
    return count if person == len(calls) else _UNUSUAL


@inner_kernel
def _count_references(text: Ints, call_end: int) -> int:
    """Count the calls that start in the first window, if all are 0/0. Without branches, the loop compiles to SIMD."""
    tabs = references = np.uint8(0)
    for k in range(_WINDOW):
        tab = text[k] == _TAB
        zeros = (text[k + 1] == _ZERO) & (text[k + 3] == _ZERO)
        joined = (text[k + 2] == _SLASH) | (text[k + 2] == _BAR)
        ended = (text[k + 4] == _TAB) | (text[k + 4] == np.uint8(call_end))
        tabs = np.uint8(tabs + tab)
        references = np.uint8(references + (tab & zeros & joined & ended))
    return int(tabs) if tabs == references else _UNUSUAL


@inner_kernel
def _allele(text: Ints, start: int, n_alts: int) -> tuple[int, int]:
    """Return the number of the allele that starts here, and where it ends."""
    if start < len(text) and text[start] == _DOT:
        return UNKNOWN, start + 1
    allele, end = 0, start
    while end < len(text) and _ZERO <= text[end] <= _NINE and allele <= n_alts:
        allele = 10 * allele + int(text[end]) - _ZERO
        end += 1
    return (allele if end > start and allele <= n_alts else _UNUSUAL), end
