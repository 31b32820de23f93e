"""The functional scores that hiervar recognises, and what it knows about each."""

from dataclasses import dataclass

from hiervar.base.text import plain_name

CONSEQUENCE = "consequence"
# Coarse stand-ins for a consequence: a column of grades, or one flag for each grade.
IMPACT = ("impact", "Annotation_Impact")
IMPACT_FLAGS = {"HighImpact": "truncating", "ModerateImpact": "missense", "Synonymous": "synonymous"}
# A set file's own word for a variant, which a mask file refers to, and REGENIE's word for a variant without one.
SET_LABEL, UNLABELLED = "set_label", "NULL"
EFFECT_SIZE, IMPORTANCE = "effect_size", "importance"  # GLOW's B and PI
# What a file of domains adds. DOMAIN_SPAN also tells its DOMAIN from a user's own score of that name.
PROTEIN_POSITION, DOMAIN, DOMAIN_SPAN = "protein_position", "domain", "domain_span"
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
    """

    label: str
    aliases: tuple[str, ...]
    centre: float
    scale: float
    damaging: float
    direction: int = 1
    missense_only: bool = False


KNOWN_SCORES: dict[str, KnownScore] = {
    "cadd": KnownScore("CADD", ("CADD_PHRED", "PHRED", "CADD13_PHRED"), 20.0, 9.0, 20.0),
    "alphamissense": KnownScore(
        "AlphaMissense", ("am_pathogenicity", "AlphaMissense_score"), 0.3, 0.28, 0.564, missense_only=True
    ),
    "revel": KnownScore("REVEL", ("REVEL_score", "revel_max"), 0.3, 0.25, 0.644, missense_only=True),
    "mutpred2": KnownScore("MutPred2", ("MutPred2_score",), 0.4, 0.25, 0.737, missense_only=True),
    "eve": KnownScore("EVE", ("EVE_score",), 0.4, 0.26, 0.5, missense_only=True),
    "phylop": KnownScore("phyloP", ("phyloP_mammalian", "mamPhyloP"), 2.0, 2.5, 2.27),
    # phyloP's scale depends on the alignment, so the vertebrate score cannot share the mammalian cut-off.
    "phylop100way": KnownScore("phyloP 100-way", ("phyloP100way_vertebrate",), 3.5, 3.3, 7.367),
    "polyphen": KnownScore(
        "PolyPhen",
        ("PolyPhen2", "PolyPhen_score", "PolyPhenVal", "Polyphen2_HVAR_score", "Polyphen2_HDIV_score", "polyphen_max"),
        0.45,
        0.42,
        0.909,
        missense_only=True,
    ),
    "sift": KnownScore(
        "SIFT", ("SIFT_score", "SIFTval", "sift_max"), 0.2, 0.28, 0.05, direction=-1, missense_only=True
    ),
    "spliceai": KnownScore("SpliceAI", ("SpliceAI_max", "SpliceAI_DS_max"), 0.04, 0.15, 0.5),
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


def canonical_name(name: object) -> str | None:
    """Return the key in `KNOWN_SCORES` that a column name stands for, or "consequence", or None if it is unknown."""
    return CANONICAL_NAMES.get(plain_name(name))


def score_label(name: str) -> str:
    """Return the published spelling of a score's name."""
    return KNOWN_SCORES[name].label if name in KNOWN_SCORES else name
