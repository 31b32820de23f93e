"""An annotation reaches its own allele, gene and transcript, and its values are checked against its name."""

import numpy as np
import pandas as pd
import pytest
from input_files import load, write_vcf

from hiervar import InputError, Study, load_counts
from hiervar.association.sets.masks import default_masks
from hiervar.core.consequences import classify
from hiervar.core.known_scores import canonical_name
from hiervar.io.annotations import detect

VEP = "Allele|Consequence|SYMBOL"
SNPEFF = "Allele | Annotation | Gene_Name"
BCSQ = "Consequence|gene|transcript|biotype|strand|amino_acid_change|dna_change"
GENE_A = pd.DataFrame({"chrom": ["1"], "start": 1, "end": 999, "gene": "A"})


@pytest.fixture
def vcf(tmp_path):
    def write(*records, **layouts):
        """Each record is "pos ref alt info"."""
        header = [f'##INFO=<ID={k},Number=.,Type=String,Description="Format: {v}">' for k, v in layouts.items()]
        lines = [f"1 {pos} . {ref} {alt} . {info} 0/1 0/0 0/0 0/0" for pos, ref, alt, info in map(str.split, records)]
        return write_vcf(tmp_path / "g.vcf", lines, tuple(header))

    return write


def tsv(folder, *lines):
    (path := folder / "anno.tsv").write_text("".join(line.replace(" ", "\t") + "\n" for line in lines))
    return path


def values(study, *columns, scores=None):
    table = study.catalogue(scores=scores).variants.reindex(columns=columns)
    cells = table.astype(object).where(table.notna(), None).values.tolist()
    return cells if len(columns) > 1 else [cell for (cell,) in cells]


def annotated(**columns):
    n = len(next(iter(columns.values())))
    return Study.from_arrays(np.eye(n + 2, n), np.arange(n + 2) % 2, annotations=columns)


@pytest.mark.parametrize(
    ("layout", "entries", "expected"),
    [
        (VEP, "T|synonymous_variant CT|frameshift_variant", {"C T": "synonymous", "C CT": "truncating"}),
        (VEP, "T|stop_gained CTTT|inframe_insertion", {"C T": "truncating", "C CTTT": "other"}),
        (VEP, "TT|frameshift_variant TTT|inframe_insertion", {"T TTT": "truncating", "T TTTT": "other"}),
        (
            SNPEFF,
            "TTT|frameshift_variant TTTT|disruptive_inframe_insertion",
            {"T TTT": "truncating", "T TTTT": "other"},
        ),
        # These were CAAA to C and CAA, and CA to C and TA, before they were also normalised.
        (VEP, "-|inframe_deletion AA|frameshift_variant", {"CAAA C": "other", "CA C": "truncating"}),
        (SNPEFF, "C|disruptive_inframe_deletion CAA|frameshift_variant", {"CAAA C": "other", "CA C": "truncating"}),
        (VEP, "C|frameshift_variant TA|missense_variant", {"CA C": "truncating", "C T": "missense"}),
        # VEP's --pick keeps one allele's entry.
        (VEP, "TTT|inframe_insertion", {"T TTT": None, "T TTTT": "other"}),
    ],
)
def test_split_record__each_allele_takes_its_own_entries(vcf, layout, entries, expected):
    info = "CSQ=" + ",".join(f"{entry}|A" for entry in entries.split())
    study = load(vcf(*(f"{10 * k} {a} {info}" for k, a in enumerate(expected, 1)), CSQ=layout), genes=GENE_A)
    assert values(study, "consequence") == list(expected.values())


def test_csq__fields_in_any_order(vcf):
    path = vcf("10 C A,T CSQ=stop_gained|A|T,missense_variant|A|A", CSQ="Consequence|SYMBOL|Allele")
    assert values(load(path), "consequence") == ["missense", "truncating"]
    records = ["10 A G CSQ=missense_variant|A|deleterious(0.01)|1", "20 C A,T CSQ=stop_gained|A||2,intron_variant|A||1"]
    study = load(vcf(*records, CSQ="Consequence|SYMBOL|SIFT|ALLELE_NUM"))
    assert values(study, "consequence", "sift") == [["missense", 0.01], ["other", None], ["truncating", None]]


