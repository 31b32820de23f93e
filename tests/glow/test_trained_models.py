import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

from hiervar import InputError
from hiervar.glow import EffectSizeModel, ImportanceModel, effect_sizes_for

MODELS = Path(__file__).parents[2] / "models"
MAF = np.array([0.01, 0.05, 0.1, 0.2, 0.3])
EXACT = {"maf": MAF, "beta": 0.1 * (MAF * (1 - MAF)) ** -0.25}


@pytest.fixture(scope="module")
def hits():
    """Significant hits of a trait with unit variance, where B is 0.04 at every frequency."""
    rng = np.random.default_rng(1)
    maf = np.exp(rng.uniform(np.log(5e-4), np.log(0.5), 20_000))
    se = 1 / np.sqrt(8e5 * maf * (1 - maf))
    beta = rng.normal(0, 0.04, len(maf)) + rng.normal(0, se)
    hit = np.abs(beta) > 5.4514 * se
    return {"maf": maf[hit], "beta": beta[hit], "se": se[hit], "n": 4e5, "trait": "continuous"}


@pytest.fixture(scope="module")
def annotations():
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"CADD_PHRED": rng.normal(20, 9, 6000), "noise": rng.normal(size=6000), "pos": range(6000)})
    causal = rng.logistic(size=6000) < -2 + 0.15 * (table["CADD_PHRED"] - 20)
    return table, causal


def test_fit__sees_and_corrects_the_winners_curse(hits):
    model = EffectSizeModel.fit(**hits)
    assert model.curves["beta"].threshold == 5e-8
    assert_allclose(model.predict([0.003, 0.02, 0.3]), 0.04, rtol=0.15)
    assert EffectSizeModel.fit(**hits, threshold=None).predict(0.003) > 0.1


def test_predict__holds_b_constant_outside_the_training_range_and_says_so():
    model = EffectSizeModel.fit(**EXACT)
    with pytest.warns(UserWarning, match="held constant.*1 of 3"):
        assert_allclose(model.predict([0, 1e-5, 0.01]), [0, *EXACT["beta"][[0, 0]]])
    with pytest.warns(UserWarning, match="folded"):
        assert_allclose(model.predict(0.9), EXACT["beta"][2])
    assert_allclose(model.predict(1e-4, extrapolate=True, warn=False), 1, rtol=1e-4)


def test_predict__floors_a_negative_line():
    model = EffectSizeModel.fit(MAF, np.sqrt(0.31 - MAF), criterion="r2", extrapolate=True)
    with pytest.warns(UserWarning) as caught:
        assert_allclose(model.predict([0.4, 0.5]), 0.01)
    assert "floored" in str(caught[-1].message)


def test_predict__carries_effects_between_types_of_trait(hits):
    known = EffectSizeModel.fit(**EXACT, trait="quantitative", sd=2)
    assert_allclose(known.predict(MAF, case_share=0.1), EXACT["beta"] / 2 / 0.3)
    assert_allclose(known.predict(MAF, sd=4), EXACT["beta"] * 2)
    both = EffectSizeModel.fit(**hits)
    assert_allclose(both.predict(MAF, case_share=0.5), 2 * both.predict(MAF), rtol=1e-4)
    with pytest.raises(InputError, match="cannot be carried over"):
        EffectSizeModel.fit(**EXACT, trait="continuous").predict(MAF, case_share=0.5)
    with pytest.raises(InputError, match="case_share"):
        known.predict(MAF, trait="binary")


def test_effect_sizes_for__trains_and_predicts_with_a_formula_of_the_users():
    with pytest.warns(UserWarning):
        found = effect_sizes_for([0.04], maf=MAF, beta=np.sqrt(1 + MAF**-0.5), formulas=["Y ~ q^-0.5"])
    assert_allclose(found, 6**0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"maf": [0, 0.1, 0.2, 0.3, 0.4]}, r"found 0 \(value 1 of 5"),
        ({"maf": [0.1] * 5}, "different frequency"),
        ({"beta": [1, 2]}, "one number for each"),
        ({"p": [1] * 5}, "below 1"),
        ({"p": 0.1, "neg_log10_p": 1}, "not both"),
        ({"criterion": "aic"}, "criterion cannot be"),
        ({"method": "pvalue"}, "a p-value and a sample size"),
        ({"method": "beta", "trait": "mixed"}, "no common unit"),
        ({"threshold": 5e-8}, "winner's curse needs"),
        ({"formulas": ["Y ~ sin(q)"]}, "Cannot read the formula"),
        ({"trait": "binary", "sd": 1}, "goes with"),
    ],
)
def test_fit__refuses(change, message):
    with pytest.raises(InputError, match=message):
        EffectSizeModel.fit(**EXACT | change)


