"""Firth's penalised logistic or Poisson regression, for the test of a variant and the effect of a mask."""
