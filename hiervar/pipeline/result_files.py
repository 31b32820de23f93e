"""Which files a result becomes, and how its tables come back from them."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from hiervar.base.errors import InputError, suggestion
from hiervar.base.long_arrays import paging_out
from hiervar.base.memory import give_back_memory
from hiervar.base.series import has_values
from hiervar.base.staging import files_named
from hiervar.core.compact import is_large
from hiervar.core.posterior_effects import discovered
from hiervar.core.result_columns import TABLES
from hiervar.core.results import Results, implicated_genes, modelled_genes
from hiervar.core.variant_keys import is_placed
from hiervar.io.files import write_json
from hiervar.io.output.folder import RECORD, free_names, make_record, staged_results
from hiervar.io.output.indexed_table import INDEX, read_indexed, write_indexed
from hiervar.io.table.write import read_saved_table, write_table

POSTERIOR, PRIOR, REPORT = "posterior.nc", "prior.json", "report.html"
BY_COHORT = "cohorts.tsv"
GENE_TABLE, MOST_VIEWS = "gene-table.tsv", 12
SUMMARY_STATISTICS, SITES = "gwas-ssf.tsv", "variants.vcf.gz"
EXPORTS = (SUMMARY_STATISTICS, f"{SUMMARY_STATISTICS}-meta.yaml", SITES, f"{SITES}.csi")
GZIPPED_VARIANTS, GZIPPED_STATISTICS = "variants.tsv.gz", f"{SUMMARY_STATISTICS}.gz"
# The files that a large result has in place of an ordinary one's.
_IF_LARGE = {
    "variants.tsv": (GZIPPED_VARIANTS, GZIPPED_VARIANTS + INDEX),
    SUMMARY_STATISTICS: (GZIPPED_STATISTICS,),
    f"{SUMMARY_STATISTICS}-meta.yaml": (f"{GZIPPED_STATISTICS}-meta.yaml",),
}

type Task = Callable[[], None]


def sized_files(files: Collection[str], variants: pd.DataFrame) -> list[str]:
    """Return the names that these files of an ordinary result have in one with so many variants."""
    others = _IF_LARGE if is_large(variants) else {}
    return [name for usual in files for name in others.get(usual, (usual,))]


@dataclass(frozen=True)
class Saving:
    """A result on its way to a folder. `always` are the files that every ordinary result of its kind has."""

    unsaved: Results
    build: str | None
    fingerprints: Mapping[str, str]
    always: Collection[str]

    @cached_property
    def result(self) -> Results:
        """The result as the files describe it."""
        return replace(self.unsaved, info={**self.unsaved.info, "build": self.build}) if self.build else self.unsaved

    def save(self, folder: Path, *, overwrite: bool, cores: int) -> None:
        give_back_memory()
        result = self.result
        exports = EXPORTS if is_placed(result.variants).any() else ()
        genes = _genes_to_draw(result)
        views = dict(zip(free_names(folder, [f"gene-view-{gene}" for gene in genes], ".pdf"), genes, strict=True))
        files = sized_files(
            [*self.always, *exports, *views, *[BY_COHORT] * (not result.cohorts.empty)], result.variants
        )
        inputs = files_named(list(result.info["inputs"].values()))
        with staged_results(folder, files, overwrite=overwrite, inputs=inputs) as scratch, paging_out():
            # Drawing holds the interpreter's lock, which the tables, the longest of the other tasks, need least.
            tasks: list[Task] = [
                partial(_write_pages, result, scratch, views),
                partial(self._write_tables, scratch, files),
            ]
            if exports:
                tasks += [partial(self._write_sites, scratch), partial(self._write_statistics, scratch)]
            _run_all([*tasks, partial(_write_model, result, scratch)], cores)

    def _write_tables(self, folder: Path, files: Sequence[str]) -> None:
        result = self.result
        names = [*TABLES, *["cohorts"] * (BY_COHORT in files)]
        tables = {name: getattr(result, name) for name in names}
        for name, table in tables.items():
            if f"{name}.tsv" in files:
                write_table(table, folder / f"{name}.tsv")
        record = make_record(tables, files, result.info, self.fingerprints)
        if GZIPPED_VARIANTS in files:
            write_indexed(result.variants, folder / GZIPPED_VARIANTS)
            if "discovered" not in result.variants:  # a gene that is read alone cannot tell
                record["discoveries"] = _discoveries(result)
        write_json(record, folder / RECORD)

    def _write_sites(self, folder: Path) -> None:
        from hiervar.io.output.sites_vcf import write_vcf

        write_vcf(self.result.variants, self.result.info, folder / SITES, self.build)

    def _write_statistics(self, folder: Path) -> None:
        from hiervar.io.output.gwas_ssf import write_gwas_ssf

        (name,) = sized_files([SUMMARY_STATISTICS], self.result.variants)
        write_gwas_ssf(self.result, folder / name, self.build)


def _run_all(tasks: Sequence[Task], cores: int) -> None:
    """Run the first task in this thread, and the others in turn in any that is free. None starts after a failure."""
    waiting = deque(tasks[1:])

    def work(first: Sequence[Task] = ()) -> None:
        try:
            for task in chain(first, iter(next_task, None)):
                task()
                give_back_memory()
        finally:
            waiting.clear()

    def next_task() -> Task | None:
        try:
            return waiting.popleft()
        except IndexError:
            return None

    with ThreadPoolExecutor(cores) as threads:
        others = [threads.submit(work) for _ in range(min(cores, len(tasks)) - 1)]
        work(tasks[:1])
        for other in others:
            other.result()


def _write_model(result: Results, folder: Path) -> None:
    if result.posterior is None:
        return
    from hiervar.io.output.posterior_file import write_posterior

    write_posterior(result.posterior, folder / POSTERIOR)
    write_json(result.prior, folder / PRIOR)


def _write_pages(result: Results, folder: Path, views: Mapping[str, str]) -> None:
    """Write what is for people to read. A screen has none of it, and never pays for matplotlib."""
    if result.posterior is None:
        return
    from hiervar.plots.files import write_figure
    from hiervar.report.page import render
    from hiervar.report.top_rows import gene_table

    # A view needs only its gene's rows, once they are marked with the whole study's discoveries.
    drawn = result.variants["gene"].isin(list(views.values()))
    listed = replace(result, variants=result.variants.assign(discovered=discovered(result))[drawn]) if views else result
    for name, gene in views.items():
        write_figure(listed, "gene", folder / name, gene=gene)
    (folder / REPORT).write_text(render(result), encoding="utf-8")
    shown = gene_table(result)
    write_table(pd.DataFrame(shown.rows, columns=[column.label for column in shown.columns]), folder / GENE_TABLE)


def _genes_to_draw(result: Results) -> list[str]:
    """Return the implicated genes that the model covers, or else its top gene. A screen has none."""
    if result.posterior is None:
        return []
    genes = modelled_genes(result)["gene"]
    implicated = genes[genes.isin(implicated_genes(result)["gene"])]
    return list(implicated.head(MOST_VIEWS) if len(implicated) else genes.head(1))


def _discoveries(result: Results) -> list[str] | None:
    """Return the ids on the study's list, or None if it has no probabilities to make one from."""
    if not has_values(result.variants, "pip"):
        return None
    return list(result.variants["variant_id"][discovered(result)].unique())


