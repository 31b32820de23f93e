"""One gene with all its variants' effects together, so that variants that share carriers compete."""

import numpy as np
from scipy.sparse import csc_array, triu

from hiervar.base.arrays import Floats, Ints
from hiervar.model.curves import NODES, Curves, effect_powers
from hiervar.model.joint.kernels import OFF, Background, Carriers, Tallies, gibbs, log_evidence
from hiervar.model.joint.ld import ld_groups, ld_pairs, proxies
from hiervar.model.variant_posterior import VariantPriors
from hiervar.null.family import NullModel

# A direction of the covariates along which people weigh less than this is one of separation, and is held fixed.
SMALLEST_WEIGHT = 1e-7


class JointGene:
    """A Markov chain over a gene's effects and the null model's coefficients, which goes on from call to call.

    After `sample`, these describe the posterior given that the gene matters:

    mass : P(causal, with the effect at this node), variants x NODES
    causal : recorded sweeps x variants
    curves : effective curves, each variant's posterior divided by its prior
    """

    def __init__(self, null: NullModel, dosage: csc_array, curves: Curves, rng: np.random.Generator) -> None:
        self.null, self.curves, self.rng = null, curves, rng
        self.ld = ld_pairs(dosage)
        self.proxies = proxies(self.ld, curves.log_bayes_factor(1.0))
        self.cost = len(curves) + dosage.nnz / 15  # of one pass, in updates of a singleton
        self._people, local = np.unique(dosage.indices, return_inverse=True)
        nodes = curves.nodes
        starts = dosage.indptr.astype(np.int64)
        trait = null.y[self._people], null.family.kernel_code, 1 / null.dispersion
        self._gene = Carriers(starts, local, dosage.data, *trait, nodes, effect_powers(nodes))
        self._dosage = csc_array((dosage.data, local, starts), (len(self._people), len(curves)))
        self._state = np.full(len(curves), OFF)
        spread, directions = np.linalg.eigh(null.basis.T @ null.basis)
        self._free = directions[:, spread * SMALLEST_WEIGHT < 1]
        self._recentre(np.zeros(len(spread)))

    def _effects(self) -> Floats:
        return np.where(self._state == OFF, 0, self._gene.nodes[np.arange(len(self._state)), self._state])

    def _genetic_value(self) -> Floats:
        return self._dosage @ self._effects()

    def _recentre(self, centre: Floats) -> None:
        """Expand the likelihood of the non-carriers about these coefficients. Nothing else here visits everyone."""
        null, family, people = self.null, self.null.family, self._people
        eta = null.eta + null.basis @ centre
        self.covariate_shift, self._eta = centre, eta[people]
        self._log_cost = family.log_likelihood(null.y, eta, null.dispersion)
        self._log_cost -= family.log_likelihood(null.y, null.eta, null.dispersion)
        mu = family.mean(eta)
        weights = family.weights(mu, null.dispersion)
        residual = (null.y - mu) / null.dispersion
        residual[people] = weights[people] = 0
        rest = null.basis.T @ (null.basis * weights[:, None])
        design = null.basis[people]
        carrier_weights = family.weights(family.mean(self._eta + self._genetic_value()), null.dispersion)
        carriers = design.T @ (design * carrier_weights[:, None])
        values, vectors = np.linalg.eigh(self._free.T @ (rest + carriers) @ self._free)
        values = np.maximum(values, 1e-3)
        self._whitener = root = self._free @ vectors / np.sqrt(values)
        self._log_volume = -0.5 * np.log(values).sum()
        self._background = Background(design @ root, residual @ null.basis @ root, root.T @ rest @ root)

    def _sweep(self, priors: VariantPriors, sweeps: int) -> Tallies:
        n_priors, n_variants = priors.causal.shape
        tallies = Tallies(
            np.zeros((n_variants, NODES)),
            np.zeros((n_variants, NODES + 1)),
            np.zeros((n_priors * sweeps, n_variants), np.uint8),
            np.zeros((n_priors, self._whitener.shape[1])),
        )
        later = triu(self.ld, format="csr")
        ld = later.indptr.astype(np.int64), later.indices.astype(np.int64)
        eta = self._eta + self._genetic_value()
        mu = self.null.family.mean(eta)
        gibbs(self._gene, self._background, *ld, *priors, self._state, eta, mu, tallies, self.rng)
        return tallies

    def draw_effects(self, priors: VariantPriors) -> Floats:
        """Move the chain on under one prior and return its effects, with the coefficients held at `covariate_shift`."""
        self._sweep(priors, 1)
        return self._effects()

    def sample(self, priors: VariantPriors, sweeps: int) -> None:
        """Run `sweeps` recorded sweeps under each prior."""
        tallies, n_priors = self._sweep(priors, sweeps), len(priors.causal)
        self.mass, self.causal = tallies.mass / len(tallies.causal), tallies.causal
        log_curve = np.log(np.maximum(tallies.curve, 1e-300))
        self.curves = Curves(self.curves.centre, self.curves.width, log_curve[:, :-1] - log_curve[:, -1:])
        shifts = tallies.newton[n_priors // 8 :]
        self._log_spread = 0.5 * np.linalg.slogdet(np.eye(shifts.shape[1]) + np.cov(shifts.T))[1]
        self._recentre(self.covariate_shift + self._whitener @ shifts.mean(axis=0))

    def log_ratios(self, priors: VariantPriors, particles: Ints) -> Floats:
        """Return the gene's joint log likelihood ratio under each prior, from so many particles. Call `sample` first.

        The coefficients are held at their posterior mean. By Chib's identity, integrating over them multiplies the
        result by their density there under the null, over their density under the alternative.
        """
        groups = ld_groups(self.ld, self.mass.sum(axis=1) + np.abs(self._z()))
        mu = self.null.family.mean(self._eta)
        held = []
        for n, causal, mean, sd in zip(particles, priors.causal, priors.mean, priors.sd, strict=True):
            start = np.tile(self._eta, (n, 1)), np.tile(mu, (n, 1))
            held.append(log_evidence(self._gene, *groups, causal, mean, sd, *start, self.rng))
        # The last bits vary with where arrays lie in memory, and would keep one seed from giving one result.
        return np.round(np.array(held) + self._log_cost + self._log_volume + self._log_spread, 6)

    def _z(self) -> Floats:
        mean, square = ((self.mass * self._gene.nodes**power).sum(axis=1) for power in (1, 2))
        return mean / np.sqrt(square - mean**2 + 1e-12)