def test_csq__without_alleles_gives_several_only_their_gene(vcf):
    path = vcf("10 C A,T CSQ=stop_gained|A,missense_variant|A", "20 C T CSQ=stop_gained|A", CSQ="Consequence|SYMBOL")
    assert values(load(path), "gene", "consequence") == [["A", None], ["A", None], ["A", "truncating"]]


def test_bcsq(vcf):
    coding = "|A|T1|protein_coding|+|"
    records = [
        f"10 C A,T BCSQ=stop_gained{coding}9Q>9*|10C>T,*missense{coding}9Q>9K|10C>A,intron|B||protein_coding",
        "20 G A BCSQ=splice_donor|A|T2|lncRNA,@10",
    ]
    domains = pd.DataFrame({"gene": ["A"], "start": 5, "end": 12})
    assert values(load(vcf(*records, BCSQ=BCSQ), domains=domains), "gene", "consequence", "protein_position") == [
        ["A", "missense", 9],
        ["A", "truncating", 9],
        ["A", "other", None],
        ["B", "other", None],
        ["B", "other", None],
    ]


def test_rvtests_anno(vcf):
    terms = ["Nonsynonymous:A", "Synonymous:A", "Essential_Splice_Site:A", "Normal_Splice_Site:A", "Upstream:A"]
    study = load(vcf(*(f"{k} A G ANNO={term}" for k, term in enumerate([*terms, "Intergenic"], 1))))
    assert values(study, "consequence") == ["missense", "synonymous", "truncating", "other"]


def test_annovar__one_info_block_for_each_allele(vcf):
    block = "ANNOVAR_DATE=2020-06-08;Func.refGene=exonic;Gene.refGene=A;ExonicFunc.refGene={};REVEL_score={};ALLELE_END"
    info = f"DP=9;{block.format('nonsynonymous_SNV', 0.8)};{block.format('stopgain', '.')}"
    study = load(vcf(f"10 C A,T {info}", f"20 C T {info}"))
    assert values(study, "consequence", "revel") == [["missense", 0.8], ["truncating", None], [None, None]]


@pytest.mark.parametrize("large_bytes", [0, detect.LARGE_BYTES])
def test_annovar__otherinfo_names_all_the_last_columns(vcf, tmp_path, monkeypatch, large_bytes):
    monkeypatch.setattr(detect, "LARGE_BYTES", large_bytes)
    header = "Chr Start End Ref Alt Func.refGene Gene.refGene ExonicFunc.refGene Otherinfo"
    table = tsv(
        tmp_path, header, "1 10 10 A G exonic A stopgain het 50 30", "1 20 20 C T splicing B(NM_1:c.1,x) . a 5 3"
    )
    study = load(vcf("10 A G .", "20 C T ."), annotations=table)
    assert values(study, "gene", "consequence") == [["A", "truncating"], ["B", "truncating"]]


@pytest.mark.parametrize("separator", ",;|")
@pytest.mark.parametrize("role", ["annotations", "genes", "counts"])
def test_parallel_lists(vcf, separator, role):
    lists = {"SYMBOL": "A,B,B", "Consequence": "stop_gained,intron_variant,missense_variant", "REVEL": ".,.,0.5"}
    table = pd.DataFrame({"variant_id": ["1:10:A:G"], **{k: v.replace(",", separator) for k, v in lists.items()}})
    if role == "counts":
        study = load_counts(table.assign(cases=2, controls=1), cases=500, controls=500)
    else:
        study = load(vcf("10 A G ."), **{role: table})
    assert values(study, "gene", "consequence", "revel") == [["A", "truncating", None], ["B", "missense", 0.5]]


def test_parallel_lists__in_info_and_beside_a_decimal_comma(vcf, tmp_path):
    study = load(vcf("10 A G SYMBOL=A,B;Consequence=stop_gained,upstream_gene_variant"))
    assert values(study, "gene", "consequence") == [["A", "truncating"]]
    table = tsv(tmp_path, "variant_id gene CADD_PHRED", "1:10:A:G A,B 24,8")
    assert values(load(vcf("10 A G ."), annotations=table), "cadd") == [24.8, 24.8]


def test_snpsift__extracted_fields(vcf, tmp_path):
    header = "CHROM POS REF ALT ANN[*].ALLELE ANN[*].GENE ANN[*].FEATURE ANN[*].EFFECT"
    row = "1 10 C A,T A,T,T A,A,B transcript,transcript,transcript missense_variant,stop_gained,intron_variant"
    study = load(vcf("10 C A,T ."), annotations=tsv(tmp_path, header, row))
    assert values(study, "variant_id", "gene", "consequence") == [
        ["1:10:C:A", "A", "missense"],
        ["1:10:C:T", "A", "truncating"],
        ["1:10:C:T", "B", "other"],
    ]


