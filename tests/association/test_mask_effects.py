"""Each mask's carriers and effect, against dense fits and against the truth of simulated studies."""

import numpy as np
import pandas as pd
import pytest
from association_data import screened, simulate
from dense_firth import firth_log_odds
from families import annotate, drop_variants, liability, sibships
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit, logit, ndtr
from scipy.stats import t

import hiervar as hv
from hiervar.association import fit_null
from hiervar.association.options import ScreenOptions
from hiervar.association.penalised.null_fit import PenalisedNull
from hiervar.association.sets.effects import top_masks

pytestmark = pytest.mark.filterwarnings("error")
COUNTS, ODDS = ["carriers", "case_carriers", "control_carriers"], ["or", "or_lower", "or_upper"]
BETAS = ["beta", "beta_lower", "beta_upper"]


def run(null, calls, gene="A", annotations=None, **options):
    calls = np.reshape(calls, (len(null.y), -1))
    variants = pd.DataFrame({"variant_id": np.arange(calls.shape[1]).astype(str), "gene": gene, **(annotations or {})})
    return screened(null, calls, variants, ScreenOptions(**{"max_maf": 0.5, "tests": "burden"} | options))


def assert_near_dense_fit(masks, y, carrier, covariates, offset=0.0, within=0.03):
    """The tolerance is in standard errors."""
    expected = firth_log_odds(y, carrier, covariates, offset)
    assert_allclose(np.log(masks[ODDS].to_numpy()[0]), expected, 0, within * (expected[2] - expected[1]) / 3.92)


@pytest.mark.parametrize(("risk", "slope"), [(0.5, 0.3), (0.01, 0.3), (0.05, 1.5)])
@pytest.mark.parametrize("carriers", [1, 12, 100, 900])
@pytest.mark.parametrize("effect", [-2, 0, 3])
def test_odds_ratio__agrees_with_a_dense_firth_fit(risk, slope, carriers, effect):
    rng = np.random.default_rng(carriers)
    covariates, offset = rng.normal(size=(3000, 4)), rng.normal(0, 0.5, 3000)
    carrier = (covariates[:, 0] + rng.normal(0, 2, 3000)).argsort().argsort() >= 3000 - carriers
    y = rng.random(3000) < expit(logit(risk) + slope * covariates[:, 0] + offset + effect * carrier)
    masks = run(fit_null(y, covariates, binary=True, offset=offset), carrier).masks
    assert_near_dense_fit(masks, y, carrier, covariates, offset)


def test_odds_ratio__adds_a_half_to_each_cell_when_no_control_carries_even_beside_a_study_without_cases():
    carrier, y = np.repeat([[1, 0, 0, 0], [1, 1, 0, 0]], [6, 40, 354, 100], axis=1)
    study = np.arange(500) >= 400
    masks = run(fit_null(y, study, binary=True), carrier).masks
    assert masks["or"].item() == pytest.approx(6.5 * 354.5 / (0.5 * 40.5), rel=0.01)
    assert_near_dense_fit(masks, y, carrier, study)


def test_odds_ratio__of_an_ordinary_mask_visits_only_its_carriers(monkeypatch):
    monkeypatch.delattr(PenalisedNull, "on_everyone")
    null, calls = simulate(1, people=20_000, variants=60, effect=0.2, top_maf=0.003)
    assert run(null, calls, np.repeat(list("ABC"), 20)).masks["or"].between(0.5, 3).all()


def test_carriers__count_once_and_need_a_call():
    null, calls = simulate(2, effect=0.8, top_maf=0.02, missing=0.05)
    null, calls[:5, :3] = fit_null(null.y, binary=True), 2
    carrier, case = (calls > 0).any(axis=1), null.y == 1
    masks = run(null, calls).masks
    assert masks[COUNTS].values.tolist() == [[carrier.sum(), carrier[case].sum(), carrier[~case].sum()]]
    assert_near_dense_fit(masks, null.y, carrier, np.empty((len(case), 0)))
    for collapse_mac in (0, 1000):
        pooled = run(null, calls, collapse_mac=collapse_mac).masks
        assert_frame_equal(pooled[COUNTS + ODDS], masks[COUNTS + ODDS], check_exact=True)


def test_beta__is_least_squares_in_the_traits_units():
    rng = np.random.default_rng(3)
    age, calls = rng.normal(size=60), rng.binomial(2, 0.05, (60, 3))
    design = np.column_stack([np.ones(60), age, calls.any(axis=1)])
    y = design @ [170, 4, 9] + rng.normal(0, 7, 60)
    coefficients, squares, *_ = np.linalg.lstsq(design, y)
    se = np.sqrt(squares[0] / 57 * np.linalg.inv(design.T @ design)[2, 2])
    found = run(fit_null(y, age, binary=False), calls)
    for table in (found.masks, found.genes):
        assert_allclose(table[BETAS], [[coefficients[2], *t.interval(0.95, 57, coefficients[2], se)]])
        assert not {"or", "case_carriers"} & set(table)


@pytest.mark.parametrize("binary", [True, False])
def test_effect__is_empty_without_carriers_or_without_non_carriers(binary):
    null, _ = simulate(4, people=300, binary=binary)
    found = run(null, np.tile(np.eye(3), (100, 1)), annotations={"consequence": "missense"})
    assert found.masks["carriers"].tolist() == [0, 300]
    assert found.masks[ODDS if binary else BETAS].isna().all(axis=None)


