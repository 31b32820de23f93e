"""Training variants that pull a line far, or whose effects are too large to believe."""

from collections.abc import Sequence

import pandas as pd

from hiervar.glow.curves import Regression, is_logged
from hiervar.glow.hits import effects, points

SCREENS = ("none", "statistical", "biological", "both")
COOK_LIMIT = 4.0  # over the number of rows
IMPLAUSIBLE = ((0.05, 10.0),)  # a frequency and a squared effect that no variant should both exceed


def find_outliers(
    hits: pd.DataFrame,
    method: str,
    formula: str,
    screen: str,
    cook_limit: float,
    implausible: Sequence[tuple[float, float]],
) -> list[tuple[int, str]]:
    """Return the row and the reason for each finding. `formula` is the line in which Cook's distance is measured."""
    rows, found = effects(hits, method, keep_zeros=not is_logged(formula)), []
    if screen in ("statistical", "both"):
        distance = pd.Series(Regression(formula, *points(rows)).cooks_distance(), rows.index)
        far = distance[distance > cook_limit / len(rows)]
        found += [(row, f"{method}: Cook's distance is {d:.3g} in {formula}") for row, d in far.items()]
    if screen in ("biological", "both"):
        for maf, squared in implausible:
            reason = f"{method}: the squared effect exceeds {squared:g} at a frequency above {maf:g}"
            found += [(row, reason) for row in rows.index[(rows["maf"] > maf) & (rows["y"] > squared)]]
    return found
