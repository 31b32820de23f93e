"""Score statistics and their covariance, from the non-zero dosages alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hiervar.association.scores import EXPLAINED, FewCarriers, Scores
from hiervar.association.sparse_columns import Columns
from hiervar.base.arrays import Bools, Floats, Ints, inner_kernel, kernel
from hiervar.base.errors import InputError
from hiervar.core.bias import Bias
from hiervar.core.genotypes import Genotypes
from hiervar.null.family import NullModel

PEOPLE_AT_ONCE = 2048


@dataclass(frozen=True)
class ScoreStatistics(Scores):
    """Scores from genotypes.

    Attributes
    ----------
    columns, doses : the dosages, and what they become in the null model; the same unless people are related
    projection : columns x k; a column adjusted for the covariates is ``g - null.score_basis @ projection[j]``
    """

    null: NullModel
    columns: Columns
    doses: Columns
    score: Floats
    variance: Floats
    projection: Floats
    total: Floats
    bias: Bias | None = None

    @classmethod
    def of(cls, null: NullModel, columns: Columns) -> Self:
        sums, projection = np.zeros((4, len(columns))), np.zeros((len(columns), null.score_basis.shape[1]))
        doses = columns if null.filter is None else columns.through(null.filter)
        layout = (doses.starts, doses.stops, doses.rows, doses.values)
        _sum_columns(*layout, null.residual, null.weights, null.score_basis, sums, projection)
        score, unadjusted, total, squares = sums
        if doses is not columns:
            total[:] = columns.totals
        variance = unadjusted - (projection**2).sum(axis=1) - _over_time(null, doses, pairs=False)
        # The second term catches variants whose carriers all have weight zero, as in a study without cases.
        variance[variance <= EXPLAINED * np.maximum(unadjusted, null.mean_weight * squares)] = np.nan
        return cls(null, columns, doses, score, variance, projection, total)

    @classmethod
    def of_genotypes(cls, null: NullModel, genotypes: Genotypes) -> Self:
        if (people := genotypes.dosage.shape[0]) != len(null.y):
            raise InputError(f"The genotypes have {people} rows, but the null model has {len(null.y)} people.")
        return cls.of(null, Columns.impute(genotypes.dosage, genotypes.missing, genotypes.is_carrier))

    def take(self, columns: Ints) -> Self:
        per_column = (self.score[columns], self.variance[columns], self.projection[columns], self.total[columns])
        dosages = self.columns.take(columns)
        doses = dosages if self.doses is self.columns else self.doses.take(columns)
        return type(self)(self.null, dosages, doses, *per_column, self.bias and self.bias.take(columns))

    def against(self, bias: Bias | None) -> Self:
        """Centre and scale the scores so that, under this bias, they have mean 0 and the same variance as before."""
        if bias is None:
            return self
        mean, growth = self.under_shift(bias.shift)
        return replace(self, score=(self.score - mean) / np.sqrt(bias.inflation * growth), bias=bias)

    def under_shift(self, shift: Floats) -> tuple[Floats, Floats]:
        """Return each plain score's mean if its variant has this effect, and the factor by which its variance grows."""
        shifted = np.flatnonzero(shift)  # often a few columns, whose calls are missing unevenly
        null, columns = self.null, self.doses.take(shifted)
        owners, (rows, doses) = shifted[columns.owners()], columns.entries()
        mu = null.family.mean(null.eta[rows] + doses * null.unit * shift[owners])
        moved, weights, plain = mu - null.mu[rows], null.family.weights(mu, 1), null.family.weights(null.mu[rows], 1)
        excess, information, before = (
            np.bincount(owners, doses * x, len(self.score)) for x in (moved, doses * weights, doses * plain)
        )
        before = np.where(before == 0, np.nan, before)
        return np.nan_to_num(self.variance * excess / before), np.where(shift == 0, 1, information / before)

    def like(self, columns: Columns) -> Self:
        """Return the scores of columns that are made from these, with their mean bias."""
        return self.of(self.null, columns).against(self.bias and self.bias.mean(self.variance, len(columns)))

    def pooled(self, alone: Ints, pools: Sequence[Ints], shares: Floats | None = None) -> Self:
        """A pool's column holds each person's largest dosage."""
        parts = [self.columns.take(alone), *(_pool(self.columns, pool, shares) for pool in pools)]
        joined = self.of(self.null, Columns.join(parts))
        return joined.against(self.bias and self.bias.pooled(alone, pools, self.variance))

    def carrier_counts(self) -> dict[str, Ints]:
        columns, groups = self.columns, self.null.groups
        by_group = {f"{group}_carriers": columns.carriers_among(people) for group, people in groups.items()}
        return {"carriers": columns.carriers} | by_group

    def carrier_log_odds(self) -> Floats:
        columns = self.columns
        return _shifted(columns.starts, columns.carrier_stops, columns.rows, self.null.eta, self.shift)

    def few_carriers(self, least_dose: float) -> FewCarriers:
        rows, values = self.doses.column(0)
        carriers, dose = rows[values > least_dose], values[values > least_dose]
        return FewCarriers(self.null.eta[carriers] + self.shift[0] * dose, dose, float(self.null.y[carriers] @ dose))

    @property
    def countable(self) -> Bools:
        """Where dosages leave in doubt who the carriers are, the saddlepoint takes the place of counting them."""
        return super().countable & self.columns.certain

    @property
    def shift(self) -> Floats:
        return self.null.unit * self.bias.shift if self.bias else np.zeros(len(self.score))

    @property
    def maf(self) -> Floats:
        return self.total / (2 * len(self.null.y))

    def covariance(self) -> Floats:
        lower = np.zeros((len(self.score), len(self.score)))
        owners, (rows, values) = self.doses.owners(), self.doses.entries()
        links = (np.zeros(len(self.null.y), np.int32), np.empty(len(rows), np.int32))
        _cross_products(rows, values, owners, self.null.weights, *links, lower)
        return lower + lower.T - self.projection @ self.projection.T - _over_time(self.null, self.doses, pairs=True)

    @property
    def degrees(self) -> int:
        people, k = self.null.basis.shape
        return people - k - 1


