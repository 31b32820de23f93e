"""Recessive genes and chromosome X.

python benchmarks/inheritance.py [recessive dominant level x] [--seed N] [--repeats N]

Seeds run from --seed, which by default is drawn afresh and printed.
"""

import argparse
import secrets
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from make_hard_sets import HardSet, make
from measures import measure
from scipy.sparse import csc_array, hstack, random_array
from scipy.special import expit, logit

import hiervar as hv

COVARIATES = ["age", "sex", "pc1"]
EXOME_WIDE = 2.5e-6
ADDITIVE_TESTS = "burden,skato,acatv"


def _study(data: HardSet) -> hv.Study:
    return hv.Study.from_arrays(data.genotypes, data.people["trait"], data.people[COVARIATES], data.annotations)


def _fitted(name: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """Return the genes and the variants beside the truth, and whether each variant on the 5% list is causal."""
    data = make(name, seed)
    fit = hv.prioritize(study := _study(data))
    additive = hv.screen(study, tests=ADDITIVE_TESTS).genes.set_index("gene")["p"].rename("p_additive")
    genes = fit.genes.join(data.truth.groupby("gene")["active"].any(), on="gene").join(additive, on="gene")
    variants = data.truth[["variant_id", "causal"]].merge(fit.variants, how="left")
    return genes, variants, variants["causal"][variants["variant_id"].isin(fit.discoveries()["variant_id"])]


def _genes_found(genes: pd.DataFrame) -> dict[str, float]:
    active, found = genes[genes["active"]], genes[genes["active"] & (genes["p"] < EXOME_WIDE)]
    return {
        "genes that matter": len(active),
        "found at 2.5e-6": len(found),
        "without the test of two alleles": (active["p_additive"] < EXOME_WIDE).sum(),
        "share of those found called recessive": (found["probability_recessive"] > 0.5).mean(),
        "share of all called recessive": (active["probability_recessive"] > 0.5).mean(),
        "probability above 0.9": (active["probability"] > 0.9).sum(),
        "null genes above 0.9": (genes["probability"][~genes["active"]] > 0.9).sum(),
        "null genes with p below 0.05": (genes["p"][~genes["active"]] < 0.05).mean(),
    }


def _summary(name: str, seeds: Sequence[int]) -> pd.Series:
    genes, variants, listed = zip(*(_fitted(name, seed) for seed in seeds), strict=True)
    figures = _genes_found(pd.concat(genes))
    figures |= (
        pd.DataFrame([measure(own["pip"], own["causal"]) for own in variants])[["AP", "found", "sum"]].mean().to_dict()
    )
    figures["false share of the 5% list"] = 1 - pd.concat(listed).mean()
    likely = pd.concat(variants).query("causal and pip > 0.5 and genotype == 'heterozygous'")
    if name == "recessive":
        covers = (likely["or_if_causal_lower"] <= 1) & (likely["or_if_causal_upper"] >= 1)
        figures["heterozygote's interval covers 1, if causal"] = covers.mean()
    return pd.Series(figures)


def recessive(seeds: Sequence[int]) -> pd.DataFrame:
    """80 genes in 16,000 people, of which 12 each explain 6 to 25 cases by two alleles. Counts are totals."""
    return _summary("recessive", seeds).to_frame("recessive")


def dominant(seeds: Sequence[int]) -> pd.DataFrame:
    """Studies in which no gene is recessive."""
    return pd.DataFrame({name: _summary(name, seeds) for name in ("plain", "mixed", "drivers", "quantitative")})


def _with_autozygosity(data: HardSet, rng: np.random.Generator) -> HardSet:
    """The parents of every case are first cousins, so one of their alleles in 16 is homozygous."""
    inbred = (data.people["trait"] == 1).to_numpy()
    dosage = data.genotypes.copy()
    descent = inbred[dosage.indices] & (rng.random(dosage.nnz) < 1 / 16)
    dosage.data[descent] = 2 * rng.integers(2, size=descent.sum())
    return replace(data, genotypes=dosage)


def level(seeds: Sequence[int]) -> pd.DataFrame:
    """p_recessive in null genes: the share below each level, over that level. Each study has 400 genes."""
    rows = {}
    for name in ("null", "relatives_null", "batch_null", "relatives_quantitative_null", "consanguineous cases"):
        p = []
        for seed in seeds:
            if name.endswith("null"):
                data = make(name, seed, genes=400)
            else:
                data = _with_autozygosity(make("null", seed, genes=400), np.random.default_rng(seed))
            p += hv.screen(_study(data), tests="recessive").genes["p_recessive"].dropna().tolist()
        rows[name] = {"genes": len(p)} | {alpha: np.mean(np.array(p) < alpha) / alpha for alpha in (0.05, 0.01, 0.001)}
    return pd.DataFrame(rows).T


def _x_study(seed: int, male_share: float, female_ratio: float) -> tuple[hv.Study, np.ndarray]:
    """One gene of 40 variants in 20,000 people, with a risk of 2%. Causal variants give males an odds ratio of 25."""
    rng, people = np.random.default_rng(seed), 20_000
    male, causal = rng.random(people) < male_share, rng.random(40) < 0.35
    frequency = np.exp(rng.uniform(np.log(5e-5), np.log(2e-3), 40))
    copies = [hstack([random_array((people, 1), density=f, rng=rng) > 0 for f in frequency], "csc") for _ in range(2)]
    dosage = csc_array(copies[0] * (1 + male[:, None]) + copies[1] * ~male[:, None])
    alleles = dosage @ causal
    y = rng.random(people) < expit(logit(0.02) + np.log(np.select([alleles >= 2, alleles == 1], [25, female_ratio], 1)))
    variants = pd.DataFrame({"chrom": "X", "pos": 5_000_000 + np.arange(40), "ref": "C", "alt": "T", "gene": "G"})
    variants["cadd"] = rng.normal(19 + 6 * causal, 6)
    covariates = pd.DataFrame({"male": male * 1.0}) if male_share < 1 else None
    return hv.Study.from_arrays(dosage, y.astype(int), covariates, variants), causal


def x(seeds: Sequence[int]) -> pd.DataFrame:
    """Penetrance on X in causal variants with a pip above 0.5: its mean, and how often its interval holds the truth."""
    rows = {}
    for male_share, female_ratio in ((1, 1), (0.5, 1), (0.5, 2), (0.5, 5), (0.5, 25)):
        tables = []
        for seed in seeds:
            study, causal = _x_study(seed, male_share, female_ratio)
            fit = hv.finemap(study)
            fit.add_answers(prevalence=0.02)
            tables.append(fit.variants[causal[fit.variants["pos"] - 5_000_000] & (fit.variants["pip"] > 0.5)])
        found, row = pd.concat(tables), {}
        females = found[found["genotype"] == "heterozygous"]
        for sex, own, name, ratio in (
            ("males", found.dropna(subset="penetrance_homozygous"), "penetrance_homozygous", 25),
            ("females", females, "penetrance", female_ratio),
        ):
            truth = expit(logit(0.02) + np.log(ratio))
            covered = (own[f"{name}_lower"] <= truth + 1e-9) & (own[f"{name}_upper"] >= truth - 1e-9)
            row |= {(sex, "truth"): truth, (sex, "estimate"): own[name].mean(), (sex, "covered"): covered.mean()}
        rows["males alone" if male_share == 1 else f"females' OR {female_ratio}"] = row
    return pd.DataFrame(rows).T


PARTS = {part.__name__: part for part in (recessive, dominant, level, x)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--repeats", type=int, default=4)
    options = parser.parse_args()
    print(f"Seeds from {options.seed}; {options.repeats} studies of each kind.")
    for name in options.parts or PARTS:
        print(f"\n{name}: {PARTS[name].__doc__}")
        table = PARTS[name](range(options.seed, options.seed + options.repeats))
        print(table.to_string(float_format="{:.3g}".format), flush=True)
