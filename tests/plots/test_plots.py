from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from handmade import make_fit, make_gene_fit, make_scan
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch

import hiervar as hv
from hiervar import plots

AWKWARD = make_fit().genes["gene"][2]
SCORES, TRUTH = {"_$\\x{$": [0.9, 0.8, 0.3, 0.1]}, [1, 0, 1, 0]


def drawn(plot, *arguments, **options):
    """Drawing is what would fail on text read as mathtext."""
    ax = Figure((9, 5)).subplots()
    assert plot(*arguments, **options, ax=ax) is ax
    ax.figure.draw_without_rendering()
    return ax


def marks(ax):
    points = [each.get_offsets().tolist() for each in ax.collections if isinstance(each, PathCollection)]
    return sorted(tuple(point) for group in points for point in group)


def written(ax):
    return [text.get_text() for text in ax.texts if text.get_visible()]


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def protein_fit():
    """In the first gene, all variants but the last two have a residue, and all but the last an id."""
    fit, residues = make_gene_fit(), pd.Series(range(10, 190, 10), dtype="Int64")
    fit.variants = fit.variants.assign(
        protein_position=residues,
        protein_change="p.Ala" + residues.astype("str") + "Val",
        id=pd.Series([f"rs{row}" for row in range(19)]),
    )
    return fit


def dots(ax):
    return np.concatenate([line.get_xydata() for line in ax.lines if line.get_marker() == "o"])


def test_gene_view__shows_the_top_genes_probabilities_by_position():
    ax = drawn(make_fit().plot)
    assert (ax.get_title("left"), set(marks(ax))) == ("NA", {(20, 0.6), (30, 1 - 1e-16)})


def test_gene_view__needs_no_positions_consequences_or_probabilities():
    fit = make_fit()
    fit.variants = fit.variants.drop(columns="consequence").assign(pos=np.nan, pip=np.nan)
    assert marks(drawn(fit.plot, "NA")) == [(1, 1.0), (2, 8.0)]


def test_gene_view__shortens_introns_and_shows_scores_carriers_and_sets():
    fit = make_gene_fit()
    ax, rows = drawn(fit.plot, "NA"), fit.variants.head(20)
    x = ax.transData.transform(rows[["pos", "pip"]].to_numpy())[:, 0]
    assert x[10] - x[9] < 0.2 * np.ptp(x)
    carriers, scores = ax.child_axes
    assert marks(scores) == list(zip(rows["pos"], rows["@domain"], strict=True))
    heights = [[segment[1, 1] for segment in side.get_segments()] for side in carriers.collections]
    assert heights == [rows["case_carriers"].tolist(), (-rows["control_carriers"]).tolist()]
    assert written(drawn(fit.plot, "NA", labels=0)) == ["[1]", "[1]"]


def test_gene_view__names_the_leading_variants_by_protein_change_or_else_id():
    fit = protein_fit()
    fit.variants["pip"] = 0.01
    fit.variants.loc[[3, 0, 18, 19, 5], "pip"] = 0.9, 0.8, 0.7, 0.6, 0.4
    assert written(drawn(fit.plot, "NA"))[1:] == ["p.Ala40Val", "p.Ala10Val [1]", "rs18", "$v_19^^$", "[1]"]
    assert written(drawn(fit.plot, "NA", labels=5))[5] == "p.Ala60Val"


def test_gene_view__keeps_variants_without_a_residue_off_the_protein():
    fit = protein_fit()
    ax, rows = drawn(fit.plot, "NA"), fit.variants.head(20)
    assert set(zip(rows["protein_position"][:18], rows["pip"][:18], strict=True)) <= set(marks(ax))
    assert [y for x, y in sorted(set(marks(ax))) if x > 180] == rows["pip"][18:].tolist()
    assert (ax.get_xlabel(), written(ax)[0], max(ax.get_xticks()) <= 180) == ("Residue", "no\nresidue", True)


