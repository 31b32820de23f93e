"""Which records of a .pgen hold dosages or phase, which pgenlib does not tell. Others are read far faster."""

from pathlib import Path

import numpy as np

from hiervar.base.arrays import Ints

PHASE, DOSAGES = 0x10, 0x60  # bits of a record's type
_HARD_CALL_MODES, _VARIABLE_MODES = (0x00, 0x01, 0x02), (0x10, 0x11)
_BLOCK = 1 << 16  # records whose types are stored together
_START = 12  # bytes: signature, mode, the numbers of records and people, and how the rest of the header is stored


def record_tracks(path: Path) -> Ints | int:
    """Return each record's `PHASE` and `DOSAGES` bits, or one value for all. pgenlib judges if the file is sound."""
    with path.open("rb") as file:
        start = file.read(_START)
        if path.suffix == ".bed" or len(start) < _START or start[2] in _HARD_CALL_MODES:
            return 0
        if start[2] not in _VARIABLE_MODES:
            return PHASE | DOSAGES
        n_records, layout = int.from_bytes(start[3:7], "little"), start[11]
        if not 4 <= layout & 0x0F < 8:  # types of four bits or fewer have no room for either track
            return 0
        file.seek(8 * -(-n_records // _BLOCK), 1)
        types = bytearray()
        for first in range(0, n_records, _BLOCK):
            size = min(_BLOCK, n_records - first)
            types += file.read(size)
            lengths, allele_counts = size * (1 + (layout & 3)), size * (layout >> 4 & 3)
            file.seek(lengths + allele_counts + (-(-size // 8) if layout >> 6 == 3 else 0), 1)
    return np.frombuffer(types, np.uint8) & (PHASE | DOSAGES)
