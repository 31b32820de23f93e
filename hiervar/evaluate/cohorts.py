"""Simulated cohorts, and the steps and settings that every design shares.

The work grows with the number of carriers, not with people x variants.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.sparse import csc_array
from scipy.special import expit, logit

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.base.checks import COUNT, FRACTION, NOT_NEGATIVE, POSITIVE, PROBABILITY, SIZE, Range
from hiervar.base.errors import InputError
from hiervar.core.known_scores import PROTEIN_CHANGE
from hiervar.io.annotations.hgvs import AMINO_ACIDS
from hiervar.study.study import Study

_RANGES = {
    **dict.fromkeys(("genes", "variants", "variants_per_gene"), SIZE),
    **dict.fromkeys(("causal_genes", "carriers"), COUNT),
    **dict.fromkeys(("causal_share", "protective_share"), PROBABILITY),
    **dict.fromkeys(("odds_ratio", "hazard_ratio", "beta", "score_risk", "controls_per_case"), POSITIVE),
    **dict.fromkeys(("effect_spread", "spectrum"), NOT_NEGATIVE),
    "baseline_risk": FRACTION,
    "people": Range("a whole number, 2 or more", lambda x: x >= 2, whole=True),
    "max_maf": Range("above 0 and at most 0.5", lambda x: (x > 0) & (x <= 0.5)),
}

# A damaging variant is causal if its gene matters. CADD sees damage, noisily, and knows nothing of which genes matter.
_CLASSES = pd.DataFrame(
    [("stop_gained", 0.1, 0.9, 34.0), ("missense_variant", 0.65, 0.3, 18.0), ("synonymous_variant", 0.25, 0.0, 7.0)],
    columns=["consequence", "share", "damaging", "harmless_cadd"],
)
_CADD_RISE, _CADD_NOISE = 6.0, 6.0  # an AUC of 0.76 among missense variants, about that of CADD on BRCA1
TIMES = ("time", "entry")
_ENTRY_AGES, _YEARS_FOLLOWED = (40, 70), (5, 15)
_WEIBULL_SHAPE = 4.0  # the hazard grows with the cube of age
_HIGHEST_FREQUENCY = 0.005
_EFFECT_SPREAD = 0.25  # of the logarithm of a causal variant's log odds ratio


@dataclass(frozen=True)
class Cohort:
    """A simulated study, with the answers.

    Attributes
    ----------
    dosage : people x variants, in ALT alleles
    phenotypes : `id`, the trait (`case`, `trait` if it is quantitative, or `event` with `time` and `entry`), then any
        covariates
    annotations : `chrom`, `pos`, `ref`, `alt`, `gene`, scores and perhaps `protein_change`, one row per variant
    truth : `variant_id`, `gene`, `causal`, and `log_or`, `log_hr` or `beta` if each has its own effect; same order
    """

    dosage: csc_array
    phenotypes: pd.DataFrame
    annotations: pd.DataFrame
    truth: pd.DataFrame

    def study(self, max_maf: float = 0.01) -> Study:
        """Return the cohort ready for analysis, with its covariates and without its truth."""
        trait, covariates = self.phenotypes.iloc[:, 1], self.phenotypes.iloc[:, 2:]
        times = {name: covariates[name] for name in TIMES if trait.name == "event" and name in covariates}
        covariates = covariates.drop(columns=list(times))
        adjusted = None if covariates.empty else covariates
        return Study.from_arrays(self.dosage, trait, adjusted, self.annotations, max_maf=max_maf, **times)


def simulate_cohort(
    *,
    people: int = 5000,
    genes: int = 40,
    causal_genes: int = 5,
    variants_per_gene: int = 60,
    odds_ratio: float = 4.0,
    baseline_risk: float = 0.3,
    seed: int = 1,
) -> Cohort:
    """Simulate unrelated people with independent rare variants and a binary trait, and the truth about each variant.

    Parameters
    ----------
    people, genes, variants_per_gene : the size of the study
    causal_genes : the number of genes, chosen at random, whose damaging variants raise the risk
    odds_ratio : the median over causal variants
    baseline_risk : the risk of a typical person with no causal variant
    seed : the same seed gives the same cohort
    """
    if not 0 <= causal_genes <= genes:
        raise InputError(f"causal_genes must be from 0 to the number of genes ({genes}), but is {causal_genes}.")
    rng = np.random.default_rng(seed)
    annotations, damaging = simulate_annotations(genes, variants_per_gene, rng)
    annotations.insert(6, PROTEIN_CHANGE, _protein_changes(annotations, random_stream(seed, PROTEIN_CHANGE)))
    matters = annotations["gene"].isin(rng.choice(annotations["gene"].unique(), causal_genes, replace=False))
    causal = damaging & matters.to_numpy()
    effects = np.where(causal, np.log(odds_ratio) * rng.lognormal(0, _EFFECT_SPREAD, len(causal)), 0.0)

    # Log-uniform from one allele upward, which gives the 1/f spectrum of neutral variation.
    alleles = np.exp(rng.uniform(0, np.log(max(2 * people * _HIGHEST_FREQUENCY, 2)), len(causal))).astype(int)
    dosage = simulate_genotypes(people, alleles, rng)
    age = rng.normal(58, 9, people).round().astype(int)
    male = rng.random(people) < 0.5
    case = simulate_status(dosage, effects, logit(baseline_risk) + 0.04 * (age - 58) + 0.3 * (male - 0.5), rng)

    ids = person_ids(people)
    phenotypes = pd.DataFrame({"id": ids, "case": case.astype(int), "age": age, "sex": np.where(male, "M", "F")})
    return Cohort(dosage, phenotypes, annotations, truth_table(annotations, causal).assign(log_or=effects))


def simulate_genotypes(people: int, alleles: Ints, rng: Generator) -> csc_array:
    """Return people x variants, with values 0, 1 and 2, by scattering alleles at random over diploid people.

    Parameters
    ----------
    people : the number of rows
    alleles : the ALT allele count of each variant
    rng : the source of randomness
    """
    carriers = np.concatenate([rng.choice(2 * people, count, replace=False) // 2 for count in alleles])
    variants = np.repeat(np.arange(len(alleles)), alleles)
    return csc_array((np.ones(len(carriers), np.int8), (carriers, variants)), shape=(people, len(alleles)))


def simulate_status(dosage: csc_array, effects: Floats, baseline: Floats | float, rng: Generator) -> Bools:
    """Return true for each case, drawn from a logistic model.

    Parameters
    ----------
    dosage : people x variants, simulated or real
    effects : each variant's log odds ratio
    baseline : the log odds without any variant, for everyone or per person
    rng : the source of randomness
    """
    return rng.random(dosage.shape[0]) < expit(baseline + dosage @ effects)


def simulate_survival(log_hazard: Floats, event_share: float, rng: Generator) -> pd.DataFrame:
    """Return `event`, and the ages `time` and `entry`, under proportional hazards that grow with age.

    People enter between 40 and 70, free of the event, and are followed for 5 to 15 years. Ages have two decimals, so
    some are tied.

    Parameters
    ----------
    log_hazard : each person's log hazard ratio, such as ``dosage @ effects``
    event_share : the share of the people with a log hazard ratio of 0 who have the event while they are followed
    rng : the source of randomness
    """
    FRACTION.check_one("event_share", event_share)
    entry = rng.uniform(*_ENTRY_AGES, len(log_hazard)).round(2)
    end = (entry + rng.uniform(*_YEARS_FOLLOWED, len(entry))).round(2)
    exposure = end**_WEIBULL_SHAPE - entry**_WEIBULL_SHAPE
    log_rate = brentq(lambda x: -np.expm1(-np.exp(x) * exposure).mean() - event_share, -100, 0)
    wait = rng.exponential(size=len(entry)) / np.exp(log_rate + log_hazard)
    onset = (entry**_WEIBULL_SHAPE + wait) ** (1 / _WEIBULL_SHAPE)
    time = np.minimum(np.maximum(np.ceil(100 * onset) / 100, entry + 0.01), end).round(2)
    return pd.DataFrame({"event": (onset <= end).astype(int), "time": time, "entry": entry})


def check_settings(**settings: ArrayLike | None) -> None:
    """Name the first setting of a simulation that is out of range. None means that it is not used."""
    for name, value in settings.items():
        if value is not None:
            _RANGES[name].check(name, value, missing=False)


def random_stream(seed: int, purpose: str) -> Generator:
    """Return random numbers of their own for each purpose, so that one seed can serve genotypes and trait alike."""
    COUNT.check_one("seed", seed)
    return np.random.default_rng([seed, *purpose.encode()])


def person_ids(people: int) -> list[str]:
    return [f"P{number:0{len(str(people))}}" for number in range(1, people + 1)]


def truth_table(annotations: pd.DataFrame, causal: Bools) -> pd.DataFrame:
    ids = annotations.get("variant_id")
    if ids is None:
        ids = annotations["chrom"].str.cat(annotations[["pos", "ref", "alt"]].astype(str), sep=":")
    return pd.DataFrame({"variant_id": ids, "gene": annotations["gene"], "causal": causal})


def simulate_annotations(genes: int, per_gene: int, rng: Generator) -> tuple[pd.DataFrame, Bools]:
    """Return made-up variants with their genes, consequences and CADD scores, and which of them are damaging."""
    gene = np.repeat(np.arange(genes), per_gene)
    classes = _CLASSES.sample(len(gene), replace=True, weights="share", random_state=rng)
    damaging = rng.random(len(gene)) < classes["damaging"].to_numpy()
    cadd = rng.normal(classes["harmless_cadd"] + _CADD_RISE * damaging, _CADD_NOISE)
    bases = rng.permuted(np.tile(list("ACGT"), (len(gene), 1)), axis=1)
    columns = {
        "chrom": (1 + gene * min(genes, 22) // genes).astype(str),
        "pos": 100_000 * (1 + gene) + rng.integers(1, 100, len(gene)).cumsum(),
        "ref": bases[:, 0],
        "alt": bases[:, 1],
        "gene": [f"GENE{number + 1}" for number in gene],
        "consequence": classes["consequence"].to_numpy(),
        "cadd": np.abs(cadd).round(1),
    }
    return pd.DataFrame(columns), damaging


def _protein_changes(annotations: pd.DataFrame, rng: Generator) -> pd.Series:
    """Make up a change that suits each consequence, in a gene without introns that starts near its first variant."""
    acids = np.array(list(AMINO_ACIDS))
    residue = (annotations["pos"] - annotations.groupby("gene")["pos"].transform("min")) // 3 + 5
    codon = annotations.groupby(["gene", residue]).ngroup().to_numpy()
    before = rng.integers(len(acids), size=len(codon))[codon]
    after = pd.Series(acids[(before + rng.integers(1, len(acids), len(codon))) % len(acids)])
    after = annotations["consequence"].map({"stop_gained": "Ter", "synonymous_variant": "="}).fillna(after)
    return "p." + pd.Series(acids[before]) + residue.astype("str") + after
