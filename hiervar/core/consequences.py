"""The four classes of consequence, and the terms that annotation tools use for them."""

import re

import pandas as pd

from hiervar.base.text import plain_name

CLASSES = ("truncating", "missense", "synonymous", "other")  # worst first

_TERMS = {
    "truncating": """truncating protein_truncating ptv lof plof loss_of_function nonsense stop_gained stop_gain
        frameshift frameshift_deletion frameshift_insertion frameshift_substitution frameshift_truncation
        frameshift_elongation frame_shift_del frame_shift_ins splice_acceptor splice_donor canonical_splice
        essential_splice splice_site splicing transcript_ablation exon_loss start_lost start_loss
        frameshift_block_substitution translation_start_site essential_splice_site canonical_splice_site
        splice_site_donor splice_site_acceptor splice_donor_site splice_acceptor_site""",
    "missense": "missense mis nonsynonymous nonsynonymous_snv non_synonymous_coding damaging_missense",
    "synonymous": "synonymous syn synonymous_snv synonymous_coding silent stop_retained start_retained",
    # The Sequence Ontology terms that VEP, SnpEff and bcftools write, less a final "_variant".
    "other": """other stop_lost inframe_insertion inframe_deletion conservative_inframe_insertion
        conservative_inframe_deletion disruptive_inframe_insertion disruptive_inframe_deletion protein_altering
        initiator_codon rare_amino_acid incomplete_terminal_codon coding_sequence coding_transcript splice_region
        splice_donor_5th_base splice_donor_region splice_polypyrimidine_tract 5_prime_UTR 3_prime_UTR
        5_prime_UTR_premature_start_codon_gain 5_prime_UTR_truncation 3_prime_UTR_truncation intron conserved_intron
        exon non_coding_exon non_coding_transcript_exon non_coding_transcript NMD_transcript mature_miRNA transcript
        transcript_amplification feature_elongation feature_truncation upstream_gene downstream_gene gene intragenic
        intergenic intergenic_region conserved_intergenic TF_binding_site TFBS_ablation TFBS_amplification
        regulatory_region regulatory_region_ablation regulatory_region_amplification gene_fusion
        bidirectional_gene_fusion structural_interaction protein_protein_contact sequence_feature sequence"""
    # The shorter words of CADD and ANNOVAR.
    """ upstream downstream intronic regulatory inframe noncoding_change 5prime_UTR 3prime_UTR UTR5 UTR3 stop_loss
        nonframeshift_deletion nonframeshift_insertion nonframeshift_substitution nonframeshift_block_substitution
        ncRNA ncRNA_exonic ncRNA_intronic ncRNA_splicing ncRNA_UTR5 ncRNA_UTR3 non_coding nc NMD unknown exonic"""
    # Those of rvtests, and other spellings of the splice region.
    """ normal_splice_site start_gain codon_gain codon_loss codon_region inframe_altering splice_site_region
        splicing_region extended_splice_site near_splice""",
}
_OUTSIDE = r"(?i)(?:(?:(?:up|down)stream(?:_gene)?|intergenic)(?:_variant|_region)?[&,;|+ ]*)+"
_CLASS_OF_IMPACT = {"high": "truncating", "moderate": "missense", "low": "synonymous", "modifier": "other"}
_CLASS_OF_TERM = {plain_name(term): name for name, terms in _TERMS.items() for term in terms.split()}
# ANNOVAR's "splicing" is the two essential bases. Tables of saturation editing call the region around them this.
_CLASS_OF_TERM["splicingvariant"] = "other"
# Beside one of these, a splice site is that of a transcript without a protein, or is only the edge of an exon.
_HARMLESS_SPLICING = {"noncodingtranscript", "noncodingtranscriptexon", "noncodingexon", "noncoding", "nc"}
_HARMLESS_SPLICING |= {"nmdtranscript", "nmd", "exonic"}
_PAST_CODING_EDGE = re.compile("intron|prime_UTR|splice_(donor|acceptor)_variant|_lost", re.IGNORECASE)
_INFRAME = re.compile("inframe|nonframeshift", re.IGNORECASE)
_SUBSTITUTION = re.compile("missense|synonymous|stop_gained", re.IGNORECASE)


def classify(terms: str) -> str:
    """Return the worst class among one or more terms, such as ``stop_gained&splice_region_variant`` or ``pLoF``."""
    return min((name or "other" for name in _classes(terms)), key=CLASSES.index)


def is_recognised(terms: str) -> bool:
    """Tell whether every one of the terms is known, so that none is "other" merely by default."""
    return None not in _classes(terms)


def classify_impact(grade: str) -> str | None:
    """Return the class that a grade such as ``HIGH`` stands for, or that of a term; None for any other word."""
    return _CLASS_OF_IMPACT.get(grade.lower()) or (classify(grade) if is_recognised(grade) else None)


def is_outside_gene(terms: pd.Series) -> pd.Series:
    """Mark the cells that say only that a variant is upstream or downstream of a gene, or between two."""
    return terms.str.fullmatch(_OUTSIDE)


def fits_length(terms: str, change: int) -> bool:
    """Tell whether an allele that adds `change` bases, or takes them away, could have these consequences."""
    if _PAST_CODING_EDGE.search(terms):  # only some of the bases count
        return True
    if _INFRAME.search(terms):
        return change != 0 and change % 3 == 0
    if "frameshift" in terms.lower():
        return change % 3 != 0
    return change == 0 or not _SUBSTITUTION.search(terms)


def _classes(terms: str) -> list[str | None]:
    terms = re.sub(r"\([^)]*\)?", "", terms)  # REGENIE's labels are such as missense(5/5)
    # A comma joins the terms of one transcript, unless "&" does.
    transcripts = re.split("[,|]" if "&" in terms else "[|]", terms)
    return [name for listed in transcripts for name in _classes_in_transcript(listed)]


def _classes_in_transcript(terms: str) -> list[str | None]:
    words = [plain_name(word) for word in re.split("[&,;+/]", terms)]
    stems = [word if word in _CLASS_OF_TERM else re.sub("(variant|mutation)$", "", word) for word in words]
    if _HARMLESS_SPLICING.intersection(stems):
        stems = ["other" if "splic" in stem else stem for stem in stems]
    return [_CLASS_OF_TERM.get(stem) for stem in stems]
