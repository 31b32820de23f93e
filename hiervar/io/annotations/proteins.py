"""Scores keyed by protein and amino-acid change, which reach a site through another annotation's change.

That change comes from VEP, SnpEff, ANNOVAR, dbNSFP, annotated CADD or a column such as aa_change, as R1699W or
p.Arg1699Trp. A note counts the variants that get no score because their transcript is another isoform.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.base.errors import InputError
from hiervar.base.series import examples, per_distinct
from hiervar.io.annotations.hgvs import AMINO_ACIDS, read_substitutions
from hiervar.io.annotations.residues import CHANGE, UNIPROT, changes_in_parts
from hiervar.io.annotations.rows import GENE, Annotations, Annotator, only_genes
from hiervar.io.annotations.transcripts import TRANSCRIPT
from hiervar.io.table.cells import Table


@dataclass(frozen=True)
class ProteinScores(Annotator):
    """A table keyed by protein and change. A large one returns its `rows_with` one of some values in a column."""

    head: Table  # its first rows if it is large, and otherwise all of them
    rows_with: Callable[[str, Collection[str]], Table] | None = None

    def regions(self, genes: Sequence[str]) -> pd.DataFrame | None:
        return pd.DataFrame({"chrom": pd.Series(dtype="str"), "start": 0, "end": 0})

    def match(self, sites: pd.DataFrame, notes: list[str], partial: bool = False) -> Annotations:
        nothing = np.empty(0, dtype=int)
        return _Unplaced(self.head.take(nothing), nothing, self, partial)


@dataclass(frozen=True)
class _Unplaced(Annotations):
    """Holds a protein table's place among the annotations until the others are matched."""

    scores: ProteinScores
    partial: bool

    def renumber(self, new_site: Ints) -> Annotations:
        return self


def is_protein_keyed(table: Table) -> bool:
    return bool(table.find(CHANGE) and table.find((*UNIPROT, *GENE)))


def place_proteins(annotations: Sequence[Annotations], variants: pd.DataFrame, notes: list[str]) -> list[Annotations]:
    """Match the protein-keyed tables among `annotations` to sites, by the changes that the others give."""
    if not any(isinstance(rows, _Unplaced) for rows in annotations):
        return list(annotations)
    found = [change for k, rows in enumerate(annotations) for change in _changes(rows, k)]
    changes = pd.DataFrame(found, columns=["site", "transcript", "gene", "uniprot", "before", "residue", "after"])
    changes["gene"] = changes["gene"].astype("str").fillna(changes["site"].map(only_genes(variants)))
    return [_place(rows, changes, notes) if isinstance(rows, _Unplaced) else rows for rows in annotations]


def _place(unplaced: _Unplaced, changes: pd.DataFrame, notes: list[str]) -> Annotations:
    head, rows_with = unplaced.scores.head, unplaced.scores.rows_with
    links = {kind: column for kind, names in (("uniprot", UNIPROT), ("gene", GENE)) if (column := head.find(names))}
    if changes.empty and not unplaced.partial:
        raise InputError(
            f"{head.name} is keyed by amino-acid change, and no other input gives the variants' changes. Add VEP, "
            "SnpEff, ANNOVAR, dbNSFP or annotated CADD output, or a table with a column aa_change, such as R1699W."
        )
    links = {kind: column for kind, column in links.items() if changes[kind].count()}
    if not links and len(changes):
        raise InputError(
            f"{head.name} names its proteins by UniProt accession only, and no other input gives the variants' "
            "accessions. Add a column gene to it, or run VEP with --uniprot."
        )
    frames, sites = [head.frame.iloc[:0]], [np.empty(0, dtype=int)]
    shifted = set[int]()
    for kind, column in links.items():
        ours = changes.assign(protein=changes[kind].astype("str")).dropna(subset="protein")
        table = rows_with(column, set(ours["protein"])) if rows_with else head
        theirs = _parse(table.text(table.find_all(CHANGE)[0])).assign(protein=table.text(column).array)
        theirs = theirs.reset_index(names="row").dropna()
        sound = _same_isoform(ours, theirs)
        shifted |= set(ours.loc[~sound, "site"])
        pairs = ours[sound].merge(theirs).drop_duplicates(["site", "row", "gene"])
        own_genes = table.frame.drop(columns=table.find_all(GENE))
        frames.append(own_genes.iloc[pairs["row"]].assign(gene=pairs["gene"].array))
        sites.append(pairs["site"].to_numpy())
    site = np.concatenate(sites)
    if not len(site) and not unplaced.partial:
        kind, column = next(iter(links.items()))
        ours = changes[kind] + " " + changes["before"] + changes["residue"].astype("str") + changes["after"]
        theirs = head.text(column) + " " + head.text(head.find_all(CHANGE)[0])
        raise InputError(
            f"{head.name} matches none of the variants' amino-acid changes. It has {examples(theirs)}; the study has "
            f"{examples(ours)}. Check that both describe the same protein and isoform."
        )
    notes.append(f"{head.name} matches {len(set(site)):,} variants, by amino-acid change.")
    if lost := shifted - set(site):
        notes.append(f"{len(lost):,} variants get no score from {head.name}: their transcript is another isoform.")
    return Annotations(Table(pd.concat(frames[1:] or frames), head.name), site)


