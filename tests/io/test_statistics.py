"""Summary statistics in each program's layout, against dense arithmetic on the genotypes behind them."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import norm
from statistics_files import read, regenie_style, simulated

import hiervar as hv
from hiervar.base.errors import InputError
from hiervar.io.output.gwas_ssf import write_gwas_ssf


def assert_carriers_found(found, truth, *, exact=0.97, used=0.98, error=0.15):
    """The numbers of case carriers are the true ones, and the z-scores those of the covariate-adjusted score test."""
    cases = found.summaries.cases.alleles
    known = np.isfinite(cases)
    assert len(found.place) >= used * len(truth.copies)
    assert known.mean() > 0.95
    assert (cases == truth.in_cases[found.place])[known].mean() >= exact
    z = (truth.score / np.sqrt(truth.variance))[found.place]
    assert np.quantile((abs(found.z - z) / np.maximum(abs(z), 1))[known], 0.99) < error


def regenie_htp(truth, trait="asthma"):
    table, binary = truth.table, bool(truth.sizes)
    scale = np.exp if binary else np.asarray
    people, in_cases = (truth.sizes["cases"], truth.in_cases) if binary else (len(truth.y), truth.copies)
    controls, in_controls = (truth.sizes["controls"], truth.copies - in_cases) if binary else (np.nan, np.nan)
    info = [f"REGENIE_BETA={b:f};" * binary + f"REGENIE_SE={se:f};MAC=1" for b, se in table[["beta", "se"]].to_numpy()]
    beta = table["beta"] * (0.3 if binary else 1)  # Effect is then another estimate than REGENIE's
    return pd.DataFrame({
        "Name": "v" + table["pos"].astype(str), "Chr": 1, "Pos": table["pos"], "Ref": "C", "Alt": "T", "Trait": trait,
        "Cohort": "ours", "Model": "ADD-WGR-LOG" if binary else "ADD-WGR-LR", "Effect": scale(beta),
        "LCI_Effect": scale(beta - 1.959964 * table["se"]), "UCI_Effect": scale(beta + 1.959964 * table["se"]),
        "Pval": 2 * norm.sf(abs(table["beta"] / table["se"])), "AAF": table["af"], "Num_Cases": people,
        "Cases_Ref": people - in_cases, "Cases_Het": in_cases, "Cases_Alt": 0, "Num_Controls": controls,
        "Controls_Ref": controls - in_controls, "Controls_Het": in_controls, "Controls_Alt": 0 * controls, "Info": info,
    })  # fmt: skip


def saddlepoint_z(truth):
    """Correct the z-scores beyond 2. The other people add a normal term, as in SAIGE's fast method."""
    z = truth.score / np.sqrt(truth.variance)
    for j in np.flatnonzero(abs(z) > 2):
        eta, rest = logit((truth.y - truth.residual)[truth.dosage[:, j] > 0]), 1e-3 * truth.variance[j]

        def slope(t, score, eta=eta, rest=rest):
            return (expit(eta + t) - expit(eta)).sum() + rest * t - score

        p = 0
        for score in (truth.score[j], -truth.score[j]):
            t = brentq(slope, -1e7, 1e7, (score,))
            cumulant = (np.logaddexp(0, eta + t) - np.logaddexp(0, eta) - t * expit(eta)).sum() + rest * t**2 / 2
            w = np.sqrt(2 * (t * score - cumulant))
            v = abs(t) * np.sqrt(expit(eta + t) @ expit(-eta - t) + rest)
            p += norm.sf(w + np.log(v / w) / w)
        z[j] = np.sign(z[j]) * norm.isf(p / 2)
    return z


def saige(truth):
    table = truth.table
    z = saddlepoint_z(truth) if truth.sizes else table["beta"] / table["se"]
    rows = pd.DataFrame({
        "CHR": 1, "POS": table["pos"], "MarkerID": ".", "Allele1": "C", "Allele2": "T", "AC_Allele2": truth.copies,
        "AF_Allele2": table["af"], "MissingRate": 0, "BETA": table["beta"], "SE": table["beta"] / z,
        "Tstat": truth.score, "var": truth.variance, "p.value": 2 * norm.sf(abs(z)),
    })  # fmt: skip
    if not truth.sizes:
        return rows.assign(N=len(truth.y))
    cases, controls = truth.sizes.values()
    frequencies = {"AF_case": truth.in_cases / (2 * cases), "AF_ctrl": (truth.copies - truth.in_cases) / (2 * controls)}
    return rows.assign(**{"p.value.NA": 0.5, "Is.SPA": False}, **frequencies, N_case=cases, N_ctrl=controls)


