"""Whether the default prior's probabilities can be believed, in genes of many kinds.

python benchmarks/probabilities.py [designs sets chance real] [--seed N] [--repeats N]

Seeds run from --seed, which by default is drawn afresh and printed. `real` runs only if HIERVAR_VALIDATION_DATA names
the folder of real data that validation/README.md describes.
"""

import argparse
import os
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path

import architectures
import numpy as np
import pandas as pd
from make_hard_sets import DESIGNS, HardSet, make
from measures import measure
from scipy.special import expit, logit, logsumexp
from scipy.stats import norm

import hiervar as hv
from hiervar.model.curves import genotype_curves

COVARIATES = ["age", "sex", "pc1"]
ORDINARY = ("plain", "selection", "mixed")
BANDS, ALLELES = [0, 0.02, 0.1, 0.3, 0.6, 0.9, 1], [0, 1, 3, 10, 30, np.inf]


def told_the_generator(data: HardSet, name: str) -> pd.Series:
    """Return the probabilities of a method that knows each gene's mechanism, but not if it matters or how much."""
    design, truth, gene = DESIGNS[name], data.truth, pd.factorize(data.truth["gene"])[0]
    null = hv.association.fit_null(data.people["trait"], data.people[COVARIATES], binary=True)
    curves, deviates = genotype_curves(null, data.genotypes), np.linspace(-2.5, 2.5, 9)
    nodes, (ratio, peak) = curves.nodes, curves.scaled()
    by_frequency = data.genotypes.sum(axis=0) ** (-0.3 * (name == "selection"))
    log_bf, given = [], []
    for deviate in deviates:
        size, causal = (design.effect * np.exp(0.25 * deviate) * by_frequency)[:, None], 0
        for sign, chance in ((1, truth["chance"]), (-1, truth["opposite"])):
            mass = norm.pdf(nodes, sign * size, 0.26 * size) * np.gradient(nodes, axis=1)
            causal += chance.to_numpy() * np.average(ratio, axis=1, weights=mass)
        factor = causal + (1 - truth["chance"] - truth["opposite"]).to_numpy() * np.exp(-peak)
        log_bf.append(np.bincount(gene, np.log(factor) + peak) - deviate**2 / 2 - logsumexp(-(deviates**2) / 2))
        given.append(causal / factor)
    total = logsumexp(log_bf, axis=0)
    matters = expit(logit(design.active / design.genes) + total)
    return pd.Series((np.exp(log_bf - total)[:, gene] * given).sum(axis=0) * matters[gene])


def _calibration(variants: pd.DataFrame, by: pd.Series) -> pd.DataFrame:
    groups = variants.groupby(by, observed=True)
    return pd.DataFrame(
        {"variants": groups.size(), "mean pip": groups["pip"].mean(), "causal": groups["causal"].mean()}
    )


def designs(seeds: Sequence[int]) -> Iterator[pd.DataFrame]:
    """80 genes in 16,000 people. Calibration and the coverage of 95% intervals pool plain, selection and mixed."""
    rows, pooled = [], []
    for name in (*ORDINARY, "drivers", "polygenic"):
        for seed in seeds:
            data = make(name, seed)
            study = hv.Study.from_arrays(
                data.genotypes, data.people["trait"], data.people[COVARIATES], data.annotations
            )
            fit = hv.prioritize(study, tests="burden")
            variants = data.truth[["variant_id", "causal", "effect"]].merge(fit.variants, how="left")
            found, listed = measure(variants["pip"], variants["causal"]), fit.discoveries()["variant_id"]
            row = {"design": name} | {key: found[key] for key in ("AP", "found", "sum")}
            row |= {"listed": len(listed), "false": (~listed.isin(variants["variant_id"][variants["causal"]])).sum()}
            if name != "polygenic":
                row["AP, told the generator"] = measure(told_the_generator(data, name), variants["causal"])["AP"]
            rows.append(row | {"sampled": fit.info["diagnostics"]["method"] == "nuts"})
            pooled += [variants.dropna(subset="pip")] * (name in ORDINARY)
    table = pd.DataFrame(rows).groupby("design", sort=False).mean()
    yield table.assign(false=table["false"] / table["listed"])
    variants = pd.concat(pooled, ignore_index=True)
    yield _calibration(variants, pd.cut(variants["pip"], BANDS))
    yield _calibration(variants, pd.cut(variants["mac"], ALLELES))
    covered = np.exp(variants["effect"]).between(variants["or_lower"], variants["or_upper"])
    yield covered.groupby(pd.cut(variants["pip"], BANDS), observed=True).mean().to_frame("interval covers")


