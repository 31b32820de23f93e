"""Imputed dosages: the level of the default p-values, the calibration of the model, and the speed of a BGEN screen.

    python benchmarks/dosages.py [level model speed] [--seed 1] [--regenie PATH]

Traits follow the true genotypes, and hiervar sees only their posterior means. Exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import make_cohort
import make_hard_sets
import numpy as np
import pandas as pd
from bgen import BgenWriter
from measures import measure
from numpy.random import Generator
from processes import COVARIATES, cost_of, hiervar_on
from scipy.sparse import csc_array, hstack
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

import hiervar as hv
from hiervar.association import fit_null
from hiervar.association.routines import as_genotypes
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.variant.table import variant_table

LEVELS = (1e-2, 3e-3, 1e-3, 1e-4)
LIMIT = 1.3  # times the level, as in calibration.py
TIMES_FASTER = 3
MODEL_SETS = ("plain", "quantitative", "null")


def impute(genotypes: np.ndarray, separation: float, rng: Generator) -> np.ndarray:
    """Return each haplotype's chance of the allele, people x 2, given a normal signal whose mean it shifts."""
    held = np.column_stack([genotypes > 0, genotypes > 1])
    signal = separation * held + rng.standard_normal(held.shape)
    return expit(logit(max(held.mean(), 1 / held.size)) + separation * (signal - separation / 2))


def dosages(genotypes: csc_array, separations: tuple[float, float], rng: Generator) -> csc_array:
    """Impute each variant with a quality of its own, to the steps of an 8-bit BGEN."""
    columns = []
    for j in range(genotypes.shape[1]):
        chances = impute(genotypes[:, [j]].toarray()[:, 0], rng.uniform(*separations), rng)
        columns.append(csc_array((np.rint(255 * chances.sum(axis=1, keepdims=True)) / 255).astype(np.float32)))
    return hstack(columns, "csc")


