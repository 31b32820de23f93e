"""The report, used in headless Chromium as a reader would use it."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from handmade import make_fit
from made_up_results import make_large_fit
from playwright.sync_api import expect, sync_playwright
from programs import program

import hiervar as hv
from hiervar.base.text import rounded
from hiervar.report.page import render

pytestmark = pytest.mark.slow

A5V, STOP, SHIFT = "21:31659783:C:T", "21:31659800:C:T", "21:31659810:CA:C"
COMMON, FLIPPED = "21:31659900:A:G", "21:31660004:A:G"
ODD = "</script><img src=x onerror=\"document.title='ran'\">$$x$$"
A4_LANDSCAPE = {"width": 1031, "height": 700}  # within the margins, in CSS pixels
expect.set_options(timeout=60_000)


class Reader:
    def __init__(self, context, fit, path, *, has_scripts):
        self.fit, self.path, self.problems = fit, path, []
        self.page = page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: self.problems.append(error.message))
        page.on("console", lambda message: message.type == "error" and self.problems.append(message.text))
        page.on("request", lambda request: request.url.startswith("http") and self.problems.append(request.url))
        page.goto(path.as_uri())
        if has_scripts:
            page.wait_for_selector("body.ready")

    def search(self, query):
        """Return the ids of the first variants found."""
        self.page.fill("#search input", query)
        self.page.press("#search input", "Enter")
        return self.column("variants", "Variant")

    def text(self, selector):
        return self.page.locator(selector).text_content()

    def column(self, table, label):
        place = self.page.locator(f"#{table}-table th").all_text_contents().index(label) + 1
        return self.page.locator(f"#{table}-table td:nth-child({place}):not(.dt-empty)").all_text_contents()

    def sort(self, table, label):
        self.page.locator(f"#{table}-table th").get_by_text(label, exact=True).dispatch_event("click")
        self.page.evaluate("new Promise((done) => setTimeout(done, 20))")  # DataTables sorts in a later turn

    def drawn(self):
        """Return the texts of the gene's chart, from the file that saving it gives."""
        with self.page.expect_download() as download:
            self.page.locator("#gene-view .save").dispatch_event("click")
        return [text.text for text in ElementTree.parse(download.value.path()).findall(".//{*}text")]

    def cut_off_in_print(self):
        """Return the cells that end beyond the paper, or hide part of their text."""
        screen = self.page.viewport_size
        self.page.set_viewport_size(A4_LANDSCAPE)
        self.page.emulate_media(media="print")
        cut = self.page.evaluate(
            """[...document.querySelectorAll("th, td")].filter((cell) => !cell.closest("details") && (
                cell.getBoundingClientRect().right > innerWidth + 1 || cell.scrollWidth > cell.clientWidth + 1
                || !cell.clientWidth)).map((cell) => cell.textContent)"""
        )
        self.page.emulate_media(media="null")
        self.page.set_viewport_size(screen)
        return cut


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder, readers = tmp_path_factory.mktemp("reports"), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium", "chromium-browser"))
        contexts = {on: browser.new_context(reduced_motion="reduce", java_script_enabled=on) for on in (True, False)}

        def open_report(fit, path=None, *, has_scripts=True):
            if path is None:
                path = folder / f"{len(readers)}.html"
                path.write_text(render(fit), encoding="utf-8")
            readers.append(Reader(contexts[has_scripts], fit, path, has_scripts=has_scripts))
            return readers[-1]

        yield open_report
    assert [problem for reader in readers for problem in reader.problems] == []