def sets(seeds: Sequence[int]) -> Iterator[pd.DataFrame]:
    """How many 95% credible sets hold a causal variant, in studies whose variants share haplotypes."""
    holds = []
    for name in ("loss of function", "rare disease, large effects", "two drivers a gene", "quantitative"):
        for seed in seeds:
            study, causal = architectures.simulate(architectures.ARCHITECTURES[name], seed)
            variants = study.variants[["variant_id"]].assign(causal=causal)
            variants = variants.merge(hv.prioritize(study, tests="burden").variants)
            holds += variants.groupby("credible_set")["causal"].any().tolist()
    yield pd.DataFrame({"sets": len(holds), "hold a causal variant": np.mean(holds)}, ["credible sets"])


def chance(seeds: Sequence[int]) -> Iterator[pd.DataFrame]:
    """The probability of the top gene in a screen of 20,000 null genes, as counts of 12 variants each."""
    probabilities, size = [], 240_000
    for seed in seeds:
        rng = np.random.default_rng(seed)
        carriers = np.minimum((3 / rng.random(size)).astype(int), 150)
        cases = rng.binomial(carriers, 0.25)
        table = pd.DataFrame({"variant_id": np.arange(size).astype(str), "gene": (np.arange(size) // 12).astype(str)})
        table = table.assign(cases=cases, controls=carriers - cases, cadd=rng.normal(20, 9, size))
        study = hv.load_counts(table, cases=4000, controls=12_000)
        genes = hv.screen(study, tests="burden,acatv").genes
        probabilities.append(hv.finemap(study, genes["gene"][genes["p"].idxmin()]).genes["probability"].item())
    yield pd.DataFrame({"probability": probabilities}, pd.Index(seeds, name="seed")).T


def real(seeds: Sequence[int]) -> Iterator[pd.DataFrame]:
    """PRNP in 10,460 cases of prion disease and 60,706 controls (Minikel et al. 2016)."""
    if "HIERVAR_VALIDATION_DATA" not in os.environ:
        yield pd.DataFrame({"": ["needs real data; set HIERVAR_VALIDATION_DATA"]}, ["not run"])
        return
    file = Path(os.environ["HIERVAR_VALIDATION_DATA"], "realdata/prnp_counts/prnp_counts.tsv")
    variants = hv.finemap(hv.load_counts(file, cases=10_460, controls=60_706), seed=seeds[0]).variants
    pip = variants["pip"].set_axis(variants["variant_id"].str.removeprefix("PRNP:"))
    figures = {
        "G54S, benign": pip["G54S"],
        "L234F, in 29 controls": pip["L234F"],
        "sum over variants seen only in controls": variants["pip"][variants["case_carriers"] == 0].sum(),
        "largest of the early stops": pip[["R37X", "Q75X", "G131X"]].max(),
        "smallest of the known alleles": pip[["P102L", "A117V", "D178N", "E200K", "V210I", "V180I", "M232R"]].min(),
    }
    yield pd.Series(figures).to_frame("pip")


PARTS = {part.__name__: part for part in (designs, sets, chance, real)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--repeats", type=int, default=8)
    options = parser.parse_args()
    print(f"Seeds from {options.seed}; figures are means over {options.repeats}.")
    for name in options.parts or PARTS:
        print(f"\n{name}: {PARTS[name].__doc__}")
        for table in PARTS[name](range(options.seed, options.seed + options.repeats)):
            print(table.to_string(float_format="{:.3g}".format), flush=True)