def _same_isoform(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.Series:
    """Trust a transcript's numbering only up to its first residue that differs from the table's protein."""
    residues = theirs[["protein", "residue", "before"]].drop_duplicates(["protein", "residue"])
    expected = ours[["protein", "residue"]].merge(residues, how="left")["before"].set_axis(ours.index)
    differs = ours["residue"].where(expected.notna() & (expected != ours["before"]))
    return ~(ours["residue"] >= differs.groupby([ours["protein"], ours["transcript"]]).transform("min"))


def _parse(changes: pd.Series) -> pd.DataFrame:
    """Read R1699W or p.Arg1699Trp in single letters. Anything but one amino acid for another has a part missing."""
    parts = read_substitutions(changes.reset_index(drop=True))
    before, after = (per_distinct(parts[side], lambda names: names.map(AMINO_ACIDS)) for side in ("before", "after"))
    return pd.DataFrame({"before": before, "residue": parts["residue"].astype(float), "after": after})


def _changes(rows: Annotations, source: int) -> Iterator[tuple[int, str, str | None, str | None, str, int, str]]:
    table = rows.table

    def cells(names: Sequence[str]) -> list[str]:
        column = table.find(names)
        return table.text(column).fillna("").tolist() if column else [""] * len(rows.site)

    if (in_parts := changes_in_parts(table)) is not None:
        listed: list[list[str]] = [[] for _ in rows.site]
        for row, change in zip(in_parts.index, in_parts.fillna("").tolist(), strict=True):
            listed[row].append(change)
    else:
        listed = [[cell] if "p.[" in cell else re.split("[;,]", cell) for cell in cells(CHANGE)]
    distinct = pd.Series(list(set(chain.from_iterable(listed))), dtype="str")
    substitutions = {text: parts for text, *parts in _parse(distinct).set_axis(distinct).dropna().itertuples()}
    genes = rows.genes().groupby(level=0).agg(set).to_dict()
    # dbNSFP's Uniprot_id is the entry's name, so its accessions come first.
    accessions = cells(["Uniprot_acc", *UNIPROT])
    for row, (changes, transcripts) in enumerate(zip(listed, cells(TRANSCRIPT), strict=True)):
        proteins = [re.sub(r"\..*", "", name) or None for name in _aligned(accessions[row], len(changes))]
        for change, transcript, protein in zip(changes, _aligned(transcripts, len(changes)), proteins, strict=True):
            if change in substitutions:
                before, residue, after = substitutions[change]
                # ANNOVAR writes gene:transcript:exon:c.:p., and HGVS the protein's id before the colon.
                *named, _ = change.split(":")
                own = {named[0]} & genes.get(row, set()) if named else set()
                isoform = f"{source} {transcript}{named[:2]}"
                for gene in own or genes.get(row, [None]):
                    yield rows.site[row], isoform, gene, protein, before, int(residue), after


def _aligned(cell: str, length: int) -> list[str]:
    """Return one item for each of a row's changes: its own if the cell lists as many, or else the cell's first."""
    items = re.split("[;&,]", cell)
    return items if len(items) == length else items[:1] * length