def make_panel():
    fit = make_large_fit(genes=34, variants_per_gene=30, signals=5)
    for table in (fit.variants, fit.genes, fit.masks):
        table["gene"] = table["gene"].replace({"G0": "SOD1", "G1": "BRCA1", "G2": "BRCA10", "G3": "A2M", "G4": ODD})
    variants = fit.variants
    variants.loc[:29, "chrom"], variants.loc[:29, "pos"] = "21", 31_660_000 + np.arange(30)
    variants.loc[:29, "variant_id"] = [f"21:{31_660_000 + row}:A:G" for row in range(30)]
    changes = {A5V: "p.Ala5Val", STOP: "p.Arg11Ter", SHIFT: "p.Gln14ProfsTer7", COMMON: "p.Ala2Met"}
    for row, (name, change) in enumerate(changes.items()):
        variants.loc[row, ["variant_id", "pos", "protein_change"]] = [name, int(name.split(":")[1]), change]
    story = {"prior": 0.3, "pip_before_carriers": 0.21, "pip": 1.0, "log10_bf_risk": 3.2, "discovered": True}
    own = {"id": "rs121912442", "case_carriers": 6, "control_carriers": 0, "neg_log10_p": 412.5, "revel": 0.0004}
    effect = {"or_if_causal": 41.0, "or_if_causal_lower": 9.5, "or_if_causal_upper": 300.0, "clinvar": "Pathogenic"}
    values = story | own | effect
    variants.loc[0, list(values)] = list(values.values())
    variants.loc[3, ["pip", "z", "prior", "or_if_causal"]] = np.nan
    variants.loc[3, ["maf", "neg_log10_p", "discovered"]] = [0.03, 500, False]
    variants.loc[:29, "protein_position"] = [5, 11, 14, 2, *range(114, 140)]
    variants["effect_allele"] = variants["alt"].mask(variants.index == 4, variants["ref"])
    flipped = {"protein_change": "p.Ile114Thr", "clinvar": 'Pathogenic, "low penetrance"', "pip": 0.9999}
    flipped |= {"pip_before_carriers": np.nan, "or_if_causal_lower": 0, "or_if_causal_upper": np.inf}
    variants.loc[4, list(flipped)] = list(flipped.values())
    variants.loc[5:29, "protein_change"] = [f"p.Gly{residue}Ser" for residue in range(115, 140)]
    mechanisms = {"mechanism": "loss of function", "direction": "risk", "mechanism_probability": 0.95}
    fit.genes = fit.genes.assign(**mechanisms)
    fit.genes.loc[0, "mechanism_probability"] = 0.68
    fit.info["graded_scores"] = ["cadd"]
    variants.loc[0, "cadd"] = 25
    variants.loc[40, ["p", "neg_log10_p", "protein_change", "protein_position"]] = np.nan
    variants.loc[120:149, ["protein_change", "domain", "clinvar"]] = ODD
    variants["id"] = variants["id"].mask(variants.index == 1, "rs1;rs2")
    fit.info["carried"] = ["clinvar", ODD, *(f"note {number}" for number in range(6))]
    fit.variants = variants.assign(**dict.fromkeys(fit.info["carried"][1:], "Seen in two families with early onset"))
    rows = [("variant", "21:31659790:G:A", "FILTER is LowQual"), ("gene", "TTN", "no variants")]
    fit.excluded = pd.DataFrame(rows, columns=["kind", "id", "reason"])
    return fit


@pytest.fixture(scope="module")
def panel(opened):
    return opened(make_panel())


@pytest.fixture(scope="module")
def exome(opened):
    fit = make_large_fit(genes=18_000, variants_per_gene=4, signals=100)  # 12,000 rows too many
    weakest = fit.variants.index[fit.variants["gene"] == fit.genes.nsmallest(1, "log10_bf")["gene"].item()]
    fit.variants.loc[weakest, ["p", "neg_log10_p"]] = [0.5, 0.3]
    fit.variants.loc[weakest[0], ["maf", "neg_log10_p", "pip", "z"]] = [0.03, 63.8, np.nan, np.nan]
    reader = opened(fit)
    reader.common, reader.omitted = fit.variants.loc[weakest[0]], fit.variants.loc[weakest[1]]
    return reader


SPELLINGS = {
    A5V: "p.Ala5Val | SOD1 A5V | sod1:p.(Ala5Val) | SOD1 Ala5 | RS121912442 | chr21:31,659,783 | 21-31659783-C-T"
    " | 21_31659783_C_T | 21 31659783 C T | chr21:g.31659783C>T | 21:31,659,700-31,659,790"
    " | 31659783 | 31,659,700-31,659,790 | SOD1, A5V | SOD1,A5V",
    FLIPPED: "SOD1 114 | I114T | p.Ile114Thr (REF allele) | low penetrance",
    STOP: "SOD1 R11* | SOD1 R11X | rs2",
    SHIFT: "SOD1 Q14fs",
    COMMON: "SOD1 A2M | common",
}


