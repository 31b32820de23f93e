import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve

import hiervar as hv
from hiervar.evaluate import calibration, paired_differences, precision_recall_curves, roc_curves

_RNG = np.random.default_rng(1)
TRUTH = _RNG.random(500) < 0.25
_SIGNAL = TRUTH + _RNG.normal(size=500)
SCORES = {"tied": _SIGNAL.round(1), "noisier": _SIGNAL + _RNG.normal(size=500)}


def test_compare__matches_a_count_by_hand():
    table = hv.compare({"a": [4, 3, 2, 1], "tied": [1, 1, 1, 1]}, [True, False, True, False])
    assert table.loc["a", ["auc", "average_precision"]].tolist() == pytest.approx([3 / 4, (1 + 2 / 3) / 2])
    assert table.loc["tied", ["auc", "average_precision"]].tolist() == [0.5, 0.5]


def test_compare__ranks_missing_scores_last_and_skips_missing_truth():
    assert hv.compare({"a": [-np.inf, np.nan, 9]}, [1, 0, None]).loc["a", "auc"] == 1


def test_compare__follows_the_row_labels_of_a_sorted_column():
    scores, truth = pd.Series([0.9, 0.1, 0.5]), pd.Series([True, False, False])
    assert hv.compare({"a": scores.sort_values()}, truth).loc["a", "auc"] == 1


@pytest.mark.parametrize(
    ("scores", "truth", "message"),
    [
        ([1, 2], [1, 1], "both"),
        ([1, 2], [1, 2], "both"),
        ([1], [0, 1], "has 1 scores"),
        ([[1], [2]], [0, 1], "shape"),
        (["x", "y"], [0, 1], "numbers"),
    ],
)
def test_compare__refuses_bad_input(scores, truth, message):
    with pytest.raises(hv.InputError, match=message):
        hv.compare({"a": scores}, truth)


def test_compare__a_method_without_scores_has_no_measures():
    assert hv.compare({"empty": [float("nan")] * 3}, [True, False, False]).isna().all(axis=None)


@pytest.mark.parametrize("name", SCORES)
def test_measures_and_curves__match_scikit_learn(name):
    row, scores = hv.compare(SCORES, TRUTH).loc[name], SCORES[name]
    assert row["auc"] == pytest.approx(metrics.roc_auc_score(TRUTH, scores))
    assert row["average_precision"] == pytest.approx(metrics.average_precision_score(TRUTH, scores))
    roc = roc_curves(SCORES, TRUTH).set_index("method").loc[name]
    np.testing.assert_allclose(roc.T, metrics.roc_curve(TRUTH, scores, drop_intermediate=False)[:2])
    curve = precision_recall_curves(SCORES, TRUTH).set_index("method").loc[name]
    np.testing.assert_allclose(
        curve.iloc[:0:-1, ::-1].T, np.array(metrics.precision_recall_curve(TRUTH, scores)[:2])[:, :-1]
    )


def test_delong__matches_a_bootstrap():
    rng, both = np.random.default_rng(2), np.array(list(SCORES.values()))
    wins = (1 + np.sign(both[:, TRUTH, None] - both[:, None, ~TRUTH])) / 2
    causal, others = (rng.multinomial(n, np.full(n, 1 / n), 20_000) / n for n in wins.shape[1:])
    aucs = (causal @ wins * others).sum(axis=-1)
    table, pair = hv.compare(SCORES, TRUTH), paired_differences(SCORES, TRUTH).iloc[0]
    np.testing.assert_allclose(table["auc_se"], aucs.std(axis=1), rtol=0.06)
    np.testing.assert_allclose(table[["auc_lower", "auc_upper"]].T, np.quantile(aucs, [0.025, 0.975], 1), atol=0.007)
    assert pair["se"] == pytest.approx((aucs[0] - aucs[1]).std(), rel=0.06)
    assert [pair["lower"], pair["upper"]] == pytest.approx(np.quantile(aucs[0] - aucs[1], [0.025, 0.975]), abs=0.005)


def test_paired_differences__of_equal_rankings_and_of_one_method():
    assert paired_differences({"a": _SIGNAL, "b": 2 * _SIGNAL}, TRUTH).loc[0, "p"] == 1
    assert paired_differences({"a": _SIGNAL}, TRUTH).empty


def test_compare__has_no_interval_from_one_causal_variant():
    assert hv.compare({"a": [2, 3, 1]}, [1, 0, 0])[["auc_se", "auc_lower", "auc_upper"]].isna().all(axis=None)


@pytest.mark.parametrize(("fdr", "recall"), [(0, 0.2), (0.19, 0.2), (0.2, 0.8), (0.5, 1)])
def test_recall_at_fdr__takes_the_longest_list_and_splits_no_tie(fdr, recall):
    table = hv.compare({"a": [9, 8, 8, 7, 6, 5, 4, 3]}, [1, 1, 0, 1, 1, 0, 0, 1], fdr=fdr)
    assert table.loc["a", "recall_at_fdr"] == recall


def test_calibration__matches_scikit_learn_and_leaves_out_other_scores():
    chances = 1 / (1 + np.exp(-2 * _SIGNAL))
    table = calibration({"probability": chances, "z": _SIGNAL}, TRUTH, bins=5)
    np.testing.assert_allclose(
        table[["observed", "predicted"]].T, calibration_curve(TRUTH, chances, n_bins=5, strategy="uniform")
    )
    for row in table.itertuples():
        limits = binomtest(round(row.observed * row.variants), row.variants).proportion_ci()
        assert (row.lower, row.upper) == pytest.approx(tuple(limits))
    with pytest.raises(hv.InputError, match="needs probabilities"):
        calibration(SCORES, TRUTH)
