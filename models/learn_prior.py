"""Learn prior.json on a simulated cohort: python models/learn_prior.py"""

from pathlib import Path

import hiervar as hv
from hiervar.evaluate import simulate_cohort
from hiervar.io.files import write_json

if __name__ == "__main__":
    cohort = simulate_cohort(people=20_000, genes=100, causal_genes=15, odds_ratio=3.0, seed=11)
    people = cohort.phenotypes
    study = hv.Study.from_arrays(cohort.dosage, people["case"], people[["age", "sex"]], cohort.annotations)
    write_json(
        hv.prioritize(study, scores=["consequence", "cadd"], seed=1).prior, Path(__file__).with_name("prior.json")
    )
