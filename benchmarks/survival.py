"""Survival traits: the level of the default p-values, the model beside one of event status alone, and speed.

    python benchmarks/survival.py [level] [model] [speed] [--seed 1] [--regenie PATH]

level: null variants and genes in 50,000 people with delayed entry and 2% events, as rejections over those expected.
model: the plain set of make_hard_sets.py, with a time to an event in place of its trait.
speed: CPU seconds of whole processes on one thread, with 5% events. REGENIE runs twice: single variants with its
approximate Firth correction, then burden tests of three masks. hiervar does both in one run, by its exact and
saddlepoint tests, with Firth's hazard ratio for each mask. Its default screen adds SKAT, SKAT-O, ACAT-V and the search
for relatives and a background, which REGENIE's step 2 lacks. The cohorts are kept in build/benchmarks.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import make_cohort
import make_hard_sets
import numpy as np
import pandas as pd
import pgenlib
from measures import measure
from numpy.random import Generator
from processes import COVARIATES, cost_of
from scipy.sparse import csc_array
from scipy.stats import poisson

import hiervar as hv
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.sparse_columns import Columns, indicator_columns
from hiervar.association.variant.table import variant_table
from hiervar.evaluate import simulate_survival
from hiervar.null.family import NullModel

PEOPLE, TRAITS, LEVELS = 50_000, 20, (1e-3, 1e-4)
NULL_VARIANTS = {1: PEOPLE, 2: 200_000, 5: 100_000, 20: 50_000, 100: 50_000}  # for each trait, by carriers
NULL_DOSAGES, TRACES = 50_000, 15  # variants for each trait, and each one's small dosages beside one or two carriers
NULL_GENES = {2: 50_000, 8: 25_000, 30: 25_000}  # for each trait, by variants
WORTH_SCREENING = 0.005
MODEL_STUDIES = 4
SIZES = [(20_000, 200), (20_000, 2000), (200_000, 100)]  # people and genes


def level(seed: int, event_share: float = 0.02) -> pd.DataFrame:
    rng, tested, rejected = np.random.default_rng(seed), Counter(), Counter()
    for _ in range(TRAITS):
        covariates = np.column_stack([rng.normal(size=PEOPLE), rng.integers(2, size=PEOPLE) - 0.5])
        trait = simulate_survival(covariates @ [0.4, 0.5] - 0.11, event_share, rng)
        null = hv.association.fit_null(trait["event"], covariates, time=trait["time"], entry=trait["entry"])
        found = {}
        for carriers, count in NULL_VARIANTS.items():
            found[f"variants of {carriers} carriers"] = count, _null_variants(null, carriers, count, rng)
        found["variants of 1 or 2 uncertain carriers"] = NULL_DOSAGES, _null_dosages(null, rng)
        for variants, count in NULL_GENES.items():
            genes = _null_genes(null, trait, covariates, variants, count, rng)
            found |= {f"genes of {variants} variants, {name}": (count, genes[name]) for name in genes}
        for name, (count, p) in found.items():
            tested[name] += count
            rejected.update({(name, alpha): int((p <= alpha).sum()) for alpha in LEVELS})
    ratios = {
        f"at {alpha:g}": {name: rejected[name, alpha] / (alpha * n) for name, n in tested.items()} for alpha in LEVELS
    }
    return pd.DataFrame({"tested": tested} | ratios)


def _null_variants(null: NullModel, carriers: int, count: int, rng: Generator) -> pd.Series:
    """Each person has a singleton. Other variants take consecutive people from shuffles of everyone."""
    rows = np.concatenate([rng.permutation(PEOPLE) for _ in range(carriers * count // PEOPLE)])
    return variant_table(ScoreStatistics.of(null, indicator_columns(rows, np.full(count, carriers))))["p"]


def _null_dosages(null: NullModel, rng: Generator) -> pd.Series:
    dosage = rng.beta(1, 8, (NULL_DOSAGES, TRACES + 2))
    dosage[:, 0], dosage[::2, 1] = rng.uniform(0.6, 1, NULL_DOSAGES), rng.uniform(0.6, 1, NULL_DOSAGES // 2)
    starts = np.arange(NULL_DOSAGES + 1) * (TRACES + 2)
    matrix = csc_array((dosage.ravel(), rng.integers(PEOPLE, size=dosage.size), starts), (PEOPLE, NULL_DOSAGES))
    matrix.sum_duplicates()
    return variant_table(ScoreStatistics.of(null, Columns.of(matrix)))["p"]


def _null_genes(
    null: NullModel, trait: pd.DataFrame, covariates: np.ndarray, variants: int, count: int, rng: Generator
) -> pd.DataFrame:
    """Return the p-values of the genes that could be significant, since screening all of them would take an hour.

    In such a gene a variant, the pooled variants or all together have unusually many events, or unusually few.
    """
    alleles = np.minimum(1 / rng.random(count * variants), 400).astype(int)  # half are singletons
    starts, gene = np.append(0, alleles.cumsum()), np.arange(count).repeat(variants)
    rows = rng.integers(PEOPLE, size=starts[-1])
    events, expected = (np.add.reduceat(values[rows], starts[:-1]) for values in (null.y, null.mu))

    def unusual(seen: np.ndarray, mean: np.ndarray) -> np.ndarray:
        far, tail = (seen - mean) ** 2 > 4 * mean, np.ones(len(seen))
        tail[far] = np.minimum(poisson.sf(seen[far] - 1, mean[far]), poisson.cdf(seen[far], mean[far]))
        return tail < WORTH_SCREENING

    pooled = alleles <= 10
    worth = np.bincount(gene[~pooled], unusual(events[~pooled], expected[~pooled]), count) > 0
    for members in (pooled, 1):
        worth |= unusual(np.bincount(gene, events * members), np.bincount(gene, expected * members))
    dosage = csc_array((np.ones(len(rows), np.int8), rows, starts), (PEOPLE, len(alleles)))[:, worth[gene]]
    dosage.sum_duplicates()
    genes, times = {"gene": [f"G{number}" for number in gene[worth[gene]]]}, trait[["time", "entry"]]
    study = hv.Study.from_arrays(dosage.minimum(2), trait["event"], covariates, genes, kinship=None, **times)
    return hv.screen(study, background=None, jobs=1).genes[["p", "p_burden", "p_skat", "p_skato"]]


def model(seed: int) -> pd.DataFrame:
    """Each censored trait is also analysed as a binary one. The set's own binary trait shows the usual calibration."""
    rows = []
    for number in range(MODEL_STUDIES):
        made = make_hard_sets.make("plain", MODEL_STUDIES * seed + number)
        people, truth = made.people, made.truth.set_index("variant_id")
        rng = np.random.default_rng([seed, number])
        trait = simulate_survival(
            made.genotypes @ truth["effect"].to_numpy() + 0.2 * people["sex"].to_numpy(), 0.22, rng
        )
        sex, times = people[["sex"]], trait[["time", "entry"]]
        analyses = {
            "survival": (trait["event"], sex, times),
            "event status, given entry age": (trait["event"], sex.assign(age=trait["entry"]), {}),
            "a binary trait": (people["trait"], people[["age", "sex"]], {}),
        }
        for name, (y, covariates, keywords) in analyses.items():
            study = hv.Study.from_arrays(made.genotypes, y, covariates, made.annotations, kinship=None, **keywords)
            fit = hv.prioritize(study, jobs=1)
            pip = fit.variants.set_index("variant_id")["pip"].reindex(truth.index)
            listed = truth.loc[fit.discoveries()["variant_id"], "causal"]
            counts = {"pip": pip.sum(), "causal": truth["causal"].sum(), "listed": len(listed), "true": listed.sum()}
            rows.append({"analysis": name, "AP": measure(pip, truth["causal"])["AP"] / MODEL_STUDIES} | counts)
    sums = pd.DataFrame(rows).groupby("analysis", sort=False).sum()
    shares = {"sum of pip / causal": sums["pip"] / sums["causal"], "false share": 1 - sums["true"] / sums["listed"]}
    return pd.DataFrame({"AP": sums["AP"], "true on 5% list": sums["true"]} | shares)


