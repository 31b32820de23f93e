"""A methods paragraph to adapt for a paper. Each sentence is written only if it is true of this fit."""

import re
from collections.abc import Mapping
from typing import Any

from hiervar.association.sets.recessive import WEIGHT
from hiervar.base.series import has_values
from hiervar.base.text import counted
from hiervar.core.known_scores import KNOWN_SCORES, score_label
from hiervar.core.result_columns import DISPLAYS, GENES, SURVIVAL, is_per_allele
from hiervar.core.results import GENOME_WIDE_TEXT, Results
from hiervar.report.checks import confounding
from hiervar.report.cohorts import KINDS, kinds
from hiervar.report.findings import study_size
from hiervar.report.inheritance import inheritance_methods
from hiervar.report.phrases import joined
from hiervar.report.sources import sources

VARIANT_TESTS = {
    "binomirare": "the exact BinomiRare test",
    "binomirare_mid": "BinomiRare's mid-p",
    "poisson": "an exact Poisson test of its carriers' events",
    "exact_dosage": "an exact test of the cases' dosages",
    "spa": "the score test with a saddlepoint approximation",
    "score": "the score test",
    "t-test": "a t-test",
}
SURVIVAL_TESTS = {"exact_dosage": "an exact Poisson test of the events among those with its largest dosages"}
CALL_RULES = {"min_gq": "a genotype quality", "min_dp": "a depth", "min_allele_balance": "an allele balance"}
MOST_REASONS = 5
ADVICE = re.compile(r" \([^()]*(--|`)[^()]*\)")  # an option or a command, which a reason offers to the analyst
SHARING = {
    "evidence": "shared carriers in a cohort with genotypes",
    "statistics": "had identical summary statistics beyond chance",
}
CORRECTIONS = {"bh": "Benjamini-Hochberg", "by": "Benjamini-Yekutieli"}
PRIORS = {
    "spike_slab": "a spike-and-slab prior, under which each variant is causal or has no effect",
    "normal": "a normal prior on every variant's effect",
}


def methods(fit: Results, versions: Mapping[str, str]) -> str:
    """Return what was done, in the past tense and with the versions of the software."""
    sentences = [*_data(fit), *_exclusions(fit), *_null_model(fit), *_variant_tests(fit)]
    sentences += [*_set_tests(fit), *_model(fit), *inheritance_methods(fit), *_answers(fit)]
    software = [f"{name} {versions[name.lower()]}" for name in ("Python", "PyMC", "NumPy", "SciPy")]
    if fit.info["diagnostics"]["method"] == "nuts":
        software.insert(2, f"nutpie {versions['nutpie']}")
    return " ".join(
        [*sentences, f"We used hiervar {versions['hiervar']}, with {joined(software)}, and seed {fit.info['seed']}."]
    )


def _data(fit: Results) -> list[str]:
    inputs, sentences = fit.info["inputs"], [f"We analysed {study_size(fit)}", *sources(fit)]
    if build := fit.info.get("build"):
        sentences.append(f"Positions are on {build}.")
    elif has_values(fit.variants, "pos"):
        sentences.append("Positions are those of the input [name its genome build].")
    if graded := [score_label(name) for name in fit.info.get("graded_scores", [])]:
        sentences.append(f"{joined(graded)} came as categories, each of which stood for a typical score.")
    if inputs.get("transcripts") == "all":
        sentences.append("Where the annotations had several transcripts, a variant took its worst consequence.")
    if inputs.get("reference"):
        sentences.append("Indels were left-aligned against the reference genome.")
    if rules := [f"{words} below {inputs[name]:g}" for name, words in CALL_RULES.items() if inputs.get(name)]:
        sentences.append(f"Calls with {' or '.join(rules)} were taken as missing.")
    if has_values(fit.variants, "r2"):
        sentences.append("Genotypes were imputed dosages, and a person with a dosage above 0.5 counted as a carrier.")
    if least := fit.info["options"].get("min_study_carriers"):
        sentences.append(f"Variants needed {least} or more carriers in the study with the most cases.")
    return sentences


