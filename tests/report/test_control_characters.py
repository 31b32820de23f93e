"""Control characters in a name are shown as text, and are kept in the tables."""

import re
from base64 import b64decode
from xml.etree import ElementTree

from handmade import make_gene_fit
from small_runs import invoke, write_study

import hiervar as hv
from hiervar.report.page import render

NAME, SHOWN = "A\x1b[2J\x07\x9bB", r"A\x1b[2J\x07\x9bB"
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def test_terminal__spells_them_out_in_results_and_errors(tmp_path):
    files = write_study(tmp_path, first_gene=NAME)
    done = invoke(files, tmp_path / "out", "--gene", NAME)
    refused = invoke(files, tmp_path / "other", "--gene", "unknown")
    assert (done.exit_code, refused.exit_code) == (0, 1)
    for result in (done, refused):
        assert SHOWN in result.output and not CONTROLS.search(result.output)
    assert hv.read_results(tmp_path / "out").genes["gene"].item() == NAME


def test_report__spells_them_out_and_its_figures_stay_valid():
    fit = make_gene_fit(trait=NAME)
    for table in (fit.variants, fit.genes):
        table["gene"] = NAME + table["gene"]
    page = render(fit)
    figures = [ElementTree.fromstring(b64decode(data)) for data in re.findall(r"svg\+xml;base64,([\w+/=]+)", page)]
    assert any(SHOWN in "".join(figure.itertext()) for figure in figures)
    assert SHOWN in page and not CONTROLS.search(page.split("<footer")[0] + fit._repr_html_())
