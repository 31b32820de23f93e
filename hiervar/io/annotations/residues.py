"""The protein change in each row of annotations, and its residue along one transcript a gene.

A change comes from a column of whole changes (VEP, SnpEff, bcftools csq, ANNOVAR, AlphaMissense or the user's), else
from the amino acids and their position (VEP, CADD, dbNSFP), else from ids such as PRNP:G54S. An id that may name
bases, as A117G may, counts only for a missense variant. A residue comes from a column of its own, or else the change.

Residues follow MANE Select or the canonical transcript where those are marked, and otherwise the one with most
variants, even if all transcripts count for the consequence. A variant that it lacks has no residue.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hiervar.base.series import examples, extract, per_distinct
from hiervar.base.text import counted
from hiervar.core.known_scores import CONSEQUENCE
from hiervar.io.annotations.hgvs import from_amino_acids, read_changes
from hiervar.io.annotations.rows import GENE, Annotations, only_genes
from hiervar.io.annotations.transcripts import TRANSCRIPT, standing
from hiervar.io.table.cells import MISSING, Table
from hiervar.io.table.keys import ID, position_columns

UNIPROT = ("uniprot_id", "Uniprot_acc", "SWISSPROT", "uniprot")
CHANGE = ("protein_variant", "HGVSp", "hgvs_pro", "aa_change", "protein_change")
_CHANGE = (*CHANGE, "HGVSp_Short", "amino_acid_change", "hgvs_protein", "HGVSp_VEP", "protein_consequence")
_POSITION = ("protein_position", "protein_pos", "aa_position", "aapos", "protPos", "AA.pos / AA.length")
# The amino acids before and after, and their residue, in VEP, CADD and dbNSFP.
_IN_PARTS = (("Amino_acids", "Protein_position"), ("oAA", "nAA", "protPos"), ("aaref", "aaalt", "aapos"))
ALLELE_FIELDS = (*_CHANGE, "Amino_acids")  # which, unlike a residue, differ between the alleles of a record
CHANGE_FIELDS = (*_POSITION, *ALLELE_FIELDS)
PROTEIN_FIELDS = (*CHANGE_FIELDS, *TRANSCRIPT, *UNIPROT)

_ACCESSION = r"(?P<found>ENS[A-Z]*[TP][0-9]+|[NX][MP]_[0-9]+|uc[0-9]{3}[a-z]{3})"
_ANNOVAR_GENE = r"^(?P<found>[^:]+):[^:]+:exon"
_SAYS_NOTHING = r"(?i)(?:.*\b)?p\.\(?(?:[?=]|%3D)\)?|unknown|none"
_MAY_BE_CHANGE = r"p\.|[A-Za-z*][0-9]+[A-Za-z*=?]"
_MAY_BE_BASES = r"(?:^|[ :_])[ACGT][0-9]+[ACGT]$"  # as in MTHFR_C677T
# Of those, the amino acids whose codons are one base apart. Cys and Thr are not.
_MAY_BE_MISSENSE = r"(?:A[0-9]+[GT]|C[0-9]+G|G[0-9]+[AC]|T[0-9]+A)$"
_ROWS_TO_JUDGE = 20


def named_by_change(table: Table) -> Table:
    """Give ids such as PRNP:P102L to the rows of a table that names its variants only by their protein change."""
    change, gene = table.find(_CHANGE), table.find(GENE)
    if not change or table.find(ID) or position_columns(table):
        return table
    ids = table.text(gene) + ":" + table.text(change) if gene else table.text(change)
    return replace(table, frame=table.frame.assign(variant_id=ids.array))


def protein_changes(
    rows: Annotations, variants: pd.DataFrame, notes: list[str], *, for_domains: bool
) -> pd.DataFrame | None:
    """Return each row's `change` and `residue`, or None if the table gives neither.

    `on_main` marks the changes in the transcript that their gene follows, and only that transcript gives residues.
    A cell that is no residue is refused `for_domains`, and otherwise passed over, as it would only be a label.
    """
    table = rows.table
    named, site = rows.genes(), pd.Series(rows.site)
    genes = named[~named.index.duplicated()].reindex(site.index)
    genes = genes.fillna(site[genes.isna()].map(only_genes(variants)).astype("str"))
    missense = variants.loc[variants[CONSEQUENCE] == "missense", "site"] if CONSEQUENCE in variants else ()
    changes = _change_items(table, genes, site.isin(missense))
    positions = _position_items(table, strict=for_domains)
    if changes.empty:
        notes += _unread_changes(table)
    if changes.empty and positions.empty:
        return None
    changes = changes.assign(gene=genes.reindex(changes.index))
    # ANNOVAR lists the changes of all the variant's genes in one cell.
    changes = changes[~(changes["owner"].isin(named.unique()) & (changes["owner"] != changes["gene"]))]
    placed = positions.index[positions["residue"].notna()]
    items = pd.concat([positions.assign(gene=genes.reindex(positions.index)), changes[~changes.index.isin(placed)]])
    items = items.assign(site=rows.site[items.index])

    items = items[items["standing"] == items.groupby("gene")["standing"].transform("max")].dropna(subset="residue")
    main = _main_transcripts(items)
    if len(main):
        advice = " Domains given by residue must be numbered along the same." if for_domains else ""
        listed = examples(main.index + " " + main.array)
        notes.append(f"Residues in {table.name} follow one transcript a gene: {listed}.{advice}")
    changes = changes.assign(on_main=_is_on(main, changes)).dropna(subset="change")
    changes = _first_of_row(changes.sort_values(["on_main", "standing"], ascending=False, kind="stable"))
    notes += _conflicts(table, changes.assign(site=rows.site[changes.index]))
    return pd.DataFrame(
        {
            "change": changes["change"].reindex(site.index),
            "on_main": changes["on_main"].reindex(site.index, fill_value=False),
            "residue": _first_of_row(items[_is_on(main, items)])["residue"].reindex(site.index),
        }
    )


def accessions(rows: Annotations) -> pd.DataFrame:
    """Return the pairs of `gene` and `uniprot` accession that these rows name."""
    # dbNSFP's Uniprot_id is the entry's name, so its accessions come first.
    column = rows.table.find(["Uniprot_acc", *UNIPROT])
    listed = _items(rows.table.text(column), "[;&,]") if column else pd.Series(dtype="str")
    pairs = listed.str.replace(r"\..*", "", regex=True).to_frame("uniprot").join(rows.genes().rename("gene"))
    return pairs.dropna().drop_duplicates()


def changes_in_parts(table: Table, skipped: pd.Index | None = None) -> pd.Series | None:
    """Return the changes, indexed by row, of a table that has the amino acids and their residue in separate columns."""
    names = next((names for names in _IN_PARTS if all(table.find([name]) for name in names)), None)
    if names is None:
        return None
    *acids, position = (table.text(table.find_all([name])[0]).reset_index(drop=True) for name in names)
    if len(acids) == 1:  # A/V, or L if it stays the same
        before, after = (acids[0].str.replace(other, "", regex=True) for other in ("/.*", ".*/"))
    elif names[0] == "aaref":
        before, after = (side.replace("X", "*") for side in acids)
    else:
        before, after = acids
    if skipped is not None:
        position = position.mask(position.index.isin(skipped))
    residue = _first_residues(_items(position, "[;&]"))
    return from_amino_acids(before.reindex(residue.index), residue, after.reindex(residue.index))


def _unread_changes(table: Table) -> list[str]:
    """Return a note on a column that starts with protein changes under an unknown name, if there is one."""
    head = table.frame.head(_ROWS_TO_JUDGE).drop(columns=table.find_all((*GENE, *ID))).select_dtypes(exclude="number")
    cells = pd.Series(head.to_numpy(object).ravel(), np.tile(head.columns, len(head))).dropna().astype("str")
    is_change = read_changes(cells.mask(cells.str.contains(_MAY_BE_BASES)))["change"].notna()
    share = is_change.groupby(level=0).mean()
    return [
        f"{table.name}, column {column!r} is not used. If it holds protein changes, call it protein_change."
        for column in share.index[share > 0.5][:1]
    ]


def _conflicts(table: Table, changes: pd.DataFrame) -> list[str]:
    """Return a note on the variants whose rows disagree, though no gene or transcript tells them apart."""
    protein = ["site", "gene", "transcript"]
    distinct = changes.dropna(subset="gene").drop_duplicates([*protein, "change"])
    disputed = distinct[distinct.duplicated(protein, keep=False)].sort_values(protein, kind="stable")
    if disputed.empty:
        return []
    first, second = disputed["change"].iloc[:2]
    return [
        f"{table.name} gives {counted(disputed['site'].nunique(), 'variant')} several protein changes in one gene, "
        f"such as {first} and {second}. That of the worst consequence is shown, or else the first."
    ]


def _changes_in_names(names: pd.Series, genes: pd.Series) -> pd.Series:
    """Keep the names that spell out a change once the gene is taken off: F8_R391del is no deletion from residue 8."""
    parts = extract(names, "^(?P<first>[^_]*)_?(?P<rest>.*)")
    names = names.mask(parts["first"] == genes.reindex(names.index), parts["rest"])
    return names.where(read_changes(names)["change"].notna())


def _change_items(table: Table, genes: pd.Series, is_missense: pd.Series) -> pd.DataFrame:
    """Return the changes, indexed by row. Each row's come from the first of its columns that has any."""
    found: list[pd.DataFrame] = []
    done = pd.Index([], dtype=int)

    def add(texts: pd.Series) -> pd.Index:
        items = read_changes(texts)
        if not items["residue"].count():
            return done
        items = _with_transcripts(table, items.assign(change=items["change"].fillna(texts)))
        accession = extract(texts.where(items["transcript"].isna() & texts.str.contains(":")), _ACCESSION)["found"]
        owner = extract(texts.where(texts.str.contains(":exon")), _ANNOVAR_GENE)["found"]
        items = items.assign(transcript=items["transcript"].fillna(accession), owner=owner)
        found.append(items.assign(change=items["change"].where(items["residue"].notna())))
        return done.union(items.index[items["residue"].notna()].unique())

    def unread(column: str) -> pd.Series:
        cells = table.labels(column).reset_index(drop=True)
        return cells.mask(cells.index.isin(done))

    for column in table.find_all(_CHANGE):
        done = add(_items(unread(column), "[;,&]"))
    if (in_parts := changes_in_parts(table, done)) is not None:
        done = add(in_parts)
    for column in table.find_all(["protein"]):  # which may as well hold the protein's name
        done = add(_changes_in_names(_items(unread(column), "[;,&]"), genes))
    for column in table.find_all(ID):
        ids = unread(column)
        # Few columns of ids hold changes, and this look is far quicker than reading them.
        if ids.str.contains(_MAY_BE_CHANGE).any():
            ids = _changes_in_names(_items(ids, "[;,&]"), genes)
            is_borne_out = ids.str.contains(_MAY_BE_MISSENSE) & is_missense.reindex(ids.index)
            done = add(ids.where(is_borne_out | ~ids.str.contains(_MAY_BE_BASES)))
    for column in table.find_all(_CHANGE):  # text that is no known spelling stays as it is
        texts = unread(column).dropna()
        texts = texts[~(texts.str.lower().isin(MISSING) | texts.str.fullmatch(_SAYS_NOTHING))]
        found.append(texts.to_frame("change").assign(standing=0))
    return _stacked(found)