def _exclusions(fit: Results) -> list[str]:
    sentences = []
    for kind, rows in fit.excluded.groupby("kind"):
        numbers = rows["reason"].value_counts().items()
        reasons = [f"{ADVICE.sub('', str(reason))} ({number:,})" for reason, number in numbers]
        if len(reasons) > MOST_REASONS:
            reasons[MOST_REASONS:] = ["and others in excluded.tsv"]
        number = counted(rows["id"].nunique(), str(kind))
        sentences.append(f"We left {number} out of some or all analyses, for these reasons: {'; '.join(reasons)}.")
    return sentences


def _null_model(fit: Results) -> list[str]:
    info, inputs = fit.info, fit.info["inputs"]
    if info["counts_only"]:
        return confounding(fit)
    covariates = f"on {joined(info['covariates'])}" if info["covariates"] else "without covariates"
    offset = f", with {inputs['offset']} as an offset" if inputs.get("offset") else ""
    sentences = [f"The null model was a {DISPLAYS[fit.family].regression} regression {covariates}{offset}."]
    if chromosomes := info.get("sex_covariate_on"):
        sentences.append(f"On {joined(chromosomes)}, sex as the genotype files gave it was a covariate.")
    if inputs.get("time"):
        late = ", and people were at risk only after their entry" if inputs.get("entry") else ""
        sentences.append(f"Ties followed Breslow's method{late}. Columns named for cases count events.")
        sentences.append("Exact and saddlepoint tests and all effects took its baseline hazard's shape as known.")
    if inputs.get("predictions"):
        role = "an offset" if DISPLAYS[fit.family].is_ratio else "a covariate"
        sentences.append(f"Leave-one-chromosome-out predictions from step 1 of REGENIE entered it as {role}.")
    sentences += confounding(fit) or ["People were taken as unrelated."]
    if named := info["options"].get("condition_on"):
        sentences.append(f"All analyses were conditional on {joined(named)}.")
    return sentences


def _variant_tests(fit: Results) -> list[str]:
    used = set(fit.variants["test"].dropna().unique()) if "test" in fit.variants else set()
    known = VARIANT_TESTS | (SURVIVAL_TESTS if fit.family == SURVIVAL else {})
    tests = [words for name, words in known.items() if name in used]
    choice = ", according to its carriers" if len(tests) > 1 else ""
    sentences = [f"Each variant was tested by {' or '.join(tests)}{choice}."] if tests else []
    if correction := fit.info["options"].get("correction"):
        name = CORRECTIONS.get(correction, correction.title())
        sentences.append(f"P-values are unadjusted, except in the column p_adjusted, which follows the {name} method.")
    return sentences


def _set_tests(fit: Results) -> list[str]:
    options = fit.info["options"]
    sentences = [f"Variants with a minor allele frequency of at most {100 * options['max_maf']:g}% counted as rare."]
    tests = [name for name in fit.masks if name.startswith("p_") and name not in ("p_heterogeneity", "p_recessive")]
    ran = [name for name in tests if has_values(fit.masks, name)]
    if not ran:
        return sentences
    masks = list(fit.masks["mask"].unique())
    sentences.append(
        f"They were tested together in each gene ({_test_names(ran)}), "
        f"under the mask{'s' * (len(masks) > 1)} {joined([f'“{mask}”' for mask in masks])}."
    )
    if has_values(fit.variants, "consequence"):
        sentences.append(
            "Truncating meant stop-gained, start-lost, frameshift or canonical splice-site; "
            "“all” held every rare variant, synonymous ones included."
        )
    sentences += _mask_meanings(fit, masks)
    pooling = (
        f", and variants with a minor allele count of at most {mac} were pooled"
        if (mac := options["collapse_mac"])
        else ""
    )
    sentences.append(f"The standard set tests weighted variants by {_weights(options.get('weights'))}{pooling}.")
    combined = [name for name in ("p_burden", "p_skato" if "p_skato" in ran else "p_skat", "p_acatv") if name in ran]
    if combined:
        asked = has_values(fit.masks, "p_recessive") and "recessive" in (options["tests"] or ["recessive"])
        sentences.append(
            f"A gene's p-value was the Cauchy combination of those from {_test_names(combined)} over its masks, "
            f"{f'with a weight of {WEIGHT} for a test of two alleles, ' * asked}"
            "and its q-value followed Benjamini and Hochberg."
        )
    return sentences + _set_effects(fit)