def read_tables(folder: Path, record: Mapping[str, Any], genes: Sequence[str] | None) -> dict[str, Any]:
    """Return a folder's tables by name: whole, or the rows of these genes. The exclusions are always whole."""
    types, is_gzipped = record["columns"], GZIPPED_VARIANTS in record["files"]
    path = folder / (GZIPPED_VARIANTS if is_gzipped else "variants.tsv")
    names = [name for name in (*TABLES, "cohorts") if name != "variants" and f"{name}.tsv" in record["files"]]
    tables = {name: read_saved_table(folder / f"{name}.tsv", types[name]) for name in names}
    variants = read_indexed(path, types["variants"], genes) if is_gzipped else read_saved_table(path, types["variants"])
    if genes is None:
        return tables | {"variants": variants}

    read = Results(**tables, variants=variants, info=record["info"])
    found = record.get("discoveries") if is_gzipped else _discoveries(read)
    if found is not None and "discovered" not in variants:
        variants = variants.assign(discovered=variants["variant_id"].isin(found))
    _check_genes(genes, pd.concat([tables["genes"]["gene"], variants["gene"]]).dropna().unique(), folder)
    tables["variants"] = variants
    return {name: table[table["gene"].isin(genes)] if "gene" in table else table for name, table in tables.items()}


def _check_genes(genes: Sequence[str], known: Collection[str], folder: Path) -> None:
    if not genes:
        raise InputError("genes is empty. Name at least one gene, or leave it out to read them all.")
    if unknown := sorted(set(genes) - set(known)):
        raise InputError(f"The results in {folder} have no gene {unknown[0]!r}. {suggestion(unknown[0], known)}")
