"""Files to tables and sparse genotypes; results to files."""