def test_search__finds_a_variant_in_the_usual_spellings(panel):
    asked = {query: [name] for name, queries in SPELLINGS.items() for query in queries.split(" | ")}
    assert {query: panel.search(query) for query in asked} == asked


def test_search__takes_a_gene_exactly(panel):
    for query, genes in {"brca1": {"BRCA1"}, "A2M": {"A2M"}, "BRCA10, SOD1": {"BRCA10", "SOD1"}}.items():
        panel.search(query)
        assert set(panel.column("genes", "Gene")) == genes
        assert f"finds {30 * len(genes)} variants" in panel.text("#search output")
    panel.search("")
    assert panel.text("#variants-table .dt-info").endswith("of 1,020")


def test_search__knows_other_words_for_a_class(panel):
    assert panel.search("BRCA1 ptv") == panel.search("BRCA1 truncating") != []


def test_search__says_why_it_found_nothing(panel):
    reasons = {
        "21:31659790": "21:31659790:G:A was left out: FILTER is LowQual.",
        "TTN": "TTN was left out: no variants.",
        "21-31659783-C-G": "A variant at 21-31659783-C-G is not in the study.",
        "SOD1 W999C": "“SOD1 W999C” is not in the study.",
        "BRCA1 W999C": "Nothing here is called “BRCA1 W999C”. The input gives no protein change for 1 of 30 variants",
        "SOD1 A4V": "Nothing here is called “SOD1 A4V”. Older papers count without the first methionine, "
        "so try SOD1 p.Ala5Val.",
        "BRCA": "Nothing in this page matches “BRCA”. No gene that was analysed has that name. "
        "Genes that start so: BRCA1",
        "C9orf72": "Nothing in this page matches “C9orf72”. No gene that was analysed has that name.",
        "SOD1 c.14C>T": "Nothing in this page matches “SOD1 c.14C>T”. The search does not know “c.14C>T”.",
        "SOD1 9999": "Nothing in this page matches “SOD1 9999”.",
    }
    for query, reason in reasons.items():
        assert panel.search(query) == []
        assert panel.text("#search output").startswith(reason)


def test_tables__sort_by_value_and_in_genome_order(panel):
    variants = panel.fit.variants.assign(chrom=lambda table: table["chrom"].astype(int))
    panel.search("")
    assert panel.column("variants", "Variant") == variants.nlargest(10, "pip")["variant_id"].tolist()
    panel.sort("variants", "p")
    assert panel.column("variants", "p")[:2] == ["<1e-500", "<1e-412"]
    panel.sort("variants", "p")
    assert panel.column("variants", "p") == [rounded(p, "p-value") for p in variants["p"].nlargest(10)]
    for ascending in (True, False):
        panel.sort("variants", "Variant")
        expected = variants.sort_values(["chrom", "pos"], ascending=ascending)["variant_id"].head(10)
        assert panel.column("variants", "Variant") == expected.tolist()
    panel.sort("variants", "Variant")  # a third click gives the first order again
    assert panel.column("variants", "Variant")[0] == A5V
    panel.sort("genes", "Location")
    assert panel.column("genes", "Gene")[:5] == ["BRCA1", "BRCA10", "A2M", ODD, "G5"]
    panel.sort("implicated", "Gene p")
    assert panel.column("implicated", "Gene")[:5] == panel.fit.genes.nsmallest(5, "p")["gene"].tolist()


def test_gene_view__draws_the_chosen_gene_with_its_masks(panel):
    panel.search("")
    panel.page.locator("#implicated-table").get_by_role("button", name="SOD1").click()
    masks = panel.fit.masks.query("gene == 'SOD1'")
    assert panel.column("masks", "OR") == [rounded(ratio) for ratio in masks["or"]]
    assert panel.column("masks", "Cases") == masks["case_carriers"].astype(str).tolist()
    assert set(panel.column("variants", "Gene")) == {"SOD1"}
    assert {"SOD1: probability of being causal", "Residue", "Kinase", "SH2", "p.Ala5Val"} <= set(drawn := panel.drawn())
    assert {"p.Ala2Met, p < 1e-500", "not modelled", "p.Ile114Thr (REF allele)"} <= set(drawn)