def test_gene_view__is_along_the_genome_if_asked_or_if_most_variants_have_no_residue():
    fit = protein_fit()
    along_genome = set(map(tuple, fit.variants.head(20)[["pos", "pip"]].to_numpy()))
    assert set(marks(drawn(fit.plot, "NA", axis="genome"))) == along_genome
    fit.variants.loc[9:, "protein_position"] = None
    assert set(marks(drawn(fit.plot, "NA"))) == along_genome
    assert drawn(fit.plot, "NA", axis="protein").get_xlabel() == "Residue"


@pytest.mark.parametrize(
    ("span", "axis", "ends"),
    [
        ("15..44", "protein", (15, 44)),
        ("15..44", "genome", (1003, 1009)),
        ("1002..1010", "genome", (1002, 1010)),
        ("1002..1010", "protein", (20, 40)),
    ],
)
def test_gene_view__draws_and_names_a_domain_of_residues_or_bases_on_either_axis(span, axis, ends):
    fit = protein_fit()
    fit.variants.loc[1:3, ["domain", "domain_span"]] = "$RING{$", span
    track = drawn(fit.plot, "NA", axis=axis).child_axes[-1]
    assert (tuple(track.collections[1].get_paths()[0].get_extents().intervalx), written(track)) == (ends, ["$RING{$"])


def test_gene_view__outlines_the_discoveries_of_the_whole_study():
    fit = make_gene_fit()
    fit.variants["pip"] = np.r_[0.99, 0.6, np.full(18, 0.1), np.ones(20)]  # the other gene makes room for the second

    def outlined():
        groups = [each for each in drawn(fit.plot, "NA").collections if each.get_edgecolor().tolist() == [[0, 0, 0, 1]]]
        return sorted(y for each in groups for _, y in each.get_offsets())

    assert outlined() == [0.6, 0.99]
    fit.add_answers(fdr=0.001)
    assert outlined() == [0.99]


def test_gene_view__marks_and_names_strong_variants_outside_the_model():
    fit = protein_fit()
    fit.variants.loc[[2, 9, 17, 25], ["pip", "z"]] = np.nan
    fit.variants.loc[[2, 9, 17, 25], "neg_log10_p"] = 31.7, 7.2, 400, 50  # the second is weak, the last another gene's
    ax = drawn(fit.plot, "NA")
    assert [x for x, y in marks(ax) if y > 1] == [30, 180]
    assert written(ax)[1:3] == ["p.Ala180Val, p < 1e-400", "p.Ala30Val, p = 2.0e-32"]


def test_gene_view__marks_graded_scores_and_reference_alleles_and_counts_carriers():
    fit = make_gene_fit(graded_scores=["@domain"])
    fit.variants = fit.variants.assign(id="A" * 50, ref="C", effect_allele="C", case_carriers=200)
    ax = drawn(fit.plot, "NA", labels=1)
    carriers, scores = ax.child_axes
    assert row_names(carriers) == ["200", "10", "0", "10", "200"]
    assert written(scores) == ["typical\nvalues of\ncategories"]
    assert "A… (REF allele)" in written(ax)[0]


def test_plots__take_stand_in_positions_for_none():
    fit = protein_fit()
    fit.variants = fit.variants[17::-1].assign(chrom="0", pos=range(1, 19))
    ax = drawn(plots.manhattan_plot, fit, "variants")
    assert ax.get_xlabel() == "Variants, in order of gene and residue"
    assert [y for _, y in sorted(dots(ax).tolist())] == fit.variants["neg_log10_p"][::-1].tolist()
    assert drawn(fit.plot, "NA", axis="genome").get_xlabel() == "Variant, in the table's order"
    fit.variants.loc[0, "chrom"] = "20"
    assert [tick.get_text() for tick in drawn(plots.manhattan_plot, fit, "variants").get_xticklabels()] == [
        "20",
        "none",
    ]


