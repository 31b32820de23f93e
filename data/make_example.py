"""Write the simulated example beside this file: python data/make_example.py"""

from pathlib import Path

from hiervar.evaluate import simulate_cohort
from hiervar.evaluate.cohort_files import write_cohort
from hiervar.io.table.write import write_table

folder = Path(__file__).parent
cohort = simulate_cohort(people=4000, genes=4, causal_genes=1, variants_per_gene=50, seed=1)
write_cohort(cohort, folder)

carriers, case = (cohort.dosage > 0).T.astype(int), cohort.phenotypes["case"].to_numpy()
write_table(cohort.annotations.assign(cases=carriers @ case, controls=carriers @ (1 - case)), folder / "counts.tsv")
print(f"{case.sum()} cases and {(1 - case).sum()} controls")
