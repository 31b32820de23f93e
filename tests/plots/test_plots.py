import numpy as np
import pytest
from handmade import make_fit, make_gene_fit, make_scan
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

import hiervar as hv
from hiervar import plots

AWKWARD = make_fit().genes["gene"][2]
SCORES, TRUTH = {"_$\\x{$": [0.9, 0.8, 0.3, 0.1]}, [1, 0, 1, 0]


def drawn(plot, *arguments, **options):
    """Drawing is what would fail on text read as mathtext."""
    ax = Figure().subplots()
    assert plot(*arguments, **options, ax=ax) is ax
    ax.figure.draw_without_rendering()
    return ax


def marks(ax):
    points = [each.get_offsets().tolist() for each in ax.collections if isinstance(each, PathCollection)]
    return sorted(tuple(point) for group in points for point in group)


def dots(ax):
    return np.concatenate([line.get_xydata() for line in ax.lines if line.get_marker() == "o"])


def test_gene_view__shows_the_top_genes_probabilities_by_position():
    ax = drawn(make_fit().plot)
    assert (ax.get_title("left"), marks(ax)) == ("NA", [(20, 0.6), (30, 1 - 1e-16)])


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
    assert [text.get_text() for text in ax.texts] == ["1", "1"]


@pytest.mark.parametrize("plot", [plots.gene_view, plots.forest_plot, plots.prior_posterior_plot])
@pytest.mark.parametrize("binary", [True, False])
def test_gene_plots__take_any_name_trait_and_prior(plot, binary):
    fit = make_gene_fit(binary=binary)
    if not binary:
        names = {"log_or": "beta", "or_lower": "beta_lower", "or_upper": "beta_upper"}
        fit.variants = fit.variants.rename(columns=names).assign(pip=np.nan, prior=np.nan).drop(columns="case_carriers")
    assert drawn(plot, fit, AWKWARD).get_title("left") == AWKWARD


def test_forest_plot__shows_the_top_odds_ratios_in_order():
    fit = make_gene_fit()
    ax, top = drawn(plots.forest_plot, fit, top=3), fit.variants.nlargest(3, "pip")
    np.testing.assert_allclose(dots(ax)[:, 0], np.exp(top["log_or"]))
    assert [label.get_text().split()[-1] for label in ax.get_yticklabels()] == top["variant_id"].tolist()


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
        (lambda: plots.forest_plot(make_fit(), top=0), "1 or more"),
        (lambda: plots.qq_plot(make_scan(), "gene"), "'genes' or 'variants'"),
    ],
)
def test_plots__say_what_is_wrong(call, message):
    with pytest.raises(hv.InputError, match=message):
        call()
