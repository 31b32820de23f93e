"""A survival trait from files to results: its codings, the command line, the model and the report."""

import re
import shlex
from functools import cache
from inspect import signature

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import hiervar as hv
from hiervar.cli import app
from hiervar.core.bias import Bias
from hiervar.evaluate import simulate_population, simulate_trait
from hiervar.evaluate.cohort_files import write_cohort
from hiervar.model.curves import genotype_curves
from hiervar.model.gene_data import GeneCalls
from hiervar.model.joint.chain import JointGene
from hiervar.model.variant_posterior import VariantPriors
from hiervar.pipeline.fingerprints import differences, of_request
from hiervar.pipeline.settings import Settings


@cache
def cohort():
    population = simulate_population(people=1500, variants_per_gene=30, spectrum=1)
    return simulate_trait(population, hazard_ratio=6, causal_share=0.3, baseline_risk=0.2)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    paths = write_cohort(cohort(), tmp_path_factory.mktemp("survival"))
    return {role: paths[role] for role in ("genotypes", "annotations")}


def load(files, changes=None, **options):
    options = {"trait": "event", "time": "time", "entry": "entry"} | options
    return hv.load(**files, phenotypes=cohort().phenotypes.assign(**changes or {}), **options)


@pytest.mark.parametrize("codes", [(1, 2), (False, True), ("censored", "event"), ("Alive", "Dead")])
def test_load__reads_each_coding_of_events(files, codes):
    events = cohort().phenotypes["event"]
    samples = load(files, {"event": events.map(dict(enumerate(codes)))}).samples
    assert samples.family.name == "survival"
    assert samples.y.tolist() == events.tolist()


@pytest.mark.parametrize(
    ("name", "codes", "case_value"),
    [
        ("CNSR", (1, 0), 0),
        ("censored", (True, False), "false"),
        ("censor", ("alive", "dead"), None),
        ("census", (0, 1), None),
    ],
)
def test_load__reads_a_column_named_for_censoring_if_the_event_is_clear(files, name, codes, case_value):
    events = cohort().phenotypes["event"]
    study = load(files, {name: events.map(dict(enumerate(codes)))}, trait=name, case_value=case_value)
    assert study.samples.y.tolist() == events.tolist()


def test_load__leaves_out_people_who_cannot_be_followed(files):
    time = cohort().phenotypes["time"].copy()
    time[:4] = np.nan, -2.5, cohort().phenotypes["entry"][2], 0
    reasons = ["no value for time", "time is negative", "time is not after entry", "time is not after entry"]
    assert load(files, {"time": time}).samples.excluded["reason"].tolist() == reasons
    assert load(files, {"time": time}, entry=None).samples.excluded["reason"].tolist() == reasons[:2]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"event": np.arange(1500) % 3}, {}, "competing event"),
        ({"event": 0}, {}, "no event among 1,500"),
        ({"time": "2020-03-14"}, {}, "holds dates"),
        ({"time": 20200301 + np.arange(1500) % 31}, {}, "holds dates"),
        ({"entry": 20100101}, {}, "holds dates"),
        ({"time": lambda t: t["time"].where(t["event"] == 1)}, {}, "Nobody who is censored has a time in 'time'"),
        ({"time": lambda t: t["time"] * t["event"]}, {"entry": None}, "Nobody who is censored"),
        ({"entry": lambda t: t["entry"].where(t["event"] == 1)}, {}, "follow-up began"),
        ({"censored": lambda t: t["event"] == 0}, {"trait": "censored"}, "marks censoring"),
        ({"os_cens": lambda t: 1 - t["event"]}, {"trait": "os_cens"}, "marks censoring"),
        ({}, {"time": "entry", "entry": "time"}, "one scale"),
        ({}, {"time": None}, "needs the time"),
        ({}, {"time": "event"}, "different columns"),
        ({}, {"covariates": "time"}, "is the time"),
        ({}, {"trait_type": "binary"}, "has no time"),
        ({}, {"time": ["time", "entry"]}, "one for each trait"),
    ],
)
def test_load__refuses_unclear_input(files, changes, options, message):
    with pytest.raises(hv.InputError, match=message):
        load(files, changes, **options)


def test_screen__gives_each_trait_its_own_time(files):
    changes = {"all": 1, "later": cohort().phenotypes["time"][::-1].to_numpy() + 50}
    both = hv.screen(load(files, changes, trait=["event", "all"], time=["time", "later"]), jobs=1)
    assert_allclose(both["event"].variants["p"], hv.screen(cohort().study(), jobs=1).variants["p"], 1e-8)
    assert both["all"].info["inputs"]["time"] == "later"
    assert both["all"].genes["p"][0] > 0.01 > 1e-6 > both["event"].genes["p"][0]