def test_gene_view__explains_the_variant_that_is_clicked_in_it(panel):
    panel.search("SOD1 R11X")
    panel.page.wait_for_selector("#gene-view[aria-busy=false]")
    chart = panel.page.locator("#gene-view .chart")
    place = chart.evaluate(
        """(_, residue) => { const { x_scale, y_scale } = Bokeh.index.roots.findLast((view) => view.frame).frame;
                   return { x: x_scale.compute(residue), y: y_scale.compute(1) }; }""",
        int(panel.fit.variants.loc[0, "protein_position"]),
    )
    chart.click(position=place)
    expect(panel.page.locator("#variant-view h3")).to_contain_text("SOD1 p.Ala5Val")


def test_variant_view__tells_the_story_of_the_probability(panel):
    panel.search("SOD1")
    panel.page.locator("#variants-table").get_by_role("button", name=A5V).click()
    story = panel.text("#variant-view")
    for words in (
        "SOD1 p.Ala5Valdiscovery",
        "If it is causal, its odds ratio is 41.0 (95% interval 9.50 to 300.0). The probability that it is causal is >",
        "it has p < 1e-412, from",
        "CADD (from a category) ≈25, REVEL 0.0004) and its frequency give it a probability of 0.30",
        "The other variants of SOD1 lower it to 0.21",
        "Its own carriers (6 cases and 0 controls) raise it to >0.99. With no effect, about 1.5 would be cases",
        "log10 Bayes factor for risk is 3.20, which is evidence for a raised risk",
        "clinvarPathogenic",
    ):
        assert words in story
    panel.search(COMMON)
    assert "0.030, is above the limit for rare variants, 0.01" in panel.text("#variant-view")


def test_variant_view__tells_of_the_reference_allele_open_limits_and_a_variant_that_carries_its_gene(panel):
    panel.search(FLIPPED)
    assert panel.column("variants", "Protein change") == ["p.Ile114Thr (REF allele)"]
    story = panel.text("#variant-view")
    assert story.startswith("SOD1 p.Ile114Thr (REF allele)")
    assert "0.00 to ∞; the data set no lower or upper limit" in story
    assert "gives most of the evidence for SOD1" in story


def test_mechanisms__show_only_where_they_are_clear(panel):
    for gene, is_clear in {"SOD1": False, "BRCA1": True, "G20": False}.items():
        panel.search(gene)
        for place in ("#genes-table tbody", "#gene-view", "#variant-view"):
            assert ("loss of function" in panel.text(place)) == is_clear


def test_names__stay_text(panel):
    panel.search(ODD)
    assert panel.column("variants", ODD) and set(panel.column("variants", "clinvar")) == {ODD}
    assert ODD in panel.text("#variant-view h3")
    assert f"{ODD}: probability of being causal" in panel.drawn()
    assert panel.page.title() == "hiervar: disease" and panel.page.locator("img[src=x]").count() == 0


def test_print__keeps_every_column_and_the_chart(panel):
    panel.search("SOD1")
    panel.page.wait_for_selector("#gene-view[aria-busy=false]")
    assert panel.cut_off_in_print() == []
    assert panel.page.pdf(prefer_css_page_size=True, page_ranges="1").startswith(b"%PDF")
    assert panel.page.locator(".printed-chart canvas").evaluate("(canvas) => canvas.width") > 500


def test_phone__needs_no_sideways_scrolling_and_figures_can_be_saved(panel):
    screen = panel.page.viewport_size
    panel.page.set_viewport_size({"width": 360, "height": 740})
    panel.page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
    panel.search("SOD1")
    for name in ("variant_id", "pip", "p"):
        cell = panel.page.locator(f"#variants-table td[data-column={name}]").first.bounding_box()
        assert 0 < cell["x"] < cell["x"] + cell["width"] <= 360
    panel.page.set_viewport_size(screen)
    with panel.page.expect_download() as download:
        panel.page.locator("a[download='qq-genes.svg']").dispatch_event("click")
    assert ElementTree.parse(download.value.path()).getroot().tag.endswith("svg")


