"""The table and the figures that are saved with a fit, and what it prints."""

import json

import numpy as np
import pandas as pd
import pytest
from handmade import make_fit, make_gene_fit, make_scan

from hiervar.io.output.folder import free_names
from hiervar.report.top_rows import gene_table


@pytest.fixture
def names_for_figures(monkeypatch):
    """Each figure's file holds only its gene's name, which is quicker."""
    monkeypatch.setattr("hiervar.plots.files.write_figure", lambda _fit, _name, path, gene: path.write_text(gene))


def views(folder):
    return {path.name: path.read_text() for path in folder.glob("*.pdf")}


def test_save__writes_and_lists_the_gene_table_and_a_view(tmp_path):
    fit = make_fit()
    fit.genes["probability"] = 0.1
    fit.genes.loc[0, ["log10_bf", "q"]] = 99, 0.001
    fit.save(tmp_path)
    assert set(json.loads((tmp_path / "run.json").read_text())["files"]) == {path.name for path in tmp_path.iterdir()}
    assert [(path.name, path.read_bytes()[:4]) for path in tmp_path.glob("*.pdf")] == [("gene-view-_1_1.pdf", b"%PDF")]
    table = pd.read_csv(tmp_path / "gene-table.tsv", sep="\t", dtype="str", keep_default_na=False)
    assert list(table) == [column.label for column in gene_table(fit).columns]
    assert table["Gene"].tolist() == ["'=1+1", "NA"]


def test_save__draws_the_twelve_strongest_implicated_genes_that_the_model_covers(tmp_path, names_for_figures):
    fit, genes = make_gene_fit(15), [f"G{number}" for number in range(15)]
    fit.variants["gene"] = genes
    fit.variants.loc[14, ["pip", "z"]] = np.nan
    fit.genes = fit.genes.iloc[[1] * 15].reset_index(drop=True).assign(gene=genes, log10_bf=range(15))
    fit.save(tmp_path)
    assert views(tmp_path) == {f"gene-view-{gene}.pdf": gene for gene in genes[2:14]}


def test_save__replaces_its_own_views_and_steps_around_the_users(tmp_path, names_for_figures):
    fit = make_fit()
    fit.genes["probability"] = 0.9, 1, 0.1
    fit.save(tmp_path)
    (tmp_path / "gene-view-_script_x_b_.pdf").write_text("mine")
    fit.genes["probability"] = 0.1, 1, 0.9
    for _ in range(2):
        fit.save(tmp_path, overwrite=True)
        ours = {"gene-view-NA.pdf": "NA", "gene-view-_script_x_b__2.pdf": fit.genes["gene"][2]}
        assert views(tmp_path) == ours | {"gene-view-_script_x_b_.pdf": "mine"}
    make_scan().save(tmp_path, overwrite=True)
    assert views(tmp_path) == {"gene-view-_script_x_b_.pdf": "mine"}


def test_free_names__are_safe_and_differ_in_more_than_case(tmp_path):
    (tmp_path / "v-sod1.PDF").touch()
    genes = ["SOD1", "C9orf72", "C9ORF72", "C9orf72_2", "../a/b", "é", "ü", "A" * 300]
    stems = ["SOD1_2", "C9orf72", "C9ORF72_2", "C9orf72_2_2", ".._a_b", "_", "__2", "A" * 78]
    assert free_names(tmp_path, [f"v-{gene}" for gene in genes], ".pdf") == [f"v-{stem}.pdf" for stem in stems]


@pytest.mark.parametrize(("make", "finding"), [(make_fit, "likely to affect the trait"), (make_scan, "tests find NA")])
def test_print__gives_the_size_and_the_findings(make, finding):
    size, *findings = str(make()).splitlines()
    assert size == "4 variants in 3 genes, from 100 cases and 200 controls."
    assert finding in findings[0]
    assert len(repr(make()).splitlines()) == 1


def test_save__gives_the_views_one_list_of_discoveries(tmp_path, monkeypatch):
    given = []

    def write_figure(fit, _name, path, gene):
        given.append(fit)
        path.write_text(gene)

    monkeypatch.setattr("hiervar.plots.files.write_figure", write_figure)
    fit = make_fit()
    fit.genes["probability"] = 0.9
    fit.save(tmp_path)
    assert len(given) == 3 and all(each is given[0] for each in given)
    assert given[0].variants["discovered"].tolist() == [False, False, True, False] and "discovered" not in fit.variants
