"""Small results written by hand, full of awkward text, for testing output without fitting anything."""

import numpy as np
import pandas as pd
import xarray as xr

from hiervar.pipeline.fit import Fit, Scan


def make_fit(**info) -> Fit:
    names = ["=1+1", "NA", "<script>$\\x{$[/b]"]
    variants = {
        "variant_id": ["007", "'=2", '1:30:A:"T"\t\r\n', "1:40:G:C"],
        "gene": [names[0], names[1], names[1], names[2]],
        "chrom": ["1", "1", "1", "01"],
        "pos": [10, 20, 30, 40],
        "carriers": [1, 2, 40, 3],
        "case_carriers": pd.array([1, 2, 39, None], "Int64"),
        "control_carriers": [0, 0, 1, 3],
        "consequence": ["missense", "truncating", None, "other"],
        "@domain": ["010", "-x", "1e3", None],
        "flag": [True, False, True, False],
        "p": [0.1 + 0.2, 1 / 3, 5e-324, 1.0],
        "neg_log10_p": [0.52, 0.48, 412.5, 0.0],
        "pip": [0.2, 0.6, 1 - 1e-16, 0.001],
        "z": [-9.0, 1.0, 8.0, 0.1],
        "log_or": [-0.1, 0.7, 2.0, np.inf],
        "credible_set": pd.array([None] * 4, "str"),
    }
    genes = {
        "gene": names,
        "p": [0.5, 1e-30, 0.9],
        "neg_log10_p": [0.3, 30.0, 0.05],
        "q": [0.75, 3e-30, 0.9],
        "log10_bf": [0.1, 25.0, -1.0],
        "probability": [0.4, 1.0, 0.05],
    }
    diagnostics = {"method": "nuts", "converged": True, "r_hat": 1.002, "ess": 812.3, "divergences": 0, "draws": 2000}
    study = {"trait": "<b>ill</b>", "binary": True, "people": 300, "cases": 100, "controls": 200, "counts_only": False}
    settings = {"covariates": [], "inputs": {}, "options": {"max_maf": 0.01}, "scores": ["consequence", "@domain"]}
    model = {"notes": [], "warnings": [], "seed": 1, "prior": "spike_slab", "diagnostics": diagnostics}
    draws = xr.Dataset({"omega": (("chain", "draw", "score"), np.arange(6).reshape(2, 3, 1) / 7)}, {"score": ["cadd"]})
    return Fit(
        variants=pd.DataFrame(variants),
        genes=pd.DataFrame(genes),
        masks=pd.DataFrame({"gene": pd.array([], "str"), "mac": np.array([], int)}),
        excluded=pd.DataFrame({"kind": "sample", "id": ["0010", "NA"], "reason": "no <i>trait</i>"}),
        info=study | settings | model | info,
        posterior=xr.DataTree.from_dict({"posterior": draws}),
        prior={"format_version": 1, "score_weights": [{"score": "cadd", "mean": 1.5, "lower": 0.25, "upper": 2.75}]},
    )


def make_scan() -> Scan:
    fit = make_fit()
    variants, genes = fit.variants.drop(columns=["pip", "z"]), fit.genes.drop(columns=["log10_bf", "probability"])
    return Scan(variants=variants, genes=genes, masks=fit.masks, excluded=fit.excluded, info=fit.info)


def make_gene_fit(size: int = 40, **info) -> Fit:
    """A fit with every column that the figures read, in two genes of two exons each."""
    fit, rng, index = make_fit(**info), np.random.default_rng(0), np.arange(size)
    cases, controls, pip = rng.poisson(1, size) + 1, rng.poisson(2, size), rng.beta(0.3, 0.6, size)
    variants = {
        "variant_id": [f"$v_{i}^^$" for i in index],
        "gene": np.where(index < size // 2, "NA", fit.genes["gene"][2]),
        "chrom": np.where(index < size // 2, "2", "10"),
        "pos": 1000 + 3 * index + 90_000 * (4 * index // size),
        "carriers": cases + controls,
        "case_carriers": cases,
        "control_carriers": controls,
        "consequence": rng.choice(["missense", "truncating"], size),
        "@domain": rng.normal(size=size),
        "p": (p := rng.uniform(size=size)),
        "neg_log10_p": -np.log10(p),
        "test": "binomirare",
        "score_z": rng.normal(size=size),
        "prior": rng.uniform(size=size),
        "pip": pip,
        "z": 3 * pip,
        "log_or": pip,
        "or_lower": 0.9,
        "or_upper": 4.0,
        "credible_set": pd.Series(["NA_cs1"] * 2, dtype="str").reindex(index),
    }
    fit.variants = pd.DataFrame(variants)
    fit.masks = pd.DataFrame({"gene": ["NA"], "mask": "all", "p_burden": 0.1, "p_skat": 0.2, "p_skato": 0.1})
    fit.info["options"] |= {"collapse_mac": 10, "weights": None}
    fit.prior["law"] = "spike_slab"
    return fit
