from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import hiervar as hv

SIZES = [{"cases": 2000, "controls": 2000}, {"cases": 1000, "controls": 50_000}]


def simulate(sizes, ratio=1.0, seed=1):
    rng = np.random.default_rng(seed)
    expected = rng.lognormal(np.log(0.5), 1.5, 8000) / sum(sizes.values())
    cases, controls = rng.poisson(sizes["cases"] * expected * ratio), rng.poisson(sizes["controls"] * expected)
    table = pd.DataFrame({"id": [f"v{k}" for k in range(8000)], "cases": cases, "controls": controls})
    return table[(cases + controls > 0) & (np.maximum(cases, controls) < 500)].assign(consequence="missense")


def in_genes(table, genes):
    return table[: 30 * genes].assign(gene=lambda rows: "G" + (np.arange(len(rows)) // 30).astype(str))


@pytest.mark.parametrize("sizes", SIZES)
def test_only_variants_seen_in_cases__are_refused(sizes):
    with pytest.raises(hv.InputError, match=r"only the variants that were seen in cases.*Add the variants that only"):
        hv.load_counts(in_genes(simulate(sizes).query("cases > 0"), 12), **sizes)


@pytest.mark.parametrize(("sizes", "most_missed"), [(SIZES[0], 1), (SIZES[1], 0)])
def test_one_gene_seen_in_cases__is_refused_unless_it_looks_real_and_then_noted(sizes, most_missed):
    notes = []
    for _, gene in in_genes(simulate(sizes).query("cases > 0"), 10).groupby("gene"):
        with suppress(hv.InputError):
            notes.append(" ".join(hv.load_counts(gene, **sizes).notes))
    assert len(notes) <= most_missed
    assert all("if only variants seen in cases were listed" in note for note in notes)


@pytest.mark.parametrize("kind", ["strays", "synonymous", "strata", "second table", "genes", "no controls"])
def test_the_mistake__is_found_in_disguise(kind):
    sizes, options = SIZES[0], {}
    whole = simulate(sizes)
    table, others = in_genes(whole.query("cases > 0"), 4), whole[-300:].assign(gene="G0")
    if kind == "strays":
        table = pd.concat([table, others.query("cases == 0")[:4]])
    elif kind == "synonymous":
        table = pd.concat([table, others.assign(consequence="synonymous")])
    elif kind == "strata":
        table, sizes = table.assign(group=list("ab") * 60, an_cases=4000, an_controls=4000), {}
        options = {"stratum_column": "group"}
    elif kind == "second table":
        table, sizes = [others, table], {name: [size, size] for name, size in sizes.items()}
    elif kind == "genes":
        table, options = whole, {"genes": table[["gene", "id"]]}
    else:
        table = in_genes(whole.query("controls == 0"), 12)
    with pytest.raises(hv.InputError, match="seen in cases"):
        hv.load_counts(table, **sizes, **options)


def test_only_variants_seen_in_controls__are_refused():
    with pytest.raises(hv.InputError, match="only the variants that were seen in controls"):
        hv.load_counts(in_genes(simulate(SIZES[0]).query("controls > 0"), 4), **SIZES[0])


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize(("genes", "ratio"), [(12, 1), (12, 8), (1, 30), (1, 0.05)])
def test_honest_tables__load_whatever_their_effects(sizes, genes, ratio):
    assert len(hv.load_counts(in_genes(simulate(sizes, ratio), genes), **sizes).variants) == 30 * genes


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("rows", [12, 60])
def test_a_penetrant_gene__gets_a_note(sizes, rows):
    polymorphisms = [[20, 20 * sizes["controls"] // sizes["cases"]]] * 3
    table = pd.DataFrame([[1 + k % 2, 0] for k in range(rows)] + polymorphisms, columns=["cases", "controls"])
    study = hv.load_counts(table.assign(id=table.index.astype(str), gene="G"), **sizes)
    assert "if only variants seen in cases were listed" in " ".join(study.notes)


def test_a_shortfall_that_chance_could_give__is_noted_and_not_refused():
    table = pd.DataFrame({"id": [f"v{k}" for k in range(30)], "cases": np.arange(30) % 4, "controls": 2})
    study = hv.load_counts(table.assign(gene=list("ABB") * 10), cases=500, controls=500)
    assert "if only variants seen in controls were listed" in " ".join(study.notes)
