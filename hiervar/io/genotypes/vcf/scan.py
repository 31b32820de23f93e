"""Compiled scans of a VCF record's text: for the calls that are not 0/0, and for the values of one field."""

import numpy as np

from hiervar.base.arrays import Floats, Ints, inner_kernel, kernel
from hiervar.core.calls import ABSENT, CALL_WIDTH, LAST_SET, PHASE_SET, UNKNOWN, UNNAMED_SET, Calls

_WINDOW = 32  # bytes that are checked at once; their count of tabs must fit in one byte
_LOOKAHEAD = 4  # after a tab come 0/0 and the byte that ends it
_TAB, _COLON, _SLASH, _BAR, _DOT, _COMMA, _ZERO, _NINE = b"\t:/|.,09"
_PASS, _LOWER_CASE = tuple(b"pass"), 0x20
_MOST_DIGITS = 9  # htslib's integers have 32 bits
_UNUSUAL = -3
NAMED_SETS = LAST_SET - UNNAMED_SET


def scan_calls(text: Ints, layout: str, n_alts: int, n_people: int) -> Calls | None:
    """Scan the bytes from the tab after FORMAT (`layout`) to the end of the line, without its ending.

    None means that the record is not `n_people` plain calls of one or two listed alleles, and needs a full parser.
    """
    if layout.partition(":")[0] != "GT":
        return None
    calls = np.empty((n_people, CALL_WIDTH), dtype=np.int32)
    count = _scan(text, _TAB if layout == "GT" else _COLON, n_alts, calls)
    return None if count == _UNUSUAL else calls[:count]


def scan_numbers(text: Ints, width: int) -> Floats | None:
    """Read the list after each tab into a row of `width`, with NaN for "." and for what a short list lacks.

    None means that a list is longer, or holds something other than plain decimals.
    """
    numbers = np.full((np.count_nonzero(text == _TAB), width), np.nan)
    return numbers if _scan_numbers(text, numbers) else None


@kernel
def cut_field(text: Ints, tabs: Ints, place: int) -> Ints:
    """Return the cells that follow these tabs with just their field at `place`, or "." where they stop before it."""
    cut = np.empty(len(text) + len(tabs), dtype=np.uint8)
    size = 0
    for tab in tabs:
        at, field = tab + 1, 0
        while field < place and at < len(text) and text[at] != _TAB:
            field += text[at] == _COLON
            at += 1
        cut[size] = _TAB
        size += 1
        while at < len(text) and text[at] != _TAB and text[at] != _COLON:
            cut[size] = text[at]
            size += 1
            at += 1
        if cut[size - 1] == _TAB:
            cut[size] = _DOT
            size += 1
    return cut[:size]


@kernel
def scan_failures(text: Ints) -> Ints:
    """Return the people whose value, after their tab, is neither PASS nor missing."""
    failed = np.empty(len(text), dtype=np.int32)
    count = person = start = 0
    while start < len(text):
        end = start + 1
        while end < len(text) and text[end] != _TAB:
            end += 1
        length = end - start - 1
        passed = length == len(_PASS)
        for k in range(len(_PASS)):
            passed = passed and (text[start + 1 + k] | _LOWER_CASE) == _PASS[k]
        if not (passed or length == 0 or (length == 1 and text[start + 1] == _DOT)):
            failed[count] = person
            count += 1
        person, start = person + 1, end
    return failed[:count]


@kernel
def scan_phase_sets(text: Ints) -> Ints:
    """Number the phase set named after each tab. A whole number n is n + 2, and any other name is hashed."""
    sets = np.empty(len(text), dtype=np.int32)
    count = start = 0
    while start < len(text):
        end, number, hashed, digits = start + 1, 0, 0, True
        while end < len(text) and text[end] != _TAB:
            digits = digits and _ZERO <= text[end] <= _NINE
            number = (10 * number + int(text[end]) - _ZERO) % NAMED_SETS
            hashed = (257 * hashed + int(text[end])) % NAMED_SETS
            end += 1
        unnamed = end == start + 1 or (end == start + 2 and text[start + 1] == _DOT)
        sets[count] = UNNAMED_SET if unnamed else UNNAMED_SET + 1 + (number if digits else hashed)
        count, start = count + 1, end
    return sets[:count]


@kernel
def _scan_numbers(text: Ints, numbers: Floats) -> bool:
    person, place, at = -1, 0, 0
    while at < len(text):
        if text[at] == _TAB:
            person, place = person + 1, 0
        elif text[at] == _COMMA and person >= 0 and place + 1 < numbers.shape[1]:
            place += 1
        else:
            return False
        numbers[person, place], at = _number(text, at + 1)
    return True


@inner_kernel
def _number(text: Ints, start: int) -> tuple[float, int]:
    """Return the decimal that starts here, or NaN if it has no digit, and where it ends."""
    value, digits, scale, end = 0, 0, 0, start
    while end < len(text):
        if _ZERO <= text[end] <= _NINE and digits < _MOST_DIGITS:
            value, digits, scale = 10 * value + int(text[end]) - _ZERO, digits + 1, 10 * scale
        elif text[end] == _DOT and scale == 0:
            scale = 1
        else:
            break
        end += 1
    return (value / max(scale, 1) if digits else np.nan), end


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
            if at + _LOOKAHEAD < len(text) and _is_reference(text, at, call_end):
                person += 1
                continue
            # Since VCF 4.4 the first allele may have a phase mark too.
            marked = at + 1 < len(text) and (text[at + 1] == _SLASH or text[at + 1] == _BAR)
            first, end = _allele(text, at + 2 if marked else at + 1, n_alts)
            second, phased = ABSENT, False
            if end < len(text) and (text[end] == _SLASH or text[end] == _BAR):
                phased = text[end] == _BAR
                second, end = _allele(text, end + 1, n_alts)
            if first == _UNUSUAL or second == _UNUSUAL or person >= len(calls):
                return _UNUSUAL
            if end < len(text) and text[end] != _TAB and text[end] != call_end:
                return _UNUSUAL
            if first != 0 or second != 0:
                calls[count, 0], calls[count, 1], calls[count, 2] = person, first, second
                calls[count, PHASE_SET] = UNNAMED_SET * (phased and first != second and min(first, second) >= 0)
                count += 1
            person += 1
    return count if person == len(calls) else _UNUSUAL


@inner_kernel
def _count_references(text: Ints, call_end: int) -> int:
    """Count the calls that start in the first window, if all are 0/0. Without branches, the loop compiles to SIMD."""
    tabs = references = np.uint8(0)
    for k in range(_WINDOW):
        tab = text[k] == _TAB
        tabs = np.uint8(tabs + tab)
        references = np.uint8(references + (tab & _is_reference(text, k, call_end)))
    return int(tabs) if tabs == references else _UNUSUAL


@inner_kernel
def _is_reference(text: Ints, tab: int, call_end: int) -> bool:
    """Tell whether the call after this tab is 0/0."""
    zeros = (text[tab + 1] == _ZERO) & (text[tab + 3] == _ZERO)
    joined = (text[tab + 2] == _SLASH) | (text[tab + 2] == _BAR)
    ended = (text[tab + 4] == _TAB) | (text[tab + 4] == np.uint8(call_end))
    return zeros & joined & ended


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
