"""Calls as htslib codes them: 2 * (the allele's number + 1) + phased, with "." as number -1."""

import numpy as np

from hiervar.base.arrays import Ints, kernel
from hiervar.core.calls import ABSENT, CALL_WIDTH, PHASE_SET, UNKNOWN, UNNAMED_SET, Calls
from hiervar.io.genotypes.vcf.fields import UnreadableError


def decoded_calls(codes: Ints, n_alts: int) -> Calls:
    """Find the calls that are not 0/0 among people x alleles, as int8 or int32."""
    bits = 8 * codes.itemsize
    padding = 1 - (1 << bits - 1)  # of a shorter call
    if codes.shape[1] > 2:  # a leading phase mark makes htslib leave room for a third allele
        if (codes[:, 2:] != padding).any():
            raise UnreadableError("a call with more than two alleles")
        codes = np.ascontiguousarray(codes[:, :2])
    if codes.shape[1] == 1:
        codes = np.column_stack([codes, np.full_like(codes, padding)])
    both_phased = 1 << bits | 1
    people = ((codes.view(f"i{2 * codes.itemsize}")[:, 0] | both_phased) != 3 * both_phased).nonzero()[0]
    calls = np.empty((len(people), CALL_WIDTH), dtype=np.int32)
    if _decode(codes, padding, people, calls) > n_alts:
        raise UnreadableError("a call of an allele that ALT does not list")
    return calls


@kernel
def _decode(codes: Ints, padding: int, people: Ints, calls: Calls) -> int:
    """Fill in these people's calls, and return the highest allele."""
    highest = 0
    for k, person in enumerate(people):
        calls[k, 0] = person
        for side in range(2):
            code = codes[person, side]
            calls[k, 1 + side] = ABSENT if code == padding else max((code >> 1) - 1, UNKNOWN)
        first, second = calls[k, 1], calls[k, 2]
        calls[k, PHASE_SET] = UNNAMED_SET * (codes[person, 1] & 1) * (first != second and min(first, second) >= 0)
        highest = max(highest, first, second)
    return highest
