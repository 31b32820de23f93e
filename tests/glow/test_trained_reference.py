"""Effect sizes and importance against GLOWr 0.1.0, on simulated tables. `validation/` has GLOWr's own tables."""

import pytest
from association_data import REFERENCE
from glowr_checks import CHECKS, reference
from numpy.testing import assert_allclose

from hiervar.glow import ImportanceModel

FOLDER = REFERENCE / "glow"


@pytest.mark.parametrize("dataset", ["sim_power", "sim_linear"])
@pytest.mark.parametrize("check", CHECKS)
def test_effect_sizes__match_glowr(check, dataset):
    check(FOLDER, dataset)


@pytest.mark.parametrize(("method", "tolerance"), [("GLM", 1e-6), ("LASSO", 1e-3)])
def test_importance__matches_pi_models(method, tolerance):
    expected = reference(FOLDER / "pi_models.json")[method]
    annotations = reference(FOLDER / "pi_annotations.tsv")
    rows = {role: table.drop(columns="role") for role, table in annotations.groupby("role")}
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
