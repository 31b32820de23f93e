"""The priors of single-variant Bayes factors. Each is a mixture of normals; a point is a normal with SD 0."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from hiervar.base.arrays import Floats
from hiervar.base.checks import broadcast
from hiervar.base.errors import InputError
from hiervar.stats.arguments import checked


@dataclass(frozen=True)
class EffectPrior:
    """What the log odds ratio (or a quantitative effect) may be if it is not 0.

    Make one with `normal`, `mixture` or `fixed`. Their SDs and odds ratios may be arrays, such as one per variant.
    """

    weights: Floats
    components: tuple[tuple[Floats, ...], ...]  # each component's mean and SD
    risk_only: bool = False  # whether each normal is cut to its positive half

    @classmethod
    def normal(cls, sd: ArrayLike) -> Self:
        """Return Normal(0, sd). An SD of 0.2 is usual for common variants, and 0.5 to 1 for rare ones."""
        return cls.mixture([sd])

    @classmethod
    def mixture(cls, sds: Sequence[ArrayLike], weights: ArrayLike | None = None) -> Self:
        """Return a mixture of Normal(0, sd) components, with weights that sum to 1 and are equal by default."""
        components = tuple(checked(beta=0, prior_sd=sd) for sd in sds)
        return cls(mixing_weights(weights, len(components)), components)

    @classmethod
    def fixed(cls, odds_ratio: ArrayLike, *, direction_known: bool = True) -> Self:
        """Return one odds ratio or, if the direction is not known, it and its reciprocal with equal weights."""
        effect = np.log(*checked(odds_ratio=odds_ratio))
        means = [effect] if direction_known else [effect, -effect]
        return cls(mixing_weights(None, len(means)), tuple((mean, np.zeros_like(mean)) for mean in means))

    def risk(self) -> Self:
        """Return the prior of a harmful effect of the same size: each normal's positive half, or an odds ratio above 1.

        For a quantitative trait, that is an effect that raises it.
        """
        return replace(self, components=tuple((np.abs(mean), sd) for mean, sd in self.components), risk_only=True)

    @property
    def mean(self) -> Floats:
        per_sd = np.sqrt(2 / np.pi) if self.risk_only else 0  # the mean of a half-normal
        means = broadcast(*(mean + per_sd * sd for mean, sd in self.components))
        return np.average(means, axis=0, weights=self.weights)

    @property
    def reach(self) -> Floats:
        """The root mean square effect of the widest component, which rules the Bayes factor of strong evidence."""
        return np.max(broadcast(*(np.hypot(*component) for component in self.components)), axis=0)

    def log10_bf(self, log_bf: Callable[..., Floats], *data: Floats) -> Floats:
        """Average `log_bf(*data, mean, sd, risk_only)`, a natural logarithm, over the components."""
        risk_only = np.asarray(self.risk_only, float)
        by_component = [log_bf(*broadcast(*data, *component, risk_only)) / np.log(10) for component in self.components]
        return log10_average(by_component, self.weights)


def check_effect_prior(prior: EffectPrior) -> EffectPrior:
    """Refuse a bare number, which could be an SD or an odds ratio."""
    if not isinstance(prior, EffectPrior):
        raise InputError(f"prior must be EffectPrior.normal(sd), .mixture(sds) or .fixed(odds_ratio), not {prior!r}.")
    return prior


def mixing_weights(weights: ArrayLike | None, parts: int) -> Floats:
    """Return checked weights for so many components, or equal ones."""
    if not parts:
        raise InputError("A mixture needs at least one component.")
    if weights is None:
        return np.full(parts, 1 / parts)
    (shares,) = checked(weights=weights)
    if shares.shape != (parts,) or not abs(shares.sum() - 1) < 1e-6:
        raise InputError(f"Give each of the {parts} components a weight, summing to 1, not {shares.tolist()}.")
    return shares / shares.sum()


def log10_average(log10_bfs: Iterable[Floats], weights: Floats) -> Floats:
    """Average Bayes factors without leaving the log scale."""
    with np.errstate(divide="ignore", invalid="ignore"):  # a weight may be 0, and a Bayes factor missing
        terms = [bf * np.log(10) + np.log(weight) for bf, weight in zip(log10_bfs, weights, strict=True)]
        return np.logaddexp.reduce(broadcast(*terms)) / np.log(10)


def prior_sd(above: ArrayLike, probability: ArrayLike) -> Floats:
    """Return the SD of the normal prior under which P(odds ratio > `above`) = `probability`.

    Parameters
    ----------
    above : an odds ratio above 1
    probability : of that one direction, so below 0.5
    """
    limit, tail = checked(above=above, probability=probability)
    return np.log(limit) / -ndtri(tail)
