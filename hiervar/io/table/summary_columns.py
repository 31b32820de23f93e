"""What GWAS-SSF and association programs call the columns of summary statistics, in order of preference."""

SUMMARY_COLUMNS = {
    "se": ("se", "standard_error", "stderr"),
    "p_value": ("p_value", "p", "pval"),
    "neg_log10_p": ("neg_log10_p", "neg_log_10_p_value"),
    "frequency": ("effect_allele_frequency", "eaf", "a1freq", "af", "maf"),
    "odds_ratio": ("odds_ratio", "or"),
    "cases": ("n_cases", "n_case", "cases"),
    "controls": ("n_controls", "n_control", "controls"),
    "people": ("n",),
}
