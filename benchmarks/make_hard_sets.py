"""Seeded exome studies that break the assumptions of a spike-and-slab model on functional scores.

    python benchmarks/make_hard_sets.py [FOLDER [NAME ...]] [--seed 1]

This writes VCF and TSV files, by default in build/benchmarks/hard-sets. `make(name, seed)` returns a study in memory.
Every gene has a mechanism and damaging variants, which the scores see through noise; only some genes affect the trait.
"""

import argparse
import gzip
import zlib
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.optimize import brentq
from scipy.sparse import block_diag, csc_array, hstack, triu
from scipy.special import expit, logit

FOLDER = Path(__file__).resolve().parents[1] / "build" / "benchmarks" / "hard-sets"


@dataclass(frozen=True)
class Design:
    """The size of a study, how its genes act, and what is wrong with it."""

    mechanisms: tuple[str, ...] = ("plain",)  # taken in turn by the genes that matter
    people: int = 16_000
    genes: int = 80
    active: int = 12  # genes that matter
    effect: float = 1.3  # median over genes: a log odds ratio, or standard deviations
    cases: float | None = 0.25  # None for a quantitative trait
    related: float = 0.0  # share of people in families; if any, a polygenic background has heritability 0.5
    ascertained: bool = False  # families have two or more cases, and everyone else is a control
    artefact: str = ""  # "batch", "missing" or "stratified"


_FAMILIES = Design(related=0.4, effect=1.9)
DESIGNS = {
    "plain": Design(),  # a control, near the model's assumptions
    "quantitative": Design(cases=None, effect=0.7),
    "selection": Design(("selection",), effect=2.4),
    "drivers": Design(("drivers",), effect=1.8),
    "mixed": Design(("truncating", "domains", "two_signs"), active=15, effect=1.7),
    "relatives": _FAMILIES,
    "relatives_null": replace(_FAMILIES, active=0),
    "relatives_quantitative": replace(_FAMILIES, cases=None, effect=0.7),
    "relatives_quantitative_null": replace(_FAMILIES, cases=None, active=0),
    "relatives_ascertained": replace(_FAMILIES, cases=0.05, ascertained=True, active=6),
    "relatives_ascertained_null": replace(_FAMILIES, cases=0.05, ascertained=True, active=0),
    "batch": Design(active=4, cases=0.4, artefact="batch"),
    "batch_null": Design(active=0, cases=0.4, artefact="batch"),
    "missing_null": Design(active=0, cases=0.4, artefact="missing"),
    "stratified": Design(active=4, cases=0.15, artefact="stratified"),
    "recessive": Design(("recessive",)),
    "null": Design(active=0),
    "polygenic": Design(active=40, effect=0.15, cases=None),
    "weak": Design(people=10_000, genes=1, active=1, effect=0.7),
    "weak_null": Design(people=10_000, genes=1, active=0),
}
# A pedigree lists each member's parents (none for a founder), and the first member who is sequenced.
type Pedigree = tuple[list[tuple[int, ...]], int]
type Families = list[tuple[Pedigree, int]]  # how many there are of each pedigree
SINGLE: Pedigree = ([()], 0)
SIBSHIP: Pedigree = ([(), ()] + [(0, 1)] * 4, 2)
GENERATIONS: Pedigree = ([()] * 4 + [(0, 1)] * 2 + [(2, 4)] * 3 + [(3, 5)] * 3, 0)
CLASSES = np.array(["stop_gained", "missense_variant", "synonymous_variant"])
SHIFT, NOISE = np.array([1.6, 1.1]), np.array([[1, 0.6], [0.6, 1]])  # AUC 0.87 for AlphaMissense, 0.78 for CADD


@dataclass(frozen=True)
class HardSet:
    """`truth` has `causal`, `effect` (marginal log odds ratio, or residual SDs; NaN if recessive), `active` and
    `mechanism`. For an oracle, a variant of an active gene has about the effect `size` with probability `chance`, and
    minus that with probability `opposite`."""

    genotypes: csc_array  # people x variants; a missing call is 0
    people: pd.DataFrame  # id, trait, age, sex, pc1, and family, which is not a covariate
    annotations: pd.DataFrame
    truth: pd.DataFrame
    kinship: pd.DataFrame | None = None
    missing: csc_array | None = None

    def counts(self) -> pd.DataFrame:
        """Return the annotations with the carriers among cases and controls."""
        carriers, y = (self.genotypes > 0).T.astype(int), self.people["trait"].to_numpy()
        return self.annotations.assign(cases=carriers @ y, controls=carriers @ (1 - y))