def test_without_javascript__the_findings_and_first_rows_show(opened, panel):
    reader = opened(panel.fit, panel.path, has_scripts=False)
    assert "SOD1" in reader.page.inner_text(".findings")
    assert reader.column("variants", "Variant") == panel.fit.variants.nlargest(15, "pip")["variant_id"].tolist()
    assert reader.page.is_visible("#variants-table") and not reader.page.is_visible("#search")


def test_exome__is_small_and_holds_every_signal(exome):
    assert exome.path.stat().st_size < 10_000_000
    exome.search(" ".join(f"G{number}" for number in range(100)))
    assert "finds 400 variants in 100 genes" in exome.text("#search output")
    exome.search("G99")
    assert "G99: probability of being causal" in exome.drawn()
    assert "Its own carriers" in exome.text("#variant-view") and len(exome.column("masks", "OR")) == 4
    assert exome.search(exome.common["id"]) == [exome.common["variant_id"]]
    exome.search("")
    exome.sort("variants", "p")
    assert exome.column("variants", "Variant")[0] == exome.common["variant_id"]
    assert exome.cut_off_in_print() == []


def test_exome__says_where_the_other_variants_are(exome):
    gene = exome.omitted["gene"]
    for query in (exome.omitted["variant_id"], f"{gene} {exome.omitted['protein_change']}"):
        assert exome.search(query) == []
        assert f"leaves out variants of {gene}. Look in variants.tsv" in exome.text("#search output")
    assert exome.column("genes", "Gene") == [gene] and len(exome.column("masks", "OR")) == 4
    assert exome.search(exome.omitted["id"]) == [] and "rows of variants.tsv" in exome.text("#search output")
    assert exome.search("22:5") == [] and "not in the study" in exome.text("#search output")


def normal_prior_and_quantitative_trait():
    fit = make_large_fit(genes=1, variants_per_gene=30, signals=1)
    fit.variants.columns = fit.variants.columns.str.replace("or_if", "beta_if")
    fit.variants = fit.variants.drop(columns=["case_carriers", "control_carriers", "discovered", "protein_position"])
    fit.variants[["prior", "pip_before_carriers", "pip"]] = fit.genes["probability"] = np.nan
    fit.info |= {"binary": False, "cases": None, "controls": None}
    return fit


def first_format():
    return hv.read_results(Path(__file__).parents[1] / "saved/format-1/results")


@pytest.mark.parametrize(
    ("make", "axis", "words"),
    [
        (normal_prior_and_quantitative_trait, "Position on chromosome 1", "gives no probabilities, and ranks by z"),
        (first_format, "Position on chromosome 2", "If it is causal, its odds ratio is"),
        (make_fit, "Variant, in the table's order", "p < 1e-412"),
    ],
)
def test_other_results__are_drawn_and_explained(opened, make, axis, words):
    reader = opened(make())
    assert axis in reader.drawn()
    views = reader.text("#gene-view") + reader.text("#variant-view")
    assert words in views and "undefined" not in views and "NaN" not in views
    assert "most of the evidence" not in views
    if make is normal_prior_and_quantitative_trait:
        assert "Effect in residual SDs" in reader.text("#variants-table thead")
        assert not re.search("if (it is |the variant is )?causal", reader.text("#explorer"), re.IGNORECASE)


def test_gene_without_counts_by_group__shows_all_its_carriers_together(opened):
    fit = make_large_fit(genes=2, variants_per_gene=8, signals=1)
    variants = fit.variants.astype({"case_carriers": "Int64", "control_carriers": "Int64"}).assign(carriers=77)
    top = variants.nlargest(1, "pip")
    variants.loc[top.index, ["case_carriers", "control_carriers"]] = pd.NA
    fit.variants = variants
    reader = opened(fit)
    reader.search(top["variant_id"].item())
    assert (reader.column("variants", "Carriers"), reader.column("variants", "Cases")) == (["77"], [""])
    assert "from 77 carriers" in reader.text("#variant-view")
    assert "Carriers 77" in reader.drawn()
