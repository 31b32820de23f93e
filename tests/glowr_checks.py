"""Effect sizes against GLOWr 0.1.0. Each check takes a folder of GLOWr's results and the name of a training table."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hiervar.glow import EffectSizeModel
from hiervar.stats.tails import chi2_log_p

GLOWR = {"criterion": "r2", "retransform": False, "extrapolate": True, "cook_formula": "Y ~ q", "outliers": "none"}


@cache
def reference(path):
    return json.loads(path.read_text()) if path.suffix == ".json" else pd.read_csv(path, sep="\t")


def cases(path, dataset):
    found = {name: case for name, case in reference(path).items() if name.startswith(dataset)}
    assert found, f"{path} has no case for {dataset}"
    return found


def training(folder, dataset, p_column):
    table = reference(folder / f"training_{dataset}.tsv")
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
def fitted(folder, name):
    case = reference(folder / "b_predictions.json")[name]
    options = case["options"]
    choices = {"criterion": options["selection_criterion"], "outliers": options.get("outlier_method", "none")}
    model = EffectSizeModel.fit(
        **training(folder, case["dataset"], case["p_column"]),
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


def check_candidates(folder, dataset):
    models = reference(folder / "b_models.tsv").set_index("dataset").loc[dataset]
    for (method, p_column), expected in models.groupby(["method", "p_column"]):
        found = EffectSizeModel.fit(**training(folder, dataset, p_column), method=method, **GLOWR).candidates
        names = ["n", "intercept", "slope", "R2", "adj_R2", "CV_R2", "sigma"]
        assert_allclose(found[[name.lower() for name in names]], expected[names], rtol=1e-8, err_msg=p_column)


def check_predictions(folder, dataset):
    """They match except where GLOWr reflects a negative line."""
    for name in cases(folder / "b_predictions.json", dataset):
        case, model, maf, target = fitted(folder, name)
        assert sorted(set(model.outliers["row"])) == case["removed_rows"], name
        if case["options"]["selection_criterion"] != "CV_R2":
            assert f"{model.method}_method" == case["primary"], name
        for method, curve in model.curves.items():
            assert curve.model == case[f"model_id_{method}"], name
            kept = curve.squared(maf) > 0
            found = model.predict(maf, method=method, warn=False, **target)
            assert_allclose(found[kept], np.array(case[f"B_{method}"] or case["B"])[kept], rtol=1e-8, err_msg=name)


def check_diagnostics(folder, dataset):
    for name, expected in cases(folder / "b_diagnostics.json", dataset).items():
        _, model, maf, target = fitted(folder, name)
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


def check_outliers(folder, dataset):
    expected = reference(folder / "b_outliers.json")[dataset]
    for screen in ("statistical", "biological"):
        model = EffectSizeModel.fit(**training(folder, dataset, "P"), method="beta", **GLOWR | {"outliers": screen})
        assert model.outliers["row"].tolist() == expected[screen], screen


CHECKS = [check_candidates, check_predictions, check_diagnostics, check_outliers]
