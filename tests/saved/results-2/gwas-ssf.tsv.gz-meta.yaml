author_notes: beta is the log odds ratio per effect allele in the covariate-adjusted
  table of alleles, with a continuity correction, and standard_error is Woolf's. The
  p-value is from an exact or saddlepoint test, not their ratio.
date_metadata_last_modified: 2027-01-04
trait_description:
- case
genome_assembly: NR
coordinate_system: 1-based
samples:
- sample_size: 4000
  case_control_study: true
  case_count: 1317
  control_count: 2683
data_file_name: gwas-ssf.tsv.gz
file_type: GWAS-SSF v1.0
data_file_md5sum: 9ea533679e75a21891b3a797207c3134
analysis_software: hiervar 0.1.0
adjusted_covariates: []
is_harmonised: false
is_sorted: true
