"""Whether a gene acts through one allele or two, and the effects of each genotype."""
