from itertools import product

import numpy as np
import pytest
from scipy.stats import poisson

from hiervar.association.variant.exact_dosage import _poisson_tails


@pytest.mark.parametrize("observed", [0, 7, 16, 39, 70])
def test_poisson_tails__match_enumeration(observed):
    steps, expected = np.array([16, 7, 7, 1]), np.array([0.02, 0.3, 0.1, 1.5])
    events = np.array([*product(range(8), range(12), range(10), range(22))])
    far = np.abs((events - expected) @ steps) >= abs(observed - expected @ steps) - 1e-9
    assert _poisson_tails(steps, expected, observed) == pytest.approx(
        poisson.pmf(events[far], expected).prod(axis=1).sum(), rel=1e-3
    )