def _set_effects(fit: Results) -> list[str]:
    shown = DISPLAYS[fit.family]
    if not has_values(fit.masks, shown.set_effect[0]):
        return []
    if is_per_allele(fit.info):
        method = "as its score over the score's variance"
        if shown.is_ratio:
            method = "by Firth's penalised likelihood, with a profile-likelihood interval"
        sentences = [f"Each mask's effect was estimated per allele of any of its variants, {method}."]
    else:
        regression = "Poisson" if fit.family == SURVIVAL else "logistic"
        method = f"Firth's {regression} regression, with a profile-likelihood interval"
        adjusted = "" if fit.info["counts_only"] else ", adjusted as the tests were"
        method = method if shown.is_ratio else "least squares"
        sentences = [f"Each mask's carriers were compared with non-carriers by {method}{adjusted}."]
    if summed := [KINDS[kind] for kind in ("counts", "statistics") if kind in kinds(fit)]:
        sentences.append(
            f"In the {joined(summed)}, a mask's carriers were summed over its variants, so a person with two of them "
            "was counted twice."
        )
    chosen = "A gene's effect was that of its mask with the smallest p-value, and was not corrected for that choice."
    return [*sentences, chosen]


def _mask_meanings(fit: Results, masks: list[str]) -> list[str]:
    if own := fit.info["options"].get("masks"):
        said = {name: "[describe it]" if rule.startswith("<function") else rule for name, rule in own.items()}
        return [f"“{name}” held the variants that met the condition {rule}." for name, rule in said.items()]
    if "truncating+damaging" not in masks or fit.info["inputs"].get("masks"):
        return []
    used = [score for name, score in KNOWN_SCORES.items() if name in fit.variants]
    cutoffs = [f"{score.label} {'≥' if score.direction > 0 else '≤'} {score.damaging:g}" for score in used]
    order = ", by the first of these scores that it had" * (len(cutoffs) > 1)
    return [f"A missense variant counted as damaging at {' or '.join(cutoffs)}{order}."]


def _test_names(columns: list[str]) -> str:
    names = [GENES[column].label.removesuffix(" p") for column in columns]
    return joined([name if name.isupper() else name.lower() for name in names])


def _weights(weights: Any) -> str:
    if isinstance(weights, str):
        return f"the annotation “{weights}”"
    first, second = weights or (1, 25)
    return f"the Beta({first:g}, {second:g}) density of their frequency"


