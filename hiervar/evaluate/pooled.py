"""Studies that differ in their risk and their carriers, pooled into one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.sparse import csc_array, vstack
from scipy.special import logit

from hiervar.arrays import Bools, Ints
from hiervar.association.quantities import broadcast, check_at_most
from hiervar.errors import InputError
from hiervar.evaluate.settings import check_settings, random_stream
from hiervar.evaluate.simulation import Cohort, person_ids, simulate_annotations, simulate_status, truth_table


def simulate_pooled(
    *,
    people: int | Sequence[int] = (10_000, 10_000),
    baseline_risk: float | Sequence[float] = (0.05, 0.2),
    carriers: int | Sequence[int] = 10,
    variants: int = 100,
    causal_share: float = 0.1,
    odds_ratio: float = 4.0,
    controls_per_case: float | None = None,
    seed: int = 1,
) -> Cohort:
    """Simulate pooled studies of a binary trait, after Sofer and Guo (2020).

    Parameters
    ----------
    people, baseline_risk, carriers : one for each study, or one for all: its size, the risk without a causal variant,
        and the exact number of heterozygous carriers of every variant
    variants : the number of independent variants, each in a gene of its own
    causal_share, odds_ratio : the share of them that are causal, and their effect in every study
    controls_per_case : keep all cases, and sample at most this many controls for each case within each study
    seed : the same seed gives the same people, whether or not controls are then sampled

    Returns
    -------
    The cohort, with each person's `study` beside `case`.
    """
    check_settings(people=people, baseline_risk=baseline_risk, carriers=carriers, variants=variants)
    check_settings(causal_share=causal_share, odds_ratio=odds_ratio, controls_per_case=controls_per_case)
    sizes, risks, counts = broadcast(*(np.array(values, float).ravel() for values in (people, baseline_risk, carriers)))
    if len(sizes) < 2:
        raise InputError("Pooling needs two studies or more. Give people, baseline_risk or carriers for each.")
    check_at_most(counts, sizes, "carriers", "people in their study")
    rng, study = random_stream(seed, "pooled"), np.arange(len(sizes)).repeat(sizes.astype(int))
    annotations = simulate_annotations(variants, 1, rng)[0].drop(columns=["consequence", "cadd"])
    effects = np.log(odds_ratio) * (rng.permutation(variants) < max(round(causal_share * variants), causal_share > 0))
    blocks = [_heterozygotes(int(size), int(count), variants, rng) for size, count in zip(sizes, counts, strict=True)]
    dosage = vstack(blocks, format="csc")
    case = simulate_status(dosage, effects, logit(risks)[study], rng)
    phenotypes = pd.DataFrame({"id": person_ids(len(study)), "case": case.astype(int)})
    phenotypes["study"] = [f"study{number + 1}" for number in study]
    if controls_per_case is not None:
        kept = np.flatnonzero(_sample_controls(case, study, controls_per_case, rng))
        dosage, phenotypes = dosage[kept], phenotypes.iloc[kept].reset_index(drop=True)
    return Cohort(dosage, phenotypes, annotations, truth_table(annotations, effects != 0).assign(log_or=effects))


def _heterozygotes(people: int, carriers: int, variants: int, rng: Generator) -> csc_array:
    rows = np.concatenate([np.sort(rng.choice(people, carriers, replace=False)) for _ in range(variants)])
    return csc_array((np.ones(len(rows), np.int8), rows, carriers * np.arange(variants + 1)), shape=(people, variants))


def _sample_controls(case: Bools, study: Ints, controls_per_case: float, rng: Generator) -> Bools:
    if not case.any():
        raise InputError("Nobody became a case, so no controls can be sampled. Raise people or baseline_risk.")
    place = pd.Series(rng.random(len(case))).groupby([study, case]).rank(method="first").to_numpy()
    return case | (place <= np.round(controls_per_case * np.bincount(study, case))[study])
