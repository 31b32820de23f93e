from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats.contingency import odds_ratio

import hiervar as hv
from hiervar.association.variant.odds_ratio import exact_odds_ratios

COLUMNS = ["carrier_or", "carrier_or_lower", "carrier_or_upper"]


def from_scipy(table):
    result = odds_ratio(np.reshape(table, (2, 2)))
    return [result.statistic, *result.confidence_interval()]


def test_exact_odds_ratios__match_scipy_with_empty_cells_and_many_carriers():
    tables = [*product([0, 1, 3], repeat=4), (900, 0, 100, 5000), (1, 0, 50, 400_000), (6000, 9000, 40_000, 90_000)]
    np.testing.assert_allclose(exact_odds_ratios(np.array(tables)), [*map(from_scipy, tables)], rtol=1e-6)


@settings(deadline=None, max_examples=30, derandomize=True)
@given(st.tuples(st.integers(0, 60), st.integers(0, 60), st.integers(0, 3000), st.integers(0, 3000)))
def test_exact_odds_ratios__match_scipy_on_any_table(table):
    np.testing.assert_allclose(exact_odds_ratios(np.array([table]))[0], from_scipy(table), rtol=1e-6)


def test_exact_odds_ratios__approach_woolfs_interval_in_a_biobank():
    table = np.array([40_000, 60_000, 100_000, 300_000])
    woolf = 2 * np.exp(np.array([0, -1.96, 1.96]) * np.sqrt((1 / table).sum()))
    np.testing.assert_allclose(exact_odds_ratios(table[None])[0], woolf, rtol=1e-4)


@pytest.fixture
def genotypes():
    """The first 40 of 100 people are cases."""
    dosage = np.zeros((100, 2))
    dosage[[0, 1, 2, 50], 0], dosage[3:13, 0], dosage[60:62, 0], dosage[5, 1] = [2, 1, 1, 1], np.nan, np.nan, 1
    return dosage


def test_screen__counts_called_carriers_and_saves_infinite_limits(genotypes, tmp_path):
    hv.screen(hv.Study.from_arrays(genotypes, np.arange(100) < 40)).save(tmp_path)
    found = hv.read_results(tmp_path).variants[COLUMNS]
    np.testing.assert_allclose(found, [from_scipy([3, 1, 27, 57]), from_scipy([1, 0, 39, 60])], rtol=1e-6)
    assert found["carrier_or_upper"][1] == np.inf


def test_screen__gives_a_quantitative_trait_no_odds_ratio(genotypes):
    assert not set(COLUMNS) & set(hv.screen(hv.Study.from_arrays(genotypes, np.sin(np.arange(100)))).variants)