def _position_items(table: Table, *, strict: bool) -> pd.DataFrame:
    """Return the residues in columns of their own, indexed by row."""
    found = []
    is_read = np.zeros(len(table.frame), dtype=bool)
    for column in table.find_all(_POSITION):
        cells = _items(table.text(column).mask(is_read), "[;&]")
        residue = _first_residues(cells)
        if strict:
            is_odd = cells.notna() & residue.isna() & ~cells.str.fullmatch(r"[-./?0-9 ]*")
            advice = "Give the residue as a whole number, or NA if there is none."
            table.refuse(column, np.isin(np.arange(len(is_read)), cells.index[is_odd]), advice)
        if residue.count():
            is_read[residue.dropna().index] = True
            found.append(_with_transcripts(table, residue.to_frame("residue")))
    return _stacked(found)


def _stacked(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    types = {"change": "str", "residue": float, "transcript": "str", "standing": int, "owner": "str"}
    return pd.concat([pd.DataFrame(columns=list(types), index=pd.Index([], dtype=int)).astype(types), *parts])


def _first_residues(cells: pd.Series) -> pd.Series:
    """Read 1699, or a range such as 1699-1700 or ?-12, with or without the protein's length as in 1699/1863."""

    def read(distinct: pd.Series) -> pd.Series:
        digits = extract(distinct, r"^(?:\?-)?(?P<digits>[1-9][0-9,]{0,6})(?:\.0+)? *(?:[-/_].*)?$")["digits"]
        return digits.str.replace(",0$|,", "", regex=True).astype(float)

    return per_distinct(cells, read)


def _items(cells: pd.Series, separators: str) -> pd.Series:
    """Return the items that the cells list, indexed by row. HGVS's p.[A5V;G6S] is one allele, and so one item."""
    cells = cells.reset_index(drop=True)
    listed = cells.str.contains(separators) & ~cells.str.contains("p.[", regex=False)
    if not listed.any():
        return cells
    split = cells[listed].str.split(separators).explode().astype("str").str.strip()
    return pd.concat([cells[~listed], split]).sort_index(kind="stable")


def _with_transcripts(table: Table, items: pd.DataFrame) -> pd.DataFrame:
    """Add each item's `transcript`, and that transcript's `standing`. Only lists of one length are paired."""
    row = items.index.to_numpy()
    place, length = np.arange(len(row)) - row.searchsorted(row), np.bincount(row)[row]

    def aligned(names: Sequence[str]) -> pd.Series:
        if not (column := table.find(names)):
            return pd.Series(index=items.index, dtype="str")
        theirs = _items(table.text(column), "[;&,]")
        rows = theirs.index.to_numpy()
        chosen = np.where(np.bincount(rows)[row] == length, rows.searchsorted(row) + place, -1)
        return pd.Series(theirs.array.take(chosen, allow_fill=True), items.index)

    transcript = per_distinct(aligned(TRANSCRIPT), lambda names: names.str.replace(r"\.[0-9]+$", "", regex=True))
    return items.assign(transcript=transcript, standing=standing(aligned))


def _main_transcripts(items: pd.DataFrame) -> pd.Series:
    """Return, by gene, the transcript that numbers most variants, and most highly."""
    items = items.dropna(subset="transcript")
    choices = items.groupby(["gene", "transcript"]).agg(sites=("site", "nunique"), last=("residue", "max"))
    choices = choices.reset_index().sort_values(["sites", "last", "transcript"], ascending=[False, False, True])
    return choices.drop_duplicates("gene").set_index("gene")["transcript"]


def _is_on(main: pd.Series, items: pd.DataFrame) -> pd.Series:
    wanted = per_distinct(items["gene"], lambda genes: genes.map(main)).astype("str")
    return items["transcript"].isna() | (items["transcript"] == wanted)


def _first_of_row(items: pd.DataFrame) -> pd.DataFrame:
    return items[~items.index.duplicated()]
