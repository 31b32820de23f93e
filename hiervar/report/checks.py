"""What was found about relatives and the background, and what was done about it, in plain words."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from hiervar.base.text import counted
from hiervar.core.result_columns import BINARY, DISPLAYS, QUANTITATIVE, SURVIVAL, Display
from hiervar.core.results import BackgroundCheck, CohortInfo, RelativesCheck, Results
from hiervar.report.phrases import listed

_SOURCES = {"file": "the kinship that was given", "pedigree": "the pedigree", "genotypes": "shared rare alleles"}
_MODELS = {
    BINARY: "a mixed model with sparse kinship, and by each person's risk given their relatives' status",
    QUANTITATIVE: "a mixed model with sparse kinship",
    SURVIVAL: "each person's hazard given their relatives' events, under a liability threshold model",
}
_CONTROLS = {
    "synonymous": "synonymous variants",
    "benign": "variants with benign scores",
    "bulk": "the bulk of the genes",
}


def confounding(result: Results) -> list[str]:
    """Return sentences that suit both the summary and a paper's methods. Results from before the checks have none."""
    if (checks := result.info.get("checks")) is None:
        return []
    if cohorts := result.info.get("cohorts"):
        return _by_cohort(cohorts, checks["background"], result.family)
    sentences = _relatives(checks["relatives"], result.family)
    if result.variants["missing"].gt(0).any():
        sentences.append("People without a call at a variant were left out of its comparison.")
    return sentences + _background(checks["background"], DISPLAYS[result.family])


def _by_cohort(cohorts: Sequence[CohortInfo], overall: BackgroundCheck | None, family: str) -> list[str]:
    """Each cohort looked for its own relatives. The strata of one input share a background."""
    shown, strata = DISPLAYS[family], Counter(cohort["source"] for cohort in cohorts)
    relatives, backgrounds = {}, {}
    for cohort in cohorts:
        checks, name = cohort["checks"], cohort["name"] if strata[cohort["source"]] == 1 else cohort["source"]
        relatives[cohort["name"]] = _relatives(checks["relatives"], family)
        backgrounds[name] = _background(checks["background"], shown)
    sentences = _grouped(relatives)
    if len(cohorts) > 1 and any(relatives.values()):
        sentences.append("Relatives and duplicates could not be sought between cohorts.")
    together = _background(overall, shown)
    if all(found == together for found in backgrounds.values()):
        return sentences + together
    sentences += _grouped(backgrounds)
    if overall and _is_flawed(overall) and len(cohorts) > 1:
        sentences += _within("the combined data", together)
    return sentences


def _grouped(sentences: Mapping[str, list[str]]) -> list[str]:
    """Say once, with their names, what is true of several cohorts. A lone cohort needs no name."""
    if len(sentences) == 1:
        return next(iter(sentences.values()))
    names = defaultdict(list)
    for name, own in sentences.items():
        names[tuple(own)].append(name)
    places = {said: "each cohort" if len(names) == 1 else listed(own, "cohort") for said, own in names.items() if said}
    return [sentence for said, place in places.items() for sentence in _within(place, said)]


def _within(place: str, sentences: Sequence[str]) -> list[str]:
    first, *others = sentences
    return [f"In {place}, {first[0].lower()}{first[1:]}", *others]


def _is_flawed(check: BackgroundCheck) -> bool:
    return check["load"] or any(check["estimates"].values())


def _relatives(check: RelativesCheck | None, family: str) -> list[str]:
    if not check:
        return []
    if not check["pairs"]:
        return [relatives_found(check)]
    allowed = f"They were allowed for by {_MODELS[family]} (heritability {check['heritability']:.2f})."
    return [relatives_found(check), allowed]


def relatives_found(check: RelativesCheck) -> str:
    """Say who is related and how that is known, or that it is not."""
    searched = check["alleles"] is not None
    too_few = searched and not check["enough_alleles"]
    scarce = "very rare alleles in too few places"
    if check["alleles"]:
        scarce = f"too few very rare alleles ({check['alleles']:g} a person)"
    if not check["pairs"]:
        if too_few:
            return f"There was too little data to check for relatives, as the genotypes held {scarce}."
        if searched:
            return "No relatives were found by shared rare alleles."
        return "The kinship that was given related nobody." if check["sources"] else "People were declared unrelated."
    duplicates = f", {check['duplicates']:,} of them duplicates or identical twins" if check["duplicates"] else ""
    sources = " and ".join(_SOURCES[source] for source in check["sources"])
    found = (
        f"Relatives were found for {check['people']:,} people, by {sources}: "
        f"{counted(check['pairs'], 'pair')}{duplicates}, "
        f"in families of up to {check['largest_family']:,}."
    )
    return f"{found} Others may have been missed, as the genotypes held {scarce}." if too_few else found


def _background(check: BackgroundCheck | None, shown: Display) -> list[str]:
    if check is None:
        return ["No background was learned, so variants were judged against an effect of zero."]
    if check["controls"] is None:
        done = "variants were judged against an effect of zero"
        if spread := check["estimates"].get("gene_spread"):
            done = f"we allowed for differences in calling by an SD of {spread:g} in each gene's log odds ratio"
        scarce = "There were too few genes and synonymous variants to check for confounding by batches or ancestry"
        return [f"{scarce}, so {done}."]
    controls, found = _CONTROLS[check["controls"]].capitalize(), check["estimates"]
    if not _is_flawed(check):
        return [f"{controls} showed no sign of confounding, so no adjustment was made for it."]
    sentences = [f"{controls} showed signs of confounding, as from batches, ancestry or unknown relatives."]
    if check["load"]:
        sentences.append("Each person's load of rare alleles predicted the trait, and became a covariate.")

    def size(effect: float) -> str:
        return f"{math.exp(effect):.2f}" if shown.is_ratio else f"{effect:.2g} residual SDs"

    singletons = f" ({size(found['shift'] + found['singleton_shift'])} for singletons)" * bool(found["singleton_shift"])
    apparent = f"an apparent {shown.effect.lower()}" if shown.is_ratio else "an apparent effect"
    parts = {
        f"{apparent} of {size(found['shift'])}{singletons}": found["shift"] or found["singleton_shift"],
        f"{found['clustering']:.0%} more variance where a variant has several carriers": found["clustering"],
        f"an SD of {found['spread']:.2g} between variants": found["spread"],
        f"an SD of {found['gene_spread']:.2g} between genes": found["gene_spread"],
    }
    if present := [words for words, value in parts.items() if value]:
        sentences.append(f"Rare variants were judged against a learned background: {'; '.join(present)}.")
    return sentences