def speed(seed: int, regenie: str | None) -> pd.DataFrame:
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        for people, genes in SIZES:
            cohort = _cohort(people, genes, seed)
            ours = [sys.executable, "-m", "hiervar", "screen", "--genotypes", cohort / "cohort.pgen", "--jobs", 1]
            ours += ["--phenotypes", cohort / "pheno.tsv", "--annotations", cohort / "annotations.tsv", "--quiet"]
            ours += ["--trait", "event", "--time", "time", "--covariates", ",".join(COVARIATES)]
            ours += ["--out", f"{scratch}/ours", "--overwrite"]
            # The first run of all may have to compile.
            alike = ["--tests", "score,burden", "--kinship", "none", "--background", "none"]
            like = min(cost_of(*ours, *alike).cpu for _ in range(1 if rows else 2))
            peer = _regenie(regenie, cohort, f"{scratch}/peer") if regenie else np.nan
            rows[f"{people:,} people, {genes:,} genes"] = peer, like, peer / like, cost_of(*ours).cpu
    return pd.DataFrame(rows, ["REGENIE", "hiervar", "times faster", "hiervar's default screen"]).T


def _regenie(program: str, cohort: Path, out: str) -> float:
    people, numeric = cohort / "pheno.tsv", ",".join(name for name in COVARIATES if name != "study")
    single = [program, "--step", 2, "--ignore-pred", "--threads", 1, "--pgen", cohort / "cohort", "--t2e", "--firth"]
    single += ["--approx", "--minMAC", 1, "--bsize", 400, "--phenoFile", people, "--phenoColList", "time"]
    single += ["--eventColList", "event", "--covarFile", people, "--covarColList", numeric, "--catCovarList", "study"]
    masks = ["--anno-file", cohort / "regenie.anno", "--set-list", cohort / "regenie.setlist", "--aaf-bins", 0.01]
    masks += ["--mask-def", cohort / "regenie.masks3"]
    return cost_of(*single, "--out", out).cpu + cost_of(*single, *masks, "--out", out).cpu


