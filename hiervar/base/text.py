"""Names and numbers as people write and read them. The command line loads this, so it imports nothing heavy."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, Literal, cast

type Names = str | Sequence[str] | None

type Kind = Literal["text", "count", "number", "p-value", "probability", "percentage"]

# Control characters but the newline, those that reverse the text after them, and those that XML forbids.
_UNSHOWABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Spell out, as Python does, the characters that a terminal would obey or that would break a figure."""
    return _UNSHOWABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """Like `visible`, and spell out newlines too."""
    return visible(text).replace("\n", r"\n")


def counted(number: int, noun: str) -> str:
    """Return, for example, "1 gene" or "1,200 genes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def rounded(value: Any, kind: Kind = "number") -> str:
    """Return a value as it is shown to a reader. A probability is never rounded to certainty."""
    from pandas import isna

    if isna(value):
        return ""
    match kind:
        case "text":
            return str(value)
        case "count":
            return f"{value:,.0f}"
        case "p-value":
            if value < 1e-307:  # where floats end
                return "<1e-307"
            return f"{value:.1e}" if value < 0.001 else f"{value:#.2g}"
        case "probability":
            return ">0.99" if value > 0.99 else "<0.01" if value < 0.01 else f"{value:.2f}"
        case "percentage":
            return ">99.9%" if value > 0.999 else f"{value:.1%}" if value >= 0.01 else f"{100 * value:.2g}%"
        case "number":
            if abs(value) == float("inf"):
                return "∞" if value > 0 else "-∞"
            if 0 < abs(value) < 0.1:  # two decimals would show a small score as 0.00
                return f"{value:#.2g}"
            return f"{value:.2f}" if abs(value) < 10 else f"{value:,.1f}"


def rounded_p(neg_log10_p: float) -> str:
    """Return a p-value from its logarithm, which goes on where a float runs out of range."""
    return rounded(10**-neg_log10_p, "p-value") if not neg_log10_p > 300 else f"<1e-{int(min(neg_log10_p, 1e9))}"


def as_names(names: Iterable[str] | None) -> tuple[str, ...] | None:
    """Accept one name where several may be given."""
    return None if names is None else (names,) if isinstance(names, str) else tuple(map(str, names))


def plain_name(name: object) -> str:
    """Reduce a column name to its lower-case letters and digits, the form in which names are compared."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def as_list[T](given: T | Sequence[T] | None) -> list[T]:
    """Return an argument that may be one thing, several or none."""
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [cast(T, given)]