@pytest.mark.parametrize(("size", "inches"), [(40, 3.5), (2000, 7)])
def test_labels__stay_in_the_frame_and_clear_of_each_other_and_the_marks(size, inches):
    fit = make_gene_fit(size)
    fit.variants["id"] = [f"rs{'9' * (row % 20)}" for row in range(size)]
    ax = fit.plot("NA", ax=Figure((12, 6), layout="constrained").subplots(), labels=15)
    ax.figure.set_size_inches(inches, 4.4)
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts if text.get_visible()]
    assert ax.texts[0].get_visible() and len(boxes) >= 5
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(box.count_contains(ax.transData.transform(marks(ax))) for box in boxes)


@pytest.mark.parametrize("plot", [plots.gene_view, plots.forest_plot, plots.prior_posterior_plot])
@pytest.mark.parametrize("binary", [True, False])
def test_gene_plots__take_any_name_trait_and_prior(plot, binary):
    fit = make_gene_fit(binary=binary)
    if not binary:
        names = {"log_or": "beta", "or_lower": "beta_lower", "or_upper": "beta_upper"}
        fit.variants = fit.variants.rename(columns=names).assign(pip=np.nan, prior=np.nan).drop(columns="case_carriers")
    ax = drawn(plot, fit, AWKWARD)
    assert (ax.get_title("left") or row_names(ax)[0].split()[0]) == AWKWARD


def test_forest_plot__shows_the_top_odds_ratios_in_order():
    fit = protein_fit()
    fit.variants = fit.variants.assign(pip=0.1, or_if_causal=np.arange(2.0, 42), or_if_causal_lower=1.5)
    fit.variants["or_if_causal_upper"] = 150
    fit.variants.loc[[4, 18], "pip"] = 0.8, 0.999
    ax = drawn(plots.forest_plot, fit, top=2)
    assert (row_names(ax), dots(ax)[:, 0].tolist()) == (["NA rs18", "NA p.Ala50Val"], [20, 6])
    assert written(ax)[-6:] == ["OR", "20.0 (1.50 to 150.0)", "6.00 (1.50 to 150.0)", "Probability", ">0.99", "0.80"]
    assert ax.get_xlabel() == "Odds ratio if causal (95% interval)"


@pytest.mark.parametrize(
    ("effect", "lowest", "heading", "text"), [("or", 0, "OR", "0.00"), ("beta", -np.inf, "Residual SDs", "-∞")]
)
def test_forest_plot__draws_an_open_limit_as_an_arrow(effect, lowest, heading, text):
    fit = make_gene_fit(binary=effect == "or")
    limits = {"": [6.0, 4.0], "_lower": [2.0, lowest], "_upper": [np.inf, 9.0]}
    columns = {f"{effect}_if_causal{end}": values for end, values in limits.items()}
    fit.variants = fit.variants.head(2).assign(pip=[0.9, 0.8], **columns)
    ax = drawn(plots.forest_plot, fit)
    arrows = [(each.xy1, each.xy2) for each in ax.get_children() if isinstance(each, ConnectionPatch)]
    assert arrows == [((6, 0), (1, 0)), ((4, 1), (0, 1))]
    assert written(ax)[-6:-3] == [heading, "6.00 (2.00 to ∞)", f"4.00 ({text} to 9.00)"]
    assert [line[:, 0].tolist() for line in ax.collections[0].get_segments()] == [[2, 6], [4, 9]]


def test_mask_forest_plot__shows_a_genes_masks_or_each_genes_top_mask():
    scan = make_scan()
    effects = {"or": [9.0, np.nan, 2.0], "or_lower": [5.0, np.nan, 0.5], "or_upper": [20.0, np.nan, 8.0]}
    masks = {"gene": ["NA", "NA", "=1+1"], "mask": ["truncating", "all", "all"], "neg_log10_p": [400, 1, 0.3]}
    scan.masks = pd.DataFrame(masks | effects)
    best = scan.masks.drop_duplicates("gene").drop(columns="neg_log10_p").rename(columns={"mask": "top_mask"})
    scan.genes = scan.genes.merge(best, how="left")
    ax = drawn(plots.mask_forest_plot, scan)
    assert (row_names(ax), dots(ax)[:, 0].tolist()) == (["NA truncating", "=1+1 all"], [9, 2])
    ax = drawn(plots.mask_forest_plot, scan, "NA")
    assert row_names(ax) == ["NA truncating", "NA all"]
    assert written(ax) == ["not estimated", "OR", "9.00 (5.00 to 20.0)", "", "p", "<1e-400", "0.10"]


