"""The largest inputs that hiervar takes. Past these a run would exhaust memory, or overflow a 32-bit index."""

from hiervar.base.errors import InputError

LARGEST_EFFECT = 8.0  # in the model, as a log ratio or in standard deviations
LIMITS = {"people": 5_000_000, "variant records": 200_000_000, "carriers and missing calls": 2**31 - 1}
_ADVICE = {
    "people": "Keep only the people to analyse (`plink2 --keep`).",
    "variant records": "Keep only the sites in and near genes (`plink2 --extract range`).",
    "carriers and missing calls": "Index the file, or leave out the variants that are common or mostly missing.",
}


def check_size(name: str, count: int, what: str) -> None:
    """Refuse an input that holds more of something than `LIMITS` allows."""
    if count > LIMITS[what]:
        raise InputError(f"{name} has {count:,} {what}, and the limit is {LIMITS[what]:,}. {_ADVICE[what]}")


def variants_at_once(people: int) -> int:
    """Return how many variants to read together, so that even common or poorly called ones take little memory."""
    return max(50_000_000 // people, 1)
