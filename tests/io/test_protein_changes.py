"""Ids and protein changes reach the results from every input that has them, in one spelling."""

import numpy as np
import pandas as pd
import pytest
from input_files import indexed, load, write_bed, write_vcf

import hiervar as hv
from hiervar.io.annotations.hgvs import from_amino_acids, read_changes

SPELLINGS = {
    "p.Ala5Val": "A5V Ala5Val p.(Ala5Val) p.[Ala5Val] p.ALA5VAL ENSP1.2:p.Ala5Val SOD1:A5V G:NM_1:exon1:c.C14T:p.A5V",
    "p.Arg37Ter": "R37X R37* p.Arg37* Arg37Stop NM_1.4(C9orf72):c.109C>T(p.Arg37Ter)",
    "p.Leu10=": "L10L L10= p.Leu10Leu ENSP1:p.Leu10%3D p.(Leu10=)",
    "p.Glu50GlyfsTer3": "E50Gfs*3 p.Glu50Glyfs*3 p.E50GfsX3 p.Glu50GlyfsTer3",
    "p.Glu50GlyfsTer?": "p.E50Gfs*?",
    "p.Glu50fs": "E50fs p.Glu50fs",
    "p.Lys20del": "K20del p.K20delK p.Lys20delLys",
    "p.Lys20_Met23del": "K20_M23del p.K20_M23del4",
    "p.21_22del": "p.21_22del",
    "p.Lys20dup": "K20dup p.K20dupK",
    "p.Lys2_Gly3insGlnSer": "K2_G3insQS p.Lys2_Gly3insGlnSer",
    "p.Cys28delinsTrpTer": "p.C28delinsWX p.Cys28delinsTrp*",
    "p.Met1?": "M1? p.Met1?",
    "p.Ter110GlnextTer17": "p.*110Qext*17 p.Ter110Glnext*17",
    "p.Met1ext-5": "p.M1ext-5",
}


def shown(study, *columns):
    table = study.variants.reindex(columns=columns or ["protein_change"])
    cells = table.astype(object).where(table.notna(), None).values.tolist()
    return cells if len(columns) > 1 else [cell for (cell,) in cells]


def counted(annotations=None, **columns):
    n = len(next(iter((columns or annotations).values())))
    keys = {"variant_id": [f"1:{k}:A:G" for k in range(1, n + 1)]}
    counts = pd.DataFrame(keys | {"gene": "G", "cases": 2, "controls": 1} | columns)
    annotations = annotations and pd.DataFrame(keys | annotations)
    return hv.load_counts(counts, cases=900, controls=900, annotations=annotations)


def annotated_vcf(folder, layout, *infos, key="CSQ", **options):
    header = f'##INFO=<ID={key},Number=.,Type=String,Description="Format: {layout}">'
    records = [f"1 {k} . A G . {key}={info} 0/1 0/0 0/0 0/0" for k, info in enumerate(infos, 1)]
    return load(write_vcf(folder / "g.vcf", records, (header,)), **options)


@pytest.mark.parametrize("expected", SPELLINGS)
def test_changes__have_one_spelling(expected):
    assert set(read_changes(pd.Series(SPELLINGS[expected].split()))["change"]) == {expected}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("A", "V", "p.Ala5Val"),
        ("A", "*", "p.Ala5Ter"),
        ("A", "A", "p.Ala5="),
        ("AG", "AG", "p.Ala5_Gly6="),
        ("AG", "AV", "p.Gly6Val"),
        ("AG", "VS", "p.Ala5_Gly6delinsValSer"),
        ("A", "-", "p.Ala5del"),
        ("AGK", "A", "p.Gly6_Lys7del"),
        ("AG", "G", "p.Ala5del"),
        ("A", "AA", "p.Ala5dup"),
        ("AG", "AKG", "p.Ala5_Gly6insLys"),
        ("A", "AK", "p.Ala5delinsAlaLys"),
        ("-", "KL", "p.5_6insLysLeu"),
        ("A", "X", "p.Ala5fs"),
        ("AG", "AX", "p.Gly6fs"),
        ("AG", "A*K", "p.Gly6Ter"),
    ],
)
def test_changes__from_amino_acids(before, after, expected):
    written = from_amino_acids(pd.Series([before]), pd.Series([5.0]), pd.Series([after]))
    assert read_changes(written)["change"].tolist() == [expected]


def test_changes__of_no_known_spelling_stay_as_written():
    cells = ["A5V", "exons 2, 3 lost", "p.[Ala5Val;Gly6Ser]", "p.Gln18[23]", "p.?", "UNKNOWN", "NA"]
    assert shown(counted(aa_change=cells)) == ["p.Ala5Val", *cells[1:4], None, None, None]


