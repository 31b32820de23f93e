"""What every kind of study takes besides its people: annotations, genes, masks, domains and a choice of variants."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

from hiervar.base.errors import InputError
from hiervar.base.text import as_list, as_names
from hiervar.io.annotations.detect import read_annotations, read_genes, read_masks
from hiervar.io.annotations.domains import Domains, read_domains
from hiervar.io.annotations.rows import Annotator
from hiervar.io.genotypes.source import Source
from hiervar.io.table.read import TableSource
from hiervar.study.samples import Samples
from hiervar.study.study import Study
from hiervar.study.variant_choice import VariantChoice


@dataclass(frozen=True)
class Annotating:
    """Those inputs, as read. The fields are those of `Study`, and `record` says where they came from."""

    annotators: Sequence[Annotator]
    genes: Annotator | None
    max_maf: float
    masks: dict[str, list[str]] | None
    domains: Domains | None
    transcripts: str
    choice: VariantChoice
    carry: Sequence[str]
    record: dict[str, Any]

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """Read these inputs from a loader's keywords, which `hiervar.load` describes."""
        annotations, genes, masks, domains = (keywords[name] for name in ("annotations", "genes", "masks", "domains"))
        choice = VariantChoice.read(keywords["extract"], keywords["exclude"], keywords["reference"])
        annotators, own_domains = _read_annotations(annotations, domains)
        gene_table = None if genes is None else read_genes(genes)
        record: dict[str, Any] = {"annotations": [describe(table) for table in as_list(annotations)]}
        record |= {"genes": describe(genes), "masks": describe(masks), "domains": describe(domains)}
        return cls(
            annotators=annotators,
            genes=gene_table,
            max_maf=keywords["max_maf"],
            masks=read_masks(masks, [*annotators, gene_table]),
            domains=own_domains,
            transcripts=keywords["transcripts"],
            choice=choice,
            carry=as_names(keywords["carry"]) or (),
            record=record | choice.record(),
        )

    def study(self, samples: Samples, source: Source, record: dict[str, Any], **others: Any) -> Study:
        """Make a study. `record` describes its other inputs, and `others` are further fields of `Study`."""
        own = {name: value for name, value in vars(self).items() if name != "record"}
        return Study(samples, source, **own, inputs=record | self.record, **others)


def _read_annotations(
    annotations: TableSource | Sequence[TableSource] | None, domains: TableSource | None
) -> tuple[list[Annotator], Domains | None]:
    """Read the annotations, and the domains whether they are among them or not."""
    read = [*map(read_annotations, as_list(annotations)), *map(read_domains, as_list(domains))]
    found = [item for item in read if isinstance(item, Domains)]
    if len(found) > 1:
        raise InputError(
            f"Domains come from one file, but {found[0].name} and {found[1].name} both hold them. Give one."
        )
    return [item for item in read if not isinstance(item, Domains)], next(iter(found), None)


def describe(source: object) -> str | None:
    """Return an input as run.json records it: its path, or else its type."""
    return (
        None if source is None else str(source) if isinstance(source, str | PathLike) else f"<{type(source).__name__}>"
    )
