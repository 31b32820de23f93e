"""What no effect looks like in this study, learned from synonymous variants or from the bulk of the genes.

Batches, ancestry and relatives who were not found move the scores of all rare variants alike. A model that pools
thousands of genes takes even a slight such move for signal, so variants are judged against it and not against zero.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csc_array
from scipy.special import logit

from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.sparse_columns import Columns
from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.core.bias import Bias
from hiervar.core.genotypes import Genotypes
from hiervar.core.known_scores import CONSEQUENCE, KNOWN_SCORES
from hiervar.core.result_columns import SURVIVAL
from hiervar.null.family import NullModel

# Working columns of the variants: U and V net of the background's shift, and the shift that missing calls leave.
# All are in the null model's `unit`, so that the tests and the model can share them.
SCORE, VARIANCE, MISSING_SHIFT = "(score)", "(variance)", "(missing shift)"
INFLATION = "(inflation)"  # a working column of summaries, whose curves are already net of any shift
FEWEST_SYNONYMOUS, FEWEST_GENES, FEWEST_BULK_GENES = 100, 5, 50
EVIDENT = 4.0  # standard errors; short of this in every respect, a study is left alone
SECONDED = 2.0  # is enough for the controls' shift, if all variants together show it at one more
PLAUSIBLE = 1.5  # once a study is known to be flawed, a shift is shrunk to 0 at this many
BENIGN = -0.4  # standard deviations of the published scores
OUTLYING = 3.0  # a gene's z, beyond which it is not of the bulk
LARGEST_SQUARE = 100.0  # of a variant's z; more would let one variant decide the spread
HUBER = 2.0  # the most that one variant's z pulls on its gene's shift
STEPS = 3  # of Newton's method for the shift
UNEVEN_MISSING = 4.0  # the z of the trait among those without a call, beyond which the tests allow for it


@dataclass(frozen=True)
class Background:
    """A variant with k carriers and information V seems to have the effect ``shift + singleton_shift / k``.

    Its score's variance is too large by the share ``clustering (k > 1) + spread² V``: carriers may be relatives, and
    each variant may have a bias of its own. So may each gene, with the standard deviation `gene_spread`.
    """

    shift: float = 0.0
    singleton_shift: float = 0.0
    clustering: float = 0.0
    spread: float = 0.0
    gene_spread: float = 0.0

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def shifts(self, carriers: Ints) -> Floats:
        return self.shift + self.singleton_shift / np.maximum(carriers, 1)

    def inflation(self, variants: pd.DataFrame) -> Floats:
        return (1 + self.clustering * (variants["carriers"] > 1) + self.spread**2 * variants[VARIANCE]).to_numpy()

    def bias(self, variants: pd.DataFrame) -> Bias:
        """Return each variant's bias, with its gene's own shift, given the `scored` columns for this background."""
        variants = variants.fillna({SCORE: 0, VARIANCE: 0})
        shift, inflation = self.shifts(variants["carriers"].to_numpy()), self.inflation(variants)
        if self.gene_spread:
            # Truncating variants are the likeliest to have real effects, so they have no say in their gene's shift.
            gene, weight = pd.factorize(variants["gene"])[0], ~_is_class(variants, "truncating") / inflation
            # Where cases are few, a lower limit would clip every affected carrier and no other.
            limit = HUBER * np.sqrt(np.maximum(variants[VARIANCE] * inflation, 1))
            score = np.bincount(gene, weight * variants[SCORE].clip(-limit, limit))
            shift += (score / (np.bincount(gene, weight * variants[VARIANCE]) + self.gene_spread**-2))[gene]
        return Bias(shift, inflation)

    def moved_to(self, other: Self, variants: pd.DataFrame) -> pd.DataFrame:
        """Return `scored` columns for another background, whose shift is near this one's."""
        carriers = variants["carriers"].to_numpy()
        change = other.shifts(carriers) - self.shifts(carriers)
        return variants.assign(**{SCORE: variants[SCORE] - change * variants[VARIANCE]})


def missing_shift(null: NullModel, missing: csc_array) -> tuple[Floats, Bools]:
    """Return how far the people with a call lie from the null model, and where that is beyond chance."""
    score, information = null.residual @ missing, null.weights @ missing
    return shift_of_the_rest(null, score, information), score**2 > UNEVEN_MISSING**2 * information


def shift_of_the_rest(null: NullModel, score: Floats, information: Floats) -> Floats:
    """Return how far everyone else lies from the null model, given the sums over those without a call."""
    step = -score / np.maximum(null.weights.sum() - information, 1e-9 / null.dispersion)
    if "case" not in null.groups:
        return step / null.unit
    # A straight line would fall far short where most of one group have no call.
    if null.family.name == SURVIVAL:
        return np.log(np.maximum(1 + step, 1e-3))
    risk = null.cases / len(null.y)
    return logit(np.clip(risk + step * risk * (1 - risk), risk / 1000, 1 - (1 - risk) / 1000)) - logit(risk)