def level(seed: int) -> tuple[pd.DataFrame, bool]:
    """Count rejections over their expected number, with about 50 cases in 10,000 people and 2 to 60 true carriers."""
    rng, people, variants = np.random.default_rng(seed), 10_000, 1000
    true = csc_array((rng.random((people, variants)) < np.geomspace(2, 60, variants) / people).astype(np.int8))
    genotypes = as_genotypes(dosages(true, (2.5, 6), rng))
    usable = np.flatnonzero(genotypes.usable)
    genotypes = genotypes.take(usable)
    age, genes = rng.normal(size=people), pd.DataFrame({"gene": rng.permutation(len(genotypes.mac)) // 10})
    matrices = {"genes": genotypes.dosage, "genes, true genotypes": true[:, usable]}
    tables, of_genes = [], {name: [] for name in matrices}
    for draw in range(1000):
        y = rng.random(people) < expit(-5.42 + 0.5 * age)
        scores = ScoreStatistics.of_genotypes(fit_null(y, age, binary=True), genotypes)
        tables.append(variant_table(scores, ["score"])[["p", "p_score"]].assign(r2=genotypes.r2))
        for name, matrix in matrices.items() if draw < 100 else ():
            study = hv.Study.from_arrays(matrix, y, age, genes.astype("str"), kinship=None)
            of_genes[name].append(hv.screen(study, background=None, jobs=1).genes["p"])
    found = pd.concat(tables)
    bands = found.groupby(pd.cut(found["r2"], [0, 0.3, 0.6, 0.8, 2], labels=["<0.3", "0.3-0.6", "0.6-0.8", ">0.8"]))
    p_values = {f"variants, r2 {band}": rows["p"] for band, rows in bands} | {"normal score test": found["p_score"]}
    p_values |= {name: pd.concat(parts) for name, parts in of_genes.items()}
    rejected = pd.DataFrame({alpha: {name: (p < alpha).sum() for name, p in p_values.items()} for alpha in LEVELS})
    expected = pd.DataFrame({alpha: {name: alpha * len(p) for name, p in p_values.items()} for alpha in LEVELS})
    within = (rejected <= LIMIT * expected + 3 * np.sqrt(expected)).drop("normal score test")
    return (rejected / expected).where(expected >= 4), within.all(axis=None)


def model(seed: int) -> tuple[pd.DataFrame, bool]:
    """Fit true genotypes, dosages and rounded dosages. A variant that is left out has the probability 0."""
    rows, held = {}, True
    for name in MODEL_SETS:
        data = make_hard_sets.make(name, seed)
        imputed, truth = (
            dosages(data.genotypes, (3.5, 7), np.random.default_rng(seed)),
            data.truth.set_index("variant_id"),
        )
        for kind, matrix in {"true": data.genotypes, "dosages": imputed, "rounded": imputed.rint()}.items():
            people = data.people["trait"], data.people[["age", "sex", "pc1"]]
            fit = hv.prioritize(
                hv.Study.from_arrays(matrix, *people, data.annotations, kinship=None), seed=seed, jobs=1
            )
            pip = fit.variants.set_index("variant_id")["pip"].dropna()
            causal, likely = truth["causal"][pip.index], pip > 0.5
            row = {"PIP sum": pip.sum(), "causal": causal.sum(), "PIP>0.5": likely.sum()}
            row |= {"expected": pip[likely].sum(), "right": causal[likely].sum()}
            if causal.any():
                row["AP"] = measure(pip.reindex(truth.index).fillna(0), truth["causal"])["AP"]
            rows[name, kind] = row
        # Variants of a gene err together, so the fit to the true genotypes shows what chance allows in this study.
        excess = {kind: rows[name, kind]["expected"] - rows[name, kind]["right"] for kind in ("true", "dosages")}
        held &= excess["dosages"] <= max(excess["true"], 0) + 2 + 0.1 * rows[name, "dosages"]["PIP>0.5"]
    return pd.DataFrame(rows).T, held


def write_imputed_cohort(out: Path, seed: int) -> int:
    """Write 20,000 people and 60 genes as BGEN 1.2 with zlib and 8 bits, as UK Biobank does. Count the variants."""
    rng = np.random.default_rng(seed)
    samples, ancestry = make_cohort.draw_samples(rng, 20_000)
    variants, carriers = make_cohort.draw_variants(rng, ancestry, 60)
    truth = make_cohort.draw_truth(rng, variants)
    make_cohort.add_traits(rng, samples, ancestry, truth, carriers)
    make_cohort.write_tables(out, samples, variants, truth)
    people = [f"{family} {person} 0" for family, person in samples[["FID", "IID"]].to_numpy()]
    (out / "cohort.sample").write_text("\n".join(["ID_1 ID_2 missing", "0 0 0", *people, ""]))
    with BgenWriter(out / "cohort.bgen", len(samples), compression="zlib") as file:
        for site, haplotypes in zip(variants.itertuples(), carriers, strict=True):
            a, b = impute(np.bincount(haplotypes // 2, minlength=len(samples)), rng.uniform(3.5, 7), rng).T
            chances = np.column_stack([(1 - a) * (1 - b), a + b - 2 * a * b, a * b])
            file.add_variant(site.id, site.id, str(site.chrom), site.pos, [site.ref, site.alt], chances)
    return len(variants)


def speed(seed: int, regenie: str | None) -> tuple[pd.DataFrame, bool]:
    """Time whole processes. The screen tests variants and three masks, which takes REGENIE two runs."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        variants = write_imputed_cohort(out, seed)
        command = hiervar_on(out, "screen", f"{out}/ours", "--jobs", 1, genotypes="cohort.bgen")
        costs = {f"hiervar, {variants:,} variants": min(cost_of(*command) for _ in range(2))}
        if regenie:
            people, numeric = out / "pheno.tsv", ",".join(name for name in COVARIATES if name != "study")
            single = [regenie, "--step", 2, "--ignore-pred", "--threads", 1, "--bt", "--firth", "--approx"]
            single += ["--bgen", out / "cohort.bgen", "--sample", out / "cohort.sample", "--ref-first", "--minMAC", 0.5]
            single += ["--bsize", 400, "--phenoFile", people, "--phenoCol", "case", "--out", out / "peer"]
            single += ["--covarFile", people, "--covarColList", numeric, "--catCovarList", "study"]
            genes = ["--anno-file", out / "regenie.anno", "--set-list", out / "regenie.setlist", "--aaf-bins", 0.01]
            genes += ["--mask-def", out / "regenie.masks3", "--vc-tests", "skat,skato,acatv,acato", "--vc-maxAAF", 0.01]
            costs |= {"REGENIE, variants": cost_of(*single), "REGENIE, genes": cost_of(*single, *genes)}
    table = pd.DataFrame({name: {"CPU s": cost.cpu, "MB": cost.megabytes} for name, cost in costs.items()}).T
    if regenie:
        table.loc["REGENIE, both"] = table["CPU s"][1:].sum(), table["MB"][1:].max()
    table["x hiervar"] = table["CPU s"] / table["CPU s"].iloc[0]
    return table, not regenie or table["x hiervar"].iloc[-1] >= TIMES_FASTER


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=["level", "model", "speed"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--regenie", metavar="PATH")
    options, missed = parser.parse_args(), []
    parts = {"level": level, "model": model, "speed": lambda seed: speed(seed, options.regenie)}
    for part in options.parts or parts:
        with threadpool_limits(1):
            table, held = parts[part](options.seed)
        print(f"{part}\n{table.round(2).to_string()}\n", flush=True)
        missed += [] if held else [part]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)
