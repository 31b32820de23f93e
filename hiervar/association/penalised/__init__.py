"""Firth's penalised logistic regression, for the test of a variant and the odds ratio of a mask."""