def scores_of(null: NullModel, genotypes: Genotypes) -> tuple[ScoreStatistics, Floats]:
    """Return the scores, and the shift for which they must still allow where calls are missing unevenly.

    Filling in the mean serves the score test, but not the tests that count carriers or pool them.
    """
    shift, uneven = missing_shift(null, genotypes.missing)
    missing = csc_array(genotypes.missing * ~uneven) if uneven.any() else genotypes.missing
    missing.eliminate_zeros()
    return ScoreStatistics.of(null, Columns.impute(genotypes.dosage, missing, genotypes.is_carrier)), shift * uneven


def scored(scores: ScoreStatistics, shift: Floats) -> dict[str, Floats | Ints]:
    """Return the columns from which a background is learned, net of this shift."""
    net = scores.against(Bias(shift, np.ones(len(shift))) if shift.any() else None)
    unit = scores.null.unit
    return {"carriers": scores.columns.carriers, SCORE: net.score * unit, VARIANCE: net.variance * unit**2}


def controls_of(variants: pd.DataFrame) -> tuple[str | None, pd.DataFrame]:
    """Return which variants can show whether the study is flawed, by name and as rows. There may be too few."""
    variants = variants[variants[VARIANCE].notna()]
    synonymous = variants[_is_class(variants, "synonymous")]
    if len(synonymous) >= FEWEST_SYNONYMOUS and synonymous["gene"].nunique() >= FEWEST_GENES:
        return "synonymous", synonymous
    if variants["gene"].nunique() < FEWEST_BULK_GENES:
        return None, variants[:0]
    # Where many genes matter a little, their bulk has real signal. Little of it is in variants with benign scores.
    bulk = _bulk(variants)
    benign = bulk[_damage(bulk) < BENIGN]
    return ("benign", benign) if benign["gene"].nunique() >= FEWEST_BULK_GENES else ("bulk", bulk)


def _damage(variants: pd.DataFrame) -> pd.Series:
    """Return the mean of each variant's published scores, in standard deviations toward damage."""
    scores = {name: score for name, score in KNOWN_SCORES.items() if name in variants}
    standard = {name: score.direction * (variants[name] - score.centre) / score.scale for name, score in scores.items()}
    return pd.DataFrame(standard, variants.index, dtype=float).mean(axis=1)


def learn(variants: pd.DataFrame, start: Background, *, flawed: bool) -> Background:
    """Learn from rare variants with `gene` and the `scored` columns for `start`. Unless `flawed`, it takes evidence."""
    basis, controls = controls_of(variants)
    if basis is None:
        return start
    variants = variants[variants[VARIANCE].notna()]
    if not (flawed or _is_flawed(variants, controls, basis, start)):
        return start
    # Real signal moves the bulk a little, so it cannot raise the alarm. But it has three times the data.
    many = variants["gene"].nunique() >= FEWEST_BULK_GENES
    bulk = _bulk(variants) if many else controls
    from_bulk, from_controls = _estimates(bulk, start), _estimates(controls, start)
    found = replace(start, shift=_shrunk(*from_bulk["shift"]), singleton_shift=_shrunk(*from_bulk["singleton_shift"]))
    # The shift's estimate is that at the mean of 1 / k, so that shrinking the slope leaves it alone.
    found = replace(found, shift=found.shift - found.singleton_shift * _mean_rarity(bulk))
    # Outlying genes are no part of the bulk, but they are what a spread must cover.
    spreads = ("clustering", "spread", "gene_spread")
    widest = {name: max(_shrunk(*from_controls[name]), from_bulk[name][0], 0) for name in spreads}
    return replace(
        found, clustering=widest["clustering"], spread=widest["spread"] ** 0.5, gene_spread=widest["gene_spread"] ** 0.5
    )


def _is_flawed(variants: pd.DataFrame, controls: pd.DataFrame, basis: str, start: Background) -> bool:
    z = {name: z for name, (_, z) in _estimates(controls, start).items()}
    if max(map(abs, z.values())) >= EVIDENT:
        return True
    # The model sees all variants, and would take a shift for signal well before synonymous ones alone make it evident.
    if basis != "synonymous" or abs(z["shift"]) < SECONDED:
        return False
    _, in_all = _estimates(variants[~_is_class(variants, "truncating")], start)["shift"]
    return bool(in_all * np.sign(z["shift"]) >= SECONDED + 1)


def _shrunk(estimate: float, z: float) -> float:
    return estimate * float(np.clip(abs(z) - PLAUSIBLE, 0, 1))


def _is_class(variants: pd.DataFrame, name: str) -> Bools:
    return variants[CONSEQUENCE].isin([name]).to_numpy() if CONSEQUENCE in variants else np.zeros(len(variants), bool)


