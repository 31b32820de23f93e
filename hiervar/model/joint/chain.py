"""One gene with all its variants' effects together, so that variants that share carriers compete."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, hstack, triu

from hiervar.base.arrays import Floats, Ints
from hiervar.core.bias import Bias
from hiervar.model.carrier_likelihood import Powers
from hiervar.model.curves import NODES, Curves, model_doses
from hiervar.model.gene_data import GeneCalls
from hiervar.model.joint.kernels import OFF, Carriers, Covariates, Tallies, gibbs, log_evidence
from hiervar.model.joint.ld import ld_groups, ld_pairs, proxies
from hiervar.model.variant_posterior import VariantPriors
from hiervar.null.newton import cross_products

# A direction of the covariates along which people weigh less than this is one of separation, and is held fixed.
SMALLEST_WEIGHT = 1e-7


class Guests(NamedTuple):
    """Variants from outside a gene that compete for its signal, with a prior that is one row long."""

    dosage: csc_array
    bias: Bias
    curves: Curves
    prior: VariantPriors


class JointGene:
    """A Markov chain over a gene's effects and the null model's coefficients, which goes on from call to call.

    It is a Gibbs sampler, with moves that hand a signal from a variant to one in LD with it.

    After `sample`, these describe the posterior given that the gene matters:

    mass : P(causal, with the effect at this node), variants x NODES
    causal : recorded sweeps x variants
    curves : effective curves, each variant's posterior divided by its prior. `marginal` are those that it began with.

    `log_prior`, of each variant's being causal, helps to choose which of several near-copies stands for the others.
    """

    def __init__(
        self,
        gene: GeneCalls,
        curves: Curves,
        rng: np.random.Generator,
        guests: Guests | None = None,
        log_prior: Floats | float = 0.0,
    ) -> None:
        self.null, self.calls, self.rng, self.guests = gene.null, gene, rng, guests
        self.marginal = self.curves = curves
        self._own = len(curves)
        dosage, bias = gene.dosage, gene.bias
        if guests:
            dosage, bias = hstack([dosage, guests.dosage], "csc"), Bias.join([bias, guests.bias])
            curves = Curves.join([curves, guests.curves])
        self._ld = ld_pairs(dosage)
        self.ld = self._ld[: self._own, : self._own]
        self.proxies = proxies(self.ld, self.curves.log_bayes_factor(1.0), log_prior)
        null, doses, nodes = self.null, model_doses(self.null, dosage), curves.nodes
        self.cost = len(curves) + doses.nnz / 15  # of one pass, in updates of a singleton
        self._people, local = np.unique(doses.indices, return_inverse=True)
        starts = doses.indptr.astype(np.int64)
        trait = null.y[self._people], null.family.kernel_code, 1 / null.dispersion
        powers = Powers.of(nodes, doses.data, null.y[doses.indices], null.family.kernel_code)
        self._gene = Carriers(starts, local, doses.data, *trait, nodes, powers, np.ascontiguousarray(bias.inflation))
        self._dosage = csc_array((doses.data, local, starts), (len(self._people), len(curves)))
        self._without_effects = null.eta.copy()
        self._without_effects[self._people] += self._dosage @ bias.shift
        # The coefficients make up for the bias whether or not the gene matters, so that earns it nothing.
        baseline = null.refitted(self._without_effects) if bias.shift.any() else null.eta
        self._null_log_likelihood = null.family.log_likelihood(null.y, baseline, null.dispersion)
        self._state = np.full(len(curves), OFF)
        spread, directions = np.linalg.eigh(null.basis.T @ null.basis)
        self._free = directions[:, spread * SMALLEST_WEIGHT < 1]
        self._recentre(np.zeros(len(spread)))

    def _with_guests(self, priors: VariantPriors) -> VariantPriors:
        if not self.guests:
            return priors
        parts = zip(priors, self.guests.prior, strict=True)
        return VariantPriors(*(np.hstack([own, theirs.repeat(len(own), axis=0)]) for own, theirs in parts))

    def _effects(self) -> Floats:
        return np.where(self._state == OFF, 0, self._gene.nodes[np.arange(len(self._state)), self._state])

    def _genetic_value(self) -> Floats:
        return self._dosage @ self._effects()

    def _recentre(self, centre: Floats) -> None:
        """Expand the likelihood of the non-carriers about these coefficients. Nothing else here visits everyone."""
        null, family, people = self.null, self.null.family, self._people
        eta = self._without_effects + null.basis @ centre
        self.covariate_shift, self._eta = centre, eta[people]
        self._log_cost = family.log_likelihood(null.y, eta, null.dispersion) - self._null_log_likelihood
        mu = family.mean(eta)
        weights = family.weights(mu, null.dispersion)
        residual = (null.y - mu) / null.dispersion
        residual[people] = weights[people] = 0
        rest = cross_products(null.basis, weights)
        design = null.basis[people]
        carrier_weights = family.weights(family.mean(self._eta + self._genetic_value()), null.dispersion)
        carriers = design.T @ (design * carrier_weights[:, None])
        values, vectors = np.linalg.eigh(self._free.T @ (rest + carriers) @ self._free)
        values = np.maximum(values, 1e-3)
        self._whitener = root = self._free @ vectors / np.sqrt(values)
        self._log_volume = -0.5 * np.log(values).sum()
        self._covariates = Covariates(design @ root, residual @ null.basis @ root, root.T @ rest @ root)

    def _sweep(self, priors: VariantPriors, sweeps: int) -> Tallies:
        priors = self._with_guests(priors)
        n_priors, n_variants = priors.causal.shape
        tallies = Tallies(
            np.zeros((n_variants, NODES)),
            np.zeros((n_variants, NODES + 1)),
            np.zeros((n_priors * sweeps, n_variants), np.uint8),
            np.zeros((n_priors, self._whitener.shape[1])),
        )
        later = triu(self._ld, format="csr")
        ld = later.indptr.astype(np.int64), later.indices.astype(np.int64)
        eta = self._eta + self._genetic_value()
        mu = self.null.family.mean(eta)
        gibbs(self._gene, self._covariates, *ld, *priors, self._state, eta, mu, tallies, self.rng)
        return tallies

    def draw_effects(self, priors: VariantPriors) -> Floats:
        """Move the chain on under one prior and return its effects, with the coefficients held at `covariate_shift`."""
        self._sweep(priors, 1)
        return self._effects()[: self._own]

    def sample(self, priors: VariantPriors, sweeps: int) -> None:
        """Run `sweeps` recorded sweeps under each prior."""
        tallies, n_priors = self._sweep(priors, sweeps), len(priors.causal)
        self._mass = tallies.mass / len(tallies.causal)
        self.mass, self.causal = self._mass[: self._own], tallies.causal[:, : self._own]
        log_curve = np.log(np.maximum(tallies.curve[: self._own], 1e-300))
        self.curves = Curves(self.curves.centre, self.curves.width, log_curve[:, :-1] - log_curve[:, -1:])
        shifts = tallies.newton[n_priors // 8 :]
        self._log_spread = 0.5 * np.linalg.slogdet(np.eye(shifts.shape[1]) + np.cov(shifts.T))[1]
        self._recentre(self.covariate_shift + self._whitener @ shifts.mean(axis=0))

    def log_ratios(self, priors: VariantPriors, particles: Ints) -> Floats:
        """Return the gene's joint log likelihood ratio under each prior, from so many particles. Call `sample` first.

        The coefficients are held at their posterior mean. By Chib's identity, integrating over them multiplies the
        result by their density there under the null, over their density under the alternative.
        """
        priors = self._with_guests(priors)
        log_ratio = self._held(priors, particles)
        if self.guests:  # they may act whether or not this gene matters
            alone = VariantPriors(*(part[:1].copy() for part in priors))
            alone.causal[:, : self._own] = 1e-300
            log_ratio -= self._held(alone, particles.sum(keepdims=True))
        else:
            log_ratio += self._log_cost + self._log_volume + self._log_spread
        # The last bits vary with where arrays lie in memory, and would keep one seed from giving one result.
        return np.round(log_ratio, 6)

    def _held(self, priors: VariantPriors, particles: Ints) -> Floats:
        groups = ld_groups(self._ld, self._mass.sum(axis=1) + np.abs(self._z()))
        mu = self.null.family.mean(self._eta)
        held = []
        for n, causal, opposite, mean, sd in zip(particles, *priors, strict=True):
            start = np.tile(self._eta, (n, 1)), np.tile(mu, (n, 1))
            held.append(log_evidence(self._gene, *groups, causal, opposite, mean, sd, *start, self.rng))
        return np.array(held)

    def _z(self) -> Floats:
        mean, square = ((self._mass * self._gene.nodes**power).sum(axis=1) for power in (1, 2))
        return mean / np.sqrt(square - mean**2 + 1e-12)