@pytest.mark.parametrize(
    "columns",
    [
        {"protein_change": ["A5V", "R37X", "L10L"]},
        {"Amino_acids": ["A/V", "R/*", "L"], "Protein_position": ["5/154", "37/154", "10/154"]},
        {"HGVSp": ["P1:p.Ala5Val", "-", "T1:c.30C>T(p.%3D)"], "Amino_acids": ["A/V", "R/*", "L"]}
        | {"Protein_position": [5, 37, 10]},
        {"oAA": list("ARL"), "nAA": list("V*L"), "protPos": [5, 37, 10]},
        {"aaref": list("ARL"), "aaalt": list("VXL"), "aapos": ["2;5", "37", "10;-1"]}
        | {"Ensembl_transcriptid": ["T2;T1", "T1", "T1;T2"]},
        {"AAChange.refGene": ["G:NM_2:exon1:c.C5T:p.A2V,G:NM_1:exon1:c.C14T:p.A5V", "G:NM_1:exon2:p.R37X", "p.L10L"]},
        {"ANN[*].HGVS_P": ["p.Ala5Val", "p.Arg37*", "p.Leu10Leu"]},
        {"uniprot_id": ["P1"] * 3, "protein_variant": ["A5V", "R37*", "L10L"], "am_pathogenicity": 0.5},
    ],
)
def test_tables__give_changes_and_residues(columns):
    expected = [["p.Ala5Val", 5], ["p.Arg37Ter", 37], ["p.Leu10=", 10]]
    assert shown(counted(columns), "protein_change", "protein_position") == expected


def test_bcftools_csq(tmp_path):
    changes = {"missense": "5K>5R", "synonymous": "5K", "inframe_deletion": "5KL>5K", "frameshift": "5PGEK*>5PRG*"}
    infos = [f"{term}|G|T1|{change}" for term, change in [*changes.items(), ("frameshift", "5P..329>5R..94")]]
    study = annotated_vcf(tmp_path, "Consequence|gene|transcript|amino_acid_change", *infos, key="BCSQ")
    assert shown(study) == ["p.Lys5Arg", "p.Lys5=", "p.Leu6del", "p.Gly6fs", "p.Pro5fs"]


def test_change__is_that_of_the_consequences_gene_and_transcript(tmp_path):
    infos = [
        "G|stop_gained|A|T2|p.Arg7*|,G|missense_variant|A|T1|p.Ala5Val|YES,G|synonymous_variant|B|T3|p.Leu9%3D|YES",
        "G|inframe_deletion|A|T2|p.Lys8del|,G|intron_variant|A|T1||YES",
        "G|missense_variant|A|T2|p.Gly9Ser|,G|missense_variant|A|T1|p.Gly20Ser|YES",
    ]
    layout = "Allele|Consequence|SYMBOL|Feature|HGVSp|CANONICAL"
    assert shown(annotated_vcf(tmp_path, layout, *infos), "consequence", "protein_change", "protein_position") == [
        ["missense", "p.Ala5Val", 5],
        ["other", None, None],
        ["missense", "p.Gly20Ser", 20],
        ["synonymous", "p.Leu9=", 9],
    ]
    worst = annotated_vcf(tmp_path, layout, *infos, transcripts="all")
    assert shown(worst) == ["p.Arg7Ter", "p.Lys8del", "p.Gly20Ser", "p.Leu9="]
    assert shown(worst, "protein_position") == [5, None, 20, 9]  # one protein's numbers, for domains and figures

    scores = {"id": ["1:1:A:G", "1:2:A:G"], "transcript_id": "T2", "protein_variant": ["A2V", "K8R"]}
    scored = annotated_vcf(tmp_path, layout, *infos, annotations=pd.DataFrame(scores))
    assert shown(scored)[:2] == ["p.Ala5Val", None]


def test_ids__give_changes_unless_they_may_be_bases():
    cases = [
        ("PRNP:G54S", "other", "p.Gly54Ser", 54),
        ("PRNP:A117G", "missense", "p.Ala117Gly", 117),
        ("F5_R506Q", "missense", "p.Arg506Gln", 506),
        ("F8_R391del", "inframe_deletion", "p.Arg391del", 391),
        ("F9_R29fsx", "frameshift", None, None),
        ("MTHFR_C677T", "missense", None, None),
        ("TERT_C228T", "5_prime_UTR", None, None),
        ("MT-TL1_A3243G", "other", None, None),
    ]
    counts = pd.DataFrame(cases, columns=["id", "consequence", "change", "residue"]).sort_values("id")
    table = counts[["id", "consequence"]].assign(gene=counts["id"].str.replace("[:_].*", "", regex=True))
    study = hv.load_counts(table.assign(cases=1, controls=1), cases=900, controls=900)
    found = shown(study, "variant_id", "protein_change", "protein_position")
    assert sorted(found) == sorted([name, change, residue] for name, _, change, residue in cases)