def _mean_rarity(variants: pd.DataFrame) -> float:
    return float(np.average(1 / variants["carriers"].clip(lower=1), weights=variants[VARIANCE]))


def _bulk(variants: pd.DataFrame) -> pd.DataFrame:
    """Leave out the genes whose burden stands out, and truncating variants unless they are nearly all there is."""
    genes = variants.groupby("gene", sort=False)[[SCORE, VARIANCE]].sum()
    z = (genes[SCORE] - (genes[SCORE] / genes[VARIANCE]).median() * genes[VARIANCE]) / np.sqrt(genes[VARIANCE])
    ordinary = z.index[z.abs() <= OUTLYING * max(1.483 * z.abs().median(), 1)]
    variants = variants[variants["gene"].isin(ordinary)]
    milder = variants[~_is_class(variants, "truncating")]
    return milder if 2 * milder["gene"].nunique() > len(ordinary) else variants


def _estimates(variants: pd.DataFrame, start: Background) -> dict[str, tuple[float, float]]:
    """Return each part of the background with its z: the shift at the mean rarity, and the spreads as variances."""
    gene, carriers = pd.factorize(variants["gene"])[0], np.maximum(variants["carriers"].to_numpy(), 1)
    variance = variants[VARIANCE].to_numpy()
    effect = variants[SCORE].to_numpy() / variance + start.shifts(carriers)
    design = np.column_stack([np.ones(len(gene)), 1 / carriers - _mean_rarity(variants)])
    precision = variance / start.inflation(variants)
    shifts, shift_z = _regress(design, effect, precision, gene)
    shift_z[0] = shifts[0] / _error_of_mean(effect, precision, gene)
    score = variance * (effect - design @ shifts)
    # A score with little information has heavy tails, and its square says little.
    excess, weight = np.minimum(score**2 / variance, LARGEST_SQUARE) - 1, variance / (variance + 0.5)
    design = np.column_stack([carriers > 1, variance])
    spreads, spread_z = _regress_positive(design, excess, weight / start.inflation(variants) ** 2, gene)
    # What a gene's variants share shows in the products of their scores.
    inflation = 1 + design @ spreads
    products, expected = (
        np.bincount(gene, x / inflation) ** 2 - np.bincount(gene, (x / inflation) ** 2) for x in (score, variance)
    )
    information = np.bincount(gene, variance / inflation)
    shared, shared_z = _regress_positive(
        expected[:, None],
        products,
        (information * (1 + start.gene_spread**2 * information)) ** -2.0,
        np.arange(len(products)),
    )
    found = zip([*shifts, *spreads, *shared], [*shift_z, *spread_z, *shared_z], strict=True)
    return {name: (float(value), float(z)) for name, (value, z) in zip(vars(start), found, strict=True)}


def _error_of_mean(effect: Floats, precision: Floats, gene: Ints) -> float:
    """Return the standard error by leaving out each gene in turn, which holds in a panel of few genes too."""
    total, weight = np.bincount(gene, effect * precision), np.bincount(gene, precision)
    without = (total.sum() - total) / np.maximum(weight.sum() - weight, 1e-300)
    return float(np.sqrt(max((len(total) - 1) * without.var(), 1 / weight.sum())))


def _regress(design: Floats, response: Floats, weights: Floats, gene: Ints) -> tuple[Floats, Floats]:
    """Return weighted least-squares coefficients and their z. Genes are the independent units, so one cannot decide."""
    weighted = design * weights[:, None]
    inverse = np.linalg.pinv(weighted.T @ design)
    coefficients = inverse @ (weighted.T @ response)
    # Residuals under the null that a coefficient is 0 keep its z below the root of the number of genes behind it.
    z = np.zeros(len(coefficients))
    for k, coefficient in enumerate(coefficients):
        residual = (
            response
            - design @ coefficients
            + coefficient * (weighted @ inverse[k]) / weights / max(inverse[k, k], 1e-300)
        )
        by_gene = np.bincount(gene, (weighted @ inverse[k]) * residual)
        z[k] = coefficient / max(float(np.linalg.norm(by_gene)), 1e-300)
    return coefficients, z


def _regress_positive(design: Floats, response: Floats, weights: Floats, gene: Ints) -> tuple[Floats, Floats]:
    """As `_regress`, without the columns whose coefficients are negative or cannot be told from the others'."""
    coefficients, z = np.zeros((2, design.shape[1]))
    kept = np.ones(design.shape[1], bool)
    while kept.any():
        coefficients[:], z[:] = 0, 0
        coefficients[kept], z[kept] = _regress(design[:, kept], response, weights, gene)
        if z[kept].min() > (PLAUSIBLE + 1 if kept.sum() > 1 else 0):
            return coefficients, z
        kept[np.flatnonzero(kept)[z[kept].argmin()]] = False
    return 0 * coefficients, 0 * z