def genebass(truth):
    table, rows = truth.table, saige(truth)
    columns = {"Variant ID": "1-" + table["pos"].astype(str) + "-C-T", "CSQ": "missense", "P-Value": rows["p.value"]}
    columns |= {"Beta": table["beta"], "AC Trait": truth.copies, "AN Trait": 2 * len(truth.y), "AC": 3 * truth.copies}
    if truth.sizes:
        columns |= {"AC Case": truth.in_cases, "AN Case": 2 * truth.sizes["cases"]}
        columns |= {"AC Cont.": truth.copies - truth.in_cases, "AN Cont.": 2 * truth.sizes["controls"]}
    return pd.DataFrame(columns)


def hail(truth):
    table = truth.table
    rows = pd.DataFrame({"locus": "chr1:" + table["pos"].astype(str), "alleles": '["C","T"]', "n": len(truth.y)})
    counts = [f"[{2 * len(truth.y) - copies},{copies}]" for copies in truth.copies]
    return rows.assign(beta=table["beta"], standard_error=table["se"], **{"variant_qc.AC": counts})


def with_intervals(truth):
    table = truth.table
    limits = {"lower": table["beta"] - 1.959964 * table["se"], "upper": table["beta"] + 1.959964 * table["se"]}
    return table.drop(columns=["se", "n"]).assign(**limits, ac=truth.copies)


def saved(table, folder, name="results.tsv"):
    table.to_csv(folder / name, sep="\t", index=False, na_rep="NA", float_format="%.7g", quotechar="'")
    return folder / name


@pytest.mark.parametrize(
    "layout", [lambda truth: regenie_style.results(truth.study), regenie_htp, saige, genebass, hail, with_intervals]
)
def test_quantitative__gives_the_score_test_in_residual_sds(layout, tmp_path):
    truth = simulated(None)
    found = read(saved(layout(truth), tmp_path))
    sd = (truth.residual @ truth.residual / (len(truth.y) - 2)) ** -0.5
    assert (found.info["family"], found.info["people"]) == ("quantitative", 4000)
    assert found.info["sd"] == pytest.approx(sd, rel=0.002)
    np.testing.assert_array_equal(found.summaries.everyone.alleles, truth.copies)
    np.testing.assert_allclose(found.summaries.information.score, truth.score, rtol=1e-3)
    np.testing.assert_allclose(found.summaries.information.model_variance, truth.variance * sd**2, rtol=0.005)


@pytest.mark.parametrize(
    "layout", [lambda truth: regenie_style.results(truth.study, af_cc=True), regenie_htp, saige, genebass]
)
def test_binary__counts_by_group_keep_the_adjustment(layout, tmp_path):
    truth = simulated()
    found = read(saved(layout(truth), tmp_path))
    assert (found.info["family"], found.info["people"], found.info["cases"]) == ("binary", 4000, truth.sizes["cases"])
    assert_carriers_found(found, truth, exact=1, used=1)


@pytest.mark.parametrize("share", [0.03, 0.2, 0.8])
@pytest.mark.parametrize("method", ["score", "firth", "firth-se", "spa"])
def test_binary__carriers_are_recovered_from_regenie(share, method):
    truth = simulated(share)
    table = regenie_style.results(truth.study, firth=method.startswith("firth"))
    if method == "firth-se":
        table["SE"] = abs(table["BETA"]) / np.sqrt(table["CHISQ"])
    if method == "spa":
        z = saddlepoint_z(truth)
        table = table.assign(BETA=z * table["SE"], CHISQ=z**2, LOG10P=-np.log10(2 * norm.sf(abs(z))))
    assert_carriers_found(read(table, **truth.sizes), truth)


def test_binary__carriers_are_recovered_from_hiervars_own_gwas_ssf(tmp_path):
    truth = simulated()
    write_gwas_ssf(hv.screen(truth.study, background=None), tmp_path / "gwas-ssf.tsv", "GRCh38")
    found = read(str(tmp_path / "gwas*"))
    assert found.info["cases"] == truth.sizes["cases"]
    assert not found.sites["reversible"].any()
    assert_carriers_found(found, truth, error=0.35)  # its table of alleles has no negative cell, which loses a little


