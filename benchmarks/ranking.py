"""How well hiervar ranks causal variants, and whether its probabilities mean what they say.

python benchmarks/ranking.py [one-gene many-genes ...] [--data ../shared]
"""

import argparse
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from architectures import ARCHITECTURES, simulate
from measures import measure
from sklearn.metrics import roc_auc_score

import hiervar as hv

SCORES = ["consequence", "cadd", "alphamissense", "phylop", "gc_content", "dnase"]


def causal_in(fit: hv.Fit, folder: Path, trait: str, variants: pd.DataFrame) -> pd.DataFrame:
    """Return every variant of the set with its result, if it has one, and its truth."""
    truth = pd.read_csv(folder / "truth.tsv", sep="\t")
    table = variants[["variant_id"]].merge(fit.variants, how="left")
    return table.assign(causal=table["variant_id"].isin(truth.loc[truth["trait"] == trait, "variant_id"]))


def one_gene(data: Path) -> pd.DataFrame:
    folder, rows = data / "benchmarks/ranking/one-gene", []
    phenotypes = pd.read_csv(folder / "phenotypes.tsv.gz", sep="\t")
    for trait in phenotypes.columns[1:]:
        files = {"genotypes": folder / "cohort.vcf.gz", "annotations": folder / "annotations.tsv"}
        study = hv.load(**files, phenotypes=phenotypes[["sample", trait]], trait=trait, max_maf=0.05)
        default, normal = (
            causal_in(hv.finemap(study, prior=prior), folder, trait, study.variants)
            for prior in ("spike_slab", "normal")
        )
        rankings = {"hiervar": default["pip_given_gene"], "hiervar, normal prior": normal["z"], "CADD": default["cadd"]}
        for method, values in rankings.items():
            found = measure(values, default["causal"], probabilities=method == "hiervar")
            rows.append({"method": method, f"AUC at {trait[2:].split('_')[0]}": found["AUC"], **found})
    return pd.DataFrame(rows).groupby("method", sort=False).mean()


def many_genes_study(data: Path, trait: str, change: Callable[..., None] | None = None) -> hv.Study:
    folder = data / "benchmarks/ranking/many-genes"
    phenotypes, annotations = (
        pd.read_csv(folder / f"{name}.tsv.gz", sep="\t") for name in ("phenotypes", "annotations")
    )
    if change:
        change(phenotypes, annotations)
    files = {"genotypes": folder / "cohort.pgen", "phenotypes": phenotypes, "annotations": annotations}
    return hv.load(**files, trait=trait, covariates=["age", "sex", "ancestry"])


def many_genes(data: Path) -> pd.DataFrame:
    noise, rng, rows = [f"noise{number}" for number in range(10)], np.random.default_rng(1), []

    def add_noise(phenotypes: pd.DataFrame, annotations: pd.DataFrame) -> None:
        annotations[noise] = rng.normal(size=(len(annotations), len(noise)))

    for trait in ("disease1", "disease2", "disease3", "disease4"):
        study = many_genes_study(data, trait, add_noise)
        for method, scores in {
            "all scores": SCORES,
            "CADD only": ["cadd"],
            "ten noise scores more": SCORES + noise,
        }.items():
            start = time.process_time()
            fit = hv.prioritize(study, scores=scores)
            seconds = time.process_time() - start
            table = causal_in(fit, data / "benchmarks/ranking/many-genes", trait, study.variants)
            rows.append({"method": method, **measure(table["pip"], table["causal"]), "CPU s": seconds})
    return pd.DataFrame(rows).groupby("method", sort=False).mean()


def permuted(data: Path) -> pd.DataFrame:
    rng, largest = np.random.default_rng(1), []

    def shuffle(phenotypes: pd.DataFrame, annotations: pd.DataFrame) -> None:
        phenotypes["shuffled"] = rng.permutation(phenotypes[f"disease{1 + len(largest) % 4}"])

    for _ in range(20):
        largest.append(hv.prioritize(many_genes_study(data, "shuffled", shuffle), scores=SCORES).variants["pip"].max())
    summary = {"runs with no pip above 0.5": sum(pip <= 0.5 for pip in largest), "largest pip": max(largest)}
    return pd.DataFrame(summary, ["20 permuted traits"])


def real_counts(data: Path) -> pd.DataFrame:
    rows = {}
    for gene, scores in (("brca1", ["cadd", "consequence"]), ("brca1", None), ("rad51c", None)):
        table = pd.read_csv(data / f"realdata/counts_with_truth/{gene}_counts_truth.tsv", sep="\t")
        table = table.rename(columns={"pos_grch38": "pos"}).drop(columns="pos_grch37")
        inputs = table.drop(columns=table.filter(regex="truth|sge_|clinvar").columns)
        study = hv.load_counts(
            inputs, cases=60466, controls=53461, case_column="cases_all", control_column="controls_all"
        )
        fit = hv.finemap(study, scores=scores)
        labelled = table[["pos", "ref", "alt", "truth"]].dropna().merge(fit.variants, how="left")
        name = f"{gene.upper()}: {', '.join(fit.info['scores'])}"
        rows[name] = {"AUC": roc_auc_score(labelled["truth"], labelled["pip"].fillna(-1))}
    return pd.DataFrame(rows).T


def architectures(data: Path) -> pd.DataFrame:
    rows = []
    for (name, model), seed in product(ARCHITECTURES.items(), (101, 102, 103)):
        study, causal = simulate(model, seed)
        fit = hv.prioritize(study)
        table = study.variants[["variant_id"]].assign(causal=causal).merge(fit.variants, how="left")
        significant = table["gene"].isin(fit.genes.loc[fit.genes["q"] < 0.05, "gene"])
        simple = measure(table["cadd"] + 100 * significant, table["causal"], probabilities=False)
        simple = {f"{key}: significant genes, then CADD": simple[key] for key in ("AP", "found")}
        rows.append({"architecture": name, **measure(table["pip"], table["causal"]), **simple})
    return pd.DataFrame(rows).groupby("architecture", sort=False).mean()


PARTS = {
    "one-gene": one_gene,
    "many-genes": many_genes,
    "permuted": permuted,
    "real-counts": real_counts,
    "architectures": architectures,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        print(f"\n{name}\n{PARTS[name](arguments.data).round(3).to_string(na_rep='')}", flush=True)


if __name__ == "__main__":
    main()
