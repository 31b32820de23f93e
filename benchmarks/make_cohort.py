"""Write a simulated exome-like cohort as VCF, BCF and PLINK files, with REGENIE's set files.

    python benchmarks/make_cohort.py [--samples 20000] [--genes 200] [--seed 1] [--out FOLDER]

Without --out, it writes the two cohorts of docs/validation.md in build/benchmarks, unless they are there. It needs
bgzip, tabix and plink2. Causality follows CADD closely, so use the cohorts for timing and not for ranking.

There are no relatives, multi-allelic sites, indels, dosages or sex chromosomes. The only linkage disequilibrium is
between rare pairs on one haplotype, and calls are missing at random.
"""

import argparse
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

# Genotypes are held as each variant's carrier haplotypes. Haplotype h belongs to sample h // 2.
type Indices = NDArray[np.int64]
type Floats = NDArray[np.float64]

BUILD = Path(__file__).resolve().parents[1] / "build" / "benchmarks"
STANDARD_GENES = {20_000: 200, 200_000: 40}  # by number of samples

ANCESTRIES = np.array(["POP1", "POP2", "POP3"])
ANCESTRY_SHARE = np.array([0.70, 0.20, 0.10])
CASE_SHARE = np.array([0.04, 0.06, 0.10])  # 5% overall
FST = 0.10
COMMON_SHARE = 0.025  # sites drawn from the common-variant spectrum
LINKED_SHARE = 0.04  # rare sites that ride on the previous site's haplotypes
MISSING_RATE = 0.005
RARE_AF = 0.01
CONSEQUENCES = np.array(["lof", "missense", "synonymous"])
CADD_MEAN = np.array([35.0, 20.0, 6.0])
CADD_SD = np.array([5.0, 7.0, 4.0])
ARCHITECTURES = ("burden", "mixed_sign", "single_driver", "few_drivers")


def draw_samples(rng: Generator, n: int) -> tuple[pd.DataFrame, Indices]:
    """Return the covariate table and each sample's ancestry index."""
    ancestry = rng.choice(len(ANCESTRIES), n, p=ANCESTRY_SHARE)
    ids = [f"S{i + 1:07d}" for i in range(n)]
    samples = pd.DataFrame({"FID": ids, "IID": ids, "ancestry": ANCESTRIES[ancestry]})
    samples["age"] = rng.normal(57, 8, n).clip(30, 85).round(1)
    samples["sex"] = rng.integers(0, 2, n)
    samples["study"] = rng.choice(["A", "B", "C"], n, p=[0.5, 0.3, 0.2])
    pcs = rng.normal(size=(n, 10))
    centres = np.array([[-0.5, -0.2], [1.8, -0.6], [0.0, 2.8]])
    pcs[:, :2] = centres[ancestry] + 0.15 * pcs[:, :2]
    samples[[f"PC{k}" for k in range(1, 11)]] = pcs.round(5)
    return samples, ancestry


def draw_carriers(rng: Generator, pools: list[Indices], common: bool) -> Indices:
    """Return the haplotypes that carry one variant; `pools` lists them by ancestry."""
    sizes = np.array([len(pool) for pool in pools])
    if common:  # Balding-Nichols frequencies around a log-uniform ancestral one
        ancestral = np.exp(rng.uniform(np.log(0.005), np.log(0.5)))
        scale = (1 - FST) / FST
        counts = rng.binomial(sizes, rng.beta(ancestral * scale, (1 - ancestral) * scale, len(pools)))
        counts[0] = max(counts[0], 1)
    else:  # P(count >= k) = 1/k, so half are singletons; mostly private to one ancestry
        total = min(int(1 / (1 - rng.random())), max(1, int(RARE_AF * sizes.sum())))
        counts = np.minimum(rng.multinomial(total, rng.dirichlet(ANCESTRY_SHARE)), sizes)
    return np.concatenate([rng.choice(pool, k, replace=False) for pool, k in zip(pools, counts, strict=True)])