def _over_time(null: NullModel, doses: Columns, *, pairs: bool) -> Floats | float:
    """Return the part of the columns' variances, or covariances, that a fitted baseline hazard takes up."""
    if null.partial is None:
        return 0.0
    return null.partial.over_time(doses.starts, doses.stops, doses.rows, doses.values, pairs=pairs)


def _pool(columns: Columns, pool: Ints, shares: Floats | None) -> Columns:
    if shares is None:
        return columns.take(pool).pool()
    members, scale = Columns.join([columns.take(pool)]), shares[pool] / shares[pool].mean()
    return replace(members, values=members.values * scale.repeat(members.stops - members.starts)).pool()


@inner_kernel
def _entry(rows: Ints, values: Floats, entry: int, stop: int) -> tuple[np.uint32, float]:
    """Return a person and their value, which is 0 past the end. Unsigned indices are not checked for wrapping round."""
    inside = np.uint64(min(entry, stop - 1))
    return np.uint32(rows[inside]), values[inside] * (entry < stop)


@kernel
def _sum_columns(
    starts: Ints,
    stops: Ints,
    rows: Ints,
    values: Floats,
    residual: Floats,
    weights: Floats,
    basis: Floats,
    sums: Floats,
    projection: Floats,
) -> None:
    # Taking the people a block at a time keeps their covariates in the processor's cache for every column.
    done = starts.copy()
    for limit in range(PEOPLE_AT_ONCE, len(weights) + PEOPLE_AT_ONCE, PEOPLE_AT_ONCE):
        for j in range(len(starts)):
            entry, stop = done[j], stops[j]
            score = unadjusted = total = squares = 0.0
            while entry < stop and rows[entry] < limit:  # four at a time, as each pass waits for the last one's stores
                (a, ga), (b, gb) = _entry(rows, values, entry, stop), _entry(rows, values, entry + 1, stop)
                (c, gc), (d, gd) = _entry(rows, values, entry + 2, stop), _entry(rows, values, entry + 3, stop)
                wa, wb, wc, wd = ga * weights[a], gb * weights[b], gc * weights[c], gd * weights[d]
                score += ga * residual[a] + gb * residual[b] + gc * residual[c] + gd * residual[d]
                unadjusted += ga * wa + gb * wb + gc * wc + gd * wd
                total += ga + gb + gc + gd
                squares += ga * ga + gb * gb + gc * gc + gd * gd
                for k in range(basis.shape[1]):
                    projection[j, k] += wa * basis[a, k] + wb * basis[b, k] + wc * basis[c, k] + wd * basis[d, k]
                entry += 4
            if entry > done[j]:
                done[j] = entry
                for row, term in enumerate((score, unadjusted, total, squares)):
                    sums[row, j] += term


@kernel
def _shifted(starts: Ints, stops: Ints, rows: Ints, eta: Floats, shift: Floats) -> Floats:
    shifted, filled = np.empty((stops - starts).sum()), 0
    for j in range(len(starts)):
        for entry in range(starts[j], stops[j]):
            shifted[filled] = eta[rows[entry]] + shift[j]
            filled += 1
    return shifted


@kernel
def _cross_products(
    rows: Ints, values: Floats, owners: Ints, weights: Floats, latest: Ints, earlier: Ints, lower: Floats
) -> None:
    """Fill the lower triangle of G'WG, with half its diagonal. Each person's entries are chained, counting from 1."""
    for entry in range(len(rows)):
        i, j = rows[entry], owners[entry]
        weighted = values[entry] * weights[i]
        lower[j, j] += weighted * values[entry] / 2
        other = earlier[entry] = latest[i]
        latest[i] = entry + 1
        while other > 0:
            lower[j, owners[other - 1]] += weighted * values[other - 1]
            other = earlier[other - 1]
