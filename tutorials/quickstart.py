"""From a VCF to ranked variants and a figure: python tutorials/quickstart.py

The results and the figure go to quickstart-results/ in the current folder.
"""

from pathlib import Path

import pandas as pd

import hiervar as hv

data = Path(__file__).resolve().parents[1] / "data"

# Loading checks the files and matches them up. Its notes say how it understood them.
study = hv.load(
    genotypes=data / "cohort.vcf.gz",
    phenotypes=data / "phenotypes.tsv",
    trait="case",
    covariates=["age", "sex"],
    annotations=data / "annotations.tsv",
)
print(*study.notes, sep="\n")

# All genes are fitted together, so that they share what they learn about the scores.
fit = hv.prioritize(study, scores=["consequence", "cadd"], seed=1)
print(fit.genes[["gene", "p", "log10_bf", "probability"]])

# pip is the probability that a variant is causal; prior is what its scores alone suggested.
print(fit.variants.nlargest(8, "pip")[["variant_id", "gene", "case_carriers", "control_carriers", "prior", "pip"]])

# The cohort is simulated, so the ranking can be checked against the truth.
variants = fit.variants.merge(pd.read_csv(data / "truth.tsv", sep="\t")[["variant_id", "causal"]])
print(hv.compare({"hiervar": variants["pip"], "CADD": variants["cadd"]}, variants["causal"]))

fit.save("quickstart-results", overwrite=True)
fit.plot().figure.savefig("quickstart-results/top-gene.png", dpi=150)
