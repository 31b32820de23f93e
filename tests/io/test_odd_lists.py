"""Lists of people, variants and genes that are easily misread."""

import pandas as pd
import pytest

import hiervar as hv

PEOPLE = pd.DataFrame({"id": [f"S{k}" for k in range(8)], "y": [0, 1] * 4})
RECORDS = [("100", "rs1", [0]), ("100", ".", [1, 2]), ("200", "rs2", [3])]


@pytest.fixture
def load(tmp_path):
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *PEOPLE["id"]]
    lines = ["##fileformat=VCFv4.2", "\t".join(header)]
    for pos, name, carriers in RECORDS:
        calls = ["0/1" if k in carriers else "0/0" for k in range(8)]
        lines.append("\t".join(["1", pos, name, "A", "G", ".", ".", "GENE=A", "GT", *calls]))
    (tmp_path / "g.vcf").write_text("\n".join(lines) + "\n")
    return lambda **options: hv.load(genotypes=tmp_path / "g.vcf", phenotypes=PEOPLE, trait="y", **options)


def test_extract_and_exclude__take_every_record_of_a_variant(load):
    extracted = load(extract=["rs1"])
    assert extracted.read(extracted.catalogue().sites).carriers.tolist() == [3]
    assert load(exclude=["rs1"]).variants["variant_id"].tolist() == ["1:200:A:G"]


@pytest.mark.parametrize("text", ["S0,S1,S2,S3\n", "S0\twithdrawn\nS1\twithdrawn\n"])
def test_remove__does_not_pass_people_over(load, tmp_path, text):
    (tmp_path / "list.txt").write_text(text)
    with pytest.raises(hv.InputError, match="one person a line"):
        load(remove=tmp_path / "list.txt")


def test_json_arrays__are_lists(load):
    columns = {"variant_id": ["rs1", "rs2"], "gene": ['["B","C"]', '["B"]']}
    table = pd.DataFrame(columns | {"consequence": ['["stop_gained","missense_variant"]', '["synonymous_variant"]']})
    variants = load(annotations=table).variants.query("gene != 'A'")
    expected = {("B", "truncating"), ("C", "missense"), ("B", "synonymous")}
    assert set(zip(variants["gene"], variants["consequence"], strict=True)) == expected
