"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches

from hiervar.base.text import visible


class InputError(ValueError):
    """A file or option is wrong. The message says where, what was found and what to do."""

    def __str__(self) -> str:
        return visible(super().__str__())  # it quotes the user's files


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to a misspelt name, or else lists a few."""
    by_folded = {str(choice).casefold(): str(choice) for choice in choices}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    shown = list(by_folded.values())
    return f"Choose from: {', '.join(shown[:12])}{', ...' if len(shown) > 12 else ''}." if shown else "There are none."
