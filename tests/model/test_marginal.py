import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

from hiervar.model.curves import count_curves
from hiervar.model.gene_data import GeneData
from hiervar.model.inference.backend import INTERPRETED
from hiervar.model.inference.numpy_graph import as_function
from hiervar.model.marginal import summed_likelihood

SCALES = np.array([0.5, 1.2, -1.2, -0.5])
CASES, CONTROLS = 2000, 6000


@pytest.fixture
def problem():
    rng = np.random.default_rng(3)
    carriers = np.minimum((1 / rng.random(90)).astype(int), 60)
    in_cases = rng.binomial(carriers, np.repeat([0.5, 0.25], [10, 80]))
    curves = count_curves(in_cases, carriers - in_cases, CASES, CONTROLS)
    data = GeneData(curves, np.empty((90, 0)), np.array([0, 10, 90]), np.zeros((2, 1, 1))).data((2, 4))
    priors = [
        rng.uniform(0.05, 0.6, (2, 90)),
        rng.uniform(0, 0.4, (2, 90)),
        rng.uniform(0.6, 1.4, 90),
        rng.uniform(0.3, 0.6, 90),
    ]
    arguments = [*priors, rng.dirichlet(np.ones(8)).reshape(2, 4), np.array([0.3])]
    return (
        carriers,
        in_cases,
        arguments,
        [SCALES, data["table"], data["at_zero"], data["offset"], data["starts"], np.array([1.0, 2.5])],
    )


def test_summed_likelihood__is_close_to_plain_quadrature(problem):
    carriers, in_cases, (causal, opposite, mean, sd, weights, gene), data = problem
    b = np.linspace(-8, 8, 641)
    exact = stats.nchypergeom_fisher(CASES + CONTROLS, CASES, carriers[:, None], np.exp(b))
    ratio = exact.pmf(in_cases[:, None]) / stats.hypergeom.pmf(in_cases, CASES + CONTROLS, CASES, carriers)[:, None]
    slabs = [np.trapezoid(ratio * stats.norm.pdf(b, s * mean[:, None], abs(s) * sd[:, None]), b) for s in SCALES]
    slabs = (1 - opposite[:, None]) * np.array(slabs) + opposite[:, None] * np.array(slabs[::-1])
    terms = np.log(1 - causal[:, None] + causal[:, None] * slabs)
    by_gene = [(weights * np.exp(part.sum(axis=2))).sum() for part in np.split(terms, [10], axis=2)]
    expected = np.log(1 - gene + gene * by_gene) @ data[-1]
    assert summed_likelihood(causal, opposite, mean, sd, weights, gene, *data)[0][0] == pytest.approx(
        expected, abs=0.05
    )


@pytest.mark.parametrize("argument", range(6))
def test_summed_likelihood__gradient_equals_finite_differences(problem, argument):
    *_, arguments, data = problem
    direction = np.random.default_rng(argument).normal(size=arguments[argument].shape)

    def moved(step):
        shifted = [value + step * direction if i == argument else value for i, value in enumerate(arguments)]
        return summed_likelihood(*shifted, *data)[0][0]

    gradient = summed_likelihood(*arguments, *data)[1 + argument]
    assert (gradient * direction).sum() == pytest.approx((moved(1e-6) - moved(-1e-6)) / 2e-6, rel=1e-4)


def test_numpy_graph__equals_pytensor_s_own_interpreter():
    x, rows = pt.dvector(), pt.dmatrix()
    terms = pt.softplus(x) * pt.sigmoid(rows) * abs(x) + pt.switch(x > 0, pt.log1p(x**2), pt.minimum(rows, x))
    terms += (rows >= x) * abs(rows) ** x + (x <= 0.5) * pt.eq(rows, rows.max()) - (rows < 0) * x
    total = (terms / pt.exp(terms).sum(axis=0) - (rows > 0).sum() * pt.tanh(rows.T).mean()).sum()
    reference = pytensor.function([x, rows], [total, *pt.grad(total, [x, rows])], mode=INTERPRETED)
    arguments = np.random.default_rng(1).normal(size=4), np.random.default_rng(2).normal(size=(3, 4))
    for found, expected in zip(as_function(reference.maker.fgraph)(*arguments), reference(*arguments), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-12)