def write_vcf(dosage, path):
    ids = [f"p{k}" for k in range(len(dosage))]
    lines = ["##fileformat=VCFv4.2", "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *ids])]
    for j, calls in enumerate(np.array(["0/0", "0/1", "1/1"])[dosage.T]):
        lines.append("\t".join([f"1\t{100 + j}\tv{j}\tC\tT\t.\t.\t.\tGT", *calls]))
    path.write_text("\n".join(lines) + "\n")
    return ids


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
@pytest.mark.parametrize("males", [2000, 4000])
def test_plink2__males_on_x_count_once_though_their_dosage_is_two(males, tmp_path):
    truth = simulated()
    ids = write_vcf(truth.dosage.astype(int) * (1 + (np.arange(4000) < males))[:, None], tmp_path / "g.vcf")
    saved(pd.DataFrame({"#IID": ids, "b": truth.y + 1}), tmp_path, "traits")
    saved(pd.DataFrame({"#IID": ids, "age": truth.age}), tmp_path, "age")
    command = "plink2 --threads 1 --memory 700 --vcf g.vcf --pheno traits --covar age --glm hide-covar cols=+a1freq"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    table = pd.read_csv(tmp_path / "plink2.b.glm.logistic.hybrid", sep="\t")
    found = read(table.assign(**{"#CHROM": "X"}), **truth.sizes)
    carriers, true = found.summaries.cases.carriers, truth.in_cases[found.place]
    known = np.isfinite(carriers)
    assert len(true) == 300
    assert (carriers == true)[known].mean() > 0.8
    # Males counted twice would double the chi-squares.
    assert np.mean(found.z**2) == pytest.approx(np.mean(truth.score**2 / truth.variance), rel=0.1)


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
def test_plink2__linear_logistic_and_firth(tmp_path):
    truth, measured = simulated(), simulated(None)
    dosage = truth.dosage.astype(int)
    dosage[:, 0] = 2 - dosage[:, 0]  # so A1 is REF
    ids = write_vcf(dosage, tmp_path / "g.vcf")
    saved(pd.DataFrame({"#IID": ids, "b": truth.y + 1, "q": measured.y}), tmp_path, "traits")
    saved(pd.DataFrame({"#IID": ids, "age": truth.age}), tmp_path, "age")
    runs = {"plain": "cols=+a1freq", "counts": "firth hide-covar log10 cols=+a1countcc,+totallelecc,+beta", "bare": ""}
    for name, options in runs.items():
        command = f"plink2 --threads 1 --memory 700 --vcf g.vcf --pheno traits --covar age --out {name} --glm {options}"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)

    hybrid = read(tmp_path / "plain.b.glm.logistic.hybrid", **truth.sizes)
    assert_carriers_found(hybrid, truth, used=0.95)
    assert np.flatnonzero(hybrid.summaries.flipped).tolist() == [0]
    assert "300 rows of covariates" in hybrid.notes
    assert_carriers_found(read(tmp_path / "counts.b.glm.firth"), truth, exact=1, used=1)
    linear = read(tmp_path / "plain.q.glm.linear")
    np.testing.assert_allclose(linear.summaries.information.score, measured.score, rtol=0.03)
    with pytest.raises(InputError, match=r"cols=\+a1freq"):
        read(tmp_path / "bare.q.glm.linear")


def test_binary__ancestry_that_was_adjusted_for_makes_no_signal():
    """Of 40 carriers, 24 are cases, which is just what their ancestry predicts."""
    truth = simulated()
    table = truth.table.assign(ac_case=truth.in_cases, ac_control=truth.copies - truth.in_cases)
    table.loc[0, ["beta", "se", "af", "ac_case", "ac_control"]] = 0, (40 * 0.6 * 0.4) ** -0.5, 40 / 8000, 24, 16
    summaries = read(table, **truth.sizes).summaries
    assert summaries.information.score[0] == pytest.approx(0, abs=1e-9)
    assert expit(summaries.cells.log_odds[0]) == pytest.approx(0.6)

    table.loc[0, "beta"] = np.nan
    found = read(table, **truth.sizes)
    assert found.summaries.information.score[0] == pytest.approx(24 - 40 * truth.y.mean())
    assert "adjusted for nothing, are used for 1 variant" in found.notes