def draw_gene(
    rng: Generator, pools: list[Indices], gene: str, chrom: int, start: int
) -> tuple[pd.DataFrame, list[Indices]]:
    """Return one gene's variant table and the carrier haplotypes of each variant."""
    m = int(np.clip(rng.lognormal(4.36, 0.7), 20, 600))
    pos = start + np.sort(rng.choice(30 * m, m, replace=False))
    ref = rng.integers(0, 4, m)
    bases = np.array(list("ACGT"))
    table = pd.DataFrame(
        {"chrom": chrom, "pos": pos, "ref": bases[ref], "alt": bases[(ref + rng.integers(1, 4, m)) % 4]}
    )
    ids = [f"{chrom}:{p}:{r}:{a}" for p, r, a in zip(pos, table["ref"], table["alt"], strict=True)]

    common = rng.random(m) < COMMON_SHARE
    carriers: list[Indices] = []
    linked_to = ["."] * m
    for j in range(m):
        if j > 0 and not (common[j] or common[j - 1]) and rng.random() < LINKED_SHARE:
            parent = carriers[-1]
            keep = int(np.ceil(len(parent) * rng.choice([1.0, 0.7])))
            carriers.append(rng.choice(parent, keep, replace=False))
            linked_to[j] = ids[j - 1]
        else:
            carriers.append(draw_carriers(rng, pools, bool(common[j])))

    kind = np.where(common, rng.choice(3, m, p=[0.01, 0.44, 0.55]), rng.choice(3, m, p=[0.08, 0.60, 0.32]))
    count = np.array([len(c) for c in carriers])
    table = table.assign(
        id=ids,
        gene=gene,
        consequence=CONSEQUENCES[kind],
        cadd_phred=rng.normal(CADD_MEAN[kind], CADD_SD[kind]).clip(0.01, 60).round(2),
        ac=count,
        af=count / sum(len(pool) for pool in pools),
        linked_to=linked_to,
    )
    return table, carriers