def test_diagnostics__flag_methods_that_disagree_and_many_outliers():
    model = EffectSizeModel.fit(**EXACT, p=[0.5, 1e-3, 1e-9, 1e-30, 1e-80], n=1e4, trait="continuous", sd=1)
    assert {"low_correlation", "large_difference"} <= set(model.diagnostics().flags)
    stray = EffectSizeModel.fit(MAF, [5, 0.1, 0.11, 0.12, 0.1])
    assert "Flag many_outliers" in str(stray.diagnostics())


def test_plot__draws_every_kind(hits):
    model = EffectSizeModel.fit(**hits, sd=1)
    for kind, panels in {"fit": 1, "models": 1, "residuals": 4, "comparison": 4, "all": 4}.items():
        assert [ax.has_data() for ax in model.plot(kind).axes] == [True] * panels
    pyplot.close("all")


@pytest.mark.parametrize("method", ["glm", "lasso"])
def test_importance__recovers_the_slope_and_the_causal_share(annotations, method):
    table, causal = annotations
    model = ImportanceModel.fit(table[causal], table[~causal], method=method, models=2, causal_share=causal.mean())
    assert (model.features, model.notes) == (["cadd", "noise"], ())
    assert model.summary().loc["cadd", "mean"] == pytest.approx(0.15, abs=0.04)
    assert model.predict(table).mean() == pytest.approx(causal.mean(), abs=0.02)
    assert model.auc > 0.7
    gap = model.predict(pd.DataFrame({"cadd": [np.nan, table["CADD_PHRED"][~causal].median()], "noise": 0}))
    assert gap[0] == gap[1]
    with pytest.raises(InputError, match="no column 'noise'"):
        model.predict(table[["CADD_PHRED"]])


def test_importance__reports_separation():
    model = ImportanceModel.fit(pd.DataFrame({"x": range(20)}), pd.DataFrame({"x": range(30, 50)}), models=1)
    assert "separate the cases" in model.notes[0]


@pytest.mark.parametrize(
    ("kind", "name", "other", "given"),
    [
        (EffectSizeModel, "effect-sizes.json", "importance.json", MAF),
        (ImportanceModel, "importance.json", "effect-sizes.json", pd.DataFrame({"cadd": [1, 30]})),
    ],
)
def test_save__round_trips_and_load_refuses_other_files(tmp_path, kind, name, other, given):
    model, path = kind.load(MODELS / name), tmp_path / name
    model.save(path)
    for copy in (kind.load(path), pickle.loads(pickle.dumps(model))):
        assert copy.to_dict() == model.to_dict()
        assert_array_equal(copy.predict(given), model.predict(given))
    with pytest.raises(InputError, match="exists"):
        model.save(path)
    with pytest.raises(InputError, match="is not an"):
        kind.load(MODELS / other)
    for change, message in (({"format_version": 2}, "Upgrade"), ({"curves": {}, "medians": []}, "damaged")):
        path.write_text(json.dumps(model.to_dict() | change))
        with pytest.raises(InputError, match=message):
            kind.load(path)


def test_predict__needs_no_training_library():
    script = """import sys, pandas, hiervar as hv
hv.glow.EffectSizeModel.load("effect-sizes.json").predict(0.01)
hv.glow.ImportanceModel.load("importance.json").predict(pandas.DataFrame({"cadd": [1]}))
print(sys.modules.keys() & {"sklearn", "scipy.stats", "matplotlib"})"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=MODELS, text=True) == "set()\n"