def test_binary__one_homozygote_is_not_two_people():
    truth = simulated()
    table = truth.table.copy()
    score, variance = 2 * (1 - 0.2), 4 * 0.2 * 0.8
    table.loc[0, ["beta", "se", "af"]] = score / variance, variance**-0.5, 2 / 8000
    found = read(table, **truth.sizes)
    assert (found.summaries.cases.carriers[0], found.summaries.cases.homozygotes[0]) == (1, 1)
    assert found.z[0] == pytest.approx(2, rel=0.001)


@pytest.mark.parametrize("fault", ["dosages", "no estimate if separated"])
def test_binary__few_carriers_are_never_normal(fault):
    truth = simulated()
    table = truth.table.copy()
    if fault == "dosages":
        table["af"] += np.random.default_rng(0).uniform(0, 1, len(table)) / 8000
    else:
        table.loc[(truth.in_cases == 0) | (truth.in_cases == truth.copies), ["beta", "se"]] = np.nan
    found = read(table, **truth.sizes)
    assert 0 < len(found.place) == (np.round(table["af"] * 8000) * truth.y.mean() >= 10).sum()
    np.testing.assert_allclose(found.summaries.information.score, truth.score[found.place])
    assert found.sites["reason"].str.contains("--af-cc").any()


def test_alleles__the_minor_one_is_counted_whichever_the_effect_is_of():
    truth = simulated(None)
    table = truth.table.drop(columns=["ref", "alt"]).assign(effect_allele="T", other_allele="C")
    other = table.assign(effect_allele="c", other_allele="t", beta=-table["beta"], af=1 - table["af"])
    for marks, key, flipped in [({}, "1:100:C:T", False), ({"ref_allele": "OA"}, "1:100:T:C", True)]:
        found = read(other.assign(**marks))
        assert (found.sites["variant_id"][0], found.summaries.flipped[0]) == (key, flipped)
        np.testing.assert_allclose(found.summaries.information.score, truth.score)


def test_alleles__annotations_show_that_regenies_are_reversed():
    truth = simulated(None)
    table = regenie_style.results(truth.study)
    table = table.assign(ALLELE0="T", ALLELE1="C", A1FREQ=1 - table["A1FREQ"], BETA=-table["BETA"])
    variants = hv.screen(hv.load_statistics(table, annotations=truth.keys), background=None).variants
    variants = variants.sort_values("pos")
    assert set(variants["alt"]) == set(variants["effect_allele"]) == {"T"}
    np.testing.assert_allclose(variants["score_beta"], truth.table["beta"])


@pytest.mark.parametrize("column", ["maf", "MAC", "af_alt", "AF1", "Freq1"])
@pytest.mark.parametrize("names_ref", [True, False])
def test_alleles__an_effect_of_ref_keeps_its_sign_whatever_gives_the_rarity(column, names_ref):
    truth = simulated(None)
    af, of_ref = truth.table["af"], np.arange(300) % 2 == 0
    values = {"maf": af, "MAC": truth.copies, "af_alt": af}.get(column, np.where(of_ref, 1 - af, af))
    table = truth.table.drop(columns=["af"] if names_ref else ["af", "ref", "alt"])
    table = table.assign(A1=np.where(of_ref, "C", "T"), A2=np.where(of_ref, "T", "C"), **{"maf": af, column: values})
    table["beta"] *= np.where(of_ref, -1, 1)
    variants = hv.screen(hv.load_statistics(table[:12], annotations=truth.keys), background=None).variants
    variants = variants.sort_values("pos")
    assert set(variants["alt"]) == set(variants["effect_allele"]) == {"T"}
    np.testing.assert_allclose(variants["score_beta"], truth.table["beta"][:12])


def test_alleles__saige_is_known_by_any_count_of_allele2():
    truth = simulated(None)
    found = read(saige(truth).drop(columns="AF_Allele2"))
    assert (found.sites["variant_id"][0], found.summaries.flipped.any()) == ("1:100:C:T", False)
    np.testing.assert_allclose(found.summaries.information.score, truth.score)


def test_binary__columns_of_cases_and_controls_are_totals_only_if_they_hold_everyone():
    truth = simulated()
    assert read(truth.table.assign(**truth.sizes)).info["cases"] == truth.sizes["cases"]
    carriers = truth.table.assign(cases=truth.in_cases, controls=truth.copies - truth.in_cases)
    assert read(carriers, **truth.sizes).info["cases"] == truth.sizes["cases"]


