"""Effect sizes trained on the ALS and bone density tables that come with GLOWr 0.1.0."""

import pytest
from glowr_checks import CHECKS, check_candidates, check_diagnostics, check_predictions, training

from hiervar.glow import EffectSizeModel


@pytest.mark.parametrize("check", CHECKS)
def test_als__matches_glowr(glowr, check):
    check(glowr, "als")


# GLOWr's search for outliers stops at this table's missing effects.
@pytest.mark.parametrize("check", [check_candidates, check_predictions, check_diagnostics])
def test_bmd__matches_glowr(glowr, check):
    check(glowr, "bmd")


def test_defaults__choose_the_log_scale_and_correct_the_winners_curse(glowr):
    als = EffectSizeModel.fit(**training(glowr, "als", "P"), trait="binary")
    assert als.candidates.loc[[4, 8], "likelihood"].tolist() == pytest.approx([60.9, 140.3], abs=0.05)
    assert als.predict(0.01) == pytest.approx(0.38, abs=0.005)
    uncorrected = EffectSizeModel.fit(**training(glowr, "als", "P"), trait="binary", threshold=None)
    assert uncorrected.curves["beta"].smearing ** 0.5 == pytest.approx(1.29, abs=0.005)
    bmd = EffectSizeModel.fit(**training(glowr, "bmd", "P"), trait="continuous", threshold=5e-8)
    assert bmd.curves["beta"].slope == pytest.approx(-0.79, abs=0.02)
