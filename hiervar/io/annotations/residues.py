"""The residue that each row of annotations changes, numbered along one transcript a gene."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hiervar.base.series import examples, per_distinct
from hiervar.io.annotations.proteins import AMINO_ACIDS, CHANGE, UNIPROT
from hiervar.io.annotations.rows import GENE, Annotations
from hiervar.io.annotations.transcripts import TRANSCRIPT, standing
from hiervar.io.table.cells import Table
from hiervar.io.table.keys import ID, position_columns

_POSITION = ("protein_position", "protein_pos", "aa_position", "aapos", "protPos", "AA.pos / AA.length")
_CHANGE = (*CHANGE, "HGVSp_Short", "amino_acid_change", "hgvs_protein")
RESIDUE_FIELDS = (*_POSITION, *_CHANGE, *TRANSCRIPT, *UNIPROT)

_ACID = f"(?:(?i:{'|'.join(AMINO_ACIDS)}|Ter|Sec)|[A-Z*])"
_HGVS = re.compile(rf"\bp\.[(\[]*{_ACID}?([0-9]+)")
# Without "p.", only a whole change counts, since a gene such as C9orf72 starts in the same way.
_BARE = re.compile(rf"(?:^|[ :_]){_ACID}([0-9]+)(?:_{_ACID}[0-9]+)?(?:{_ACID}|[=?]|{_ACID}?(?:fs|del|dup|ins)[^ :]*)$")
_ACCESSION = r"(ENS[A-Z]*[TP][0-9]+|[NX][MP]_[0-9]+|uc[0-9]{3}[a-z]{3})"
_ANNOVAR_GENE = r"^([^:]+):[^:]+:exon"


def named_by_change(table: Table) -> Table:
    """Give ids such as PRNP:P102L to the rows of a table that names its variants only by their protein change."""
    change, gene = table.find(_CHANGE), table.find(GENE)
    if not change or table.find(ID) or position_columns(table):
        return table
    ids = table.text(gene) + ":" + table.text(change) if gene else table.text(change)
    return replace(table, frame=table.frame.assign(variant_id=ids.array))


def residues(rows: Annotations, gene_of_site: pd.Series, notes: list[str]) -> pd.Series | None:
    """Return each row's residue, the first of several, or None if the table gives none."""
    table, found = rows.table, []
    is_read = np.zeros(len(rows.site), dtype=bool)
    for names, read in ((_POSITION, _positions), ((*_CHANGE, *ID), _changes)):
        for column in table.find_all(names):
            items = read(table, table.text(column).mask(is_read).rename(column))
            if len(placed := items.index[items["residue"].notna()]):
                is_read[placed] = True
                found.append(items)
    if not found:
        return None
    named, site = rows.genes(), pd.Series(rows.site)
    genes = named[~named.index.duplicated()].reindex(site.index).fillna(site.map(gene_of_site).astype("str"))
    items = pd.concat(found).assign(gene=genes, site=site)
    # ANNOVAR lists the changes of all the variant's genes in one cell.
    items = items[~(items["owner"].isin(named.unique()) & (items["owner"] != items["gene"]))]
    return _on_one_transcript(items, table.name, notes).groupby(level=0)["residue"].first().reindex(site.index)


def accessions(rows: Annotations) -> pd.DataFrame:
    """Return the pairs of `gene` and `uniprot` accession that these rows name."""
    # dbNSFP's Uniprot_id is the entry's name, so its accessions come first.
    column = rows.table.find(["Uniprot_acc", *UNIPROT])
    listed = _items(rows.table.text(column), "[;&,]") if column else pd.Series(dtype="str")
    pairs = listed.str.replace(r"\..*", "", regex=True).to_frame("uniprot").join(rows.genes().rename("gene"))
    return pairs.dropna().drop_duplicates()


def _items(cells: pd.Series, separators: str) -> pd.Series:
    """Return the items that the cells list, indexed by row."""
    cells = cells.reset_index(drop=True)
    listed = cells.str.contains(separators)
    split = cells[listed].str.split(separators).explode().astype("str").str.strip()
    return pd.concat([cells[~listed], split]).sort_index(kind="stable")


def _positions(table: Table, column: pd.Series) -> pd.DataFrame:
    """Read 1699, or a range such as 1699-1700 or ?-12, with or without the protein's length as in 1699/1863."""
    cells = _items(column, "[;&]")
    first = cells.str.replace(r"^\?-|[-/].*", "", regex=True)
    as_table = Table(first.set_axis(table.frame.index[cells.index]).to_frame(), table.name)
    residue = pd.Series(as_table.numbers(str(column.name), whole=True), cells.index)
    return _with_transcripts(table, residue.where(residue > 0)).assign(owner=pd.Series(dtype="str"))


def _changes(table: Table, column: pd.Series) -> pd.DataFrame:
    def first_residue(changes: pd.Series) -> pd.Series:
        return changes.str.extract(_HGVS)[0].fillna(changes.str.extract(_BARE)[0]).astype(float)

    def part(pattern: str) -> pd.Series:
        return per_distinct(cells, lambda changes: changes.str.extract(pattern)[0])

    cells = _items(column, "[;,&]")
    items = _with_transcripts(table, per_distinct(cells, first_residue))
    return items.assign(transcript=items["transcript"].fillna(part(_ACCESSION)), owner=part(_ANNOVAR_GENE))


def _with_transcripts(table: Table, residue: pd.Series) -> pd.DataFrame:
    """Add each item's `transcript`, and that transcript's `standing`."""

    def aligned(names: Sequence[str]) -> pd.Series:
        column = table.find(names)
        items = _items(table.text(column), "[;&,]") if column else pd.Series(dtype="str")
        return items.set_axis(_places(items)).reindex(_places(residue)).set_axis(residue.index)

    transcript = aligned(TRANSCRIPT).str.replace(r"\.[0-9]+$", "", regex=True)
    return pd.DataFrame({"residue": residue, "transcript": transcript, "standing": standing(aligned)})


def _places(items: pd.Series) -> pd.MultiIndex:
    """Key items by row, place and length of their list, so that only lists of one length are paired."""
    by_row = items.groupby(level=0)
    return pd.MultiIndex.from_arrays([items.index, by_row.cumcount(), by_row.transform("size")])


def _on_one_transcript(items: pd.DataFrame, name: str, notes: list[str]) -> pd.DataFrame:
    """Keep each gene's MANE or canonical transcript, or else the one that numbers most variants, and most highly."""
    items = items[items["standing"] == items.groupby("gene")["standing"].transform("max")].dropna(subset="residue")
    choices = items.groupby(["gene", "transcript"]).agg(sites=("site", "nunique"), last=("residue", "max"))
    choices = choices.reset_index().sort_values(["sites", "last", "transcript"], ascending=[False, False, True])
    chosen = choices.drop_duplicates("gene").set_index("gene")["transcript"]
    if len(chosen):
        notes.append(
            f"Residues in {name} follow one transcript a gene: {examples(chosen.index + ' ' + chosen.array)}. "
            "Domains given by residue must be numbered along the same."
        )
    return items[items["transcript"].isna() | (items["transcript"] == items["gene"].map(chosen).astype("str"))]
