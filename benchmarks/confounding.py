"""False genes and lost signal under relatives, batches, ancestry and missing calls, at the defaults.

python benchmarks/confounding.py [nulls exomes panels signal real level speed] [--seed N] [--repeats N]

Seeds run from --seed, which by default is drawn afresh and printed. `real` runs only if HIERVAR_VALIDATION_DATA names
the folder of real data that validation/README.md describes.
"""

import argparse
import os
import secrets
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from make_hard_sets import HardSet, make
from measures import measure
from scipy.optimize import brentq
from scipy.sparse import block_diag, csc_array, csr_array, eye_array
from scipy.special import expit
from scipy.stats import chi2

import hiervar as hv

COVARIATES = ["age", "sex", "pc1"]
# A design's name, how it is given to hiervar, and changes to the design.
FLAWS = {
    "relatives, quantitative": ("relatives_quantitative_null", "genotypes", {"related": 0.5}),
    "families recruited through cases": ("relatives_ascertained_null", "genotypes", {}),
    "batch": ("batch_null", "genotypes", {}),
    "batch, as counts": ("batch_null", "counts", {}),
    "high-risk population": ("stratified", "genotypes", {"active": 0}),
    "calls missing in controls": ("missing_null", "genotypes", {}),
    "no flaw": ("null", "genotypes", {}),
}
RELATIVES = ("relatives", "relatives_quantitative", "relatives_ascertained")
CLEAN = ("plain", "selection", "drivers", "mixed", "polygenic")


def as_study(data: HardSet, form: str) -> hv.Study:
    """`form` is "genotypes", "counts", "with kinship", "unchecked", or "population known" for a covariate of it."""
    people = data.people.set_index("id")
    if form == "counts":
        return hv.load_counts(data.counts(), cases=people["trait"].sum(), controls=(1 - people["trait"]).sum())
    calls = data.genotypes if data.missing is None else csc_array(data.genotypes + data.missing * np.nan)
    kinship = {"with kinship": data.kinship, "unchecked": None}.get(form, "auto")
    covariates = people[COVARIATES]
    if form == "population known":  # the generator puts the high-risk population first
        covariates = covariates.assign(isolate=(np.arange(len(people)) < 0.04 * len(people)).astype(int))
    return hv.Study.from_arrays(calls, people["trait"], covariates, data.annotations, kinship=kinship)


def judge(data: HardSet, form: str) -> dict[str, float]:
    fit = hv.prioritize(as_study(data, form), background=None if form == "unchecked" else "auto")
    truth = data.truth.merge(fit.variants[["variant_id", "pip"]], how="left")
    causal = truth[truth["causal"]]
    null_genes = fit.genes[~fit.genes["gene"].isin(causal["gene"])]
    false_genes = (null_genes["probability"] > 0.9).sum()
    figures = {"false genes": false_genes, "most false genes": false_genes}
    if causal.empty:
        inflation = chi2.isf(null_genes["p"].median(), 1) / chi2.median(1)
        return figures | {"sum of pip": truth["pip"].sum(), "median chi-square": inflation}
    ranking, listed = measure(truth["pip"], truth["causal"]), fit.discoveries()["variant_id"]
    figures |= {name: ranking[name] for name in ("AP", "found", "sum")}
    return figures | {"listed": len(listed), "listed, false": (~listed.isin(causal["variant_id"])).sum()}


def over_seeds(studies: dict[str, tuple[str, str, dict]], seeds: Sequence[int], **size: int) -> pd.DataFrame:
    rows = {}
    for label, (name, form, changes) in studies.items():
        each = pd.DataFrame([judge(make(name, seed, **changes, **size), form) for seed in seeds])
        rows[label] = each.mean().to_dict() | {"most false genes": each["most false genes"].max()}
    return pd.DataFrame(rows).T


def nulls(seeds: Sequence[int]) -> pd.DataFrame:
    """800 genes, none of which matters, and no kinship given."""
    return over_seeds(FLAWS, seeds, genes=800)


def exomes(seeds: Sequence[int]) -> pd.DataFrame:
    """The same with 5,000 genes, for one seed."""
    return over_seeds({label: FLAWS[label] for label in ("relatives, quantitative", "batch")}, seeds[:1], genes=5000)


def panels(seeds: Sequence[int]) -> pd.DataFrame:
    """A batch effect in a few genes, none of which matters."""
    return over_seeds({f"{genes} genes": ("batch_null", "counts", {"genes": genes}) for genes in (8, 15, 30)}, seeds)


def real(seeds: Sequence[int]) -> pd.DataFrame:
    """What the checks cost two real studies."""
    if "HIERVAR_VALIDATION_DATA" not in os.environ:
        return pd.DataFrame({"": ["needs real data; set HIERVAR_VALIDATION_DATA"]}, ["not run"])
    folder, rows = Path(os.environ["HIERVAR_VALIDATION_DATA"], "realdata"), {}
    als = {"genotypes": folder / "rvat_als/rvatData.vcf.gz", "phenotypes": folder / "rvat_als/rvatData.pheno.gz"}
    columns = {"case_column": "cases_all", "control_column": "controls_all"}
    bridges = hv.load_counts(folder / "bridges_counts/bridges_counts.tsv.gz", cases=60466, controls=53461, **columns)
    for label, check in (("", "auto"), (", unchecked", None)):
        studies = {"ALS": hv.load(**als, trait="pheno", covariates="sex,PC1-PC4", kinship=check), "BRIDGES": bridges}
        for name, study in studies.items():
            fit = hv.prioritize(study, background=check)
            rows[name + label] = {"listed": len(fit.discoveries()), "genes": (fit.genes["probability"] > 0.9).sum()}
    return pd.DataFrame(rows).T.sort_index()


