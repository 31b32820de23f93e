"""The trait without genotypes: its family, and its regression on the covariates."""
