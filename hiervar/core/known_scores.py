"""The functional scores that hiervar recognises, and what it knows about each."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from hiervar.base.text import plain_name

CONSEQUENCE = "consequence"
# Coarse stand-ins for a consequence: a column of grades, or one flag for each grade.
IMPACT = ("impact", "Annotation_Impact")
IMPACT_FLAGS = {"HighImpact": "truncating", "ModerateImpact": "missense", "Synonymous": "synonymous"}
# A set file's own word for a variant, which a mask file refers to, and REGENIE's word for a variant without one.
SET_LABEL, UNLABELLED = "set_label", "NULL"
EFFECT_SIZE, IMPORTANCE = "effect_size", "importance"  # GLOW's B and PI
# What a reader knows a variant by. These are never scores.
OWN_ID, PROTEIN_CHANGE, PROTEIN_POSITION = LABELS = ("id", "protein_change", "protein_position")
# What a file of domains adds. DOMAIN_SPAN also tells its DOMAIN from a user's own score of that name.
DOMAIN, DOMAIN_SPAN = "domain", "domain_span"
UNNAMED_DOMAIN = "unnamed"


@dataclass(frozen=True)
class KnownScore:
    """One published score.

    Attributes
    ----------
    label : the name to print
    aliases : other column names for it; letter case and punctuation do not matter
    centre, scale : rough mean and standard deviation among rare coding variants. They are fixed, so that a weight
        means the same in every study.
    damaging : the published cut-off, reached from below if `direction` is +1 and from above if it is -1
    direction : +1 if larger values are more damaging, otherwise -1
    missense_only : true if other variants have no such score
    of_allele : true if the score is the same in every gene and transcript
    limits : the least and greatest values that it can have
    """

    label: str
    aliases: tuple[str, ...]
    centre: float
    scale: float
    damaging: float
    direction: int = 1
    missense_only: bool = False
    of_allele: bool = False
    limits: tuple[float, float] = (0, 1)


KNOWN_SCORES: dict[str, KnownScore] = {
    "cadd": KnownScore("CADD", ("CADD_PHRED", "PHRED"), 20.0, 9.0, 20.0, of_allele=True, limits=(0, 100)),
    "alphamissense": KnownScore(
        "AlphaMissense",
        ("am_pathogenicity", "AlphaMissense_pathogenicity", "AlphaMissense_am_pathogenicity", "am_score"),
        0.3,
        0.28,
        0.564,
        missense_only=True,
    ),
    "revel": KnownScore("REVEL", (), 0.3, 0.25, 0.644, missense_only=True),
    "mutpred2": KnownScore("MutPred2", (), 0.4, 0.25, 0.737, missense_only=True),
    "eve": KnownScore("EVE", (), 0.4, 0.26, 0.5, missense_only=True),
    "phylop": KnownScore("phyloP", ("phyloP_mammalian", "mamPhyloP"), 2.0, 2.5, 2.27, of_allele=True, limits=(-30, 30)),
    # phyloP's scale depends on the alignment, so the vertebrate score cannot share the mammalian cut-off.
    "phylop100way": KnownScore(
        "phyloP 100-way", ("phyloP100way_vertebrate",), 3.5, 3.3, 7.367, of_allele=True, limits=(-30, 30)
    ),
    "polyphen": KnownScore(
        "PolyPhen", ("PolyPhen2", "Polyphen2_HVAR", "PolyPhen_HVAR"), 0.45, 0.42, 0.909, missense_only=True
    ),
    # PolyPhen-2's other model gives higher scores, and calls a variant probably damaging only from 0.957.
    "polyphen_hdiv": KnownScore("PolyPhen HDIV", ("Polyphen2_HDIV",), 0.55, 0.44, 0.957, missense_only=True),
    "sift": KnownScore("SIFT", (), 0.2, 0.28, 0.05, direction=-1, missense_only=True),
    "spliceai": KnownScore("SpliceAI", ("SpliceAI_DS", "SpliceAI_pred", "SpliceAI_pred_DS"), 0.04, 0.15, 0.5),
}
_CONSEQUENCE_ALIASES = (
    "variant_class",
    "most_severe_consequence",
    "Annotation",
    "VEP_Annotation",
    "ExonicFunc",
    "anno",
)

# In order of preference, for a file that has several columns for one score.
CANONICAL_NAMES: dict[str, str] = {
    plain_name(alias): name
    for name, aliases in {CONSEQUENCE: _CONSEQUENCE_ALIASES, **{n: s.aliases for n, s in KNOWN_SCORES.items()}}.items()
    for alias in (name, *aliases)
}
# With an affix, PHRED is as likely a quality, and an annotation anything at all.
_STEMS = "|".join(alias for alias, name in CANONICAL_NAMES.items() if name != CONSEQUENCE and alias != "phred")
_AFFIXED = re.compile(
    rf"(?:dbnsfp(?:v?\d+[ac]?)?|vep|csq|info|max)*({_STEMS})(?:scores?|val|value|max|hg19|hg38|grch3[78])*"
)
_CADD_VERSION = re.compile(r"(?<=cadd)v?1\d")
_RESEMBLANCE = re.compile(
    r"cadd|alpha.?missense|revel|mutpred|phylop|polyphen|sift|splice.?ai|(?<![a-z])(?:eve|am(?=_))(?![a-z])",
    re.IGNORECASE,
)


def canonical_name(name: object) -> str | None:
    """Return the key in `KNOWN_SCORES` that a column name stands for, or "consequence", or None if it is unknown."""
    return CANONICAL_NAMES.get(_alias(name))


def names_for(score: str, names: Iterable[str]) -> list[str]:
    """Return those of the names that stand for a known score or the consequence, the preferred one first."""

    def preference(name: str) -> tuple[bool, int, int]:
        return may_be_raw_cadd(name), list(CANONICAL_NAMES).index(_alias(name)), len(plain_name(name))

    return sorted((name for name in dict.fromkeys(names) if canonical_name(name) == score), key=preference)


def may_be_raw_cadd(name: str) -> bool:
    """Tell whether a name says CADD but not which of its two scales, as ANNOVAR's does for the raw one."""
    return _alias(name) == "cadd"


def resembles_known_score(name: str) -> bool:
    return bool(_RESEMBLANCE.search(name))


def _alias(name: object) -> str:
    """Return a name without what tools put around a score's, as in ``dbNSFP_REVEL_score``."""
    plain = _CADD_VERSION.sub("", plain_name(name))
    affixed = _AFFIXED.fullmatch(plain)
    return affixed[1] if affixed else plain


def score_label(name: str) -> str:
    """Return the published spelling of a score's name, or of its feature such as "cadd missing"."""
    score = name.removesuffix(" missing")
    return KNOWN_SCORES[score].label + name[len(score) :] if score in KNOWN_SCORES else name
