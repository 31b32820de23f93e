"""What a screen is asked to do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Real

from hiervar.association.sets import SET_TESTS
from hiervar.errors import InputError, suggestion

VARIANT_TESTS = ("score", "spa", "binomirare")
TESTS = (*VARIANT_TESTS, *SET_TESTS)
DEFAULT_TESTS = ("score", "spa", "binomirare", "burden", "skat", "skato", "acatv")
RULES = ("default", "sofer-guo")


@dataclass(frozen=True)
class ScreenOptions:
    """The screen's settings, checked when they are made.

    Attributes
    ----------
    tests : the tests to report, as names or one comma-separated string; None means `DEFAULT_TESTS`. Every variant gets
        its headline `p` whatever is named here.
    max_maf : set tests use variants up to this minor allele frequency; it comes from the `Study`, which checks it
    collapse_mac : set tests pool variants with at most this many minor alleles; 0 turns pooling off
    rule : how a binary trait's headline test is chosen, "default" or "sofer-guo"
    """

    tests: Sequence[str] | None = None
    max_maf: float = 0.01
    collapse_mac: int = 10
    rule: str = "default"

    def __post_init__(self) -> None:
        if self.tests is not None:
            lists = [self.tests] if isinstance(self.tests, str) else self.tests
            names = (name for listed in lists for name in listed.split(","))
            object.__setattr__(self, "tests", tuple(dict.fromkeys(name.strip().lower() for name in names)))
        for name in self.tests or ():
            _check_name("test", name, TESTS)
        _check_name("rule", self.rule, RULES)
        if not (isinstance(self.collapse_mac, Real) and self.collapse_mac >= 0):
            raise InputError(f"collapse_mac must be 0 (no pooling) or more, but it is {self.collapse_mac!r}.")

    def wants(self, test: str) -> bool:
        """Tell whether this test is to be reported."""
        return test in (DEFAULT_TESTS if self.tests is None else self.tests)


def _check_name(kind: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise InputError(f"There is no {kind} called {name!r}. {suggestion(str(name), choices)}")