def test_genes__repeat_their_top_mask():
    null, calls = simulate(5, effect=0.5, variants=60)
    calls[:400, 54:] = 1  # the last gene has no rare variant
    annotations = {"consequence": np.resize(["truncating", "missense", "other"], 60), "cadd": np.resize([30, 5], 60)}
    found = run(null, calls, np.repeat(list("ABCDEFGHIJ"), 6), annotations, max_maf=0.05)
    best = found.masks.dropna(subset="p").sort_values(["gene", "p", "n_variants"]).drop_duplicates("gene")
    assert best["mask"].nunique() > 1
    assert (
        found.genes[["top_mask", *COUNTS, *ODDS]][:9].values.tolist() == best[["mask", *COUNTS, *ODDS]].values.tolist()
    )
    assert found.genes.loc[9, ["top_mask", *COUNTS, *ODDS]].isna().all()


def test_top_masks__take_the_narrower_on_a_tie():
    log_p, sizes = np.array([[-1, -1, np.nan], [-2, -2, -1]]), np.array([[9, 4, 0], [3, 3, 1]])
    found = top_masks(pd.DataFrame({"carriers": np.arange(6)}), ["a", "b", "c"], log_p, sizes)
    assert found.values.tolist() == [["b", 1], ["a", 3]]


def test_counts__give_the_table_with_halves_added_and_no_more_carriers_than_people():
    table = annotate(2, 3).assign(cases=[30, 15, 0, 90, 90, 90], controls=[2, 0, 3, 10, 10, 10])
    genes = hv.screen(hv.load_counts(table, cases=200, controls=20_000)).genes
    assert genes[COUNTS].values.tolist() == [[50, 45, 5], [230, 200, 30]]
    assert_allclose(genes["or"], [45.5 * 19_995.5 / (5.5 * 155.5), 200.5 * 19_970.5 / (30.5 * 0.5)], 0.01)


def test_counts__a_mask_keeps_its_carriers_in_a_gene_with_more_than_there_are_cases():
    terms = ["stop_gained"] * 10 + ["missense"] * 31 + ["stop_gained"]
    table = pd.DataFrame({"id": [f"1:{k}:A:G" for k in range(1, 43)], "gene": "G", "consequence": terms})
    table = table.assign(cases=[1] * 10 + [2] * 31 + [10], controls=[0] * 10 + [5] * 31 + [20])
    masks = hv.screen(hv.load_counts(table, cases=75, controls=5000), tests="burden").masks
    assert masks[COUNTS].values.tolist() == [[40, 20, 20], [250, 75, 175]]
    assert masks["or"][0] == pytest.approx(20.5 * 4980.5 / (20.5 * 55.5), 0.01)


def test_odds_ratio__is_conditional_on_a_named_variant():
    rng = np.random.default_rng(6)
    causal = rng.random(3000) < 0.03
    passenger = rng.random(3000) < np.where(causal, 0.4, 0.004)
    y = rng.random(3000) < expit(-2 + 2.5 * causal)
    study = hv.Study.from_arrays(np.column_stack([passenger, causal]).astype(int), y, None, annotate(2, 1))
    assert hv.screen(study, genes="G0").genes["or_lower"].item() > 2
    assert_near_dense_fit(hv.screen(study, genes="G0", condition_on="1:800001:A:G").genes, y, passenger, causal)


def coverage(masks, columns, truth):
    _, lower, upper = (masks[name] for name in columns)
    return ((lower < truth) & (truth < upper)).mean()


@pytest.mark.parametrize("flaw", ["batch", "missing calls"])
def test_intervals__allow_for_controls_that_were_sequenced_less_well(flaw):
    rng, variants = np.random.default_rng(7), annotate(120, 12)
    calls = drop_variants(rng, 0, 2, 4000, rng.integers(10, 70, len(variants))).toarray().astype(np.float32)
    y = rng.random(4000) < 0.1
    if flaw == "batch":
        calls[~y] *= rng.random(calls[~y].shape) < 0.8
    else:
        calls[np.flatnonzero(~y)[:560]] = np.nan
    study = hv.Study.from_arrays(calls, y, None, variants, kinship=None)
    genes = hv.screen(study, tests="burden", background="auto" if flaw == "batch" else None).genes
    assert np.log(genes["or"]).mean() == pytest.approx(0, abs=0.05)
    assert coverage(genes, ODDS, 1) > 0.9


@pytest.mark.parametrize("binary", [True, False])
def test_intervals__cover_the_population_effect_in_families(binary):
    rng, kinship = np.random.default_rng(8), sibships(125, 12)
    carriers = drop_variants(rng, 125, 12, 0, np.full(400, 6)).toarray()
    effects = np.where(np.arange(400) < 10, 0.7, 0)
    genetic = carriers @ effects
    y = genetic + liability(rng, kinship, 0.8)
    truth, columns = effects, BETAS
    if binary:
        without = genetic[:, None] - carriers * effects - 0.8
        truth = np.exp(logit(ndtr(without + effects).mean(axis=0)) - logit(ndtr(without).mean(axis=0)))
        y, columns = y > 0.8, ODDS
    related, naive = (
        run(fit_null(y, binary=binary, kinship=k), carriers, np.arange(400).astype(str), tests="score").masks
        for k in (kinship, None)
    )
    assert 0.92 < coverage(related, columns, truth) < 0.98
    assert coverage(related[:10], columns, truth[:10]) >= 0.8
    assert coverage(naive, columns, truth) < 0.88