def test_prior_posterior_plot__puts_the_prior_across():
    fit = make_gene_fit()
    assert marks(drawn(plots.prior_posterior_plot, fit)) == sorted(map(tuple, fit.variants[["prior", "pip"]].values))


def test_score_weights_plot__names_each_score():
    ax = drawn(plots.score_weights_plot, make_fit())
    assert (ax.get_yticklabels()[0].get_text(), dots(ax).tolist()) == ("CADD", [[1.5, 0]])


def test_manhattan_plot__orders_chromosomes_and_names_the_peaks():
    fit = make_gene_fit()
    fit.variants.loc[30, "neg_log10_p"] = 400
    fit.variants = fit.variants[::-1]
    ax = drawn(plots.manhattan_plot, fit, "variants")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["2", "10"]
    assert [text.get_text() for text in ax.texts] == [AWKWARD]


@pytest.mark.parametrize("plot", [plots.manhattan_plot, plots.qq_plot])
def test_screen_plots__thin_only_the_dull_points(plot):
    fit = make_gene_fit(30_000)
    heights = np.sort(dots(drawn(plot, fit, "variants"))[:, 1])
    assert len(heights) < 5000
    np.testing.assert_array_equal(heights[-500:], np.sort(fit.variants["neg_log10_p"])[-500:])


def test_qq_plot__band_stops_at_the_smallest_p_that_carriers_allow():
    fit = make_gene_fit()
    fit.variants["carriers"] = 1

    def top_of_band():
        return drawn(plots.qq_plot, fit, "variants").collections[0].get_paths()[0].vertices[:, 1].max()

    assert top_of_band() == pytest.approx(np.log10(3))  # a third of the people are cases
    fit.variants["p_minimum"] = 0.1
    assert top_of_band() == pytest.approx(1)
    fit.info |= {"binary": False, "cases": None, "controls": None}
    assert top_of_band() == pytest.approx(-np.log10(1 - 0.975 ** (1 / 40)))


@pytest.mark.parametrize(
    ("plot", "point"),
    [(plots.roc_plot, [0.5, 0.5]), (plots.precision_recall_plot, [1, 2 / 3]), (plots.calibration_plot, [0.8, 0])],
)
def test_accuracy_plots__draw_each_method_under_its_name(plot, point):
    ax = drawn(plot, SCORES, TRUTH)
    assert point in ax.lines[-1].get_xydata().tolist()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(SCORES)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_fit().plot("na"), "Did you mean 'NA'"),
        (lambda: plots.gene_view(make_scan()), "shows the model"),
        (lambda: plots.gene_view(make_fit(), score="consequence"), "no numeric column"),
        (lambda: make_fit().plot(axis="protein"), "No variant of NA has a residue"),
        (lambda: make_fit().plot(axis="exons"), "'protein' or 'genome'"),
        (lambda: make_fit().plot(labels=-1), "0 or more"),
        (lambda: plots.mask_forest_plot(make_scan()), "no masks"),
        (lambda: plots.mask_forest_plot(make_gene_fit(), "na"), "Did you mean 'NA'"),
        (lambda: plots.forest_plot(make_fit(), top=0), "1 or more"),
        (lambda: plots.qq_plot(make_scan(), "gene"), "'genes' or 'variants'"),
    ],
)
def test_plots__say_what_is_wrong(call, message):
    with pytest.raises(hv.InputError, match=message):
        call()