def _cohort(people: int, genes: int, seed: int) -> Path:
    """Return the folder of a cohort like those of make_cohort.py, as a PGEN alone, and write it on first use."""
    out = make_cohort.BUILD / f"survival-{people}-{genes}-{seed}"
    if (out / "cohort.psam").exists():  # the last file to be written
        return out
    out.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    samples, ancestry = make_cohort.draw_samples(rng, people)
    variants, carriers = make_cohort.draw_variants(rng, ancestry, genes)
    truth = make_cohort.draw_truth(rng, variants)
    log_hazard = 0.3 * (samples["sex"].to_numpy() - 0.5) + 0.04 * (samples["age"].to_numpy() - 57)
    for j, effect in truth["log_or"].items():
        np.add.at(log_hazard, carriers[j] // 2, effect)
    trait = simulate_survival(log_hazard, 0.05, rng)
    # REGENIE has no delayed entry, so both programs get the years of follow-up.
    samples = samples.assign(event=trait["event"], time=(trait["time"] - trait["entry"]).round(2))
    make_cohort.write_tables(out, samples, variants, truth)
    with pgenlib.PgenWriter(bytes(out / "cohort.pgen"), people, len(variants), False) as writer:
        for haplotypes in carriers:
            calls = np.zeros(people, np.int8)
            np.add.at(calls, haplotypes // 2, 1)
            calls[rng.integers(people, size=rng.binomial(people, make_cohort.MISSING_RATE))] = -9
            writer.append_biallelic(calls)
    sites = variants[["chrom", "pos", "id", "ref", "alt"]].set_axis(["#CHROM", "POS", "ID", "REF", "ALT"], axis=1)
    sites.to_csv(out / "cohort.pvar", sep="\t", index=False)
    ids = samples[["FID", "IID"]].rename(columns={"FID": "#FID"}).assign(SEX=2 - samples["sex"])
    ids.to_csv(out / "cohort.psam", sep="\t", index=False)
    return out


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="level, model or speed; all by default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--regenie", metavar="PATH")
    options = parser.parse_args()
    parts = {"level": level, "model": model, "speed": lambda seed: speed(seed, options.regenie)}
    if unknown := set(options.parts) - set(parts):
        parser.error(f"There is no part {unknown.pop()!r}. Choose from {', '.join(parts)}.")
    for part in options.parts or parts:
        print(parts[part](options.seed).round(2).to_string(), end="\n\n", flush=True)