def test_spliceai__belongs_to_its_allele_and_gene(vcf, tmp_path):
    packed = "T|B|0.1|0|0|0|1|2|3|4,T|A|0|0.93|0|0|1|2|3|4,G|A|1|0|0|0|1|2|3|4"
    expected = [["A", 0.93], ["B", 0.1], ["C", None]]
    assert values(load(vcf(f"10 C T gene=A,B,C;SpliceAI={packed}")), "gene", "spliceai") == expected
    table = tsv(tmp_path, "CHROM POS REF ALT SpliceAI", f"1 10 C T {packed}")
    assert values(load(vcf("10 C T gene=A,B,C"), annotations=table), "gene", "spliceai") == expected
    rows = [f". 1:10 T intron_variant {gene} A|0.00|0.93|0.00|0.01|3|-8|20|4" for gene in "AB"]
    table = tsv(tmp_path, "#Uploaded_variation Location Allele Consequence SYMBOL SpliceAI_pred", *rows)
    assert values(load(vcf("10 C T ."), annotations=table), "spliceai") == [0.93, None]


def test_loftee__high_confidence_wins_within_its_own_gene(vcf):
    records = [
        "10 C A CSQ=A|stop_gained|A|HC,A|stop_gained|A|LC",
        "20 C T CSQ=T|stop_gained|A|HC,T|intron_variant|B|",
        "30 C T CSQ=T|stop_gained|B|LC",
    ]
    study = load(vcf(*records, CSQ=f"{VEP}|LoF"))
    assert values(study, "gene", "consequence", "LoF", scores=["LoF"]) == [
        ["A", "truncating", "HC"],
        ["A", "truncating", "HC"],
        ["B", "other", None],
        ["B", "other", "LC"],
    ]


TRANSCRIPTS = [
    "10 C T CSQ=T|intron_variant|A|YES||,T|missense_variant|A|||0.9",
    "20 C T CSQ=T|stop_gained|A|YES||,T|missense_variant|A||NM_1.2|0.2,T|missense_variant|A|||0.8",
    "30 C T CSQ=T|missense_variant|A|YES||,T|missense_variant|A|||0.7,T|stop_gained|B|||",
    "40 C T CSQ=T|upstream_gene_variant|A|YES||,T|stop_gained|A|||",
]


@pytest.mark.parametrize(
    ("options", "consequences", "revel"),
    [
        ({}, "other missense missense other truncating", [None, 0.2, 0.7, None, None]),
        ({"transcripts": "all"}, "missense truncating missense truncating truncating", [0.9, 0.8, 0.7, None, None]),
    ],
)
def test_transcripts__mane_then_canonical_or_all(vcf, options, consequences, revel):
    study = load(vcf(*TRANSCRIPTS, CSQ=f"{VEP}|CANONICAL|MANE_SELECT|REVEL"), **options)
    assert values(study, "consequence") == consequences.split()
    assert values(study, "revel") == revel


def test_transcripts__marks_in_lists_and_a_wrong_choice(vcf):
    lists = {"genename": "A;A", "Ensembl_transcriptid": "T1;T2", "VEP_canonical": ".;YES", "REVEL_score": "0.9;0.1"}
    path, table = vcf("10 A G ."), pd.DataFrame({"variant_id": ["1:10:A:G"], **lists})
    assert values(load(path, annotations=table), "revel") == [0.1]
    with pytest.raises(InputError, match="'canonical' or 'all', but is 'mane'"):
        load(path, annotations=table, transcripts="mane")


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("splice_site_variant", "truncating"),
        ("splicing", "truncating"),
        ("splicing_variant", "other"),
        ("Splice region", "other"),
        ("exonic;splicing", "other"),
        ("splice_donor_variant&non_coding_transcript_variant", "other"),
        ("splice_acceptor_variant,non_coding_transcript_variant", "other"),
        ("splice_donor_variant,intron_variant&non_coding_transcript_variant", "truncating"),
    ],
)
def test_splice_terms(terms, expected):
    assert classify(terms) == expected


