"""Protein changes, from the many ways in which they are written to HGVS with three letters, as in p.Ala5Val.

A5V becomes p.Ala5Val, R37X becomes p.Arg37Ter, and L10L becomes p.Leu10=. An indel that is known only by VEP's
Amino_acids gets a short form such as p.Ala5fs, and is not shifted along a repeat.
"""

import re
from itertools import takewhile

import pandas as pd

from hiervar.base.series import extract, per_distinct

_NAMES = "Ala Cys Asp Glu Phe Gly His Ile Lys Leu Met Asn Pro Gln Arg Ser Thr Val Trp Tyr"
AMINO_ACIDS = dict(zip(_NAMES.split(), "ACDEFGHIKLMNPQRSTVWY", strict=True))
FRAMESHIFT = "X"  # with which VEP ends the new amino acids. In a change such as R37X, it is a stop

_WORDS = {name.upper(): name for name in (*AMINO_ACIDS, "Ter", "Sec", "Xaa")} | {"STOP": "Ter"}
_LETTERS = {letter: name for name, letter in AMINO_ACIDS.items()} | {"*": "Ter", "X": "Ter", "U": "Sec"}
_SPELLING = _WORDS | _LETTERS | {"=": "=", "?": "?"}

_ACID = f"(?:(?i:{'|'.join(_WORDS)})|[{''.join(_LETTERS)}])"
_PREFIXED = rf"\bp\.[(\[]*(?P<change>{_ACID}?[0-9][^ )\]\"]*)"
# Without "p.", only a whole change counts, since a gene such as C9orf72 starts in the same way.
_ENDING = f"[=?]|{_ACID}?(?:fs|del|dup|ins|ext)[^ :]*"
_BARE = f"(?:^|[ :_])(?P<change>{_ACID}[0-9]+(?:{_ACID}|(?:_{_ACID}[0-9]+)?(?:{_ENDING})))$"
_SUBSTITUTION = f"^(?P<before>{_ACID})(?P<residue>[0-9]+)(?P<after>{_ACID}|[=?])$"

_SPAN = f"(?P<first>{_ACID})?(?P<start>[0-9]+)(?:_(?P<last>{_ACID})?(?P<end>[0-9]+))?"
_SHIFT = re.compile(rf"{_SPAN}(?P<new>{_ACID})?(?P<kind>fs|ext)(?P<stop>Ter|[*X])?(?P<length>-?[0-9]+|\?)?")
# Older HGVS repeats what is lost or doubled, as in K5delK.
_INDEL = re.compile(rf"{_SPAN}(?P<kind>(?:del|dup|=|\?)?)(?:{_ACID}*?|[0-9]+)(?:ins(?P<new>{_ACID}+|[0-9]+))?")


def read_changes(texts: pd.Series) -> pd.DataFrame:
    """Return each text's `change` in the one spelling, and its first `residue`. Either is missing if unclear.

    A change of no known spelling has a residue only after "p.", as in p.Gln18[23].
    """
    found = _find(texts)
    change = per_distinct(found, _spell)
    is_sure = change.notna() | texts.str.contains("p.", regex=False)
    return pd.DataFrame({"change": change, "residue": per_distinct(found.where(is_sure), _first_residue)})


def read_substitutions(texts: pd.Series) -> pd.DataFrame:
    """Return `before`, `residue` and `after`, such as Ala, 5 and Val, or nothing if a text is no substitution."""
    return _substitution_parts(_find(texts))


def _find(texts: pd.Series) -> pd.Series:
    """Return the part of each text that is the change."""
    texts = texts.str.replace("%3D", "=", regex=False)
    found = extract(texts, _PREFIXED)["change"]
    if found.count() == texts.count():
        return found
    return found.fillna(extract(texts.mask(found.notna()), _BARE)["change"])


def _first_residue(changes: pd.Series) -> pd.Series:
    digits = extract(changes, "^[^0-9]*(?P<digits>[1-9][0-9]{0,6})(?:[^0-9]|$)")["digits"]
    return digits.astype("float64[pyarrow]").astype(float)


