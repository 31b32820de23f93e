"""The central types, and the agreement of the functions, the commands and their help."""

import doctest
import io
import re
from dataclasses import fields
from inspect import signature
from typing import get_overloads, get_type_hints

import numpy as np
import pandas as pd
import pytest

import hiervar as hv
from hiervar.association.options import ScreenOptions
from hiervar.association.sets.effects import EFFECTS
from hiervar.cli import options
from hiervar.core.result_columns import DISPLAYS, QUANTITATIVE, TABLES
from hiervar.evaluate.cohort_files import write_cohort
from hiervar.io.output import gwas_ssf
from hiervar.io.phenotypes.coding import TRAIT_TYPES, Trait
from hiervar.model.curves import NODES, Curves
from hiervar.null.gaussian import Gaussian
from hiervar.null.regression import FAMILIES
from hiervar.pipeline.evidence import Evidence
from hiervar.pipeline.settings import Settings

FUNCTIONS = [hv.screen, hv.prioritize, hv.finemap, hv.load]


def defaults(function):
    return {name: p.default for name, p in signature(function).parameters.items() if p.kind is p.KEYWORD_ONLY}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_help__gives_each_keyword_a_type_and_a_meaning(function):
    described = re.findall(r"^\s*([\w, ]+) : ", function.__doc__, re.MULTILINE)
    parameters = signature(function).parameters
    assert sorted(", ".join(described).split(", ")) == sorted(parameters)
    assert all(p.annotation is not p.empty and p.kind is not p.VAR_KEYWORD for p in parameters.values())
    assert get_type_hints(function).keys() == {*parameters, "return"}
    assert len(get_overloads(function)) == 2
    for overload in get_overloads(function):
        differing = [name for name, p in signature(overload).parameters.items() if p != parameters[name]]
        assert signature(overload).parameters.keys() == parameters.keys()
        assert differing == ["trait" if function is hv.load else "study"]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_help__example_gives_what_it_shows(function, monkeypatch, pytestconfig):
    monkeypatch.chdir(pytestconfig.rootpath)
    monkeypatch.setattr("hiervar.model.inference.hierarchy.LARGEST_NUTS_FIT", 0)
    example = doctest.DocTestParser().get_doctest(function.__doc__, {"hv": hv}, function.__name__, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > 1 and not failed


def test_options__have_one_name_and_default_everywhere():
    everything = defaults(hv.prioritize)
    assert defaults(hv.screen) == {k: v for k, v in everything.items() if k not in ("prior", "gene_prior")}
    assert defaults(hv.finemap) == {k: v for k, v in everything.items() if k != "genes"}
    assert Settings.of(everything, max_maf=0.01).tests == ScreenOptions()

    groups = (options.People, options.Variants, options.Tests, options.Model, options.Running)
    flags = {field.name: field.default for group in groups for field in fields(group)}
    loading = {name: flags.pop(name) for name in defaults(hv.load)}
    assert all(value in (None, defaults(hv.load)[name]) for name, value in loading.items())
    flags["genes"], flags["masks"] = flags.pop("gene"), flags.pop("mask")
    del flags["resume"]
    assert flags == {k: v for k, v in everything.items() if k not in ("checkpoint", "progress")}


def test_settings__read_every_keyword():
    keywords = defaults(hv.prioritize)
    for name in keywords.keys() - {"prior"}:
        with pytest.raises(KeyError, match=name):
            Settings.of({k: v for k, v in keywords.items() if k != name}, max_maf=0.01)


class Counted(Gaussian):
    """Has the numbers of a quantitative trait, so any branch on its name or on "not binary" would show."""

    name = "counted"


def test_family__a_new_one_needs_only_its_entries_in_the_tables(monkeypatch, tmp_path):
    monkeypatch.setattr("hiervar.model.inference.hierarchy.LARGEST_NUTS_FIT", 0)
    monkeypatch.setitem(DISPLAYS, "counted", DISPLAYS[QUANTITATIVE]._replace(mean="excess", regression="counting"))
    monkeypatch.setitem(gwas_ssf._EFFECTS, "counted", gwas_ssf._EFFECTS[QUANTITATIVE])
    monkeypatch.setitem(EFFECTS, "counted", EFFECTS[QUANTITATIVE])
    monkeypatch.setitem(FAMILIES, "counted", Counted())
    monkeypatch.setitem(TRAIT_TYPES, "counted", lambda table, column, *_: Trait(table.numbers(column), "counted"))
    cohort = hv.evaluate.simulate_trait(hv.evaluate.simulate_population(people=800, variants_per_gene=20), beta=1)
    files = write_cohort(cohort, tmp_path / "cohort")
    inputs = {name: files[name] for name in ("genotypes", "phenotypes", "annotations")}
    usual = hv.finemap(hv.load(**inputs, trait="trait"))
    fit = hv.finemap(hv.load(**inputs, trait="trait", trait_type="counted"), tests="default,adaptive")
    pd.testing.assert_frame_equal(fit.variants, usual.variants.rename(columns={"beta": "excess"}), rtol=1e-6)
    assert fit.genes["p_adaptive"].isna().all() and "adaptive" in fit.info["warnings"][0]
    fit.save(tmp_path)
    assert hv.read_results(tmp_path).family == "counted"
    assert "a counting regression" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(hv.InputError, match="learned on a counted trait"):
        hv.finemap(hv.evaluate.simulate_cohort(genes=1, causal_genes=1).study(), prior=fit.prior)


def test_family__every_one_is_in_the_tables():
    assert FAMILIES.keys() == DISPLAYS.keys() == EFFECTS.keys() == gwas_ssf._EFFECTS.keys()


@pytest.mark.parametrize("size", [None, 0, 3])
def test_evidence__comes_back_from_a_file_unchanged(size):
    scan = hv.screen(hv.evaluate.simulate_cohort(genes=2, causal_genes=1).study(), tests="default,firth,hc")
    rng = np.random.default_rng(1)
    curves = None if size is None else Curves(rng.random(size), rng.random(size), rng.random((size, NODES), np.float32))
    Evidence(**{name: getattr(scan, name) for name in TABLES}, curves=curves).write(file := io.BytesIO())
    back = Evidence.read(file.getvalue())
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(back, name), getattr(scan, name), check_exact=True)
    np.testing.assert_equal(getattr(back.curves, "__dict__", None), getattr(curves, "__dict__", None))
