"""Count the alleles of cases who are to be set against public controls, by ancestry group."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.base.errors import InputError
from hiervar.base.series import is_among
from hiervar.base.text import counted
from hiervar.base.workers import Workers, silent
from hiervar.core.summaries import Tally
from hiervar.core.variant_keys import is_placed
from hiervar.io.genotypes.detect import GenotypeFiles
from hiervar.io.genotypes.source import Listing, Source
from hiervar.io.phenotypes.ids import PeopleList, unwanted_people
from hiervar.io.phenotypes.read import pedigree_tables
from hiervar.io.summaries.counts.columns import GroupColumns
from hiervar.io.summaries.counts.sizes import Size
from hiervar.io.summaries.counts.table import (
    MALES_UNKNOWN,
    SEX_CHROMOSOMES,
    Counts,
    choose_position,
    read_count_table,
    read_counts,
)
from hiervar.io.summaries.public_controls.ancestry import NO_ANCESTRY, group_named, groups_in, groups_of_people
from hiervar.io.table.read import TableSource
from hiervar.study.annotating import Annotating
from hiervar.study.join import sort_out
from hiervar.study.relatives import given_kinship, search_without_trait
from hiervar.study.survey import BLOCK
from hiervar.study.variant_choice import VariantChoice

DIPLOID_MALES = "on X or Y, where the cases' males are called as diploid (`bcftools +fixploidy` mends that)"
_RARE, _MOST_HOMOZYGOUS = 0.05, 0.1  # a frequency, and the share of such variants' carriers
_UNCHECKED = "Related or duplicated cases would make a variant look associated. Include only one of each family."


def cases_of_table(
    source: TableSource,
    ancestry: TableSource | None,
    size: Size,
    columns: tuple[str, str | None, str | None],
    annotating: Annotating,
    notes: list[str],
) -> Counts:
    """Read a table of the cases' counts. `columns` are those of the counts, the strata and the positions."""
    counts_column, stratum_column, position_column = columns
    table = read_count_table(source, [counts_column])
    if stratum_column is not None and ancestry is None:
        column = table.require(stratum_column, "the strata")
        strata = groups_in(table, column)
        table.refuse(column, strata.isna(), "Give every row its ancestry group.")
    elif stratum_column is None and isinstance(ancestry, str):
        strata = pd.Series(group_named(ancestry), table.frame.index, "str")
    elif ancestry is None:
        raise InputError(NO_ANCESTRY)
    else:
        raise InputError(
            "Give counts either one ancestry group for all (--ancestry) or a column of them (--stratum-column)."
        )
    if isinstance(size, Mapping):
        size = {group_named(name): people for name, people in size.items()}
    group = GroupColumns.find(table, "cases", counts_column)
    counts = read_counts(table, [group], [size], strata, choose_position(table, position_column, True, notes))
    sites = counts.listing.sites
    if not is_placed(sites).any():
        raise InputError(f"{table.name} needs the columns chrom, pos, ref and alt, to be matched with public controls.")
    reason = sites["reason"].mask(~is_placed(sites), "no position and alleles")
    reason = reason.mask(sites["chrom"].isin(SEX_CHROMOSOMES) & (not counts.columns[0].called), MALES_UNKNOWN)
    sites = VariantChoice(reference=annotating.choice.reference).apply(sites.assign(reason=reason), notes)
    notes.append(f"Counts cannot show relatives. {_UNCHECKED}")
    return replace(counts, listing=replace(counts.listing, sites=sites))