def _substitution_parts(changes: pd.Series) -> pd.DataFrame:
    parts = extract(changes, _SUBSTITUTION)
    for side in ("before", "after"):
        parts[side] = per_distinct(parts[side], lambda acids: acids.str.upper().map(_SPELLING)).astype("str")
    return parts


def _spell(changes: pd.Series) -> pd.Series:
    parts = _substitution_parts(changes)
    before, after = parts["before"], parts["after"]
    spelt = "p." + before + parts["residue"] + after.mask(after == before, "=")
    return spelt.fillna(changes[spelt.isna()].map(_spell_indel).astype("str"))


def _spell_indel(change: str) -> str | None:
    if found := _SHIFT.fullmatch(change):
        ending = _acids(found["new"]) + found["kind"] + _acids(found["stop"]) + (found["length"] or "")
    elif (found := _INDEL.fullmatch(change)) and (found["kind"] or found["new"]):
        ending = found["kind"] + (f"ins{_acids(found['new'])}" if found["new"] else "")
    else:
        return None
    last = f"_{_acids(found['last'])}{found['end']}" if found["end"] else ""
    return f"p.{_acids(found['first'])}{found['start']}{last}{ending}"


def _acids(sequence: str | None) -> str:
    """Write AlaGly or AG as AlaGly. A count stays as it is."""
    return re.sub("Stop|[A-Z][a-z]{2}|[A-Z*]", lambda acid: _SPELLING.get(acid[0].upper(), acid[0]), sequence or "")


def from_amino_acids(before: pd.Series, residue: pd.Series, after: pd.Series) -> pd.Series:
    """Write the changes from some amino acids to others, which start at `residue`. They are in VEP's single letters."""
    parts = pd.DataFrame({"before": before.array, "residue": residue.array, "after": after.array}).dropna()
    parts = parts.astype({"residue": "int64[pyarrow]"})
    changes = "p." + parts["before"] + parts["residue"].astype("str") + parts["after"]
    several = ~(parts["before"] + "/" + parts["after"]).str.fullmatch("[A-WYZ*]/[A-WYZ*]")
    indels = [_indel(*row) for row in parts[several].itertuples(index=False)]
    changes = changes.mask(several, pd.Series(indels, parts.index[several], "str"))
    return changes.reindex(range(len(before))).set_axis(before.index)


def _indel(before: str, start: int, after: str) -> str | None:
    before, after = before.strip("-"), after.strip("-")
    if FRAMESHIFT in before or not (before + after).replace("*", "A").isalpha():
        return None
    if not before:  # an insertion between two residues, which the input does not name
        return f"p.{start + 1}fs" if after.endswith(FRAMESHIFT) else f"p.{start}_{start + 1}ins{after}"
    same = _shared_start(before, after)
    if after.endswith(FRAMESHIFT):
        same = min(same, len(before) - 1)
        return f"p.{before[same]}{start + same}fs"
    if before == after:
        return f"p.{_span(before, start)}="
    same_end = _shared_start(before[same:][::-1], after[same:][::-1])
    lost, gained = before[same : len(before) - same_end], after[same : len(after) - same_end]
    if not lost:
        if before[:same].endswith(gained):
            return f"p.{_span(gained, start + same - len(gained))}dup"
        # HGVS names an insertion by both its neighbours. Where one is unknown, the other is said to be replaced.
        is_inside = 0 < same < len(before)
        neighbours = _span(before[same - 1 : same + 1], start + same - 1) if is_inside else None
        return f"p.{neighbours}ins{gained}" if neighbours else f"p.{_span(before, start)}delins{after}"
    if len(lost) == len(gained) == 1 or gained.startswith("*"):
        return f"p.{lost[0]}{start + same}{gained[0]}"
    return f"p.{_span(lost, start + same)}del" + (f"ins{gained}" if gained else "")


def _shared_start(first: str, second: str) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))


def _span(acids: str, start: int) -> str:
    return f"{acids[0]}{start}" + (f"_{acids[-1]}{start + len(acids) - 1}" if len(acids) > 1 else "")
