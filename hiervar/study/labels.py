"""What a reader needs beside each variant, and no model sees: its id, its protein change, and carried columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hiervar.base.errors import InputError, suggestion
from hiervar.base.text import counted
from hiervar.core.known_scores import (
    CONSEQUENCE,
    DOMAIN,
    DOMAIN_SPAN,
    KNOWN_SCORES,
    OWN_ID,
    PROTEIN_CHANGE,
    PROTEIN_POSITION,
    canonical_name,
)
from hiervar.core.result_columns import VARIANTS
from hiervar.io.annotations.residues import protein_changes
from hiervar.io.annotations.rows import Annotations
from hiervar.io.annotations.rsids import lists_rsids, own_names, rsids
from hiervar.io.annotations.transcripts import TRANSCRIPT
from hiervar.io.table.cells import as_text
from hiervar.study.join import Joined
from hiervar.study.scores import Lookup, Scope


def check_carry(names: Sequence[str], *, with_domains: bool) -> None:
    """Refuse the names that the results use themselves."""
    for name in names:
        if (score := canonical_name(name)) in KNOWN_SCORES:
            raise InputError(
                f"{name!r} cannot be carried: it is the known score {score!r}, which the results show already. To keep "
                "it out of the prior, name the other scores (--scores)."
            )
        if name in (*VARIANTS, "site", DOMAIN_SPAN) or (with_domains and name == DOMAIN):
            raise InputError(f"The results have a column {name!r} of their own. Rename yours to carry it.")


@dataclass
class _Input:
    """One table of annotations, with what `protein_changes` found in it."""

    variants: pd.DataFrame
    rows: Annotations
    proteins: pd.DataFrame | None

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.variants, self.rows)

    @property
    def has_transcripts(self) -> bool:
        return bool(self.rows.table.find(TRANSCRIPT))

    @property
    def has_consequences(self) -> bool:
        return bool(self.rows.columns_for(CONSEQUENCE))

    def pick(self, values: pd.Series, scope: Scope) -> pd.Series:
        """Return the value beside each variant's consequence. Of equal transcripts, the gene's main one is taken."""
        preference = np.zeros(len(values))
        if self.proteins is not None:
            preference += self.proteins["change"].notna().to_numpy()
            preference += self.proteins["on_main"].to_numpy()
        return self.lookup.beside_consequence(values, preference, scope=scope)

    def notes(self) -> list[str]:
        """Return a note on the changes that are withheld because they may be another gene's."""
        if self.proteins is None:
            return []
        has_change = self.proteins["change"].notna().astype(float)
        sure, possible = (self.lookup.pick(has_change, "max", scope=scope) == 1 for scope in ("protein", "gene"))
        withheld = self.variants.loc[possible & ~sure, "site"].nunique()
        note = (
            f"{self.rows.table.name}: the protein change of {counted(withheld, 'variant')} may be another gene's, and "
            "is not used. Name each change's gene as the study does."
        )
        return [note] if withheld else []


def with_labels(joined: Joined, carry: Sequence[str], *, for_domains: bool) -> Joined:
    """Add the labels that some variant has, and the columns to `carry`."""
    variants, notes = joined.variants, list(joined.notes)
    inputs = [
        _Input(variants, rows, protein_changes(rows, variants, notes, for_domains=for_domains))
        for rows in joined.annotations
    ]
    notes += [note for table in inputs for note in table.notes()]
    labels = {OWN_ID: _ids(joined), **_proteins(variants.index, inputs)}
    labels = {name: values for name, values in labels.items() if values.count()}
    carried = {name: _carried(name, inputs, joined.unread) for name in carry}
    return replace(joined, variants=variants.assign(**labels, **carried), notes=notes, carried=carry)


def _ids(joined: Joined) -> pd.Series:
    """Return the source's own id, or else an rsID. BRCA1:c.1A>G and rs1;rs2 give way to an rsID too."""
    own = own_names(joined.sites)
    ids = own.mask(own.str.contains(":", regex=False) | lists_rsids(own))
    for rows in joined.annotations:
        found = rsids(rows.table).set_axis(rows.site).dropna()
        ids = ids.fillna(found[~found.index.duplicated()])
    ids = ids.fillna(own).mask(ids == joined.sites["variant_id"])
    return ids.iloc[joined.variants["site"]].set_axis(joined.variants.index)


def _proteins(index: pd.Index, inputs: Sequence[_Input]) -> dict[str, pd.Series]:
    """Return the changes and residues of the first input that has them.

    A change is that of the gene that its row names, or else of the variant's only gene.

    Files of scores, such as dbNSFP, choose their own transcripts. So they come last, and add nothing to a variant that
    another tool has judged: it may have found an intron where they have an exon.
    """
    change, residue = pd.Series(index=index, dtype="str"), pd.Series(index=index, dtype=float)
    judged = pd.Series(False, index)
    for table in sorted(inputs, key=lambda table: table.has_transcripts and not table.has_consequences):
        if table.proteins is not None:
            closed = judged & table.has_transcripts
            change = change.fillna(table.pick(table.proteins["change"], "protein").mask(closed))
            residue = residue.fillna(
                table.lookup.pick(table.proteins["residue"], "first", scope="protein").mask(closed)
            )
            if table.has_transcripts and table.has_consequences:
                judged |= table.lookup.pick(table.lookup.severity, "min", scope="protein").notna()
    return {PROTEIN_CHANGE: change, PROTEIN_POSITION: residue.astype("Int64")}


def _carried(name: str, inputs: Sequence[_Input], unread: Sequence[str]) -> pd.Series:
    """Return a column as it is written. A mark such as NA gives way to any other value.

    A field that differs between transcripts, such as EXON, is that of the transcript that gave the consequence.
    """
    values, marks = [], []
    for source in inputs:
        table = source.rows.table
        if column := table.named(name):
            if pd.api.types.is_any_real_numeric_dtype(table.cells(column)):  # in a DataFrame
                cells = table.cells(column)
                numbers = cells.convert_dtypes() if pd.api.types.is_integer_dtype(cells) else cells.astype(float)
                values.append(source.pick(numbers, "unknown"))
            else:
                values.append(source.pick(table.text(column), "unknown"))
                marks.append(source.pick(table.labels(column), "unknown"))
    if not values:
        columns = [column for source in inputs for column in source.rows.table.columns if column[:1] != "("]
        raise InputError(f"No input has a column {name!r} to carry. {suggestion(name, [*columns, *unread])}")
    found, *others = (as_text(part.dropna()).reindex(part.index) for part in (*values, *marks)) if marks else values
    for part in others:
        found = found.combine_first(part)
    return found
