author_notes: beta is an approximate log odds ratio per effect allele; standard_error
  is set to agree with p.
date_metadata_last_modified: 2027-01-02
trait_description:
- case
genome_assembly: NR
coordinate_system: 1-based
samples:
- sample_size: 4000
  case_control_study: true
  case_count: 1317
  control_count: 2683
data_file_name: gwas-ssf.tsv
file_type: GWAS-SSF v1.0
data_file_md5sum: 3ba882af0b9aa1d586286a73c2e3ded0
analysis_software: hiervar 0.1.0
adjusted_covariates: []
is_harmonised: false
is_sorted: true
