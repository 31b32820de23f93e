"""Time the work that is unlike an ordinary exome, as whole commands on one core.

    python benchmarks/corners.py [CORNER ...] [--beside CHECKOUT]

Inputs are written in build/benchmarks/corners on first use. `--beside` times another version's checkout too.
Each command runs on warm caches, except the README's first run.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from make_cohort import BUILD
from processes import cost_of, hiervar_on
from scipy.special import expit, logit
from simulated_exome import draw_cohort, draw_variants, each_variant, write_study

HIERVAR = [sys.executable, "-m", "hiervar"]
DATA = Path(__file__).resolve().parents[1] / "data"

type Commands = Iterator[tuple[str, list[object]]]


def _run(study: Path, *options: object) -> list[object]:
    return hiervar_on(study, "run", str(study / "results"), "--jobs", 1, *options)


def _tsv(table: pd.DataFrame, path: Path) -> Path:
    table.to_csv(path, sep="\t", index=False)
    return path


def _write_polygenic(out: Path, signals: int) -> None:
    """Near each gene, ten haplotypes affect the trait, and each is tagged by a tenth of the `signals`."""
    rng, size = np.random.default_rng(1), 200_000
    rare = draw_variants(20, size, 1).assign(chrom=lambda rows: 1 + pd.factorize(rows["gene"])[0])
    source, people = draw_cohort(rare, size, 1)
    frequency = np.exp(rng.uniform(np.log(0.02), np.log(0.5), (20, 10, 1)))
    blocks = np.array([rng.binomial(2, f, (10, size)).astype(np.int8) for f in frequency])
    effects = np.sqrt(150 / (0.12 * size * frequency * (1 - frequency)))
    genetic = sum(
        (effect * (block - 2 * f)).sum(axis=0) for effect, block, f in zip(effects, blocks, frequency, strict=True)
    )
    people["case"] = 1 * (rng.random(size) < expit(logit(0.03 + 0.4 * people["case"]) + genetic))
    starts, rows = rare.groupby("chrom")["pos"].min(), []
    for chrom, own in rare.groupby("chrom"):
        tags = pd.DataFrame(
            {"chrom": chrom, "pos": starts[chrom] - 100 * np.arange(signals, 0, -1), "ref": "A", "alt": "C"}
        )
        rows += [tags, own]

    def calls() -> Iterator[np.ndarray]:
        own = each_variant(source)
        for block, count in zip(blocks, rare.groupby("chrom").size(), strict=True):
            for tag in range(signals):
                yield np.where(rng.random(size) < 0.1, np.roll(block[tag % 10], 1 + tag), block[tag % 10])
            yield from (next(own) for _ in range(count))

    write_study(pd.concat(rows, ignore_index=True).astype({"pos": int})[rare.columns], calls(), people, out)


def polygenic(folder: Path) -> Commands:
    for signals in (0, 100):
        if not (folder / f"{signals}" / "annotations.tsv").exists():
            _write_polygenic(folder / f"{signals}", signals)
        yield f"run, 200,000 people, 20 genes, {signals} common signals near each", _run(folder / f"{signals}")


def missing(folder: Path) -> Commands:
    if not (folder / "annotations.tsv").exists():
        rng, variants = np.random.default_rng(2), draw_variants(5, 500_000, 1, per_gene=200)
        source, people = draw_cohort(variants, 500_000, 1)
        calls = (np.where(rng.random(len(own)) < 0.1, np.int8(-9), own) for own in each_variant(source))
        write_study(variants, calls, people, folder)
    yield "run, 500,000 people, 5 genes, 10% of calls missing", _run(folder)


def scores(folder: Path) -> Commands:
    for count in (1, 10, 30, 100):
        if not (folder / f"{count}" / "annotations.tsv").exists():
            rng, variants = np.random.default_rng(1), draw_variants(18, 20_000, 1)
            more = {
                f"score{k}": (rng.normal(size=len(variants)) + (k < 3) * variants["effect"]).round(3)
                for k in range(1, count)
            }
            source, people = draw_cohort(variants, 20_000, 1)
            write_study(
                pd.concat([variants, pd.DataFrame(more)], axis=1), each_variant(source), people, folder / f"{count}"
            )
        names = ",".join(["consequence", "cadd", *(f"score{k}" for k in range(1, count))])
        yield f"run, 18 genes, {count} scores", _run(folder / f"{count}", "--scores", names)


def readme(folder: Path) -> Commands:
    files = ["--genotypes", DATA / "cohort.vcf.gz", "--phenotypes", DATA / "phenotypes.tsv", "--trait", "case"]
    files += ["--covariates", "age,sex", "--annotations", DATA / "annotations.tsv", "--out", folder / "results"]
    for when in ("first", "later"):
        yield f"the README's example, {when}", [*HIERVAR, "run", *files, "--overwrite", "--quiet"]


def compare(folder: Path) -> Commands:
    if not (table := folder / "scores.tsv").exists():
        rng, size = np.random.default_rng(1), 1_000_000
        causal, ids = rng.random(size) < 0.02, "1:" + pd.Series(1 + rng.permutation(size)).astype("str") + ":A:C"
        _tsv(pd.DataFrame({"variant_id": ids, "causal": causal}).sample(frac=1, random_state=1), folder / "truth.tsv")
        _tsv(
            pd.DataFrame(
                {
                    "variant_id": ids,
                    "pip": expit(rng.normal(3 * causal - 4)),
                    "cadd": rng.normal(20 + 5 * causal, 6).round(2),
                }
            ),
            table,
        )
    methods = ["--method", f"model={table}:pip", "--method", f"CADD={table}:cadd"]
    yield "compare, a million rows", [*HIERVAR, "compare", "--truth", folder / "truth.tsv", *methods]


def bf(folder: Path) -> Commands:
    rng = np.random.default_rng(1)
    frequency = rng.uniform(0.05, 0.5, 1000)
    table = pd.DataFrame(
        {"case_alleles": rng.binomial(100_000, frequency), "control_alleles": rng.binomial(400_000, frequency)}
    )
    options = ["--cases", 50_000, "--controls", 200_000, "--prior-sd", 0.2]
    yield "bf, 1,000 common alleles", [*HIERVAR, "bf", "--table", _tsv(table, folder / "alleles.tsv"), *options]


def lasso(folder: Path) -> Commands:
    rng, names = np.random.default_rng(1), [f"score{k}" for k in range(10)]
    known, background = (
        _tsv(
            pd.DataFrame(
                rng.normal(shift * (np.arange(10) < 4), 1, (size, 10)) + rng.normal(size=(size, 1)), columns=names
            ),
            folder / f"{size}.tsv",
        )
        for shift, size in ((0.8, 300), (0, 20_000))
    )
    tables = ["--cases", known, "--controls", background, "--out", folder / "pi.json", "--overwrite"]
    yield (
        "glow train-pi with the lasso, 300 known variants",
        [*HIERVAR, "glow", "train-pi", *tables, "--method", "lasso"],
    )


CORNERS: dict[str, Callable[[Path], Commands]] = {
    corner.__name__: corner for corner in (polygenic, missing, scores, readme, compare, bf, lasso)
}


def _measured(name: str, command: list[object], code: Path | None) -> str:
    if "--out" in command:  # one version may not replace another's results
        shutil.rmtree(str(command[command.index("--out") + 1]), ignore_errors=True)
    if name.endswith("first"):
        with tempfile.TemporaryDirectory() as empty:
            caches = {"NUMBA_CACHE_DIR": empty, "XDG_CACHE_HOME": empty, "PYTENSOR_FLAGS": f"base_compiledir={empty}"}
            cost = cost_of(*command, code=code, **caches)
    else:
        cost = cost_of(*command, code=code)
        cost = cost_of(*command, code=code) if cost.cpu < 60 else cost  # the first may have compiled
    return f"{cost.cpu:7.1f} CPU s {cost.megabytes:6.0f} MB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corners", nargs="*", metavar="CORNER", help=", ".join(CORNERS))
    parser.add_argument("--beside", type=Path)
    options = parser.parse_args()
    for corner in options.corners or CORNERS:
        (folder := BUILD / "corners" / corner).mkdir(parents=True, exist_ok=True)
        for name, command in CORNERS[corner](folder):
            costs = [_measured(name, command, code) for code in ([None, options.beside] if options.beside else [None])]
            print(f"{name:<62}{'; beside it'.join(costs)}", flush=True)