def test_binary__rows_with_several_readings_keep_the_most_cautious(monkeypatch):
    """After a strong covariate, Firth's estimate can suit several numbers of cases."""
    truth = simulated(0.02, variants=1000, slope=1.5)
    table = regenie_style.results(truth.study)
    found = read(table, **truth.sizes)
    z = truth.score / np.sqrt(truth.variance)
    assert set(np.flatnonzero(z > 2)) <= set(found.place)
    monkeypatch.setattr("hiervar.io.summaries.statistics.inversion._MARGIN", 0)  # so the likeliest reading has no rival
    caution = abs(read(table, **truth.sizes).z) - abs(found.z)
    assert caution.min() == 0
    assert caution.max() > 0.5


def test_selection__a_strong_gene_or_a_few_rows_are_read():
    table = simulated(None).table
    strong = table[:30].assign(beta=np.where(np.arange(30) < 24, 5 * table["se"][:30], table["beta"][:30]))
    assert len(read(strong).place) == 30
    assert "If they were chosen for that" in read(strong[:6]).notes


def test_trait__is_named_and_must_agree_with_other_inputs():
    table = simulated(None).table
    ldl = hv.load_statistics(table[:150].assign(trait="30780"), trait="LDL")
    height = hv.load_statistics(table[150:], trait="height")
    assert ldl.samples.trait == "LDL"
    with pytest.raises(InputError, match="of the trait 'LDL'"):
        hv.load_evidence([ldl, height])
    assert hv.load_evidence([ldl, height], trait="same").samples.trait == "same"


def test_regenie__files_by_chromosome_with_masks_and_other_tests(tmp_path):
    table = regenie_style.results(simulated(None).study)
    mask = table[:1].assign(ID="A.M1.0.01", ALLELE0="ref", ALLELE1="M1.0.01")
    first = pd.concat([table[:100], mask, table[:5].assign(TEST="ADD-INT_SNP", BETA=9)])
    first.to_csv(tmp_path / "chr1.regenie", sep=" ", index=False)
    table.loc[299, "TEST"], table.loc[298, ["BETA", "SE"]] = "DOM", np.nan
    table[100:].assign(CHROM=23).to_csv(tmp_path / "chrX.regenie.gz", sep=" ", index=False, na_rep="NA")
    (tmp_path / "chr1.log").write_text("Start time")
    found = read(str(tmp_path / "chr*"))
    assert dict(found.sites.query("reason != ''")[["variant_id", "reason"]].to_numpy()) == {
        "A.M1.0.01": "a test of a mask, not of one variant",
        "X:398:C:T": "no estimate",
        "X:399:C:T": "not the test of an additive effect (TEST is not ADD)",
    }
    np.testing.assert_allclose(found.summaries.information.score, simulated(None).score[:298])


def test_table__own_genes_and_one_trait_of_several():
    table = simulated(None).table
    both = pd.concat([table, table[:10].assign(gene="B")]).assign(trait="ldl")
    study = hv.load_statistics(pd.concat([both, both.assign(trait="hdl", beta=0.1)]), trait="ldl")
    assert study.variants["gene"].value_counts().to_dict() == {"A": 300, "B": 10}
    assert study.samples.trait == "ldl"


def test_table__a_p_value_too_small_for_a_float_gives_the_error(tmp_path):
    path = tmp_path / "two.tsv"
    path.write_text("id\tbeta\tp\tac\tn\nrs1\t1.0\t1e-400\t2000\t400000\nrs2\t0\t1\t20\t400000\n")
    variance = read(path).summaries.information.variance
    assert norm.logsf(np.sqrt(variance[0])) + np.log(2) == pytest.approx(-400 * np.log(10))
    assert variance[1] == pytest.approx(variance[0] / 100, rel=0.01)


def test_lacking_site__is_not_called():
    (lacking,) = read(simulated(None).table).cohort.summaries(np.array([-1]))
    assert (lacking.everyone.called[0], lacking.information.variance[0]) == (0, 0)


@pytest.mark.parametrize("share", [None, 0.2])
def test_haplotype__identical_neighbours_share_their_variance(share):
    truth = simulated(share)
    j = np.flatnonzero(truth.copies == 6)[0]
    copies = truth.table.loc[[j, j, j]].assign(pos=[1000, 1001, 9_000_000])
    summaries = read(pd.concat([truth.table, copies]), **truth.sizes).summaries
    together = [j, 300, 301, 302]
    products = summaries.covariance.products[together][:, together].toarray()
    expected = np.pad(1 - np.eye(3), (0, 1)) * summaries.information.variance[j]
    np.testing.assert_allclose(products, expected)
    assert summaries.covariance.shared[j, 300] == 6 + 1j * (truth.in_cases[j] if share else 0)


