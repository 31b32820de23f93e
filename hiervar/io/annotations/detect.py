"""Recognise a file of scores or of genes, and hand it to its reader."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.core.known_scores import CANONICAL_NAMES, SET_LABEL
from hiervar.io.annotations import set_files
from hiervar.io.annotations.domains import DOMAIN_HEADERS, Domains, domains_of, holds_domains
from hiervar.io.annotations.gene_tables import GENE_TABLE_NAMES, LISTS, gene_intervals, gene_lists
from hiervar.io.annotations.genes import is_gene_model, read_gene_models
from hiervar.io.annotations.large import LargeTable, checked_index
from hiervar.io.annotations.lists import share_parallel_lists, split_alts
from hiervar.io.annotations.matching import VEP_KEY, KeyedTable, is_vep_output, positions_by_build
from hiervar.io.annotations.proteins import ProteinScores, is_protein_keyed
from hiervar.io.annotations.residues import CHANGE, UNIPROT
from hiervar.io.annotations.rows import GENE, Annotator, is_headerless
from hiervar.io.annotations.tools import standardise
from hiervar.io.annotations.vcf_info import AnnotationVcf
from hiervar.io.files import FilePath, decode_text, existing_file, find_index, read_head
from hiervar.io.table.cells import Table
from hiervar.io.table.keys import ID, KEY_NAMES, no_key_error
from hiervar.io.table.read import TableSource, read_table, read_text

# SET is also a gene, which would make its row the header of a file that has none.
ANNOTATION_NAMES = (*KEY_NAMES, *(name for name in GENE if name != "set"), *CANONICAL_NAMES)
_START, _END = ("start", "chromStart"), ("end", "chromEnd", "stop")
_EXPECTED = (*ANNOTATION_NAMES, *VEP_KEY, *CHANGE, *UNIPROT, *_START, *_END)
_VCF_MARKS = ("##fileformat=VCF", "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO")
LARGE_BYTES = 200_000_000  # of text; a larger file is not read whole
_COMPRESSION = 8  # as gzip roughly achieves on tables


def read_annotations(source: TableSource) -> Annotator | Domains:
    """Read scores, consequences, genes or domains: a table, a VCF, a SAIGE group file or REGENIE's annotation file.

    The content decides the format. A table that can only hold domains is read as such; one with a column of ids, or a
    BED file without a column headed `domain`, is not.
    """
    if isinstance(source, str | PathLike):
        path = existing_file(source)
        lines = _first_lines(path)
        if is_gene_model(lines) or set_files.is_set_list(path, lines):
            raise InputError(f"{path.name} defines genes and holds no annotations. Give it as genes (--genes).")
        if found := _variant_file(path, lines):
            return found
    table = read_table(source, "annotations", (*_EXPECTED, *DOMAIN_HEADERS), header_optional=True)
    if is_headerless(table):
        if labels := set_files.regenie_annotations(table):
            return KeyedTable.of(labels)
        if ".bed" in table.name.lower():
            raise InputError(f"{table.name} holds intervals. Give it as genes (--genes) or as domains (--domains).")
        raise no_key_error(read_table(source, "annotations", ()))
    if holds_domains(table) and not (is_protein_keyed(table) or is_vep_output(table)):
        return domains_of(table)
    return ProteinScores(standardise(table)) if _needs_changes(table) else KeyedTable.of(standardise(table))


def read_genes(source: TableSource) -> Annotator:
    """Read each gene's variants from BED, GTF, GFF3, a set file, or a table or VCF of variants that names genes."""
    if isinstance(source, str | PathLike):
        path = existing_file(source)
        lines = _first_lines(path)
        if is_gene_model(lines):
            return read_gene_models(path)
        if set_files.is_set_list(path, lines):
            return gene_lists(set_files.read_set_list(path))
        if found := _variant_file(path, lines):
            return found
    table = read_table(source, "genes", (*_EXPECTED, *GENE_TABLE_NAMES), header_optional=True)
    gene, columns = table.find(GENE), table.columns
    if is_vep_output(table) or (positions_by_build(table) and (not gene or table.find(["AnnoType"]))):
        table = standardise(table)  # a tool's output, and not the user's own list
        gene = table.find(GENE)
    if gene and (positions_by_build(table) or is_vep_output(table)):
        return KeyedTable.of(share_parallel_lists(split_alts(table)))
    if intervals := gene_intervals(table):
        return intervals
    if gene and table.find([*ID, *LISTS]):
        return gene_lists(share_parallel_lists(table))
    if len(columns) == 2:
        return gene_lists(_gene_and_variant(table))
    if is_headerless(table) and (labels := set_files.regenie_annotations(table)):
        return KeyedTable.of(labels)
    raise InputError(
        f"{table.name} does not look like a gene file: its first row of data is {examples(table.frame.iloc[0], 5)}. "
        "Give BED (chrom, start, end, gene), GTF, GFF3, a SAIGE group file, a REGENIE set list, or two columns (gene, "
        "variant)."
    )


def read_masks(source: FilePath | None, annotators: Sequence[Annotator | None]) -> dict[str, list[str]] | None:
    """Read REGENIE's mask file, if there is one, whose labels the `annotators` must give to the variants."""
    if source is None:
        return None
    if not isinstance(source, str | PathLike):
        raise InputError(f"masks must be the path of a mask file, but is of type {type(source).__name__}.")
    tables = [annotator.table for annotator in annotators if isinstance(annotator, KeyedTable)]
    return set_files.read_masks(existing_file(source), [table for table in tables if SET_LABEL in table.columns])


def _first_lines(path: Path) -> list[str]:
    head = read_head(path)
    try:
        return decode_text(head, path.name).split("\n")
    except InputError:  # a workbook, or else something that the table reader will refuse
        return []


def _variant_file(path: Path, lines: list[str]) -> Annotator | None:
    """Return the reader of a file that the table reader cannot take, or should not take whole."""
    if any(line.startswith(_VCF_MARKS) for line in lines):
        return AnnotationVcf(path, checked_index(path))
    if set_files.is_saige_groups(lines):
        return KeyedTable.of(set_files.read_saige_groups(path))
    if large := _large(path, lines):
        if positions_by_build(large.head):
            return replace(large, index=checked_index(path))
        if _needs_changes(large.head):
            return ProteinScores(large.head, large.rows_with)
    return None


def _large(path: Path, lines: list[str]) -> LargeTable | None:
    index = find_index(path)
    size = path.stat().st_size * (_COMPRESSION if path.suffix.lower() in (".gz", ".bgz") else 1)
    if not (lines and (index or size > LARGE_BYTES)):
        return None
    head = read_text("\n".join(lines), path.name, _EXPECTED, header_optional=True)
    return None if is_headerless(head) else LargeTable(path, index, head, lines[len(head.preamble)])


def _needs_changes(table: Table) -> bool:
    return is_protein_keyed(table) and not (positions_by_build(table) or is_vep_output(table) or table.find(ID))


def _gene_and_variant(table: Table) -> Table:
    gene, variant = table.find(GENE), table.find(ID)
    if not gene:
        # SKAT's SetID has the set first. Without such a name to go by, the gene is the less varied column.
        candidates = [column for column in table.columns if column != variant]
        is_skat = ".setid" in table.name.lower()
        gene = candidates[0] if is_skat else min(candidates, key=lambda column: table.text(column).nunique())
    variant = next(column for column in table.columns if column != gene)
    return replace(table, frame=table.frame[[gene, variant]].set_axis(["gene", "variant_id"], axis=1))
