"""Every column of the result tables, declared once. The report and docs/results.md take their words from here."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hiervar.base.text import Kind

DEFAULT_FDR = 0.05
PER_ALLELE = "per allele"  # in place of a genotype, where an effect on X averages over the sexes and is nobody's own
BINARY, QUANTITATIVE, SURVIVAL = "binary", "quantitative", "survival"  # the families' names


class Column(NamedTuple):
    """A result column: its heading in summaries, the kind of value it holds, and what it means."""

    label: str
    kind: Kind
    meaning: str


_GENE = {"gene": Column("Gene", "text", "The gene's name, as the input gives it.")}
_NEG_LOG10_P = {"neg_log10_p": Column("-log10 p", "number", "Minus log10 of p; still accurate below 1e-308.")}
_ADJUSTED = {"p_adjusted": Column("Adjusted p", "p-value", "p adjusted for many tests by the chosen correction.")}
_HETEROGENEITY = {
    "p_heterogeneity": Column("Heterogeneity p", "p-value", "Test of equal effects in the cohorts or strata.")
}
_SET_TESTS = {
    "p_burden": Column("Burden p", "p-value", "Burden test, which suits effects in one direction."),
    "p_skat": Column("SKAT p", "p-value", "SKAT, which suits effects in both directions."),
    "p_skato": Column("SKAT-O p", "p-value", "SKAT-O, the best mixture of burden and SKAT."),
    "p_acatv": Column("ACAT-V p", "p-value", "ACAT-V, which suits a few strong variants."),
    "p_acato": Column("ACAT-O p", "p-value", "ACAT-O, which combines burden, SKAT and ACAT-V; on request."),
    "p_staar": Column("STAAR p", "p-value", "STAAR's omnibus, which weights by the scores; on request."),
    "p_adaptive": Column("Adaptive p", "p-value", "Adaptive burden test, by simulation; on request."),
    "p_kernel": Column("Kernel p", "p-value", "SKAT with the chosen kernel; on request."),
    "p_glow": Column("GLOW p", "p-value", "GLOW's omnibus, weighted by effect size and importance; on request."),
    "p_hc": Column("HC p", "p-value", "Generalised higher criticism, which suits several weak variants; on request."),
    "hc_selected": Column("HC selection", "text", "The variants that higher criticism selects; read it with p_hc."),
}
_SET_EFFECT = {
    "carriers": Column("Carriers", "count", "People with a minor allele in the mask; a sum in counts and statistics."),
    "case_carriers": Column("Cases", "count", "Carriers among the cases."),
    "control_carriers": Column("Controls", "count", "Carriers among the controls."),
    "or": Column("OR", "number", "The mask's odds ratio, per carrier or per allele, adjusted as its tests are."),
    "or_lower": Column("OR low", "number", "Lower end of the odds ratio's 95% interval."),
    "or_upper": Column("OR high", "number", "Upper end of the odds ratio's 95% interval."),
    "hr": Column("HR", "number", "The mask's hazard ratio, of carriers to non-carriers, adjusted as its tests are."),
    "hr_lower": Column("HR low", "number", "Lower end of the hazard ratio's 95% interval."),
    "hr_upper": Column("HR high", "number", "Upper end of the hazard ratio's 95% interval."),
    "beta": Column(
        "Effect in trait units", "number", "The mask's effect in the trait's units, per carrier or per allele."
    ),
    "beta_lower": Column("Low", "number", "Lower end of the effect's 95% interval."),
    "beta_upper": Column("High", "number", "Upper end of the effect's 95% interval."),
}
RISKS = {
    "relative_risk": Column("RR", "number", "Posterior mean of the genotype's risk over a non-carrier's."),
    "relative_risk_lower": Column("RR low", "number", "Lower end of the relative risk's 95% interval, causal or not."),
    "relative_risk_upper": Column("RR high", "number", "Upper end of the relative risk's 95% interval, causal or not."),
    "penetrance": Column("Penetrance", "percentage", "Posterior mean of the genotype's risk."),
    "penetrance_lower": Column("Low", "percentage", "Lower end of the penetrance's 95% interval, causal or not."),
    "penetrance_upper": Column("High", "percentage", "Upper end of the penetrance's 95% interval, causal or not."),
}


def _for_two_alleles(name: str, label: str, kind: Kind, meaning: str) -> dict[str, Column]:
    return {
        f"{name}_homozygous": Column(f"{label}, two alleles", kind, meaning),
        f"{name}_homozygous_lower": Column("Low", kind, "Lower end of its 95% interval."),
        f"{name}_homozygous_upper": Column("High", kind, "Upper end of its 95% interval."),
    }


HOMOZYGOUS_RISKS = {
    **_for_two_alleles("relative_risk", "RR", "number", "The relative risk of a homozygote or hemizygote."),
    **_for_two_alleles("penetrance", "Penetrance", "percentage", "The penetrance of a homozygote or hemizygote."),
}

VARIANTS = {
    "variant_id": Column("Variant", "text", "chrom:pos:ref:alt, or the input's own id where those are unknown."),
    **_GENE,
    "id": Column("Id", "text", "The input's own name for the variant, such as an rsID."),
    "protein_change": Column("Protein change", "text", "As HGVS writes it, such as p.Ala5Val, if the input has it."),
    "protein_position": Column("Residue", "count", "The first residue that the variant changes, counted from 1."),
    "chrom": Column("Chromosome", "text", "The chromosome."),
    "pos": Column("Position", "count", "The position, counted from 1."),
    "ref": Column("REF", "text", "The reference allele."),
    "alt": Column("ALT", "text", "The alternative allele."),
    "effect_allele": Column("Effect allele", "text", "The minor allele. Counts and effects refer to it."),
    "maf": Column("MAF", "number", "Minor allele frequency among the called alleles of the people analysed."),
    "mac": Column("MAC", "count", "Minor allele count; with dosages, their sum."),
    "r2": Column("Imputation r2", "number", "MaCH's r2 among the people analysed; only with dosages."),
    "missing": Column("Missing", "percentage", "The share of the people analysed without a call; on Y, of males."),
    "p_missing": Column("Missingness p", "p-value", "Test of equal missingness in cases and controls."),
    "carriers": Column("Carriers", "count", "People with a minor allele, or a dosage above 0.5."),
    "case_carriers": Column("Cases", "count", "Carriers among the cases."),
    "control_carriers": Column("Controls", "count", "Carriers among the controls."),
    "homozygotes": Column("Homozygotes", "count", "Carriers with two minor alleles, hemizygous males included."),
    "case_homozygotes": Column("Homozygous cases", "count", "Homozygotes and hemizygotes among the cases."),
    "control_homozygotes": Column("Homozygous controls", "count", "Homozygotes and hemizygotes among the controls."),
    "consequence": Column("Class", "text", "The worst consequence: truncating, missense, synonymous or other."),
    "effect_size": Column("B", "number", "GLOW's expected effect size at the variant's frequency; on request."),
    "importance": Column("PI", "probability", "GLOW's importance, from the variant's annotations; on request."),
    "set_label": Column("Label", "text", "The variant's annotation in a SAIGE or REGENIE file, as written there."),
    "p": Column("p", "p-value", "The variant's own two-sided p-value, which uses no scores."),
    **_NEG_LOG10_P,
    **_ADJUSTED,
    "test": Column("Test", "text", "The test that gave p; the t-test for a quantitative trait."),
    "p_score": Column("Score p", "p-value", "Score test, by the normal approximation."),
    "p_spa": Column("SPA p", "p-value", "Score test with the saddlepoint approximation."),
    "p_binomirare": Column("BinomiRare p", "p-value", "BinomiRare, an exact test on the carriers."),
    "p_binomirare_mid": Column("BinomiRare mid-p", "p-value", "BinomiRare's less conservative mid-p."),
    "score_z": Column("Score z", "number", "The score statistic divided by its standard deviation."),
    "score_beta": Column("Score effect", "number", "One-step effect estimate; unreliable with few carriers."),
    "score_se": Column("Score SE", "number", "The standard error of score_beta."),
    **_HETEROGENEITY,
    "p_firth": Column("Firth p", "p-value", "Firth's penalised likelihood-ratio test; on request."),
    "firth_beta": Column("Firth effect", "number", "The log odds or hazard ratio by Firth's regression."),
    "firth_se": Column("Firth SE", "number", "The standard error of firth_beta."),
    "firth_by_penalty": Column("By penalty", "text", "Whether only the penalty keeps firth_beta finite."),
    "p_er": Column("ER p", "p-value", "Efficient resampling's mid-p; on request."),
    "er_method": Column("ER method", "text", "What gave p_er: enumerated, spa or binomirare_mid."),
    "p_minimum": Column("Minimum p", "p-value", "The smallest p-value that BinomiRare could give; on request."),
    "carrier_or": Column("Carrier OR", "number", "Odds ratio of carriers to non-carriers; no prior or covariates."),
    "carrier_or_lower": Column("Exact low", "number", "Lower end of the carriers' odds ratio's exact 95% interval."),
    "carrier_or_upper": Column("Exact high", "number", "Upper end of the carriers' odds ratio's exact 95% interval."),
    "prior": Column(
        "Prior", "probability", "Probability of being causal by scores and frequency, if the gene matters."
    ),
    "pip_before_carriers": Column(
        "Before carriers", "probability", "Probability of being causal by all the data but its own carriers' traits."
    ),
    "pip": Column("PIP", "probability", "Posterior inclusion probability: the probability that the variant is causal."),
    "pip_given_gene": Column("PIP given gene", "probability", "The same probability, if the gene matters."),
    "genotype": Column("Genotype", "text", "Whose effects and risks these are: heterozygotes', if there are any."),
    "or_if_causal": Column("OR if causal", "number", "Posterior median odds ratio, if the variant is causal."),
    "or_if_causal_lower": Column("OR low", "number", "Lower end of its 95% interval."),
    "or_if_causal_upper": Column("OR high", "number", "Upper end of its 95% interval."),
    "hr_if_causal": Column("HR if causal", "number", "Posterior median hazard ratio, if the variant is causal."),
    "hr_if_causal_lower": Column("HR low", "number", "Lower end of its 95% interval."),
    "hr_if_causal_upper": Column("HR high", "number", "Upper end of its 95% interval."),
    "beta_if_causal": Column("SDs if causal", "number", "Posterior median effect in residual SDs, if it is causal."),
    "beta_if_causal_lower": Column("Low", "number", "Lower end of its 95% interval."),
    "beta_if_causal_upper": Column("High", "number", "Upper end of its 95% interval."),
    **_for_two_alleles("or", "OR", "number", "Posterior median odds ratio of a homozygote or hemizygote, if causal."),
    **_for_two_alleles("hr", "HR", "number", "Posterior median hazard ratio of a homozygote or hemizygote, if causal."),
    **_for_two_alleles("beta", "SDs", "number", "Posterior median effect in a homozygote or hemizygote, if causal."),
    "log_or": Column("Log OR", "number", "Posterior mean log odds ratio, averaged over causal and not causal."),
    "log_or_sd": Column("Log OR SD", "number", "Posterior standard deviation of the log odds ratio."),
    "or_lower": Column("OR low", "number", "Lower end of the odds ratio's 95% interval, causal or not."),
    "or_upper": Column("OR high", "number", "Upper end of the odds ratio's 95% interval, causal or not."),
    "log_hr": Column("Log HR", "number", "Posterior mean log hazard ratio, averaged over causal and not causal."),
    "log_hr_sd": Column("Log HR SD", "number", "Posterior standard deviation of the log hazard ratio."),
    "hr_lower": Column("HR low", "number", "Lower end of the hazard ratio's 95% interval, causal or not."),
    "hr_upper": Column("HR high", "number", "Upper end of the hazard ratio's 95% interval, causal or not."),
    "beta": Column("Effect", "number", "Posterior mean effect in residual SDs, averaged over causal and not causal."),
    "beta_sd": Column("Effect SD", "number", "Posterior standard deviation of the effect."),
    "beta_lower": Column("Low", "number", "Lower end of the effect's 95% interval, causal or not."),
    "beta_upper": Column("High", "number", "Upper end of the effect's 95% interval, causal or not."),
    "z": Column("z", "number", "The effect's posterior mean divided by its posterior standard deviation."),
    "log10_bf": Column("log10 BF", "number", "log10 Bayes factor for an effect either way, from its carriers alone."),
    "log10_bf_risk": Column("log10 BF risk", "number", "The same for an effect that raises the risk or the trait."),
    "credible_set": Column("Credible set", "text", "Variants that share carriers; 95% sure to hold a causal one."),
    "discovered": Column("Discovered", "text", "Whether the variant is on the list at the false discovery rate."),
    "probability_above": Column("P(OR above)", "probability", "Probability of an odds ratio above the threshold."),
    **RISKS,
    **HOMOZYGOUS_RISKS,
}

GENES = {
    **_GENE,
    "n_variants": Column("Variants", "count", "The number of rare variants analysed."),
    "p": Column("p", "p-value", "The omnibus p-value over the set tests and masks."),
    **_NEG_LOG10_P,
    **_ADJUSTED,
    "q": Column("q", "p-value", "The lowest false discovery rate at which the gene is a discovery."),
    **_SET_TESTS,
    "p_recessive": Column("Recessive p", "p-value", "Test of people with two alleles, over the masks."),
    "top_mask": Column("Top mask", "text", "The mask with the smallest p. The carriers and effect below are its own."),
    **_SET_EFFECT,
    **_HETEROGENEITY,
    "adjusted_for": Column("Adjusted for", "text", "The nearby common signals that the gene's model was adjusted for."),
    "log10_bf": Column("log10 BF", "number", "log10 Bayes factor for the gene mattering, against no effects at all."),
    "gene_prior": Column("Gene prior", "probability", "Probability that the gene matters, before its own data."),
    "probability": Column("Probability", "probability", "Posterior probability that the gene matters."),
    "probability_recessive": Column(
        "Recessive", "probability", "Probability that it takes two alleles, if it matters."
    ),
    "founders": Column("Founders", "text", "Variants above max_maf that are probably one of the two alleles, if any."),
    "mechanism": Column("Mechanism", "text", "The likeliest way in which the gene acts, if it has any evidence."),
    "mechanism_probability": Column("Mechanism P", "probability", "That mechanism's probability, if the gene matters."),
    "direction": Column("Direction", "text", "How most of its causal variants act: risk, protective, higher or lower."),
    "driven_by": Column("Driven by", "text", "The one variant without which the gene's evidence goes, if any."),
}

MASKS = {
    **_GENE,
    "mask": Column("Mask", "text", "Which of the gene's rare variants were tested together."),
    "n_variants": Column("Variants", "count", "The number of variants in the mask."),
    "mac": Column("MAC", "count", "Their total minor allele count."),
    **_SET_EFFECT,
    **_HETEROGENEITY,
    "p": Column("p", "p-value", "The omnibus p-value over this mask's set tests."),
    **_NEG_LOG10_P,
    **_SET_TESTS,
    "biallelic": Column("Biallelic", "count", "People with the mask's variants on both copies, or hemizygous."),
    "case_biallelic": Column("Biallelic cases", "count", "Those who are cases."),
    "control_biallelic": Column("Biallelic controls", "count", "Those who are controls."),
    "p_recessive": Column("Recessive p", "p-value", "Test of those people against everyone else."),
}

ALL_COHORTS = "all cohorts"
COHORTS = {
    **_GENE,
    "mask": Column("Mask", "text", "The mask, in a row that is of one."),
    "variant_id": Column("Variant", "text", "The variant, in a row that is of one."),
    "cohort": Column("Cohort", "text", f"The cohort or stratum, or `{ALL_COHORTS}`."),
    **_SET_EFFECT,
}

EXCLUDED = {
    "kind": Column("Kind", "text", "What was left out: a sample, a variant or a gene."),
    "id": Column("Id", "text", "Its id or name."),
    "reason": Column("Reason", "text", "Why it was left out, and of what: a variant may miss only the set tests."),
}

# By the name of the attribute of a result, which is also the stem of its file.
TABLES = {"variants": VARIANTS, "genes": GENES, "masks": MASKS, "excluded": EXCLUDED}


class Display(NamedTuple):
    """How the results of one family of traits are shown.

    Attributes
    ----------
    mean, sd, lower, upper : the columns of a variant's posterior effect
    if_causal, set_effect : the columns of a variant's effect if it is causal, and of a mask's, each with its limits
    is_ratio : true if limits and thresholds are the exponential of the effect
    carriers : the columns that count carriers
    directions : words for a positive effect and a negative one
    effect, regression, transform : words for the effect, the null model, and any change of the trait for the model
    """

    mean: str
    sd: str
    lower: str
    upper: str
    if_causal: tuple[str, str, str]
    set_effect: tuple[str, str, str]
    is_ratio: bool
    carriers: tuple[str, ...]
    directions: tuple[str, str]
    effect: str
    regression: str
    transform: str = ""

    @property
    def homozygous(self) -> tuple[str, str, str]:
        """The columns of the effect of two alleles, if the variant is causal, with its limits."""
        name = self.if_causal[0].replace("if_causal", "homozygous")
        return name, f"{name}_lower", f"{name}_upper"


DISPLAYS = {
    BINARY: Display(
        *("log_or", "log_or_sd", "or_lower", "or_upper"),
        if_causal=("or_if_causal", "or_if_causal_lower", "or_if_causal_upper"),
        set_effect=("or", "or_lower", "or_upper"),
        is_ratio=True,
        carriers=("case_carriers", "control_carriers"),
        directions=("risk", "protective"),
        effect="Odds ratio",
        regression="logistic",
    ),
    QUANTITATIVE: Display(
        *("beta", "beta_sd", "beta_lower", "beta_upper"),
        if_causal=("beta_if_causal", "beta_if_causal_lower", "beta_if_causal_upper"),
        set_effect=("beta", "beta_lower", "beta_upper"),
        is_ratio=False,
        carriers=("carriers",),
        directions=("higher", "lower"),
        effect="Effect in residual SDs",
        regression="linear",
        transform="the covariate-adjusted trait was converted to normal scores by rank",
    ),
    SURVIVAL: Display(
        *("log_hr", "log_hr_sd", "hr_lower", "hr_upper"),
        if_causal=("hr_if_causal", "hr_if_causal_lower", "hr_if_causal_upper"),
        set_effect=("hr", "hr_lower", "hr_upper"),
        is_ratio=True,
        carriers=("case_carriers", "control_carriers"),
        directions=("risk", "protective"),
        effect="Hazard ratio",
        regression="Cox",
    ),
}


def is_per_allele(info: Mapping[str, Any]) -> bool:
    """Tell whether a run's masks have effects per allele. Genotypes and a plain table of counts give a carrier's."""
    return bool(info.get("cohorts"))


def covariates_of(cohort: Mapping[str, Any]) -> tuple[str, ...]:
    """Statistics were adjusted for whatever their authors chose, which their files do not say."""
    return ("not recorded",) if cohort["kind"] == "statistics" else tuple(cohort.get("covariates", ()))


def family_name(record: Mapping[str, Any]) -> str:
    """Return the family of a run or of a saved prior. Some records say only whether it is binary."""
    return record.get("family") or (BINARY if record["binary"] else QUANTITATIVE)
