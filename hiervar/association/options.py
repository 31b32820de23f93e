"""What a screen is asked to do."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from hiervar.association.sets.mask_language import condition_columns
from hiervar.association.sets.masks import ALL, SINGLETON, Mask
from hiervar.association.sets.skat_kernels import Kernel, check_kernel
from hiervar.association.sets.standard import SET_TESTS
from hiervar.base.errors import InputError, suggestion
from hiervar.stats.corrections import CORRECTIONS

VARIANT_TESTS = ("score", "spa", "binomirare", "firth", "er", "minimum")
TESTS = (*VARIANT_TESTS, *SET_TESTS, "hc")
DEFAULT_TESTS = ("score", "spa", "binomirare", "burden", "skat", "skato", "acatv")
RULES = ("default", "sofer-guo")


@dataclass(frozen=True)
class ScreenOptions:
    """The screen's settings, checked when they are made. Lists may also be given as comma-separated text.

    Attributes
    ----------
    tests : the tests to report; None, or "default" among them, means `DEFAULT_TESTS`. Every variant gets its headline
        `p` whatever is named here.
    max_maf : set tests use variants up to this minor allele frequency; it comes from the `Study`, which checks it
    collapse_mac : set tests pool variants with at most this many minor alleles; 0 turns pooling off
    rule : how a binary trait's headline test is chosen, "default" or "sofer-guo"
    weights : a column of the annotations, or the two parameters of a Beta density; by default Beta(1, 25)
    kernel : adds SKAT with this kernel: a name in `KERNELS`, or a function of two matrices of genotype rows
    masks : in place of the default masks, each name's condition on the variant table, or function of that table
    maf_cutoffs : frequencies below `max_maf`, or "singleton", at which every mask is tested again
    seed : the same seed gives the same results
    correction : adds `p_adjusted` to variants and genes: "bonferroni", "holm", "hochberg", "bh", "by" or "tarone"
    min_study_carriers : in pooled data, leave out variants with fewer carriers than this in the study with most cases
    """

    tests: Sequence[str] | None = None
    max_maf: float = 0.01
    collapse_mac: int = 10
    rule: str = "default"
    weights: str | tuple[float, float] | None = None
    kernel: Kernel | None = None
    masks: Mapping[str, Mask] | None = None
    maf_cutoffs: Sequence[float | str] | None = None
    seed: int = 1
    correction: str | None = None
    min_study_carriers: int = 0

    def __post_init__(self) -> None:
        tidy = {"tests": _tests, "weights": _weights, "masks": _masks}
        for name, read in (tidy | {"maf_cutoffs": lambda given: _cutoffs(given, self.max_maf)}).items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, read(value))
        _check_name("rule", self.rule, RULES)
        if not (isinstance(self.collapse_mac, Real) and self.collapse_mac >= 0):
            raise InputError(f"collapse_mac must be 0 (no pooling) or more, but it is {self.collapse_mac!r}.")
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise InputError(f"The seed must be a whole number, 0 or more, not {self.seed!r}.")
        if self.correction is not None:
            object.__setattr__(self, "correction", str(self.correction).lower())
            _check_name("correction", str(self.correction), CORRECTIONS)
        if self.correction == "tarone" and self.rule != "default":
            raise InputError("Tarone's correction needs valid p-values, which a mid-p is not. Use the default rule.")
        if not (isinstance(self.min_study_carriers, Integral) and self.min_study_carriers >= 0):
            raise InputError(f"min_study_carriers must be a whole number, 0 or more, not {self.min_study_carriers!r}.")
        if self.kernel is not None:
            check_kernel(self.kernel)
        elif "kernel" in (self.tests or ()):
            raise InputError("The kernel test needs a kernel, such as --kernel ibs (kernel='ibs' in Python).")

    def wants(self, test: str) -> bool:
        """Tell whether this test is to be reported."""
        if test == "kernel":
            return self.kernel is not None
        if test == "minimum" and self.correction == "tarone":
            return True
        return test in (DEFAULT_TESTS if self.tests is None else self.tests)

    def columns(self) -> list[str]:
        """Return the columns of the variant table that the weights and the masks' conditions name."""
        conditions = (mask for mask in (self.masks or {}).values() if isinstance(mask, str))
        names = [name for condition in conditions for name in condition_columns(condition)]
        return [*names, self.weights] if isinstance(self.weights, str) else names

    def record(self) -> dict[str, Any]:
        """Return the settings as JSON can hold them, a function by its name."""
        return {field.name: _plain(getattr(self, field.name)) for field in fields(self)}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if callable(value):
        return f"<function {getattr(value, '__name__', type(value).__name__)}>"
    return list(value) if isinstance(value, tuple) else value


def _items(given: Any) -> list[Any]:
    """Return one value or several as a list, with text split at commas and read as numbers where it can be."""
    items: list[Any] = []
    for item in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        items += map(_number_or_name, item.split(",")) if isinstance(item, str) else [item]
    return items


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.strip().lower()


def _tests(given: Any) -> tuple[str, ...]:
    names = [name for item in _items(given) for name in (DEFAULT_TESTS if item == "default" else [item])]
    for name in names:
        _check_name("test", name, TESTS)
    return tuple(dict.fromkeys(names))


def _weights(given: Any) -> str | tuple[float, ...]:
    shape = _items(given)
    if isinstance(given, str) and all(isinstance(item, str) for item in shape):
        return given
    if len(shape) != 2 or not all(isinstance(item, Real) and 0 < float(item) < math.inf for item in shape):
        raise InputError(f"weights is a column's name, or two positive Beta parameters such as 1,25, not {given!r}.")
    return tuple(map(float, shape))


def _masks(given: Any) -> dict[str, Mask]:
    if not isinstance(given, Mapping):
        raise InputError(f"masks maps names to conditions or functions, but is {given!r}. A mask file goes to `load`.")
    for name, mask in given.items():
        if not isinstance(name, str) or name in ("", ALL):
            raise InputError(f"A mask cannot be called {name!r}. Give it a name other than {ALL!r}, which is taken.")
        if isinstance(mask, str):
            condition_columns(mask)
        elif not callable(mask):
            raise InputError(f"The mask {name!r} must be a condition or a function, but is {mask!r}.")
    return dict(given)


def _cutoffs(given: Any, max_maf: float) -> tuple[float | str, ...]:
    cutoffs = _items(given)
    for cutoff in cutoffs:
        if cutoff != SINGLETON and not (isinstance(cutoff, Real) and 0 < float(cutoff) <= max_maf):
            raise InputError(
                f"A frequency cut-off is {SINGLETON!r}, or above 0 and at most max_maf ({max_maf:g}), not {cutoff!r}."
            )
    return tuple(dict.fromkeys(cutoffs))


def _check_name(kind: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise InputError(f"There is no {kind} called {name!r}. {suggestion(str(name), choices)}")
