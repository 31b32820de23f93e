"""What a screen is asked to do."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from hiervar.association.sets.mask_language import condition_columns
from hiervar.association.sets.masks import ALL, SINGLETON, Mask
from hiervar.association.sets.skat_kernels import Kernel, check_kernel
from hiervar.association.sets.standard import SET_TESTS
from hiervar.association.variant.table import VARIANT_TESTS
from hiervar.base.checks import COUNT, NOT_NEGATIVE, POSITIVE, Range, one_of
from hiervar.base.errors import InputError
from hiervar.stats.corrections import CORRECTIONS

TESTS = (*VARIANT_TESTS, *SET_TESTS, "recessive", "hc")
DEFAULT_TESTS = ("score", "spa", "binomirare", "burden", "skat", "skato", "acatv", "recessive")
RULES = ("default", "sofer-guo")


@dataclass(frozen=True)
class ScreenOptions:
    """The screen's settings, checked when they are made. `hiervar.screen` says what each means.

    Lists may also be given as comma-separated text. `max_maf` is the study's, which checks it.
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
        readers: dict[str, Callable[[Any], Any]] = {
            "tests": _tests,
            "weights": _weights,
            "masks": _masks,
            "maf_cutoffs": lambda given: _cutoffs(given, self.max_maf),
            "correction": lambda given: one_of(given, CORRECTIONS, "correction"),
        }
        for name, read in readers.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, read(value))
        object.__setattr__(self, "rule", one_of(self.rule, RULES, "rule"))
        NOT_NEGATIVE.check_one("collapse_mac", self.collapse_mac)
        COUNT.check_one("seed", self.seed)
        COUNT.check_one("min_study_carriers", self.min_study_carriers)
        if self.correction == "tarone" and self.rule != "default":
            raise InputError("Tarone's correction needs valid p-values, which a mid-p is not. Use the default rule.")
        if self.kernel is not None:
            check_kernel(self.kernel)
        elif "kernel" in (self.tests or ()):
            raise InputError("The kernel test needs a kernel, such as --kernel ibs (kernel='ibs' in Python).")

    @cached_property
    def wanted(self) -> frozenset[str]:
        """The tests to report."""
        implied = {"kernel": self.kernel is not None, "minimum": self.correction == "tarone"}
        return frozenset([*(DEFAULT_TESTS if self.tests is None else self.tests), *filter(implied.get, implied)])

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
    return tuple(dict.fromkeys(one_of(name, TESTS, "The name of a test") for name in names))


def _weights(given: Any) -> str | tuple[float, ...]:
    shape = _items(given)
    if isinstance(given, str) and all(isinstance(item, str) for item in shape):
        return given
    if len(shape) != 2:
        raise InputError(f"weights is a column's name, or two positive Beta parameters such as 1,25, not {given!r}.")
    for parameter in shape:
        POSITIVE.check_one("A Beta parameter of the weights", parameter)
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
    allowed = Range(f"{SINGLETON!r}, or above 0 and at most max_maf ({max_maf:g})", lambda x: (x > 0) & (x <= max_maf))
    for cutoff in cutoffs:
        if cutoff != SINGLETON:
            allowed.check_one("A frequency cut-off", cutoff)
    return tuple(dict.fromkeys(cutoffs))