def _model(fit: Results) -> list[str]:
    info, options, form = fit.info, fit.info["options"], fit.prior.get("law")
    prior = PRIORS.get(form or "", f"the custom prior “{info['prior']}”")
    sentences = [f"Rare variants' effects were estimated in a hierarchical Bayesian model with {prior}."]
    if form == "spike_slab" and "mechanism" in fit.genes:
        sentences.append(
            "Each gene could act by one of several mechanisms (loss of function, mostly or only missense variants, "
            "both directions, or a few drivers), in either direction and with its own effect size, over which we "
            "averaged. A causal variant's effect was normal about that size, and its frequency informed both its "
            "effect and its chance of being causal."
        )
    if DISPLAYS[fit.family].is_ratio:
        sentences.append(f"The model's {DISPLAYS[fit.family].effect.lower()}s could not exceed about 3,000.")
    if form and info["prior"] != form:
        sentences.append("Its shared parameters started from those learned in an earlier fit.")
    sentences += _scale(fit)
    scores = [score_label(name) for name in dict.fromkeys(item["score"] for item in fit.prior.get("features", ()))]
    if scores and form:
        sentences.append(f"The prior depended on {joined(scores)}, through weights learned from the data.")
    elif scores:
        sentences.append(f"The prior was given {joined(scores)}.")
    if options.get("importance"):
        sentences.append("GLOW's importance, predicted from the annotations, served as a score.")
    if options.get("effect_sizes"):
        sentences.append("Prior effects were scaled by GLOW's expected effect size at each variant's frequency.")
    if has_values(fit.genes, "probability"):
        sentences += _gene_prior(fit)
    sentences += _linkage(fit)
    if has_values(fit.genes, "adjusted_for"):
        sentences.append(
            f"Common variants with p < {GENOME_WIDE_TEXT} within 500 kb of a gene were candidate "
            "covariates of its model."
        )
    method = "sampled by NUTS" if info["diagnostics"]["method"] == "nuts" else "fitted by a Laplace approximation"
    if info["diagnostics"]["method"] == "laplace" and info["diagnostics"].get("ess"):
        method += " with importance weights"
    failure = "" if info["diagnostics"]["converged"] else ", which did not converge"
    return [*sentences, f"The shared parameters were {method}{failure}."]


def _scale(fit: Results) -> list[str]:
    if not (transform := DISPLAYS[fit.family].transform):
        return []
    present, sentences = kinds(fit), []
    if present != {"statistics"}:
        sentences.append(f"For this model, {transform}{' within each cohort with genotypes' * bool(present)}.")
    if "statistics" in present:
        sentences.append("Summary statistics entered the model as normal likelihoods, in residual standard deviations.")
    return sentences


def _linkage(fit: Results) -> list[str]:
    if not (present := kinds(fit)):
        jointly = "Variants that share carriers were fitted jointly, within a gene and between genes."
        return [jointly] if "checks" in fit.info else []
    known = [words for kind, words in SHARING.items() if kind in present]
    sharing = "Variants were taken to share no carriers."
    if known:
        sharing = f"A gene's variants were fitted jointly if they {' or '.join(known)}, and otherwise as independent."
    return [sharing, "The model was not adjusted for common signals nearby."]


def _gene_prior(fit: Results) -> list[str]:
    given, lone = fit.info["options"].get("gene_prior"), fit.genes["probability"].count() == 1
    if "gene_prior" not in fit.genes:  # saved results from before that column
        return [f"The prior probability that the gene affects the trait was {given:g}."] if lone and given else []
    source = "as given" if given else "from the number of genes in the input" if lone else "as learned from the genes"
    return [f"The prior probability that a gene affects the trait was {fit.genes['gene_prior'].max():.2g}, {source}."]


def _answers(fit: Results) -> list[str]:
    options, sentences = fit.info["options"], []
    if has_values(fit.variants, "pip"):
        sentences.append(
            "Variants were ranked by their posterior probability of being causal, "
            f"and listed at a Bayesian false discovery rate of {100 * fit.fdr:g}%."
        )
    else:
        sentences.append("Variants were ranked by the size of their posterior mean effect over its standard deviation.")
    if has_values(fit.variants, DISPLAYS[fit.family].if_causal[0]):
        effect = "effect if causal" if has_values(fit.variants, "pip") else "effect"
        sentences.append(f"A variant's {effect} is its posterior median, with a 95% equal-tailed interval.")
    if prevalence := options.get("prevalence"):
        sentences.append(f"Relative risk and penetrance assume a risk of {100 * prevalence:g}% in non-carriers.")
    return sentences
