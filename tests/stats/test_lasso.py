import numpy as np
import pytest
from scipy.special import expit

from hiervar.stats.lasso import lasso_path


@pytest.mark.parametrize("kind", ["plain", "separated", "repeated", "constant"])
@pytest.mark.parametrize("seed", range(3))
def test_lasso_path__meets_the_conditions_of_an_optimum(kind, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(80, 5)) + rng.normal(size=(80, 1))
    x[:, 4] = {"repeated": x[:, 0], "constant": 0}.get(kind, x[:, 4])
    y = x[:, 0] > 0.5 if kind == "separated" else rng.random(80) < expit(x[:, 0] - x[:, 1])
    penalties = np.array([1, 0.1, 0.01, 0.0003])
    alone = lasso_path(x, y, penalties[-1:], 1e-7)
    for penalty, line in zip([*penalties, penalties[-1]], [*lasso_path(x, y, penalties, 1e-7), *alone], strict=True):
        residual = y - expit(line[0] + x @ line[1:])
        score, used = residual @ x / len(y), line[1:] != 0
        assert residual.mean() == pytest.approx(0, abs=1e-6)
        assert score[used] == pytest.approx(penalty * np.sign(line[1:][used]), abs=1e-6)
        assert (np.abs(score[~used]) <= penalty + 1e-6).all()