def test_predictions__are_found_under_the_time_and_are_an_offset(files, tmp_path):
    people = cohort().phenotypes
    score = np.random.default_rng(1).normal(size=len(people)).round(3)
    rows = [["FID_IID", *(people["id"] + "_" + people["id"])], ["1", *map(str, score)]]
    (tmp_path / "step_1.loco").write_text("".join(" ".join(row) + "\n" for row in rows))
    (tmp_path / "step_pred.list").write_text("time step_1.loco\n")
    predicted = hv.screen(load(files, predictions=tmp_path / "step_pred.list"), jobs=1).variants
    with_offset = hv.screen(load(files, {"score": score}, offset="score"), jobs=1).variants
    assert_allclose(predicted["p"], with_offset["p"], 1e-8)


def test_fingerprints__change_with_a_time(files):
    settings = Settings.of({name: option.default for name, option in signature(hv.screen).parameters.items()}, 0.01)
    studies = load(files), load(files, {"entry": cohort().phenotypes["entry"] - 1})
    before, after = (of_request(study, settings, study.catalogue()) for study in studies)
    assert differences(before, after) == "the people, trait or covariates"


def test_joint_sampler__matches_enumeration():
    samples = cohort().study().samples
    null = samples.family.fit(samples.y)
    dosage = np.zeros((len(samples), 2))
    events, censored = np.flatnonzero(samples.y), np.flatnonzero(samples.y == 0)
    dosage[[*events[:4], *censored[:2]], 0] = dosage[[*events[1:5], *censored[1:4]], 1] = 1
    sparse = hv.Study.from_arrays(dosage, samples.y).source.genotypes.dosage
    calls = GeneCalls(null, sparse, Bias.none(2), np.arange(2), sparse[:, :0])
    joint = JointGene(calls, genotype_curves(null, sparse), np.random.default_rng(1))
    joint.sample(VariantPriors(*(np.full((100, 2), value) for value in (0.3, 0.0, 1.0, 0.5))), 30)

    effects = np.append(0, np.linspace(-1.5, 3.5, 60))
    slab = np.exp(-2 * (effects[1:] - 1) ** 2)
    prior, rows = np.append(0.7, 0.3 * slab / slab.sum()), dosage.any(axis=1)
    moved = effects[:, None, None] * dosage[rows, 0] + effects[:, None] * dosage[rows, 1]
    posterior = np.outer(prior, prior) * np.exp(moved @ null.y[rows] - np.exp(moved) @ null.mu[rows])
    exact = np.array([posterior[1:].sum(), posterior[:, 1:].sum()]) / posterior.sum()
    assert_allclose(joint.mass.sum(axis=1), exact, atol=0.03)


def test_simulate_then_run__reports_hazard_ratios(tmp_path):
    runner, out = CliRunner(), tmp_path / "results"
    options = "--hazard-ratio 6 --people 1500 --variants-per-gene 30 --spectrum 1 --causal-share 0.3"
    printed = runner.invoke(app, ["simulate", *options.split(), "--out", str(tmp_path)]).output
    command = shlex.split(printed.partition("hiervar run")[2].replace("\\\n", ""))
    ran = runner.invoke(app, ["run", *command, "--jobs", "1"], catch_exceptions=False)
    assert ran.exit_code == 0

    fit = hv.read_results(out)
    assert fit.family == fit.prior["family"] == "survival"
    both = fit.variants.merge(pd.read_csv(tmp_path / "truth.tsv", sep="\t"), on="variant_id")
    sure = both[both["pip"] > 0.95]
    assert len(sure) >= 2
    assert sure["causal"].all()
    assert sure["hr_if_causal"].between(3, 12).all()
    assert fit.genes["hr_lower"][0] > 1
    assert "carrier_or" not in fit.variants
    assert pd.read_csv(out / "gwas-ssf.tsv", sep="\t").columns[4] == "hazard_ratio"
    page = (out / "report.html").read_text()
    assert "Cox regression" in page
    assert "odds ratio" not in page.lower()
    heads = (out / "gene-table.tsv").read_text().partition("\n")[0]
    for text in (heads, page, ran.output):
        assert re.search("(?s)Events.*Censored", text)
        assert not re.search(r"\b(Cases|Controls)\b", text)
    with pytest.raises(hv.InputError, match="need a binary trait"):
        fit.penetrance(0.1)


def test_write_evidence__refuses(tmp_path):
    with pytest.raises(hv.InputError, match="cannot hold a survival trait"):
        hv.write_evidence(cohort().study(), tmp_path / "a.evidence")
