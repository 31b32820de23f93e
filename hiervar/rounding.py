"""Numbers as the tables, the figures and the terminal show them."""

from typing import Any

import pandas as pd

from hiervar.columns import Kind


def rounded(value: Any, kind: Kind = "number") -> str:
    """Return a value as it is shown to a reader. A probability is never rounded to certainty."""
    if pd.isna(value):
        return ""
    match kind:
        case "text":
            return str(value)
        case "count":
            return f"{value:,.0f}"
        case "p-value":
            return f"{value:.1e}" if value < 0.001 else f"{value:#.2g}"
        case "probability":
            return ">0.99" if value > 0.99 else "<0.01" if value < 0.01 else f"{value:.2f}"
        case "percentage":
            return ">99.9%" if value > 0.999 else f"{value:.1%}" if value >= 0.01 else f"{100 * value:.2g}%"
        case "number":
            return f"{value:.2f}" if abs(value) < 10 else f"{value:,.1f}"
