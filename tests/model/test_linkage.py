"""Who gets the credit when variants share carriers, through the public interface."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtri

import hiervar as hv

PEOPLE = 6000


def carried_by(*spans):
    """Each variant is carried by a range of people."""
    return np.column_stack([(np.arange(PEOPLE) >= start) & (np.arange(PEOPLE) < stop) for start, stop in spans]) * 1


def trait(eta):
    return (np.random.default_rng(7).random(PEOPLE) < expit(eta - 1.5)).astype(int)


def study(genotypes, y, covariates=None, **columns):
    table = {
        "chrom": "1",
        "pos": 100 + np.arange(genotypes.shape[1]),
        "ref": "A",
        "alt": "G",
        "gene": "G",
        "cadd": 22.0,
    }
    return hv.Study.from_arrays(genotypes, y, covariates, pd.DataFrame(table | columns))


BYSTANDERS = [(start, start + 6) for start in range(5000, 5060, 6)]


def test_identical_variants__keep_the_evidence_and_share_it():
    twins = carried_by((0, 50), (0, 50), *BYSTANDERS)
    y = trait(2.5 * twins[:, 0])
    # The evidence for twins has Monte Carlo error with a long upper tail, so this takes the middle of five fits.
    fits = [hv.finemap(study(twins, y), seed=seed) for seed in range(5)]
    log10_bf = np.median([fit.genes["log10_bf"].item() for fit in fits])
    first, second = np.median([fit.variants["pip"][:2] for fit in fits], axis=0)
    alone = hv.finemap(study(twins[:, 1:], y))
    assert log10_bf == pytest.approx(alone.genes["log10_bf"].item(), abs=0.2)
    assert first == pytest.approx(second, abs=0.03)
    assert 1 <= first + second < 1.4
    assert fits[0].variants["credible_set"].dropna().to_dict() == {0: "G_cs1", 1: "G_cs1"}


def test_identical_variants__split_the_evidence_by_their_priors():
    twins = carried_by((0, 50), (0, 50), *BYSTANDERS)
    fit = hv.finemap(study(twins, trait(2.5 * twins[:, 0]), cadd=[28.0, 14.0] + [20.0] * len(BYSTANDERS)))
    assert fit.variants["pip"][0] > 3 * fit.variants["pip"][1]


def test_passenger__earns_no_credit():
    genotypes = carried_by((0, 110), (0, 45), *BYSTANDERS)
    variants = hv.finemap(study(genotypes, trait(2.0 * genotypes[:, 0]))).variants
    assert variants["p"][1] < 1e-6
    assert variants["pip"][0] > 0.99
    assert variants["pip"][1] < variants["prior"][1]


def test_ancestry_marker__earns_no_credit():
    genotypes, minority = carried_by((0, 100), *BYSTANDERS), carried_by((0, 400))
    y = trait(2.0 * minority[:, 0])
    assert hv.finemap(study(genotypes, y)).variants["pip"][0] > 0.99
    assert hv.finemap(study(genotypes, y, minority)).variants["pip"][0] < 0.1


@pytest.mark.parametrize(
    ("gene", "distance", "adjusted"),
    [("G", 50, True), ("H", 499_000, True), (None, 499_000, True), ("H", 501_000, False)],
)
def test_rare_variant_on_a_common_signal__earns_no_credit_within_500_kb(gene, distance, adjusted):
    genotypes = carried_by((0, 80), *BYSTANDERS, (0, 900))
    positions = [*range(100, 111), 110 + distance]
    fit = hv.finemap(study(genotypes, trait(1.6 * genotypes[:, -1]), pos=positions, gene=["G"] * 11 + [gene]), "G")
    assert fit.variants["p"][0] < 1e-4
    assert (fit.variants["pip"][0] < 0.1) == adjusted
    assert fit.genes["adjusted_for"].dropna().tolist() == [f"1:{positions[-1]}:A:G"] * adjusted


def test_condition_on__equals_a_covariate_in_the_screen_and_the_model():
    genotypes = carried_by((0, 110), (0, 45), *BYSTANDERS)
    y = trait(2.0 * genotypes[:, 0])
    fit = hv.finemap(study(genotypes, y), condition_on="chr1_100_A_G")
    by_hand = hv.finemap(study(genotypes[:, 1:], y, genotypes[:, :1]))
    np.testing.assert_allclose(fit.variants[["p", "log10_bf"]], by_hand.variants[["p", "log10_bf"]], atol=1e-5)
    assert fit.genes["probability"].item() < 0.5
    assert fit.excluded.to_numpy().tolist() == [["variant", "1:100:A:G", "conditioned on"]]


def test_condition_on__names_a_variant_that_is_not_there():
    genotypes = carried_by(*BYSTANDERS)
    with pytest.raises(hv.InputError, match="no variant 'rs1'"):
        hv.screen(study(genotypes, trait(0)), condition_on=["rs1"])


def test_many_singletons_in_one_person__count_as_one_observation():
    y = np.random.default_rng(3).normal(size=PEOPLE)
    y[0] = 6
    fit = hv.finemap(study(carried_by(*[(0, 1)] * 30), y))
    top_score = ndtri(1 - 0.5 / PEOPLE)
    assert 1 < fit.genes["log10_bf"].item() < top_score**2 / 2 / np.log(10)


def test_trait_with_heavy_ties__gives_no_signal_through_a_covariate():
    rng = np.random.default_rng(0)
    covariate = np.linspace(-2, 2, PEOPLE)[:, None]
    y = (np.arange(PEOPLE) % 10 == 0) * rng.exponential(size=PEOPLE)
    fit = hv.finemap(study(carried_by(*[(start, start + 30) for start in range(0, 300, 30)]), y, covariate))
    assert fit.genes["log10_bf"].item() < 0.5


def test_variants_uncalled_in_many_controls__stay_out_of_the_model():
    genotypes, y = carried_by(*BYSTANDERS).astype(float), trait(0)
    genotypes[(y == 0) & (np.arange(PEOPLE) % 2 == 0), 0] = np.nan
    fit = hv.finemap(study(genotypes, y))
    assert fit.variants["pip"].isna().tolist() == [True] + [False] * 9
    assert fit.excluded["reason"].str.contains("calls missing").all()
