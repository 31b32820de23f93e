"""An allele of a record that was split after it was annotated gets its own entries, and never another's."""

import random

import pandas as pd
import pysam.bcftools
import pytest
from input_files import load, write_vcf

HEADER = ('##INFO=<ID=CSQ,Number=.,Type=String,Description="Format: Allele|Consequence|SYMBOL|CADD_PHRED">',)
SPLICE = "A|intron_variant|G|2,-|splice_donor_variant|G|34"  # of CAA to CA and C


def study_of(folder, entries, *alleles, info=""):
    records = [f"1 10 . {change} . CSQ={entries}{info} 0/1 0/0 0/0 0/0" for change in alleles]
    return load(write_vcf(folder / "g.vcf", records, HEADER))


def found(study):
    table = study.variants.reindex(columns=["variant_id", "gene", "consequence", "cadd"])
    return {key[5:]: tuple(rest) for key, *rest in table.astype(object).where(table.notna(), None).values.tolist()}


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (SPLICE, {"CA C": 2, "CAA C": 34}),
        (SPLICE, {"CA C": 2}),  # were "-" its own, the other allele would be REF
        (SPLICE, {"CAA CA": 2}),
        (
            "AA|frameshift_variant|G|30,-|inframe_deletion|G|10,AAAA|frameshift_variant|G|33",
            {"CA C": 30, "CAAA C": 10, "C CA": 33},
        ),
        ("A|intron_variant|G|1,AA|intron_variant|G|2,AAA|intron_variant|G|3", {"C CA": 1, "C CAA": 2, "C CAAA": 3}),
        ("T|splice_donor_variant|G|30,CT|intron_variant|G|4", {"C T": 30}),
        ("-|intron_variant|G|5,A|intron_variant|G|6", {"CA C": 5, "C CA": 6}),  # as VEP's --minimal spells them
    ],
)
def test_normalised_parts__take_their_own_entries(tmp_path, entries, expected):
    scores = {key: cadd for key, (_, _, cadd) in found(study_of(tmp_path, entries, *expected)).items()}
    assert scores == {change.replace("CAA CA", "CA C").replace(" ", ":"): cadd for change, cadd in expected.items()}


def test_unclear_part__keeps_its_gene_and_is_noted(tmp_path):
    study = study_of(tmp_path, SPLICE, "CAA C")  # the second of CAA to CA and C, or the first of CAAA to CA and C
    assert found(study) == {"CAA:C": ("G", None, None)}
    assert any("no consequence for 1 allele" in note for note in study.catalogue().notes)


def test_unclear_part__keeps_what_its_candidates_agree_on(tmp_path):
    study = study_of(tmp_path, "A|splice_donor_variant|G|2,-|splice_donor_variant|G|34", "CAA C")
    assert found(study) == {"CAA:C": ("G", "truncating", None)}


@pytest.mark.parametrize(
    ("tag", "cadd"),
    [
        ("OLD_REC=1|10|CAA|CA,C|2", 34),
        ("OLD_REC=1|10|CAAA|CA,C|1", 2),
        ("OLD_MULTIALLELIC=1:10:CAA/CA/C", 34),
        ("OLD_MULTIALLELIC=1:10:CAAA/CA/C", 2),
    ],
)
def test_former_record__settles_it(tmp_path, tag, cadd):
    assert found(study_of(tmp_path, SPLICE, "CAA C", info=f";{tag}"))["CAA:C"][2] == cadd


@pytest.mark.parametrize(
    ("refs", "expected"),
    [
        (["CA", "CAA"], {"CA:C": ("G", "other", 2), "CAA:C": ("G", "truncating", 34)}),
        (["CAA"], {"CAA:C": ("G", None, None)}),
    ],
)
def test_table_of_entries__is_read_alike(tmp_path, refs, expected):
    rows = [["1", 10, ref, "C", *entry.split("|")] for ref in refs for entry in SPLICE.split(",")]
    table = pd.DataFrame(rows, columns=["CHROM", "POS", "REF", "ALT", "Allele", "Consequence", "SYMBOL", "CADD_PHRED"])
    vcf = write_vcf(tmp_path / "g.vcf", [f"1 10 . {ref} C . . 0/1 0/0 0/0 0/0" for ref in refs])
    assert found(load(vcf, annotations=table)) == expected


def test_minimised_entries__are_known_by_their_field(tmp_path):
    header = (HEADER[0].replace("CADD_PHRED", "CADD_PHRED|MINIMISED"),)
    record = "1 10 . CA C . CSQ=-|intron_variant|G|5|1,A|intron_variant|G|6|1 0/1 0/0 0/0 0/0"
    assert found(load(write_vcf(tmp_path / "g.vcf", [record], header)))["CA:C"][2] == 5


def annotated_repeats(rng, n_records):
    """Return a genome, and records in its repeats with VEP's entries. CADD and REVEL both number the alleles."""
    genome, records = "", []
    for _ in range(n_records):
        unit = "".join(rng.choices("ACG", k=rng.randint(1, 3)))
        start, skipped = len(genome) + 1, rng.choice([0, 0, 1, 2])  # a record need not start where its repeat does
        genome += "T" + unit * 9 + "T"
        changes = rng.sample([-3, -2, -1, 1, 2, 3], rng.randint(2, 4))
        first, copies = genome[start - 1 + skipped * len(unit)], max(0, -min(changes))
        alts = [first + unit * (copies + change) for change in changes]
        entries = ",".join(f"{alt[1:] or '-'}|intron_variant|G|{k}" for k, alt in enumerate(alts, 1))
        info = f"REVEL={','.join(str(k / 10) for k in range(1, len(alts) + 1))};CSQ={entries}"
        calls = " ".join(f"0/{k % len(alts) + 1}" for k in range(4))
        records.append(f"1 {start + skipped * len(unit)} . {first + unit * copies} {','.join(alts)} . {info} {calls}")
    return genome, records


def test_bcftools_norm__leaves_no_allele_with_the_entries_of_another(tmp_path):
    genome, records = annotated_repeats(random.Random(1), 100)
    (fasta := tmp_path / "g.fa").write_text(f">1\n{genome}\n")
    whole = write_vcf(
        tmp_path / "whole.vcf", records, (*HEADER, '##INFO=<ID=REVEL,Number=A,Type=Float,Description="">')
    )
    (split := tmp_path / "split.vcf").write_text(pysam.bcftools.norm("-m-", "-f", str(fasta), str(whole)))
    variants = load(split).variants
    assert variants["gene"].tolist() == ["G"] * sum(record.count("|G|") for record in records)
    scored = variants.dropna(subset="cadd")
    assert scored["cadd"].tolist() == (10 * scored["revel"]).round().tolist()
    assert len(scored) > 0.9 * len(variants)
