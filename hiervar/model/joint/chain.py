"""One gene with all its variants' effects together, so that variants that share carriers compete."""

import numpy as np
from scipy.sparse import csc_array, triu
from scipy.special import expit

from hiervar.base.arrays import Floats, Ints
from hiervar.model.curves import NODES, Curves, effect_powers
from hiervar.model.joint.kernels import OFF, Background, Carriers, Tallies, gibbs, log_evidence
from hiervar.model.joint.ld import find_rivals, followers, rival_groups
from hiervar.model.variant_posterior import Laws
from hiervar.null.regression import NullModel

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
        self.rivals = find_rivals(dosage)
        self.followers = followers(self.rivals, curves.log_bayes_factor(1.0))
        self.cost = len(curves) + dosage.nnz / 15  # of one pass, in updates of a singleton
        self._people, local = np.unique(dosage.indices, return_inverse=True)
        precision, nodes = 0.0 if null.binary else 1 / null.dispersion, curves.nodes
        starts = dosage.indptr.astype(np.int64)
        self._gene = Carriers(starts, local, dosage.data, null.y[self._people], precision, nodes, effect_powers(nodes))
        self._dosage = csc_array((dosage.data, local, starts), (len(self._people), len(curves)))
        self._state = np.full(len(curves), OFF)
        spread, directions = np.linalg.eigh(null.basis.T @ null.basis)
        self._free = directions[:, spread * SMALLEST_WEIGHT < 1] if null.binary else directions
        self._recentre(np.zeros(len(spread)))

    def _moments(self, eta: Floats) -> tuple[Floats, Floats]:
        """Return the trait's mean and each person's weight."""
        if not self.null.binary:
            return eta.copy(), np.full(len(eta), 1 / self.null.dispersion)
        mu = expit(eta)
        return mu, mu * (1 - mu)

    def _log_likelihood(self, eta: Floats) -> float:
        y = self.null.y
        if self.null.binary:
            return -float(np.logaddexp(0, (1 - 2 * y) * eta).sum())
        return -0.5 * float(((y - eta) ** 2).sum()) / self.null.dispersion

    def _effects(self) -> Floats:
        return np.where(self._state == OFF, 0, self._gene.nodes[np.arange(len(self._state)), self._state])

    def _genetic_value(self) -> Floats:
        return self._dosage @ self._effects()

    def _recentre(self, centre: Floats) -> None:
        """Expand the likelihood of the non-carriers about these coefficients. Nothing else here visits everyone."""
        null, people = self.null, self._people
        eta = null.eta + null.basis @ centre
        self.covariate_shift, self._eta = centre, eta[people]
        self._log_cost = self._log_likelihood(eta) - self._log_likelihood(null.eta)
        mu, weights = self._moments(eta)
        residual = (null.y - mu) / null.dispersion
        residual[people] = weights[people] = 0
        rest, design = null.basis.T @ (null.basis * weights[:, None]), null.basis[people]
        carriers = design.T @ (design * self._moments(self._eta + self._genetic_value())[1][:, None])
        values, vectors = np.linalg.eigh(self._free.T @ (rest + carriers) @ self._free)
        values = np.maximum(values, 1e-3)
        self._whitener = root = self._free @ vectors / np.sqrt(values)
        self._log_volume = -0.5 * np.log(values).sum()
        self._background = Background(design @ root, residual @ null.basis @ root, root.T @ rest @ root)

    def _sweep(self, laws: Laws, sweeps: int) -> Tallies:
        n_laws, n_variants = laws.causal.shape
        tallies = Tallies(
            np.zeros((n_variants, NODES)),
            np.zeros((n_variants, NODES + 1)),
            np.zeros((n_laws * sweeps, n_variants), np.uint8),
            np.zeros((n_laws, self._whitener.shape[1])),
        )
        later = triu(self.rivals, format="csr")
        rivals = later.indptr.astype(np.int64), later.indices.astype(np.int64)
        eta = self._eta + self._genetic_value()
        gibbs(self._gene, self._background, *rivals, *laws, self._state, eta, self._moments(eta)[0], tallies, self.rng)
        return tallies

    def draw_effects(self, law: Laws) -> Floats:
        """Move the chain on under one law and return its effects, with the coefficients held at `covariate_shift`."""
        self._sweep(law, 1)
        return self._effects()

    def sample(self, laws: Laws, sweeps: int) -> None:
        """Run `sweeps` recorded sweeps under each law."""
        tallies, n_laws = self._sweep(laws, sweeps), len(laws.causal)
        self.mass, self.causal = tallies.mass / len(tallies.causal), tallies.causal
        log_curve = np.log(np.maximum(tallies.curve, 1e-300))
        self.curves = Curves(self.curves.centre, self.curves.width, log_curve[:, :-1] - log_curve[:, -1:])
        shifts = tallies.newton[n_laws // 8 :]
        self._log_spread = 0.5 * np.linalg.slogdet(np.eye(shifts.shape[1]) + np.cov(shifts.T))[1]
        self._recentre(self.covariate_shift + self._whitener @ shifts.mean(axis=0))

    def log_ratios(self, laws: Laws, particles: Ints) -> Floats:
        """Return the gene's joint log likelihood ratio under each law, from so many particles. Call `sample` first.

        The coefficients are held at their posterior mean. By Chib's identity, integrating over them multiplies the
        result by their density there under the null, over their density under the alternative.
        """
        groups, mu = rival_groups(self.rivals, self.mass.sum(axis=1) + np.abs(self._z())), self._moments(self._eta)[0]
        held = []
        for n, causal, mean, sd in zip(particles, laws.causal, laws.mean, laws.sd, strict=True):
            start = np.tile(self._eta, (n, 1)), np.tile(mu, (n, 1))
            held.append(log_evidence(self._gene, *groups, causal, mean, sd, *start, self.rng))
        # The last bits vary with where arrays lie in memory, and would keep one seed from giving one result.
        return np.round(np.array(held) + self._log_cost + self._log_volume + self._log_spread, 6)

    def _z(self) -> Floats:
        mean, square = ((self.mass * self._gene.nodes**power).sum(axis=1) for power in (1, 2))
        return mean / np.sqrt(square - mean**2 + 1e-12)
