"""Wording that the summary, the report and the terminal share."""


def counted(number: int, noun: str) -> str:
    """Return, for example, "1 gene" or "1,200 genes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