def cases_of_genotypes(
    files: GenotypeFiles,
    ancestry: TableSource | None,
    lists: tuple[PeopleList | None, PeopleList | None],
    kinship: TableSource | None,
    annotating: Annotating,
    notes: list[str],
) -> Counts:
    """Count the unrelated people who have an ancestry. `lists` are of those to keep and to remove."""
    if ancestry is None:
        raise InputError(NO_ANCESTRY)
    ids = pd.Index(files.ids, dtype="str")
    groups, wanted = groups_of_people(ancestry, ids), unwanted_people(ids, *lists, notes) == ""
    if unplaced := int((wanted & groups.isna()).sum()):
        notes.append(f"Left out, with no ancestry: {counted(unplaced, 'case')}.")
    if not len(people := np.flatnonzero(wanted & groups.notna())):
        raise InputError("None of the people to keep has an ancestry. Check --ancestry, --keep and --remove.")
    source = files.source(people)
    listing = source.listing(tuple(annotating.carry))
    choice = VariantChoice(reference=annotating.choice.reference)
    sites = sort_out(listing, annotating.annotators, lambda: listing, choice)
    if sites.usable.empty:
        raise InputError(f"{source.name} has no usable variants.")

    known = given_kinship(kinship, ids, pedigree_tables(files.sample_files)).of_people(people)
    if known.search:
        known = search_without_trait(known, source, sites.usable, len(people), Workers(1), silent)
        if not known.check()["enough_alleles"]:
            notes.append(f"The cases have too few rare variants to show all relatives. {_UNCHECKED}")
    groups = groups.iloc[people]
    if known.related is not None:
        relatives = _relatives_to_drop(known.related)
        notes.append(f"Left out, as relatives or duplicates of other cases: {counted(int(relatives.sum()), 'case')}.")
        groups = groups.mask(relatives)

    stratum = pd.Categorical(groups)
    members = [people[stratum.codes == k] for k in range(len(stratum.categories))]
    # Each group is read by itself, since only the reader knows whose calls on X are haploid.
    readers = [source] if len(members[0]) == len(people) else (_reader(files, own) for own in members)
    tallies, haploid = zip(*(_tally(reader, sites.usable) for reader in readers), strict=True)
    tally = Tally(*np.stack(tallies, axis=1))

    usable = sites.usable.assign(reason="")
    if "reversible" in listing.sites:
        usable["reversible"] = is_among(usable["variant_id"], listing.sites["variant_id"][listing.sites["reversible"]])
    usable.loc[_diploid_males(usable, Tally(*np.sum(tally, axis=1)), np.any(haploid, axis=0)), "reason"] = DIPLOID_MALES
    unusable = sites.unusable[~sites.unusable.index.duplicated()].drop(columns="gene")
    every = pd.concat([usable, unusable], ignore_index=True)
    every["reversible"] = every.reindex(columns=["reversible"])["reversible"].eq(True)
    tally = Tally(*np.pad(np.array(tally), ((0, 0), (0, 0), (0, len(unusable))), constant_values=np.nan))
    sizes = np.array([list(map(len, members))])
    return Counts(
        source.name, Listing(every, sites.own, notes=listing.notes), stratum.categories.tolist(), sizes, [tally]
    )


def _reader(files: GenotypeFiles, people: Ints) -> Source:
    source = files.source(people)
    source.listing()  # a file without an index is decoded as it is listed
    return source


def _tally(source: Source, sites: pd.DataFrame) -> tuple[Floats, Bools]:
    """Return the parts of a tally of ALT, in which a hemizygote has one allele, and the sites with haploid calls."""
    blocks, haploid = [], []
    for start in range(0, len(sites), BLOCK):
        read = source.read(sites.iloc[start : start + BLOCK])
        people = read.dosage.shape[0] - np.diff(read.missing.indptr)
        alleles = np.where(read.flipped, read.called - read.mac, read.mac)
        without = np.asarray((read.dosage == 2).sum(axis=0))
        carriers = np.where(read.flipped, people - without, read.carriers)
        blocks.append([read.called, alleles, carriers, alleles - carriers])
        haploid.append(read.called < 2 * people)
    return np.concatenate(blocks, axis=1, dtype=float), np.concatenate(haploid)


def _diploid_males(sites: pd.DataFrame, tally: Tally, haploid: Bools) -> Bools:
    """Mark the diploid sites of X and Y, if so many of their rare alleles are homozygous that they must be males'."""
    diploid = sites["chrom"].isin(SEX_CHROMOSOMES).to_numpy() & ~haploid
    rare = diploid & (tally.alleles <= np.maximum(_RARE * tally.called, 2))
    return np.asarray(diploid & (tally.homozygotes[rare].sum() > _MOST_HOMOZYGOUS * tally.carriers[rare].sum()))


def _relatives_to_drop(kinship: csr_array) -> Bools:
    """Mark people so that no two of the rest are related. Those with the fewest relatives are kept first."""
    relatives: Ints = np.diff(kinship.indptr)
    dropped = np.zeros(len(relatives), bool)
    for person in np.argsort(relatives, kind="stable")[np.count_nonzero(relatives == 0) :]:
        if not dropped[person]:
            dropped[kinship.indices[kinship.indptr[person] : kinship.indptr[person + 1]]] = True
    return dropped
