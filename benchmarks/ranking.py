"""How well hiervar ranks causal variants, and whether its probabilities mean what they say.

python benchmarks/ranking.py [one-gene many-genes ...] [--repeats N]

The simulated sets are in benchmarks/sets. real-counts runs only if HIERVAR_VALIDATION_DATA names a folder that holds
realdata/counts_with_truth.
"""

import argparse
import os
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
SETS = Path(__file__).parent / "sets"


def means(rows: list[dict[str, object]], by: str) -> pd.DataFrame:
    """Average the figures over traits. The causal share is that of all their variants above 0.9 together."""
    table = pd.DataFrame(rows).groupby(by, sort=False).mean()
    table["of them causal"] /= table["above 0.9"]
    return table.rename(columns={"of them causal": "share causal"})


def causal_in(fit: hv.Fit, folder: Path, trait: str, variants: pd.DataFrame) -> pd.DataFrame:
    """Return every variant of the set with its result, if it has one, and its truth."""
    truth = pd.read_csv(folder / "truth.tsv", sep="\t")
    table = variants[["variant_id"]].merge(fit.variants, how="left")
    return table.assign(causal=table["variant_id"].isin(truth.loc[truth["trait"] == trait, "variant_id"]))


def one_gene(repeats: int | None) -> pd.DataFrame:
    folder, rows = SETS / "one-gene", []
    phenotypes = pd.read_csv(folder / "phenotypes.tsv.gz", sep="\t")
    traits = phenotypes.columns[1:].to_series()
    strengths = traits.str.split("_").str[0]
    for trait in traits.groupby(strengths).head(repeats or len(traits)):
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
    return means(rows, "method")


def many_genes_study(trait: str, change: Callable[..., None] | None = None) -> hv.Study:
    folder = SETS / "many-genes"
    phenotypes, annotations = (
        pd.read_csv(folder / f"{name}.tsv.gz", sep="\t") for name in ("phenotypes", "annotations")
    )
    if change:
        change(phenotypes, annotations)
    files = {"genotypes": folder / "cohort.pgen", "phenotypes": phenotypes, "annotations": annotations}
    return hv.load(**files, trait=trait, covariates=["age", "sex", "ancestry"])


def many_genes(repeats: int | None) -> pd.DataFrame:
    noise, rng, rows = [f"noise{number}" for number in range(10)], np.random.default_rng(1), []

    def add_noise(phenotypes: pd.DataFrame, annotations: pd.DataFrame) -> None:
        annotations[noise] = rng.normal(size=(len(annotations), len(noise)))

    for trait in ("disease1", "disease2", "disease3", "disease4")[:repeats]:
        study = many_genes_study(trait, add_noise)
        for method, scores in {
            "all scores": SCORES,
            "CADD only": ["cadd"],
            "ten noise scores more": SCORES + noise,
        }.items():
            start = time.process_time()
            fit = hv.prioritize(study, scores=scores)
            seconds = time.process_time() - start
            table = causal_in(fit, SETS / "many-genes", trait, study.variants)
            rows.append({"method": method, **measure(table["pip"], table["causal"]), "CPU s": seconds})
    return means(rows, "method")


def permuted(repeats: int | None) -> pd.DataFrame:
    rng, largest = np.random.default_rng(1), []

    def shuffle(phenotypes: pd.DataFrame, annotations: pd.DataFrame) -> None:
        phenotypes["shuffled"] = rng.permutation(phenotypes[f"disease{1 + len(largest) % 4}"])

    for _ in range(20)[:repeats]:
        largest.append(hv.prioritize(many_genes_study("shuffled", shuffle), scores=SCORES).variants["pip"].max())
    summary = {"runs with no pip above 0.5": sum(pip <= 0.5 for pip in largest), "largest pip": max(largest)}
    return pd.DataFrame(summary, [f"{len(largest)} permuted traits"])


def real_counts(repeats: int | None) -> pd.DataFrame:
    data = os.environ.get("HIERVAR_VALIDATION_DATA")
    if not data:
        return pd.DataFrame({"BRIDGES": ["needs real data; set HIERVAR_VALIDATION_DATA"]}, ["not run"])
    folder = Path(data) / "realdata" / "counts_with_truth"
    if not folder.is_dir():
        raise SystemExit(f"HIERVAR_VALIDATION_DATA must hold realdata/counts_with_truth, but {data} does not.")
    rows = {}
    for gene, scores in (("brca1", ["cadd", "consequence"]), ("brca1", None), ("rad51c", None)):
        table = pd.read_csv(folder / f"{gene}_counts_truth.tsv", sep="\t")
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


def architectures(repeats: int | None) -> pd.DataFrame:
    rows = []
    for (name, model), seed in product(ARCHITECTURES.items(), (101, 102, 103)[:repeats]):
        study, causal = simulate(model, seed)
        fit = hv.prioritize(study)
        table = study.variants[["variant_id"]].assign(causal=causal).merge(fit.variants, how="left")
        significant = table["gene"].isin(fit.genes.loc[fit.genes["q"] < 0.05, "gene"])
        simple = measure(table["cadd"] + 100 * significant, table["causal"], probabilities=False)
        simple = {f"{key}: significant genes, then CADD": simple[key] for key in ("AP", "found")}
        rows.append({"architecture": name, **measure(table["pip"], table["causal"]), **simple})
    return means(rows, "architecture")


PARTS = {
    "one-gene": one_gene,
    "many-genes": many_genes,
    "permuted": permuted,
    "real-counts": real_counts,
    "architectures": architectures,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=list(PARTS), help="all by default")
    parser.add_argument("--repeats", type=int, help="at most this many simulated traits for each figure")
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        print(f"\n{name}\n{PARTS[name](arguments.repeats).round(3).to_string(na_rep='')}", flush=True)


if __name__ == "__main__":
    main()
