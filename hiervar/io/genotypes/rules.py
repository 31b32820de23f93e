"""The rules by which a call fails and becomes missing, and the count of those that did.

A call is counted under the first rule that it fails, among the people analysed and in the usable records that were
listed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hiervar.base.arrays import Ints
from hiervar.base.checks import NOT_NEGATIVE, PROBABILITY
from hiervar.base.errors import InputError
from hiervar.core.calls import Calls

# The FORMAT fields that each rule reads, in the order in which a call is judged.
RULE_FIELDS = {"FT": ("FT",), "min_gq": ("GQ",), "min_dp": ("DP",), "min_allele_balance": ("AD", "LAD")}
_FAILED = -10  # less the rule's number, this stands for the first allele of a call that failed


@dataclass(frozen=True)
class CallRules:
    """The thresholds that the user asks for, and whether to pass over dosages. FT is honoured without being asked."""

    min_gq: float | None = None
    min_dp: float | None = None
    min_allele_balance: float | None = None
    hard_calls: bool = False
    min_r2: float | None = None

    def __post_init__(self) -> None:
        if self.min_r2 is not None:
            PROBABILITY.check_one("min_r2", self.min_r2)
            if self.hard_calls:
                raise InputError(
                    "min_r2 (--min-r2) judges dosages, which hard_calls leaves unread. Give one of the two."
                )
        for name, least in self.asked.items():
            (PROBABILITY if name == "min_allele_balance" else NOT_NEGATIVE).check_one(name, least)

    @property
    def asked(self) -> dict[str, float]:
        """The thresholds on single calls."""
        return {rule: least for rule in RULE_FIELDS if (least := getattr(self, rule, None)) is not None}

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

    def dosage_note(self, otherwise: str) -> str:
        """Return the sentence for a file with dosages, given what `hard_calls` reads in their place."""
        if self.hard_calls:
            return f"The genotypes have dosages, but hard calls were read: {otherwise}."
        return (
            "The genotypes were read as dosages (--hard-calls reads calls). Carriers are those with a dosage above 0.5."
        )


FT_ONLY = CallRules()


def failure_code(rule: str) -> int:
    return _FAILED - list(RULE_FIELDS).index(rule)


def count_failed(calls: Calls) -> Ints:
    """Count the calls that each rule removed."""
    first = calls[:, 1]
    return np.bincount(_FAILED - first[first <= _FAILED], minlength=len(RULE_FIELDS))


def none_failed() -> Ints:
    return np.zeros(len(RULE_FIELDS), dtype=np.int64)