def signal(seeds: Sequence[int]) -> pd.DataFrame:
    """80 genes, some of which matter. "unchecked" turns the search for relatives and the background off."""
    four_genes = {
        "batch": ("batch", "genotypes", {}),
        "batch, without the artefact": ("batch", "genotypes", {"artefact": ""}),
        "stratified": ("stratified", "genotypes", {}),
        "stratified, population known": ("stratified", "population known", {}),
    }
    forms = [(name, form) for name in RELATIVES for form in ("with kinship", "genotypes")]
    forms += [(name, form) for name in CLEAN for form in ("genotypes", "unchecked")]
    others = {f"{name}, {form}": (name, form, {}) for name, form in forms}
    more_seeds = range(seeds[0], seeds[0] + 4 * len(seeds))  # with four genes that matter, one study says little
    table = pd.concat([over_seeds(four_genes, more_seeds), over_seeds(others, seeds)])
    return table.assign(**{"false share of list": table.pop("listed, false") / table.pop("listed")})


def kinship_matrix(data: HardSet) -> csr_array:
    ids, pairs = pd.Index(data.people["id"]), data.kinship
    upper = csr_array(
        (pairs["kinship"], (ids.get_indexer(pairs["id1"]), ids.get_indexer(pairs["id2"]))), (len(ids),) * 2
    )
    return upper + upper.T


def level(seeds: Sequence[int]) -> pd.DataFrame:
    """How often the default p is at most 1e-4, over 1e-4: everyone in families, 5% cases, heritability 0.5."""
    data, rng = make("relatives_null", seeds[0], genes=400, related=1.0), np.random.default_rng(seeds[0])
    relationship = csr_array(2 * kinship_matrix(data) + eye_array(len(data.people)))
    families = data.people.groupby("family").indices.values()
    root = block_diag(
        [csr_array(np.linalg.cholesky(relationship[rows][:, rows].toarray())) for rows in families], "csr"
    )
    tables = []
    for _ in range(15 * len(seeds)):
        eta = 0.3 * (data.people["age"] - 55) / 9 + np.pi / np.sqrt(3) * root @ rng.normal(size=root.shape[0])
        risk = expit(eta + brentq(lambda intercept, eta=eta: expit(eta + intercept).mean() - 0.05, -20, 20))
        data.people["trait"] = (rng.random(len(risk)) < risk).astype(int)
        scan = hv.screen(as_study(data, "with kinship"), tests="score,binomirare,burden,skat", background=None)
        band = pd.cut(scan.variants["carriers"], [0, 1, 3, 10, 89, np.inf], labels=["1", "2-3", "4-10", "11-89", "90+"])
        tables += [scan.variants[["p", "p_score", "p_binomirare"]].assign(carriers=label) for label in (band, "any")]
        tables.append(scan.genes[["p"]].assign(carriers="genes"))
    tests = pd.concat(tables).groupby("carriers", sort=False)
    shares = tests.agg(lambda p: (p.dropna() <= 1e-4).mean() / 1e-4)
    return shares.assign(**{"p at 1e-3": tests["p"].agg(lambda p: (p <= 1e-3).mean() / 1e-3), "tests": tests.size()})


def speed(seeds: Sequence[int]) -> pd.DataFrame:
    """CPU seconds, the least of three: the null model of 100,000 people, 30% related, and runs of 800 genes."""

    def seconds(work: object) -> float:
        times = []
        for _ in range(3):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
        return min(times)

    data = make("relatives_null", seeds[0], people=100_000, related=0.3, genes=1)
    trait, covariates, kinship = data.people["trait"], data.people[COVARIATES], kinship_matrix(data)
    rows = {"null model": seconds(lambda: hv.association.fit_null(trait, covariates, binary=True, kinship=kinship))}
    related, unrelated = (make("relatives", seeds[0], genes=800, related=share) for share in (0.4, 0.0))
    rows["run with relatives, found"] = seconds(lambda: hv.prioritize(as_study(related, "genotypes"), jobs=1))
    rows["run without relatives"] = seconds(lambda: hv.prioritize(as_study(unrelated, "genotypes"), jobs=1))
    rows["the same, unchecked"] = seconds(
        lambda: hv.prioritize(as_study(unrelated, "unchecked"), background=None, jobs=1)
    )
    return pd.Series(rows, name="CPU s").to_frame()


PARTS = {part.__name__: part for part in (nulls, exomes, panels, signal, real, level, speed)}

if __name__ == "__main__":
    from threadpoolctl import threadpool_limits

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--repeats", type=int, default=4)
    options = parser.parse_args()
    threadpool_limits(1)
    print(f"Seeds from {options.seed}; figures are means over {options.repeats}.")
    for name in options.parts or PARTS:
        table = PARTS[name](range(options.seed, options.seed + options.repeats))
        print(f"\n{name}: {PARTS[name].__doc__}\n{table.to_string(float_format='{:.3g}'.format)}", flush=True)
