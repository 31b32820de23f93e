"""One pass over a study's chunks, and their evidence put end to end."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched

from hiervar.base.memory import give_back_memory
from hiervar.base.workers import is_heavy, threaded
from hiervar.pipeline.checkpoints import Checkpoints
from hiervar.pipeline.chunks import Chunk
from hiervar.pipeline.evidence import Evidence
from hiervar.pipeline.genotype_evidence import ChunkWork, work_on
from hiervar.pipeline.plan import Plan
from hiervar.pipeline.summed_evidence import SummedWork

MANY_CHUNKS = 25

type Finished = dict[int, Evidence] | Checkpoints  # by the number of the chunk


def finish_chunks(plans: Sequence[Plan], finished: Sequence[Finished]) -> None:
    """Do every chunk that one of these plans lacks, in one pass. They differ only in their trait."""
    chunks, running = plans[0].chunks, plans[0].settings.running
    left = [number for number in range(len(chunks)) if not all(number in own for own in finished)]
    if not left:
        return
    work: Callable[[Chunk], list[Evidence]]
    work = SummedWork.of(plans[0]) if plans[0].study.summarised else partial(work_on, [*map(ChunkWork.of, plans)])
    heavy = is_heavy(len(chunks.variants) * len(plans), len(plans[0].study.samples))
    done = len(chunks) - len(left)
    running.progress("Screening", done, len(chunks))
    for number, by_trait in running.workers.map(work, chunks.__getitem__, left, heavy=heavy):
        for own, evidence in zip(finished, by_trait, strict=True):
            own[number] = evidence
        done += 1
        running.progress("Screening", done, len(chunks))
    if heavy and len(chunks) > MANY_CHUNKS:
        running.workers.release()  # the tables that come next are the peak of memory


def join_chunks(plan: Plan, finished: Finished) -> Evidence:
    # Small arrays take more room than they hold, so keep few of them at a time.
    give_back_memory()
    batches = batched(range(len(plan.chunks)), MANY_CHUNKS)
    parts = list(threaded(partial(_joined, finished), batches, plan.settings.running.workers.cores))
    del finished
    give_back_memory()
    evidence = Evidence.join(parts)
    del parts
    give_back_memory()
    return evidence


def _joined(finished: Finished, numbers: Sequence[int]) -> Evidence:
    return Evidence.join([finished[number] for number in numbers])
