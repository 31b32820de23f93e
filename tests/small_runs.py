"""A study small enough to screen many times, and the command line that screens it."""

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from hiervar.cli import app

PEOPLE, VARIANTS, GENES = 200, 48, 6


def write_study(folder, first_gene="G0"):
    """Write the files, and return them as keywords of `load`."""
    rng, ids = np.random.default_rng(5), [f"p{k}" for k in range(PEOPLE)]
    lines = ["##fileformat=VCFv4.2", "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *ids])]
    for position in range(1, VARIANTS + 1):
        calls = rng.permutation(["0/1"] * 3 + ["0/0"] * (PEOPLE - 3))
        lines.append("\t".join([f"1\t{position}\t.\tA\tG\t.\t.\t.\tGT", *calls]))
    (folder / "calls.vcf").write_text("\n".join(lines) + "\n")
    people = {"id": ids, "ill": rng.integers(2, size=PEOPLE)}
    people |= {name: rng.normal(size=PEOPLE) for name in ("height", "weight", "age")}
    pd.DataFrame(people).to_csv(folder / "people.tsv", sep="\t", index=False)
    genes = np.repeat([first_gene, *(f"G{k}" for k in range(1, GENES))], VARIANTS // GENES)
    scores = {"chrom": 1, "pos": range(1, VARIANTS + 1), "ref": "A", "alt": "G", "gene": genes}
    scores["family"] = [f"kind{k % 40}" for k in range(VARIANTS)]
    pd.DataFrame(scores).to_csv(folder / "scores.tsv", sep="\t", index=False)
    names = {"genotypes": "calls.vcf", "phenotypes": "people.tsv", "annotations": "scores.tsv"}
    return {keyword: folder / name for keyword, name in names.items()}


def words(files, out, *options, command="screen", trait="ill"):
    inputs = [word for name, path in files.items() for word in (f"--{name}", path)]
    return list(map(str, [command, *inputs, "--trait", trait, "--out", out, *options]))


def invoke(*arguments, **keywords):
    return CliRunner().invoke(app, words(*arguments, **keywords), catch_exceptions=False)


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}
