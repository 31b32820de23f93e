"""Find an allele's entries in a record that was split, and perhaps normalised, after it was annotated.

The entries spell each allele against the former REF, which is lost. Each label that could be the allele's implies one.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hiervar.core.consequences import fits_length

type Label = tuple[str, str]  # an entry's allele and VEP's ALLELE_NUM, either of which may be empty
type Terms = Mapping[Label, Sequence[str]]  # the consequences given under each label
type Change = tuple[str, str]  # REF and one ALT

_BASES = re.compile("[ACGTN]+|-")
# The former record, as `bcftools norm --old-rec-tag` and `vt decompose` keep it.
_OLD_REC = re.compile(r"(?:^|;)\w+=[^;|]+\|[0-9]+\|([ACGTN]+)\|([^;|]+,[^;|]+)\|([0-9]+)(?:;|$)")
_OLD_MULTIALLELIC = re.compile(r"OLD_MULTIALLELIC=[^;]+:[0-9]+:([ACGTN]+)/([^;]+)")


class FormerRecord(NamedTuple):
    ref: str
    alts: list[str]
    own: int  # the place of the present ALT among them


class _Reading(NamedTuple):
    label: Label
    ref_length: int  # of the former REF, as the labels would spell it
    doubts: tuple[int, int]  # other alleles whose consequences would not fit, and those that would be no simple change


def former_record(ref: str, alt: str, info: str) -> FormerRecord | None:
    """Return the record from which this one was split, if INFO has it and shows which allele this is."""
    if found := _OLD_REC.search(info):
        alts, own = found[2].split(","), int(found[3]) - 1
        return FormerRecord(found[1], alts, own) if 0 <= own < len(alts) else None
    if found := _OLD_MULTIALLELIC.search(info):
        alts = found[2].split("/")
        places = [k for k, old in enumerate(alts) if differing(found[1], old) in _rotations(ref, alt)]
        return FormerRecord(found[1], alts, places[0]) if len(places) == 1 else None
    return None


def labels_of_parts(parts: Sequence[Change], terms: Terms, *, by_vep: bool) -> list[list[Label]]:
    """Return the labels that each of some adjacent records with the same entries could have."""
    readings = [list(_readings(ref, alt, terms, by_vep)) for ref, alt in parts]
    if 1 < len(set(parts)) == len(parts) <= len(terms):  # parts of one record, and so of one REF
        lengths = [{reading.ref_length for reading in own} for own in readings]
        # VEP's --minimal spells each allele against a REF of its own.
        if not set.intersection(*lengths) and all(minimal := minimal_labels(parts, terms)):
            return minimal
        if any(lengths) and (shared := set.intersection(*filter(None, lengths))):
            readings = [[reading for reading in own if reading.ref_length in shared] for own in readings]
    labels = []
    for (ref, alt), own in zip(parts, readings, strict=True):
        fewest = min((reading.doubts for reading in own), default=None)
        likeliest = list(dict.fromkeys(reading.label for reading in own if reading.doubts == fewest))
        labels.append(likeliest or _fitting(ref, alt, terms, "" if _BASES.fullmatch(alt) else alt))
    return labels


def minimal_labels(parts: Sequence[Change], terms: Terms) -> list[list[Label]]:
    """Return the labels that each record could have, if they spell only the bases that an allele gains."""
    return [_fitting(ref, alt, terms, differing(ref, alt)[1] or "-") for ref, alt in parts]


def differing(ref: str, alt: str) -> Change:
    """Return REF and ALT without all that they share, from the start and then from the end."""
    while ref and alt and ref[0] == alt[0]:
        ref, alt = ref[1:], alt[1:]
    while ref and alt and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    return ref, alt


def fits(terms: Sequence[str], change: int) -> bool:
    return all(fits_length(listed, change) for listed in set(terms))


def _fitting(ref: str, alt: str, terms: Terms, spelling: str) -> list[Label]:
    return [label for label in terms if label[0] == spelling and fits(terms[label], len(alt) - len(ref))]


def _readings(ref: str, alt: str, terms: Terms, by_vep: bool) -> Iterator[_Reading]:
    """Yield each way in which a label could be this allele's."""
    bases = {label: label[0].strip("-") for label in terms if _BASES.fullmatch(label[0])}
    is_padded = min(len(ref), len(alt)) > 1 and ref[-1] == alt[-1]  # so never normalised: REF is still the former one
    as_written = [label for label, own in bases.items() if is_padded and own in (alt, alt[1:] if by_vep else alt)]
    for label in as_written or bases:
        if not fits(terms[label], len(alt) - len(ref)):
            continue
        others = {other: spelt for other, spelt in bases.items() if other != label}
        for former in _former_refs(ref, alt, bases[label]):
            # No allele is the same as REF, and only VEP drops the base before an indel.
            if former in others.values() or not (by_vep or former):
                continue
            misfits = sum(not fits(terms[other], len(spelt) - len(former)) for other, spelt in others.items())
            yield _Reading(label, len(former), (misfits, sum(_is_complex(former, spelt) for spelt in others.values())))


def _former_refs(ref: str, alt: str, spelt: str) -> set[str]:
    """Return what REF was, if ALT was spelt so: undo the change wherever it can have been made."""
    within = enumerate([differing(ref, alt)] * (len(spelt) + 1))
    before = [(0, change) for change in _rotations(ref, alt)]  # left-alignment took it out of the former record
    return {
        spelt[:at] + lost + spelt[at + len(gained) :]
        for at, (lost, gained) in [*within, *before]
        if spelt.startswith(gained, at)
    }


def _rotations(ref: str, alt: str) -> set[Change]:
    """Return the bases lost and gained, at each place to which an indel might slide."""
    lost, gained = differing(ref, alt)
    if lost and gained:
        return {(lost, gained)}
    return {(lost[k:] + lost[:k], gained[k:] + gained[:k]) for k in range(len(lost + gained))}


def _is_complex(ref: str, alt: str) -> bool:
    """Tell whether this is more than an insertion, a deletion or a change of one base, as callers seldom write."""
    lost, gained = differing(ref, alt)
    return bool(lost and gained) and len(lost + gained) > 2
