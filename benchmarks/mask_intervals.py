"""How often the masks' 95% intervals hold the truth, in flawed studies and in families.

    python benchmarks/mask_intervals.py [--seeds 3]

The first table is of the genes without an effect in make_hard_sets.py's designs, beside a screen that allows for
neither relatives nor a background. In the second, each of 40 genes adds 0.5 standard deviations to its carriers'
liability.
"""

import argparse

import numpy as np
import pandas as pd
from make_hard_sets import HardSet, make
from scipy.special import logit, ndtr

import hiervar as hv

FLAWED = ["null", "batch_null", "missing_null", "stratified", "relatives_null", "relatives_ascertained_null"]
FLAWED += ["relatives_quantitative_null"]
ACTIVE_GENES, EFFECT, THRESHOLD = 40, 0.5, 1.2


def screen(data: HardSet, trait: np.ndarray, *, naive: bool = False) -> pd.DataFrame:
    """Return the masks that have an effect, which for a binary trait is a log odds ratio."""
    calls = data.genotypes.astype(np.float32)
    if data.missing is not None:
        calls = calls + data.missing * np.float32("nan")
    people = data.people.set_index("id")
    covariates, kinship = people[["age", "sex", "pc1"]], None if naive else data.kinship
    study = hv.Study.from_arrays(calls, pd.Series(trait, people.index), covariates, data.annotations, kinship=kinship)
    masks = hv.screen(study, tests="burden", background=None if naive else "auto", jobs=1).masks
    if "or" in masks:
        masks[["beta", "beta_lower", "beta_upper"]] = np.log(masks[["or", "or_lower", "or_upper"]])
    return masks.dropna(subset="beta")


def judged(masks: pd.DataFrame, truth: float | np.ndarray) -> pd.DataFrame:
    covered = (masks["beta_lower"] < truth) & (truth < masks["beta_upper"])
    return pd.DataFrame({"covered": covered, "error": masks["beta"] - truth})


def without_effects(name: str, seed: int, *, naive: bool) -> pd.DataFrame:
    data = make(name, seed)
    masks = screen(data, data.people["trait"].to_numpy(), naive=naive)
    return judged(masks[~masks["gene"].isin(data.truth.query("active")["gene"])], 0)


def with_effects(seed: int, *, binary: bool) -> pd.DataFrame:
    """Give the truncating variants of some genes an effect, in families whose trait has a heritability of 0.5."""
    data = make("relatives_quantitative_null", seed)
    truncating = data.annotations.query("consequence == 'stop_gained'").groupby("gene").groups
    genes = list(truncating)[:ACTIVE_GENES]
    carrier = np.column_stack([data.genotypes[:, truncating[gene].to_numpy()].sum(axis=1) > 0 for gene in genes])
    known = 0.3 * (data.people["age"].to_numpy() - 55) / 9 + 0.2 * data.people["sex"].to_numpy()
    genetic = EFFECT * carrier.sum(axis=1)
    trait, truth = data.people["trait"].to_numpy() - known + genetic, EFFECT
    if binary:  # the population's odds ratio, averaged over the other genes
        trait = trait > THRESHOLD
        truth = logit(ndtr(genetic + EFFECT - THRESHOLD).mean()) - logit(ndtr(genetic - THRESHOLD).mean())
    return judged(screen(data, trait).query("mask == 'truncating' and gene in @genes"), truth)


def summary(parts: list[pd.DataFrame]) -> dict[str, float]:
    masks = pd.concat(parts)
    return {"masks": len(masks), "coverage": masks["covered"].mean(), "median error": masks["error"].median()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(1, parser.parse_args().seeds + 1)
    rows = {
        (name, label): summary([without_effects(name, seed, naive=naive) for seed in seeds])
        for name in FLAWED
        for label, naive in {"default": False, "naive": True}.items()
    }
    print(pd.DataFrame(rows).T.unstack().round(3).to_string(), end="\n\n")
    kinds = {"binary": True, "quantitative": False}
    rows = {kind: summary([with_effects(seed, binary=binary) for seed in seeds]) for kind, binary in kinds.items()}
    print(pd.DataFrame(rows).T.round(3).to_string())
