"""The way through a run: plan, evidence by chunk, the screen's tables, and then the model."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from threadpoolctl import threadpool_limits

from hiervar.association.background import INFLATION, MISSING_SHIFT, SCORE, VARIANCE
from hiervar.base.errors import InputError
from hiervar.base.long_arrays import paging_out
from hiervar.core.compact import compact
from hiervar.core.genotypes import HAPLOTYPE
from hiervar.pipeline.checkpoints import Checkpoints
from hiervar.pipeline.evidence import Evidence
from hiervar.pipeline.fit import Scan
from hiervar.pipeline.gather import gather
from hiervar.pipeline.labels import labelled
from hiervar.pipeline.plan import Plan, make_plan
from hiervar.pipeline.screening import Finished, finish_chunks, join_chunks
from hiervar.pipeline.settings import Settings
from hiervar.study.study import Study


def each_trait(
    studies: Mapping[str, Study], settings: Settings, folders: Mapping[str, Path | None]
) -> Iterator[tuple[str, Scan]]:
    """Read the genotypes once for all the traits, then yield their results one at a time. Chunks wait in `folders`."""
    if len({id(getattr(study.source, "shared", study.source)) for study in studies.values()}) > 1:
        raise InputError("Studies that share a pass must come from one call of `load`, with a list of traits.")
    with threadpool_limits(1), paging_out():
        plans = {trait: make_plan(study, settings) for trait, study in studies.items()}
        finished: dict[str, Finished] = {}
        for trait, plan in plans.items():
            finished[trait] = Checkpoints(folder, plan) if (folder := folders[trait]) else {}
        finish_chunks(list(plans.values()), list(finished.values()))
    for trait in studies:
        # Nothing of a finished trait is kept, so that memory does not grow with their number.
        plan = plans.pop(trait)
        with threadpool_limits(1), paging_out():
            result = _conclude(plan, join_chunks(plan, finished.pop(trait)))
        yield trait, result


def _conclude(plan: Plan, evidence: Evidence) -> Scan:
    result = gather(plan, evidence)
    if evidence.curves is not None:
        from hiervar.pipeline.modelling import add_model  # PyMC loads here, and never for a screen

        result = add_model(plan, result, evidence.curves)
    del evidence  # a table that shared columns with the result would have them copied when they are rounded
    variants = result.variants.drop(columns=[SCORE, VARIANCE, MISSING_SHIFT, INFLATION, HAPLOTYPE], errors="ignore")
    result.variants = labelled(variants, plan.catalogue).drop(columns="site")
    result.info["carried"] = list(plan.catalogue.carried)
    del variants
    compact(result)
    return result


def folder_name(trait: str) -> str:
    """Return a trait's name as that of a folder, escaped as in a URL where it must be."""
    return re.sub(r"^\.", "%2E", quote(trait, safe=" +,()"))
