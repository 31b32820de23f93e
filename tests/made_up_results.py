"""A result of any size with every column that the report reads, drawn at random and not fitted."""

import numpy as np
import pandas as pd
from handmade import make_gene_fit
from scipy.special import expit, logit

from hiervar.io.annotations.hgvs import AMINO_ACIDS

CASES, CONTROLS = 10_000, 30_000
MASKS = ["truncating", "truncating+damaging", "missense", "all"]


def make_large_fit(genes, variants_per_gene, signals):
    """The genes are G0, G1 and so on, in genome order, and the first `signals` of them matter."""
    rng = np.random.default_rng(0)
    study = {"trait": "disease", "people": CASES + CONTROLS, "cases": CASES, "controls": CONTROLS}
    fit = make_gene_fit(**study, scores=["consequence", "cadd", "revel"], carried=["clinvar"])
    fit.genes = _tests(rng, np.arange(genes) < signals).assign(gene="G" + _text(np.arange(genes)))
    fit.genes["q"] = np.minimum(fit.genes["p"] * genes / fit.genes["p"].rank(), 1)
    fit.genes["log10_bf"] = fit.genes["neg_log10_p"] - 2
    fit.genes["probability"] = expit(np.log(10) * fit.genes["log10_bf"] + logit(0.01))
    fit.genes = fit.genes.assign(n_variants=variants_per_gene, gene_prior=0.01, top_mask=_choice(rng, MASKS, genes))
    fit.masks = _tests(rng, np.arange(genes).repeat(len(MASKS)) < signals)
    fit.masks = fit.masks.assign(gene=fit.genes["gene"].array.repeat(len(MASKS)), mask=MASKS * genes, n_variants=9)
    fit.variants = _variants(rng, fit.genes, variants_per_gene)
    return fit


def _text(numbers):
    return pd.Series(numbers, dtype="int64[pyarrow]").astype("str")


def _choice(rng, names, size):
    return pd.Series(pd.array(list(names), dtype="str").take(rng.integers(len(names), size=size)))


def _tests(rng, has_signal):
    size = len(has_signal)
    neg_log10_p = -np.log10(rng.uniform(size=size)) + has_signal * rng.uniform(8, 40, size)
    ratio, spread = rng.lognormal(1.2 * has_signal, 0.3), rng.uniform(1.2, 2, size)
    counts = {"case_carriers": rng.poisson(20 * ratio), "control_carriers": rng.poisson(60, size)}
    effects = {"or": ratio, "or_lower": ratio / spread, "or_upper": ratio * spread}
    return pd.DataFrame({"p": 10**-neg_log10_p, "neg_log10_p": neg_log10_p, **counts, **effects})


def _variants(rng, genes, per_gene):
    size = len(genes) * per_gene
    gene, place = np.divmod(np.arange(size), per_gene)
    residue = 5 * place + rng.integers(1, 6, size)
    chrom, pos = _text(1 + 22 * gene // len(genes)), 1_000_000 + 100_000 * (gene % 2000) + 3 * residue
    pos += 4000 * (place // 20)  # introns
    ref, alt = _choice(rng, "AC", size), _choice(rng, "GT", size)
    carriers = np.minimum(rng.zipf(1.8, size), 700)
    cases, p = rng.binomial(carriers, 0.25), rng.uniform(size=size)
    prior, log_bf, ratio = expit(rng.normal(-1, 1.5, size)), rng.normal(size=size), rng.lognormal(1, 0.5, size)
    before = prior * genes["probability"].to_numpy()[gene]
    pip = expit(logit(before) + log_bf)
    domain = pd.Series(pd.array(["Kinase", None, "SH2", None], dtype="str").take(4 * place // per_gene))
    columns = {
        "variant_id": chrom + ":" + _text(pos) + ":" + ref + ":" + alt,
        "gene": genes["gene"].array.take(gene),
        "id": "rs" + _text(rng.permutation(size) * 500 + 7),
        "protein_change": "p." + _choice(rng, AMINO_ACIDS, size) + _text(residue) + _choice(rng, AMINO_ACIDS, size),
        **{"protein_position": residue, "domain": domain, "chrom": chrom, "pos": pos, "ref": ref, "alt": alt},
        **{"maf": carriers / (2 * (CASES + CONTROLS)), "missing": 0.0, "carriers": carriers},
        **{"case_carriers": cases, "control_carriers": carriers - cases},
        "consequence": _choice(rng, ["missense", "missense", "synonymous", "truncating"], size),
        **{"cadd": rng.uniform(0, 40, size).round(1), "revel": rng.uniform(size=size).round(3)},
        "clinvar": _choice(rng, [None] * 8 + ["Pathogenic", "Likely benign"], size),
        **{"p": p, "neg_log10_p": -np.log10(p), "test": "binomirare"},
        **{"prior": prior, "pip_before_carriers": before, "pip": pip, "z": 3 * pip, "discovered": pip > 0.9},
        **{"or_if_causal": ratio, "or_if_causal_lower": ratio / rng.uniform(2, 5, size)},
        **{"or_if_causal_upper": ratio * rng.uniform(2, 5, size), "log10_bf_risk": log_bf / np.log(10)},
    }
    return pd.DataFrame(columns, copy=False)
