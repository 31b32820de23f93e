"""Ids, protein changes and carried columns pass by the tests and the model, and join the results at the end."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from hiervar.association.options import ScreenOptions
from hiervar.association.pooled_studies import CARRIERS_IN, CASE_CARRIERS_IN
from hiervar.association.sets.mask_language import find_column, respell_texts
from hiervar.base.errors import InputError
from hiervar.core.known_scores import DOMAIN, DOMAIN_SPAN, LABELS, PROTEIN_CHANGE
from hiervar.io.annotations.hgvs import read_changes
from hiervar.io.annotations.rows import Annotations
from hiervar.io.table.cells import Table
from hiervar.study.catalogue import Catalogue


def for_tests(variants: pd.DataFrame, carried: Sequence[str], named: Iterable[str]) -> pd.DataFrame:
    """Read the carried columns that are `named` by a mask or as weights as a score would be: numbers as numbers."""
    if taken := [name for name in carried if name.startswith((CARRIERS_IN, CASE_CARRIERS_IN, "("))]:
        raise InputError(f"The results use names such as {taken[0]!r} themselves. Rename the column to carry it.")
    used = {find_column(variants, name) for name in named}
    rows = Annotations.unmatched(Table(variants[list(carried)].set_axis(variants["variant_id"]), "The carried columns"))
    values = {name: rows.other_score(name).array for name in carried if name in used}
    return variants.assign(**values)


def with_changes_respelt(options: ScreenOptions) -> ScreenOptions:
    """Spell the protein changes in masks as their column does, so that 'A5V' finds p.Ala5Val."""

    def spell(text: str) -> str:
        return read_changes(pd.Series([text]))["change"].fillna(text).item()

    masks = options.masks and {
        name: respell_texts(mask, PROTEIN_CHANGE, spell) if isinstance(mask, str) else mask
        for name, mask in options.masks.items()
    }
    return replace(options, masks=masks)


def labelled(variants: pd.DataFrame, catalogue: Catalogue) -> pd.DataFrame:
    """Put the labels after the gene and the carried columns last. Unlike scores, they stay if REF is minor."""
    labels = [name for name in LABELS if name in catalogue.variants]
    names = [*labels, *((DOMAIN, DOMAIN_SPAN) if catalogue.domains else ()), *catalogue.carried]
    if not names:
        return variants
    keys = ["site", "gene"]
    found = variants[keys].merge(catalogue.variants[[*keys, *names]], on=keys, how="left").set_axis(variants.index)
    first = ["variant_id", "gene", *labels]
    others = [name for name in variants.columns if name not in (*first, *catalogue.carried)]
    return variants.assign(**{name: found[name] for name in names})[[*first, *others, *catalogue.carried]]
