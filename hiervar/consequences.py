"""The four classes of consequence, and the terms that annotation tools use for them."""

import re

from hiervar.scores import plain_name

CLASSES = ("truncating", "missense", "synonymous", "other")  # worst first

_TERMS = {
    "truncating": """truncating protein_truncating ptv lof plof loss_of_function nonsense stop_gained stop_gain
        frameshift frameshift_deletion frameshift_insertion frameshift_substitution frameshift_truncation
        frameshift_elongation frame_shift_del frame_shift_ins splice_acceptor splice_donor canonical_splice
        essential_splice splice_site splicing transcript_ablation exon_loss""",
    "missense": "missense mis nonsynonymous nonsynonymous_snv non_synonymous_coding damaging_missense",
    "synonymous": "synonymous syn synonymous_snv synonymous_coding silent stop_retained start_retained",
}
_CLASS_OF_TERM = {plain_name(term): name for name, terms in _TERMS.items() for term in terms.split()}


def classify(terms: str) -> str:
    """Return the worst class among one or more terms, such as ``stop_gained&splice_region_variant`` or ``pLoF``."""
    plain_terms = (re.sub("(variant|mutation)$", "", plain_name(term)) for term in re.split(r"[&,;|+/(]", terms))
    return min((_CLASS_OF_TERM.get(term, "other") for term in plain_terms), key=CLASSES.index)
