"""cyvcf2, which reads headers, the calls of a BCF, and the text records that the scan finds unusual."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import numpy as np

from hiervar.errors import InputError
from hiervar.inputs.calls import ABSENT, UNKNOWN, Calls

# htslib codes an allele as 2 * (its number + 1) + phased, with "." as number -1, and pads a shorter call.
_PADDING = np.iinfo(np.int32).min + 1
_BOTH_PHASED = 1 << 32 | 1
_PHASED_REFERENCE = 3 << 32 | 3


def open_vcf(path: Path) -> Any:
    """Open with cyvcf2. Its warnings are silenced: those that matter are checked for, and raised as errors."""
    from cyvcf2 import cyvcf2

    cyvcf2.set_htslib_log_level(1)
    try:
        return cyvcf2.VCF(str(path), lazy=True)
    except Exception as error:  # cyvcf2 raises nothing more specific
        raise InputError(f"{path.name} has a header that cannot be read. Check it with `bcftools head`.") from error


def parsed_records(path: Path, regions: list[str] | None = None) -> Generator[Any]:
    """Yield cyvcf2's records, and turn its failures into errors that say where. `regions` needs an index."""
    vcf = open_vcf(path)
    try:
        for records in [vcf] if regions is None else map(vcf, regions):
            where = "at its start"
            for record in records:
                yield record
                where = f"after {record.CHROM}:{record.POS}"
    except Exception as error:  # cyvcf2 raises nothing more specific
        raise InputError(f"{path.name} has a malformed record {where}. Check it with `bcftools view`.") from error
    finally:
        vcf.close()


def parsed_calls(record: Any, path: Path) -> Calls:
    """Find the calls of one of cyvcf2's records that are not 0/0."""

    def refusal(found: str) -> InputError:
        return InputError(f"{path.name}, {record.CHROM}:{record.POS}: found {found}. Correct or remove this record.")

    codes = record.format("GT", int)  # htslib's own array, many times faster than `genotype.array()`
    if codes is None:
        raise refusal("no calls that can be read")
    if codes.shape[1] > 2:
        raise refusal("a call with more than two alleles")
    if codes.shape[1] == 1:
        codes = np.column_stack([codes, np.full_like(codes, _PADDING)])
    people = np.flatnonzero((codes.view(np.int64) | _BOTH_PHASED) != _PHASED_REFERENCE)
    codes = codes.take(people, axis=0)
    alleles = np.where(codes == _PADDING, ABSENT, np.maximum((codes >> 1) - 1, UNKNOWN))
    if alleles.max(initial=0) > len(record.ALT):
        raise refusal("a call of an allele that ALT does not list")
    return np.column_stack([people.astype(np.int32), alleles])