def _kinship(pedigree: Pedigree) -> np.ndarray:
    members, first = pedigree
    phi = np.eye(len(members)) / 2
    for i, parents in enumerate(members):
        if parents:
            phi[i, :i] = phi[:i, i] = phi[list(parents), :i].mean(axis=0)
    return phi[first:, first:]


def _drop(families: Families, rng: Generator) -> tuple[np.ndarray, int]:
    """Drop one locus through the pedigrees. Returns each person's two founder haplotypes, and how many there are."""
    parts, used = [], 0
    for (members, first), n in families:
        own = np.empty((n, len(members), 2), int)
        for i, parents in enumerate(members):
            if parents:
                own[:, i] = own[np.arange(n)[:, None], list(parents), rng.integers(2, size=(n, 2))]
            else:
                own[:, i] = used + np.arange(2 * n).reshape(n, 2)
                used += 2 * n
        parts.append(own[:, first:].reshape(-1, 2))
    return np.concatenate(parts), used


def _gene(number: int, count: np.ndarray, mechanism: str, effect: float, rng: Generator) -> pd.DataFrame:
    """Annotate variants with these allele counts, and say what each would do if the gene mattered."""
    n = len(count)
    bases = 21 * n
    kind = rng.choice(3, n, p=[0.07, 0.61, 0.32])
    base = np.sort(rng.choice(bases, n, replace=False))
    missense, place = kind == 1, base / bases
    size = np.full(n, effect * rng.lognormal(0, 0.25))
    odds = np.array([logit(0.9), rng.normal(logit(0.25), 0.5), -30])[kind]
    acts = np.ones(n, bool)
    if mechanism == "selection":
        odds = odds + 0.7 - 1.3 * np.log(count)
        size = size * count**-0.3
    elif mechanism == "truncating":
        acts = kind == 0
    elif mechanism == "domains":
        centres = rng.uniform(0.1, 0.9, rng.integers(1, 3))
        acts = missense & (np.abs(place[:, None] - centres).min(axis=1) < 0.125 / len(centres))
        odds = np.where(acts, logit(0.7), odds)
    damaging = rng.random(n) < expit(odds)
    seen = damaging[:, None] * SHIFT + rng.multivariate_normal([0, 0], NOISE, n)
    weights = np.linalg.solve(NOISE, SHIFT)
    believed = expit(odds + missense * (seen - SHIFT / 2).dot(weights))
    sign, chance, opposite = 1.0 * (damaging & acts), believed * acts, np.zeros(n)
    if mechanism == "two_signs":
        sign[missense & ~damaging & (rng.random(n) < 0.2)] = -1
        opposite = 0.2 * missense * (1 - believed)
    elif mechanism == "drivers":
        weight = missense * (count >= min(8, count[missense].max())) * (1 + 2 * believed)
        k = min(rng.integers(1, 4), np.count_nonzero(weight))
        sign = np.zeros(n)
        sign[rng.choice(n, k, replace=False, p=weight / weight.sum())] = 1
        chance = np.minimum(k * weight / weight.sum(), 0.99)
    cadd = np.choose(kind, [rng.normal(37, 4, n), 19 + 6 * seen[:, 1], rng.normal(7, 5, n)]).clip(0, 60)
    return pd.DataFrame({
        "chrom": str(1 + number // 5 % 22), "pos": 1_000_000 * (1 + number % 5 + number // 110 * 5) + base,
        "ref": "C", "alt": "T", "gene": f"GENE{number + 1:03}", "consequence": CLASSES[kind],
        "protein_position": base // 3 + 1,
        "cadd": cadd.round(2), "alphamissense": np.where(missense, expit(1.6 * seen[:, 0] - 1.9).round(4), np.nan),
        "effect": sign * size * rng.lognormal(-0.03, 0.25, n), "mechanism": mechanism,
        "chance": chance, "opposite": opposite, "size": size,
    })  # fmt: skip


def _add_biallelic_cases(dosage: csc_array, table: pd.DataFrame, y: np.ndarray, rng: Generator) -> csc_array:
    """As in a collection of a rare disease, each gene explains 6 to 25 cases, three in ten by autozygosity."""
    dosage, alleles = dosage.tolil(), dosage.sum(axis=0)
    for rows in table[table["effect"] != 0].groupby("gene").groups.values():
        load = dosage[:, rows].sum(axis=1)
        y[load >= 2] = 1
        for person in rng.choice(np.flatnonzero((y == 1) & (load == 0)), rng.integers(6, 26), replace=False):
            pair = rng.choice(rows, 2, p=alleles[rows] / alleles[rows].sum())
            for variant in pair[[0, 0]] if rng.random() < 0.3 else pair:
                dosage[person, variant] += 1
    return csc_array(dosage)


def _genotypes(
    design: Design, families: Families, isolate: np.ndarray, rng: Generator
) -> tuple[csc_array, pd.DataFrame]:
    """Return the dosages, and each variant's annotations and effect."""
    n = len(isolate)
    chosen = rng.permutation(design.genes)[: design.active]
    active = dict(zip(chosen, cycle(design.mechanisms)))
    columns, tables = [], []
    for gene in range(design.genes):
        if gene % 5 == 0:  # the five genes of a chromosome are inherited together
            own, founders = _drop(families, rng)
            holds = csc_array((np.ones(2 * n, np.int8), (np.repeat(np.arange(n), 2), own.ravel())), (n, founders))
        size = int(max(20, rng.lognormal(4.25, 0.5)) * (n / design.people) ** 0.65)
        count = (1 / rng.uniform(1 / (0.009 * founders), 1, size)).astype(int)  # half are singletons
        private = rng.random(size) < 0.1 * (design.artefact == "stratified")  # these have drifted up in the isolate
        count = np.where(private, np.minimum(count * rng.integers(1, 8, size), 100), count)
        pools = np.where(private, 2 * isolate.sum(), founders)
        haplotypes = [rng.choice(pool, alleles, replace=False) for pool, alleles in zip(pools, count, strict=True)]
        entries = np.concatenate(haplotypes), np.repeat(np.arange(size), count)
        columns.append(holds @ csc_array((np.ones(count.sum(), np.int8), entries), (founders, size)))
        mechanism = active.get(gene) or rng.choice(design.mechanisms)
        tables.append(_gene(gene, count, mechanism, design.effect, rng).assign(active=gene in active))
    table = pd.concat(tables, ignore_index=True)
    table["effect"] *= table["active"]
    return csc_array(hstack(columns)), table


def _trait(
    design: Design, families: Families, isolate: np.ndarray, known: np.ndarray, genetic: np.ndarray, rng: Generator
) -> tuple[np.ndarray, float]:
    """Return the trait, and the factor by which the variants' effects exceed their marginal ones."""
    roots = [(np.linalg.cholesky(2 * _kinship(pedigree)), count) for pedigree, count in families]
    polygenic = np.concatenate([(rng.normal(size=(count, len(root))) @ root.T).ravel() for root, count in roots])
    spread = bool(design.related) * (1.0 if design.cases is None else np.pi / np.sqrt(3))
    hidden = spread * polygenic + 1.8 * isolate
    if design.cases is None:
        residual = genetic + (hidden + rng.normal(size=len(known))) / np.hypot(1, spread)
        return (known + residual).round(4), residual.std()
    eta = known + hidden + genetic
    intercept = brentq(lambda shift: expit(eta + shift).mean() - design.cases, -20, 20)
    case = rng.random(len(known)) < expit(eta + intercept)
    return case.astype(int), np.sqrt(1 + 0.346 * spread**2)


def _lose_calls(
    design: Design, dosage: csc_array, gene: np.ndarray, y: np.ndarray, rng: Generator
) -> tuple[csc_array, csc_array | None]:
    """Return the dosages that the design's artefact leaves, and any missing calls."""
    if design.artefact == "batch":  # detection is 10-30% higher in cases, whatever the class
        ratio = np.repeat(rng.uniform(1.1, 1.3, design.genes)[gene], np.diff(dosage.indptr))
        dosage.data[(y[dosage.indices] == 0) & (rng.random(dosage.nnz) > 1 / ratio)] = 0
    elif design.artefact == "missing":  # a quarter of the genes are poorly covered in controls
        poor = (rng.random(design.genes) < 0.25)[gene] * rng.uniform(0.05, 0.14, len(gene))
        controls = np.flatnonzero(y == 0)
        lost = [rng.choice(controls, int(share * len(controls)), replace=False) for share in poor]
        entries = np.concatenate(lost), np.repeat(np.arange(len(gene)), [len(each) for each in lost])
        missing = csc_array((np.ones(len(entries[0]), bool), entries), dosage.shape)
        return csc_array(dosage - dosage * missing), missing
    return dosage, None


def _related_pairs(blocks: list[np.ndarray], ids: np.ndarray, kept: np.ndarray) -> pd.DataFrame:
    """List the relatives among the people who are kept, from each family's kinship matrix."""
    kinship = block_diag([csc_array(blocks[0]), *blocks[1:]], "csr")  # SciPy warns unless one block is sparse
    pairs = triu(kinship[kept][:, kept], 1)
    table = pd.DataFrame({"id1": ids[kept][pairs.row], "id2": ids[kept][pairs.col], "kinship": pairs.data})
    return table[table["kinship"] > 0].reset_index(drop=True)


def make(name: str, seed: int, **changes: object) -> HardSet:
    """Simulate one study. The same name, seed and changes to its design give the same study."""
    design = replace(DESIGNS[name], **changes)
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    unrelated = round(design.people * (1 - design.related))
    in_families = round(design.people * design.related) * (10 if design.ascertained else 1)  # before recruitment
    families = [(SINGLE, unrelated), (SIBSHIP, in_families // 8), (GENERATIONS, in_families // 24)]
    blocks = [block for pedigree, count in families for block in [_kinship(pedigree)] * count]
    family = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    n = len(family)
    isolate = np.arange(n) < 0.04 * n * (design.artefact == "stratified")

    dosage, table = _genotypes(design, families, isolate, rng)
    recessive = "recessive" in design.mechanisms
    age, sex = rng.normal(size=n), rng.integers(2, size=n)
    genetic = dosage @ table["effect"].to_numpy() * (not recessive)
    y, shrink = _trait(design, families, isolate, 0.3 * age + 0.2 * sex, genetic, rng)
    table["causal"] = table["effect"] != 0
    table[["effect", "size"]] /= shrink
    if recessive:
        dosage = _add_biallelic_cases(dosage, table, y, rng)
        table.loc[table["causal"], "effect"] = np.nan
    dosage, missing = _lose_calls(design, dosage, pd.factorize(table["gene"])[0], y, rng)

    kept = np.ones(n, bool)
    if design.ascertained:
        kept = np.where(np.bincount(family)[family] == 1, y == 0, np.bincount(family, y)[family] >= 2)
    pc1 = (isolate / 0.2 + rng.normal(size=n)).round(4)  # in a stratified set, r2 with the isolate is 0.5
    ids = np.array([f"P{i:06}" for i in range(n)])
    people = pd.DataFrame({"id": ids, "trait": y, "age": (55 + 9 * age).round(1), "sex": sex, "pc1": pc1})
    people = people.assign(family=family)[kept].reset_index(drop=True)
    kinship = _related_pairs(blocks, ids, kept) if design.related else None

    dosage = csc_array(dosage[kept])
    dosage.eliminate_zeros()
    seen = np.diff(dosage.indptr) > 0
    table = table[seen].reset_index(drop=True)
    annotations = table.loc[:, :"alphamissense"]
    truth = table.loc[:, "effect":].assign(gene=table["gene"])
    truth.insert(0, "variant_id", table["chrom"] + ":" + table["pos"].astype(str) + ":C:T")
    return HardSet(dosage[:, seen], people, annotations, truth, kinship, None if missing is None else missing[:, seen])


def write(study: HardSet, folder: Path) -> None:
    """Write genotypes.vcf.gz, and the tables as TSV files."""
    folder.mkdir(parents=True, exist_ok=True)
    tables = {"phenotypes": study.people, "annotations": study.annotations, "truth": study.truth}
    tables |= {"kinship": study.kinship, "counts": study.counts() if study.people["trait"].nunique() == 2 else None}
    for name, table in tables.items():
        if table is not None:
            table.to_csv(folder / f"{name}.tsv", sep="\t", index=False)
    codes = study.genotypes if study.missing is None else csc_array(study.genotypes + 3 * study.missing)
    calls = np.array([b"\t0/0", b"\t0/1", b"\t1/1", b"\t./."])
    header = ["##fileformat=VCFv4.2", '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">']
    header += [f"##contig=<ID={chrom}>" for chrom in study.annotations["chrom"].unique()]
    header += ["\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *study.people["id"]]), ""]
    with gzip.open(folder / "genotypes.vcf.gz", "wb", compresslevel=1) as out:
        out.write("\n".join(header).encode())
        for j, v in enumerate(study.annotations.itertuples()):
            site = f"{v.chrom}\t{v.pos}\t.\t{v.ref}\t{v.alt}\t.\tPASS\t.\tGT".encode()
            out.write(site + calls[codes[:, [j]].toarray().ravel()].tobytes() + b"\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=FOLDER)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"all by default: {', '.join(DESIGNS)}")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in DESIGNS]:
        parser.error(f"There is no design {unknown[0]!r}. Choose from {', '.join(DESIGNS)}.")
    for each in arguments.names or DESIGNS:
        write(make(each, arguments.seed), arguments.folder / each)