def draw_variants(rng: Generator, ancestry: Indices, n_genes: int) -> tuple[pd.DataFrame, list[Indices]]:
    """Spread genes over the autosomes, in genome order."""
    pools = [np.flatnonzero(np.repeat(ancestry, 2) == k) for k in range(len(ANCESTRIES))]
    n_chroms = int(np.clip(n_genes // 50, 1, 22))
    genes = [
        draw_gene(rng, pools, f"GENE{g + 1:05d}", 1 + g * n_chroms // n_genes, 50_000 * (g + 1)) for g in range(n_genes)
    ]
    variants = pd.concat([table for table, _ in genes], ignore_index=True)
    return variants, [haplotypes for _, carriers in genes for haplotypes in carriers]


def draw_truth(rng: Generator, variants: pd.DataFrame) -> pd.DataFrame:
    """Choose one causal gene per architecture; causal variants favour high CADD scores."""
    rare = variants[variants["af"] < RARE_AF]
    usable = rare[(rare["ac"] >= 15) & (rare["cadd_phred"] >= 20)]
    ranked = usable.groupby("gene").size().sort_values(ascending=False, kind="stable")
    candidates = ranked.index[: max(len(ARCHITECTURES), len(ranked) // 3)].to_numpy()
    parts = [variants.iloc[:0].assign(architecture="", log_or=0.0, beta_qt=0.0)]
    for gene, architecture in zip(rng.permutation(candidates), ARCHITECTURES, strict=False):
        if architecture.endswith(("driver", "drivers")):
            causal = usable[usable["gene"] == gene].nlargest(1 if architecture == "single_driver" else 3, "cadd_phred")
        else:
            pool = rare[rare["gene"] == gene]
            causal = pool[rng.random(len(pool)) < 1 / (1 + np.exp((23 - pool["cadd_phred"]) / 3))]
        log_or = np.clip(3.4 - 0.9 * np.log10(causal["ac"].to_numpy()), 0.5, 2.5)
        if architecture == "mixed_sign":
            log_or *= rng.choice([1, -1], len(causal), p=[0.6, 0.4])
        parts.append(causal.assign(architecture=architecture, log_or=log_or.round(3), beta_qt=(log_or / 2).round(3)))
    return pd.concat(parts).sort_index()


def add_traits(
    rng: Generator, samples: pd.DataFrame, ancestry: Indices, truth: pd.DataFrame, carriers: list[Indices]
) -> None:
    """Add the binary trait `case` and the quantitative trait `qt` to `samples`."""
    n = len(samples)

    def genetic_value(effect: str) -> Floats:
        value = np.zeros(n)
        for j, beta in zip(truth.index, truth[effect], strict=True):
            np.add.at(value, carriers[j] // 2, beta)
        return value

    shared = (0.04 * (samples["age"] - 57) + 0.3 * samples["sex"] + 0.2 * (samples["study"] == "B")).to_numpy()
    logit = shared + genetic_value("log_or")
    for _ in range(20):  # move each ancestry's intercept until its case share is on target
        risk = 1 / (1 + np.exp(-logit))
        logit += np.log(CASE_SHARE[ancestry] / pd.Series(risk).groupby(ancestry).transform("mean").to_numpy())
    samples.insert(2, "case", (rng.random(n) < 1 / (1 + np.exp(-logit))).astype(int))
    qt = 0.5 * shared + 0.3 * ancestry + genetic_value("beta_qt") + rng.normal(size=n)
    samples.insert(3, "qt", qt.round(5))


def write_genotypes(
    rng: Generator, out: Path, samples: pd.DataFrame, variants: pd.DataFrame, carriers: list[Indices]
) -> None:
    """Stream the same calls to cohort.vcf.gz and cohort.bed, one variant at a time."""
    n = len(samples)
    vcf_text = np.frombuffer(b"\t0/0\t0/1\t1/1\t./.", dtype=np.uint32)  # by call; 3 is missing
    bed_bits = np.array([0b11, 0b10, 0b00, 0b01], dtype=np.uint8)
    header = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={c}>" for c in variants["chrom"].unique()),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples["IID"]]),
    ]
    with (
        open(out / "cohort.bed", "wb") as bed,
        open(out / "cohort.vcf.gz", "wb") as vcf,
        subprocess.Popen(["bgzip", "-c"], stdin=subprocess.PIPE, stdout=vcf) as bgzip,
    ):
        assert bgzip.stdin is not None
        bgzip.stdin.write(("\n".join(header) + "\n").encode())
        bed.write(b"\x6c\x1b\x01")
        for v, haplotypes in zip(variants.itertuples(), carriers, strict=True):
            calls = np.zeros(n, dtype=np.uint8)
            np.add.at(calls, haplotypes // 2, 1)
            calls[rng.choice(n, rng.binomial(n, MISSING_RATE), replace=False)] = 3
            site = f"{v.chrom}\t{v.pos}\t{v.id}\t{v.ref}\t{v.alt}\t.\tPASS\t.\tGT"
            bgzip.stdin.write(site.encode() + vcf_text.take(calls).tobytes() + b"\n")
            bits = np.pad(bed_bits.take(calls), (0, -n % 4))
            bed.write((bits[0::4] | bits[1::4] << 2 | bits[2::4] << 4 | bits[3::4] << 6).tobytes())
    if bgzip.returncode:
        raise RuntimeError("bgzip failed")


def write_tables(out: Path, samples: pd.DataFrame, variants: pd.DataFrame, truth: pd.DataFrame) -> None:
    """Write phenotypes, annotations and each tool's own description of the genes."""

    def write(table: pd.DataFrame, name: str, header: bool = False) -> None:
        table.to_csv(out / name, sep="\t", index=False, header=header)

    write(samples, "pheno.tsv", header=True)
    write(variants.drop(columns=["ac", "af", "linked_to"]), "annotations.tsv", header=True)
    write(truth, "truth.tsv", header=True)
    write(variants.loc[variants["linked_to"] != ".", ["id", "linked_to"]], "linked_pairs.tsv", header=True)
    write(samples[["FID", "IID"]].assign(father=0, mother=0, sex=2 - samples["sex"], trait=-9), "cohort.fam")
    write(variants.assign(cm=0)[["chrom", "id", "cm", "pos", "alt", "ref"]], "cohort.bim")
    genes = variants.groupby("gene", as_index=False).agg(
        chrom=("chrom", "first"), first=("pos", "min"), last=("pos", "max"), ids=("id", ",".join)
    )
    write(genes.assign(start=genes["first"] - 1)[["chrom", "start", "last", "gene"]], "genes.bed")
    write(variants[["gene", "id"]], "skat.SetID")
    write(variants[["id", "gene", "consequence"]], "regenie.anno")
    write(genes[["gene", "chrom", "first", "ids"]], "regenie.setlist")
    (out / "regenie.masks").write_text("ALL lof,missense,synonymous\n")
    (out / "regenie.masks3").write_text("LOF lof\nLOF_MIS lof,missense\nALL lof,missense,synonymous\n")


def convert(out: Path) -> None:
    """Index the VCF, and derive the PGEN and the BCF from the PLINK 1 files."""
    prefix = str(out / "cohort")
    plink2 = ["plink2", "--silent", "--threads", "1", "--memory", "2000", "--out", prefix]
    subprocess.run(["tabix", "-f", "-p", "vcf", f"{prefix}.vcf.gz"], check=True)
    subprocess.run([*plink2, "--bfile", prefix, "--real-ref-alleles", "--make-pgen"], check=True)
    subprocess.run([*plink2, "--pfile", prefix, "--export", "bcf", "id-paste=iid"], check=True)
    subprocess.run(["tabix", "-f", "--csi", f"{prefix}.bcf"], check=True)


def write_cohort(out: Path, n_samples: int, n_genes: int, seed: int) -> None:
    """Simulate a cohort and write all its files. The same sizes and seed give the same cohort."""
    if missing := [program for program in ("bgzip", "tabix", "plink2") if not shutil.which(program)]:
        raise SystemExit(f"Writing a cohort needs {', '.join(missing)} on PATH. On Debian: apt install tabix plink2")
    rng = np.random.default_rng(seed)
    out.mkdir(parents=True, exist_ok=True)
    samples, ancestry = draw_samples(rng, n_samples)
    variants, carriers = draw_variants(rng, ancestry, n_genes)
    truth = draw_truth(rng, variants)
    add_traits(rng, samples, ancestry, truth, carriers)
    write_tables(out, samples, variants, truth)
    write_genotypes(rng, out, samples, variants, carriers)
    convert(out)
    print(
        f"{out}: {len(samples)} samples ({samples['case'].sum()} cases), {len(variants)} variants "
        f"({(variants['ac'] == 1).mean():.0%} singletons, {(variants['af'] >= RARE_AF).mean():.1%} common), "
        f"{len(truth)} causal variants in {truth['gene'].nunique()} genes"
    )


def standard_cohort(n_samples: int) -> Path:
    """Return the folder of a cohort that docs/validation.md times, and write it on first use."""
    out = BUILD / f"{n_samples}-people"
    if not (out / "cohort.bcf.csi").exists():  # the last file to be written
        write_cohort(out, n_samples, STANDARD_GENES[n_samples], seed=1)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--samples", type=int, default=20_000)
    parser.add_argument("--genes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    if options.out:
        write_cohort(options.out, options.samples, options.genes, options.seed)
    elif options != parser.parse_args([]):
        parser.error("A cohort of another size or seed needs a folder of its own. Add --out FOLDER.")
    else:
        for n_samples in STANDARD_GENES:
            standard_cohort(n_samples)


if __name__ == "__main__":
    main()
