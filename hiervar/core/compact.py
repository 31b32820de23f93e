"""Large results keep only the digits that mean something, so that compressed files hold them exactly."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from hiervar.base.arrays import Floats
from hiervar.core.posterior_effects import BLOCK, GROUPS
from hiervar.core.result_columns import DISPLAYS
from hiervar.core.results import Results

LARGE = 500_000  # rows of variants
MODEL_DIGITS, TEST_DIGITS = 6, 9  # the model's columns are Monte Carlo estimates, good to three digits at best
_MASS_BITS, _MASS_STEP = 11, 2.0**-24  # as in half precision, which NetCDF lacks
_PROBABILITIES = ("prior", "pip_before_carriers", "pip", "pip_given_gene")
_EVIDENCE = ("z", "log10_bf", "log10_bf_risk")
_CACHED = 30_000  # values whose working arrays stay in the processor's cache
_POWERS = np.array([float(10**exponent) for exponent in range(23)])  # all that a float holds exactly


def is_large(variants: pd.DataFrame) -> bool:
    return len(variants) > LARGE


def variants_file(variants: pd.DataFrame) -> str:
    """Return the name under which the table is saved."""
    return "variants.tsv.gz" if is_large(variants) else "variants.tsv"


def compact(result: Results) -> None:
    """Round a large result's variants and posterior effects in place. The user's own columns stay as they are."""
    if not is_large(result.variants):
        return
    shown, variants = DISPLAYS[result.family], result.variants
    effects = [shown.mean, shown.sd, shown.lower, shown.upper, *shown.if_causal, *shown.homozygous]
    given = {*result.info["scores"], *result.info.get("carried", [])}
    computed = [name for name in variants if name not in given]
    modelled = [name for name in computed if name in (*_PROBABILITIES, *_EVIDENCE, *effects)]
    round_columns(variants, modelled, MODEL_DIGITS)
    round_columns(variants, [name for name in computed if name not in modelled], TEST_DIGITS)
    for group in GROUPS:
        if result.posterior is not None and group in result.posterior:
            _round_mass(result.posterior[group]["mass"].to_numpy())


def round_columns(table: pd.DataFrame, names: Iterable[str], digits: int) -> None:
    """Round in place those of these columns that hold floats."""
    for name in names:
        if table[name].dtype == np.float64:
            blocks = np.array_split(table[name].to_numpy(), len(table) // _CACHED + 1)
            table.loc[:, name] = np.concatenate([significant(block, digits) for block in blocks])


def significant(values: Floats, digits: int) -> Floats:
    """Return the floats that are written with so many significant digits, however small or large they are."""
    has_digits = np.isfinite(values) & (values != 0)
    magnitude = np.log10(np.abs(values), out=np.zeros(len(values)), where=has_digits)
    decimals = digits - 1 - np.floor(magnitude).astype(int)
    is_extreme = (decimals < 0) | (decimals >= len(_POWERS))
    scale = _POWERS[np.where(is_extreme, 0, decimals)]
    rounded = np.rint(values * scale) / scale
    rounded[is_extreme] = [float(f"{value:.{digits}g}") for value in values[is_extreme]]
    return rounded


def _round_mass(mass: Floats) -> None:
    """Move each probability by at most 0.05% and 3e-8. The bits that this leaves zero take no room on disk."""
    split = 2.0 ** (np.finfo(mass.dtype).nmant + 1 - _MASS_BITS) + 1
    for start in range(0, len(mass), BLOCK):
        block = mass[start : start + BLOCK]
        block[block < _MASS_STEP / 2] = 0  # first, since arithmetic on the tiniest floats is slow
        stepped = np.rint(block / _MASS_STEP) * _MASS_STEP
        spread = stepped * split
        block[:] = spread - (spread - stepped)  # Veltkamp's splitting, which keeps the leading bits