def test_haplotype__agreement_by_chance_is_none():
    rounded = simulated(None).table.round({"beta": 2, "se": 2})
    truth = simulated()
    variance = truth.copies * truth.y.mean() * (1 - truth.y.mean())
    unadjusted = truth.table.assign(beta=(truth.in_cases - truth.copies * truth.y.mean()) / variance, se=variance**-0.5)
    for table, sizes in [(rounded, {}), (unadjusted[truth.copies < 10], truth.sizes)]:
        assert table.duplicated(["beta", "se"]).sum() > 10
        assert read(table, **sizes).summaries.covariance.products.nnz == 0


@pytest.mark.parametrize(
    ("share", "change", "options", "message"),
    [
        (None, lambda t: t[abs(t["beta"]) > 1.96 * t["se"]], {}, "only the variants that passed a threshold"),
        (None, lambda t: t[abs(t["beta"]) > 1.28 * t["se"]][:20], {}, "passed a threshold"),
        (None, lambda t: t[abs(t["beta"]) > 0.68 * t["se"]][:50], {}, "passed a threshold"),
        (0.2, lambda t: t[abs(t["beta"]) > 1.28 * t["se"]], {"cases": 900, "controls": 3100}, "passed a threshold"),
        (
            0.2,
            lambda t: t.assign(effect=np.exp(t["beta"])).drop(columns="beta"),
            {"cases": 900, "controls": 3100},
            "call the column OR",
        ),
        (
            0.2,
            lambda t: t.assign(beta=t["beta"] / 6, se=t["se"] / 6),
            {"cases": 900, "controls": 3100},
            "linear regression",
        ),
        (None, lambda t: t.rename(columns={"ref": "A1", "alt": "A2", "af": "maf"}), {}, "which allele is the rarer"),
        (None, lambda t: t.drop(columns="n"), {}, "--people"),
        (None, lambda t: t.drop(columns="af"), {}, "how rare"),
        (None, lambda t: t.drop(columns="se"), {}, "how precise"),
        (None, lambda t: t.drop(columns="beta"), {}, "no column of estimates"),
        (None, lambda t: t.assign(af=100 * t["af"] + 1), {}, "row 1, column 'af'"),
        (None, lambda t: t.assign(ac=9000), {}, "9,000 copies"),
        (None, lambda t: pd.concat([t, t.assign(beta=0.1)]), {}, "several results"),
        (None, lambda t: t.assign(trait=["a", "b"] * 150), {}, "--trait"),
        (None, lambda t: t, {"trait_type": "survival"}, "trait_type cannot be"),
        (None, lambda t: t, {"cases": 5, "residual_sd": 1}, "for a binary trait"),
        (0.2, lambda t: t, {}, "whether its trait is binary"),
        (0.2, lambda t: t, {"trait_type": "binary"}, "how many people are cases"),
        (0.2, lambda t: t, {"cases": 100, "controls": 100}, "add up to 200"),
        (0.2, lambda t: t.assign(OR=2), {"trait_type": "quantitative"}, "those of a binary trait"),
        (0.03, lambda t: t.assign(beta=t["beta"] / 30, se=t["se"] / 30), {}, "nearly the same z-score"),
    ],
)
def test_refusals(share, change, options, message):
    with pytest.raises(InputError, match=message):
        read(change(simulated(share).table), **options)


@pytest.mark.parametrize("share", [None, 0.2])
def test_screen__p_values_are_near_those_of_the_genotypes(share, tmp_path):
    truth = simulated(share)
    path = regenie_style.write(truth.study, tmp_path / "step2.regenie")
    study = hv.load_statistics(path, annotations=truth.keys, **truth.sizes)
    ours, theirs = (hv.screen(each, background=None).variants.sort_values("pos") for each in (study, truth.study))
    # Near 1, an exact two-sided p-value jumps when the likeliest count changes.
    small = np.minimum(ours["p"].to_numpy(), theirs["p"].to_numpy()) < 0.2
    assert small.sum() > 20
    np.testing.assert_allclose(ours["neg_log10_p"][small], theirs["neg_log10_p"][small], rtol=0.1, atol=0.1)
