import numpy as np
import pandas as pd
import pytest

import hiervar as hv


def test_compare__matches_a_count_by_hand():
    table = hv.compare({"a": [4, 3, 2, 1], "tied": [1, 1, 1, 1]}, [True, False, True, False])
    assert table.loc["a"].tolist() == pytest.approx([3 / 4, (1 + 2 / 3) / 2])
    assert table.loc["tied"].tolist() == [0.5, 0.5]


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
        (["x", "y"], [0, 1], "numbers"),
    ],
)
def test_compare__refuses_bad_input(scores, truth, message):
    with pytest.raises(hv.InputError, match=message):
        hv.compare({"a": scores}, truth)


def test_compare__a_method_without_scores_has_no_measures():
    assert hv.compare({"empty": [float("nan")] * 3}, [True, False, False]).isna().all(axis=None)
