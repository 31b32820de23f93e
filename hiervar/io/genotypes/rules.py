"""The rules by which a call fails and becomes missing, and the count of those that did.

A call is counted under the first rule that it fails, among the people analysed and in the usable records that were
listed.
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from hiervar.base.arrays import Ints
from hiervar.base.checks import NOT_NEGATIVE, PROBABILITY
from hiervar.core.genotypes import Calls

# The FORMAT fields that each rule reads, in the order in which a call is judged.
RULE_FIELDS = {"FT": ("FT",), "min_gq": ("GQ",), "min_dp": ("DP",), "min_allele_balance": ("AD", "LAD")}
_FAILED = -10  # less the rule's number, this stands for the first allele of a call that failed


@dataclass(frozen=True)
class CallRules:
    """The thresholds that the user asks for. FT is honoured without being asked."""

    min_gq: float | None = None
    min_dp: float | None = None
    min_allele_balance: float | None = None

    def __post_init__(self) -> None:
        for name, least in self.asked.items():
            (PROBABILITY if name == "min_allele_balance" else NOT_NEGATIVE).check_one(name, least)

    @property
    def asked(self) -> dict[str, float]:
        return {field.name: least for field in fields(self) if (least := getattr(self, field.name)) is not None}

    @cached_property
    def keys(self) -> frozenset[str]:
        """The FORMAT fields that can fail a call."""
        return frozenset(key for rule in ("FT", *self.asked) for key in RULE_FIELDS[rule])

    def notes(self, failed: Ints) -> list[str]:
        """Return a sentence on what `count_failed` counted, unless nothing was asked and nothing failed."""
        words = {"min_gq": "GQ", "min_dp": "DP", "min_allele_balance": "allele balance"}
        count = dict(zip(RULE_FIELDS, failed.tolist(), strict=True))
        parts = [f"FT is not PASS ({count['FT']:,})"] if count["FT"] else []
        parts += [f"{words[rule]} below {least:g} ({count[rule]:,})" for rule, least in self.asked.items()]
        return [f"Calls that failed and are missing, in the records read: {'; '.join(parts)}."] if parts else []


FT_ONLY = CallRules()


def failure_code(rule: str) -> int:
    return _FAILED - list(RULE_FIELDS).index(rule)


def count_failed(calls: Calls) -> Ints:
    """Count the calls that each rule removed."""
    first = calls[:, 1]
    return np.bincount(_FAILED - first[first <= _FAILED], minlength=len(RULE_FIELDS))


def none_failed() -> Ints:
    return np.zeros(len(RULE_FIELDS), dtype=np.int64)
