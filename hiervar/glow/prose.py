"""Numbers that catalogues of associations write as text."""

import math
import re

_NUMBER = r"[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+"
_GROUP = re.compile(rf"(?:n ?= ?)?({_NUMBER})(?: ([^0-9]*))?")
_BETWEEN_GROUPS = re.compile(r"(?:,? and |[;+] ?|, |(?<![0-9]),)(?=[0-9])")
# Bounds, subsets and units other than people.
_UNCLEAR = re.compile(
    r"\b(up to|at least|about|approx\w*|or more|includ\w*|of wh\w+|total|thousand|million|k|m|"
    r"trios?|families|pairs?|pedigrees?|sibships?|studies|cohorts)\b"
)
_KINDS = {
    "status": re.compile(r"\b(cases?|controls?)\b"),
    "sex": re.compile(r"\b(men|women|males?|females?|boys|girls)\b"),
    "anyone": re.compile(r"\b(individuals?|people|participants?|subjects?|samples?|adults?|children|patients?)\b|^$"),
}
_P_VALUE = re.compile(r"p?[<=\u2264]*([0-9]*[.,]?[0-9]+)?(?:(?:e|[x\u00d7*]?10\^?)\(?(-[0-9]+|\+?0+)\)?)?")
_SUPERSCRIPTS = str.maketrans(
    "\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079\u207b\u2212\u2013", "0123456789---"
)


def sample_size(text: str) -> float:
    """Return the number of people, or NaN unless the text is one count or a list of groups that cannot overlap."""
    text = " ".join(text.lower().replace("+", " + ").split()).replace(" + ", "+").removesuffix(".")
    text = re.sub(r"\btype [12]\b", "type", text)
    groups = [_GROUP.fullmatch(part) for part in _BETWEEN_GROUPS.split(text)]
    if _UNCLEAR.search(text) or len(read := [group for group in groups if group]) < len(groups):
        return math.nan
    kinds = {next((kind for kind, words in _KINDS.items() if words.search(g[2] or "")), None) for g in read}
    # In "900 individuals, 400 women" the second group may be part of the first, and "900, 400" says nothing.
    bare_list = len(read) > 1 and not all(g[2] for g in read) and not re.search(r"\+| and ", text)
    if len(kinds) > 1 or None in kinds or bare_list:
        return math.nan
    return float(sum(int(group[1].replace(",", "")) for group in read))


def neg_log10_p(text: str) -> float:
    """Read "5e-400", "5 x 10-8" or "<0.001" (as its bound) without underflow. Anything else is NaN."""
    parts = _P_VALUE.fullmatch("".join(text.lower().translate(_SUPERSCRIPTS).split()))
    if not parts or not any(parts.groups()):
        return math.nan
    mantissa = float((parts[1] or "1").replace(",", "."))
    return -math.log10(mantissa) - int(parts[2] or 0) if mantissa else math.inf
