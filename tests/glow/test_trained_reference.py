"""Effect sizes and importance against GLOWr 0.1.0. Its tables may not be copied, so these tests skip without them."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hiervar.glow import EffectSizeModel, ImportanceModel
from hiervar.stats.tails import chi2_log_p

REFERENCE = Path(__file__).parents[3] / "shared/reference/glow"
pytestmark = pytest.mark.skipif(not REFERENCE.is_dir(), reason="needs GLOWr's reference values")
GLOWR = {"criterion": "r2", "retransform": False, "extrapolate": True, "cook_formula": "Y ~ q", "outliers": "none"}


@cache
def reference(name):
    path = REFERENCE / name
    return json.loads(path.read_text()) if name.endswith("json") else pd.read_csv(path, sep="\t")


def training(dataset, p_column):
    table = reference(f"training_{dataset}.tsv")
    columns = {"maf": table["MAF"], "beta": table["BETA"], "n": table["N"]}
    if p_column != "P_mlog10":
        return columns | {"p": table["P"]}
    # GLOWr rounds or approximates the smallest p-values. Give ours the values that it in fact used.
    given = table[p_column].to_numpy()
    used = np.where(
        given > 324, -chi2_log_p(2 * np.log(10) * given) / np.log(10), -np.log10(10.0 ** -given.clip(max=323.5))
    )
    return columns | {"neg_log10_p": used}


@cache
def fitted(name):
    case = reference("b_predictions.json")[name]
    options = case["options"]
    choices = {"criterion": options["selection_criterion"], "outliers": options.get("outlier_method", "none")}
    model = EffectSizeModel.fit(
        **training(case["dataset"], case["p_column"]),
        trait=case["training_trait"],
        method=options["method"],
        remove_outliers="outlier_action" in options,
        **GLOWR | choices,
    )
    target = {
        "trait": options["target_trait"],
        "case_share": options.get("target_case_prop"),
        "sd": options.get("target_SE"),
    }
    return case, model, np.array(case["target_MAF"]), target


def test_candidates__match_b_models():
    for (dataset, method, p_column), expected in reference("b_models.tsv").groupby(["dataset", "method", "p_column"]):
        found = EffectSizeModel.fit(**training(dataset, p_column), method=method, **GLOWR).candidates
        names = ["n", "intercept", "slope", "R2", "adj_R2", "CV_R2", "sigma"]
        assert_allclose(found[[name.lower() for name in names]], expected[names], rtol=1e-8, err_msg=dataset)


def test_predict__matches_b_predictions_except_where_glowr_reflects_a_negative_line():
    for name in reference("b_predictions.json"):
        case, model, maf, target = fitted(name)
        assert sorted(set(model.outliers["row"])) == case["removed_rows"], name
        if case["options"]["selection_criterion"] != "CV_R2":
            assert f"{model.method}_method" == case["primary"], name
        for method, curve in model.curves.items():
            assert curve.model == case[f"model_id_{method}"], name
            kept = curve.squared(maf) > 0
            found = model.predict(maf, method=method, warn=False, **target)
            assert_allclose(found[kept], np.array(case[f"B_{method}"] or case["B"])[kept], rtol=1e-8, err_msg=name)


def test_diagnostics__match_b_diagnostics():
    for name, expected in reference("b_diagnostics.json").items():
        _, model, maf, target = fitted(name)
        checks = model.diagnostics(maf, method=next(iter(model.curves)), **target)
        for method, fit in expected["model_fit"].items():
            assert checks.fits.loc[method, ["r2", "adj_r2", "n"]].tolist() == pytest.approx(
                list(fit.values()), rel=1e-7
            )
        for key, value in expected["residuals"].items():
            assert checks.residuals[key] == pytest.approx(value, rel=1e-7, abs=1e-12 * (key == "mean")), (name, key)
        assert (
            np.flatnonzero(checks.line.cooks_distance() > expected["cook_threshold"]).tolist() == expected["cook_rows"]
        )
        assert_allclose(checks.influential, expected["cook_d"], rtol=1e-7)
        reflected = checks.comparison and any((curve.squared(maf) < 0).any() for curve in model.curves.values())
        if checks.comparison and not reflected:
            assert_allclose(
                list(checks.comparison.measures().values()), list(expected["comparison"].values()), rtol=1e-7
            )
        unlike = {"low_correlation", "large_difference"} if reflected else set()
        assert set(checks.flags) - unlike == set(expected["flags"]) - unlike, name


def test_outliers__match_b_outliers():
    for dataset, expected in reference("b_outliers.json").items():
        for screen in ("statistical", "biological"):
            model = EffectSizeModel.fit(**training(dataset, "P"), method="beta", **GLOWR | {"outliers": screen})
            assert model.outliers["row"].tolist() == expected[screen]


def test_defaults__choose_the_log_scale_and_correct_the_winners_curse():
    als = EffectSizeModel.fit(**training("als", "P"), trait="binary")
    assert als.candidates.loc[[4, 8], "likelihood"].tolist() == pytest.approx([60.9, 140.3], abs=0.05)
    assert als.predict(0.01) == pytest.approx(0.40, abs=0.005)
    uncorrected = EffectSizeModel.fit(**training("als", "P"), trait="binary", threshold=None)
    assert uncorrected.curves["beta"].smearing ** 0.5 == pytest.approx(1.29, abs=0.005)
    bmd = EffectSizeModel.fit(**training("bmd", "P"), trait="continuous", threshold=5e-8)
    assert bmd.curves["beta"].slope == pytest.approx(-0.76, abs=0.02)


@pytest.mark.parametrize(("method", "tolerance"), [("GLM", 1e-6), ("LASSO", 1e-3)])
def test_importance__matches_pi_models(method, tolerance):
    expected = reference("pi_models.json")[method]
    rows = {role: table.drop(columns="role") for role, table in reference("pi_annotations.tsv").groupby("role")}
    model = ImportanceModel.fit(
        rows["case"],
        rows["control"],
        method=method,
        held_out=0,
        control_rows=expected["control_rows"],
        penalties=expected["lambda"],
    )
    test = rows["test"]
    assert_allclose(model.coefficients, expected["coefficients"], rtol=0, atol=tolerance)
    assert_allclose(model.predict(test), expected["PI_test"], rtol=0, atol=tolerance)
    assert_allclose(model.predict(test.fillna(test.median())), expected["PI_test_own_medians"], rtol=0, atol=tolerance)
    assert model.performance["training"]["auc"] == pytest.approx(expected["training_auc"], abs=tolerance)