def test_change__is_only_that_of_its_own_gene_or_of_the_variants_only_one():
    counts = pd.DataFrame({"id": ["1:1:A:G", "1:2:A:G", "1:1:A:G"], "gene": list("AAB"), "cases": 2, "controls": 1})

    def changes(**gene):
        table = pd.DataFrame({"id": ["1:1:A:G", "1:2:A:G"], "protein_change": ["K5R", "K6R"], **gene})
        study = hv.load_counts(counts, cases=900, controls=900, annotations=table)
        return shown(study, "protein_position"), "may be another gene's" in " ".join(study.catalogue().notes)

    assert changes() == ([None, 6, None], True)
    assert changes(gene="A") == ([5, 6, None], False)
    assert changes(gene="C") == ([None, None, None], True)


def test_alleles__of_one_record_take_no_rsid_or_change_that_may_be_the_others(tmp_path):
    counts = pd.DataFrame({"id": ["1:1:A:G", "1:1:A:T", "1:2:A:G"], "gene": "G", "cases": 2, "controls": 1})
    records = ["1 1 rs1;rs1001 A G,T . HGVSp=p.K5R 0/0", "1 2 rs2 A G . HGVSp=p.K6R 0/0"]
    header = '##INFO=<ID=HGVSp,Number=1,Type=String,Description="x">'
    table = {"chrom": 1, "pos": [1, 2], "ref": "A", "alt": ["G,T", "G"], "rsid": ["rs1;rs1001", "rs2"]}
    for given in (write_vcf(tmp_path / "a.vcf", records, (header,)), pd.DataFrame(table | {"hgvsp": ["K5R", "K6R"]})):
        study = hv.load_counts(counts, cases=900, controls=900, annotations=given)
        assert shown(study, "id", "protein_change") == [[None, None], [None, None], ["rs2", "p.Lys6Arg"]]


def test_info_field__is_read_beside_a_part_of_the_same_name(tmp_path):
    study = annotated_vcf(tmp_path, "Allele|Consequence|SYMBOL|HGVSp", "G|missense_variant|A|;HGVSp=p.K5R")
    assert shown(study) == ["p.Lys5Arg"]


def test_changes__under_other_headings_are_read_or_named():
    assert shown(counted({"protein": ["A5V", "A117G", "P04156"]})) == ["p.Ala5Val", "p.Ala117Gly", None]
    assert shown(counted(gene=["S100P"], protein="S100P")) == [None]
    notes = counted({"mutation": ["A5V", "I114T"], "source": "ClinVar"}).catalogue().notes
    assert sum("column 'mutation' is not used" in note for note in notes) == 1


@pytest.mark.parametrize(("second", "noted"), [("A4V", True), ("p.Ala5Val", False)])
def test_changes__that_conflict_get_a_note(second, noted):
    study = counted({"variant_id": ["1:1:A:G"] * 2, "protein_change": ["A5V", second]})
    assert shown(study)[0] == "p.Ala5Val"
    assert ("such as p.Ala5Val and p.Ala4Val" in " ".join(study.catalogue().notes)) == noted


def test_residue__that_is_no_number_does_not_stop_a_study_without_domains():
    assert shown(counted(protein_position=["ten", "7"]), "protein_position") == [None, 7]


def test_ids__are_the_files_own_or_else_an_rsid(tmp_path):
    own = ["rs1", "AX-77", "chr1_3_A_G", "1:4:D:2", "1:5:A:G;rs5", ".", "G:c.7A>G", "G:c.8A>G"]
    records = [f"1 {k} {name} A G . GENE=G 0/1 0/0 0/0 0/0" for k, name in enumerate(own, 1)]
    table = {"id": [f"1:{k}:A:G" for k in (2, 3, 7)], "Existing_variation": ["rs2", "COSV1,rs3", "rs7"]}
    study = load(write_vcf(tmp_path / "g.vcf", records), annotations=pd.DataFrame(table))
    assert shown(study, "id") == ["rs1", "AX-77", "rs3", None, "rs5", None, "rs7", "G:c.8A>G"]


def test_ids__come_from_a_bim_file_and_from_a_vcf_of_annotations(tmp_path):
    bed = write_bed(tmp_path / "g", ["1 rs1 0 10 G A", "1 1:20 0 20 G A"], np.eye(4, 2, dtype=int))
    known = write_vcf(tmp_path / "a.vcf", [f"1 {k}0 rs{k}{k} A G . GENE=G 0/0" for k in (1, 2)])
    assert shown(load(bed, annotations=indexed(known)), "id") == ["rs1", "rs22"]


def test_labels__are_absent_if_no_input_has_them():
    keys = {"chrom": "1", "pos": [1, 2], "ref": "A", "alt": "G"}
    for annotations in (None, pd.DataFrame(keys)):
        study = hv.Study.from_arrays(np.eye(4, 2), [0, 1, 0, 1], annotations=annotations)
        assert study.variants.columns.tolist() == ["site", "variant_id", "gene"]


@pytest.mark.parametrize("label", ["id", "protein_change", "Protein_position"])
def test_labels__are_never_scores(label):
    study = counted(rsid=["rs1", "rs2"], hgvsp=["A5V", "R37X"], cadd=[3, 30])
    assert study.catalogue().scores == ["cadd"]
    with pytest.raises(hv.InputError, match="cannot be a score"):
        study.catalogue(scores=[label])