def test_truncating__needs_a_protein_and_the_essential_bases():
    biotypes = ["protein_coding", "mRNA", "lincRNA", "unprocessed_pseudogene", "retained_intron"]
    study = annotated(BIOTYPE=biotypes, consequence="splice_donor_variant")
    assert values(study, "consequence") == ["truncating"] * 2 + ["other"] * 3
    study = annotated(consequence=["CANONICAL_SPLICE", "SPLICE_SITE", "essential splice site"])
    assert values(study, "consequence") == ["truncating", "other", "truncating"]


def test_gatk_set__is_no_gene(vcf):
    table = pd.DataFrame({"variant_id": ["1:10:A:G"], "gene": "A"})
    assert values(load(vcf("10 A G set=Intersection", "20 C T set=broad"), annotations=table), "gene") == ["A"]
    exported = pd.DataFrame({"variant_id": ["1:10:A:G"], "set": "variant-variant2"})
    assert values(load(vcf("10 A G gene=A"), annotations=exported), "gene") == ["A"]


def test_variant_class__of_vep_is_no_consequence(vcf):
    table = pd.DataFrame({"variant_id": ["1:10:A:G"], "VARIANT_CLASS": "SNV"})
    assert values(load(vcf("10 A G gene=A;consequence=pLoF"), annotations=table), "consequence") == ["truncating"]


def test_cadd__may_dip_below_zero_but_not_hold_a_code_for_missing():
    assert annotated(CADD=[31.0, -0.4, 22.0]).variants["cadd"].min() == -0.4
    with pytest.raises(InputError, match="CADD runs from 0"):
        annotated(CADD=[31.0, -1, 22.0])


def test_cadd__raw_scores_are_not_phred():
    assert values(annotated(CADD=[4.9, 0.3], CADD_Phred=[32, 0.9]), "cadd") == [32, 0.9]
    with pytest.raises(InputError, match="CADD runs from 0 to 100"):
        annotated(CADD=[24, 31, -1])
    for raw in ([4.9, -0.3], np.linspace(0.1, 6, 20).round(6)):
        study = annotated(CADD=raw)
        assert "cadd" not in study.variants
        assert "CADD's raw scores" in str(study.summary())


@pytest.mark.parametrize(("column", "value"), [("REVEL", 93), ("CADD_PHRED", -0.3), ("SIFT_score", 1.5)])
def test_score__outside_its_range_is_refused(column, value):
    with pytest.raises(InputError, match=f"row 2, column '{column}': found '{value}.*runs from 0 to"):
        annotated(**{column: [0.5, value]})


@pytest.mark.parametrize(("model", "damaging"), [("HDIV", [False, True]), ("HVAR", [True, True])])
def test_polyphen__each_model_has_its_own_cut_off(model, damaging):
    study = annotated(**{f"Polyphen2_{model}_score": [0.93, 0.99]}, consequence="missense")
    assert default_masks(study.variants)["truncating+damaging"].tolist() == damaging


@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("dbNSFP_Polyphen2_HVAR_score", "polyphen"),
        ("max_revel", "revel"),
        ("CADD_v1.6_PHRED", "cadd"),
        ("am_pathogenicity_max", "alphamissense"),
        ("spliceai_ds_max", "spliceai"),
        ("REVEL_rankscore", None),
        ("CADD_raw", None),
        ("phred_score", None),
        ("annotation_score", None),
    ],
)
def test_known_score__under_a_prefix_or_suffix(name, score):
    assert canonical_name(name) == score


def test_snpsift_scores__are_read_and_lookalikes_named(vcf):
    info = "gene=A;dbNSFP_CADD_phred=25.1;dbNSFP_REVEL_score=.,0.8;dbNSFP_SIFT4G_score=0.1;level=2"
    study = load(vcf(f"10 A G {info}"))
    assert values(study, "cadd", "revel") == [[25.1, 0.8]]
    assert "named like a known score: 'dbNSFP_SIFT4G_score'." in str(study.summary())


@pytest.mark.parametrize("name", ["DS_{}", "SpliceAI_pred_DS_{}", "spliceai_{}", "SpliceAI_DS_{}_score"])
def test_spliceai__four_parts(name):
    parts = {name.format(part): [score] for part, score in {"AG": 0.1, "AL": 0, "DG": 0.6, "DL": 0.2}.items()}
    assert values(annotated(**parts, SpliceAI_pred_DP_AG=[40]), "spliceai") == [0.6]
