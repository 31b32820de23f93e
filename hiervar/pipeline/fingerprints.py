"""Digests of all that a run's results depend on, by which a later run knows if it is the same one."""

import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute

from hiervar.base.version import __version__
from hiervar.pipeline.plan import Plan
from hiervar.pipeline.settings import Settings
from hiervar.study.catalogue import Catalogue
from hiervar.study.study import Study

type Fingerprints = dict[str, str]  # by what each is of, in words

CHUNK_FORMAT = 6
_NOTHING = pyarrow.scalar("", pyarrow.large_string())


def fingerprint(*parts: Any) -> str:
    """Return a short digest of tables, arrays and values that JSON can hold."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.DataFrame):
            part = part.columns.tolist(), [fingerprint(*_contents(column)) for _, column in part.items()]
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else json.dumps(part, default=str).encode())
    return digest.hexdigest()[:16]


def _contents(column: pd.Series) -> list[np.ndarray]:
    """Return arrays that depend on a column's values alone. pandas would hash text one Python string at a time."""
    if column.dtype != "str":
        return [pd.util.hash_pandas_object(column, index=False).to_numpy()]
    cells = pyarrow.table({"": column.fillna("")})[0].combine_chunks().cast(pyarrow.large_string())
    whole = pyarrow.compute.binary_join(pyarrow.LargeListArray.from_arrays([0, len(cells)], cells), _NOTHING)[0]
    return [column.str.len().to_numpy(float), np.frombuffer(whole.as_buffer(), np.uint8)]


def of_request(study: Study, settings: Settings, catalogue: Catalogue) -> Fingerprints:
    """Return the fingerprints of what was given, which need no genotype to be read."""
    samples, related = study.samples, study.kinship.matrix
    people = pd.DataFrame({"id": samples.ids, "study": samples.studies, "y": samples.y, "offset": samples.offset})
    if samples.follow_up:
        people = people.assign(**samples.follow_up._asdict())
    pairs = () if related is None else (related.indptr, related.indices, related.data)
    return {
        "version of hiervar": __version__,
        "the people, trait or covariates": fingerprint(people, samples.covariates, samples.predictions),
        "the genotypes": fingerprint(catalogue.sites, *study.source.stamp()),
        "the genes or scores": fingerprint(catalogue.variants, catalogue.scores),
        "the relatives": fingerprint(*pairs),
        "the options": fingerprint(settings.of_chunks(), study.masks),
        "the command": fingerprint(settings.model is not None),
        # Every argument of `load` counts, since some, such as a filter on calls, show in none of the above.
        **{name: fingerprint(_without_folders(value)) for name, value in study.inputs.items()},
    }


def of_chunks(plan: Plan) -> Fingerprints:
    """Return the fingerprints of what was given, and of what the plan has found since."""
    related = plan.nulls.relatives
    learned = vars(plan.confounding.background), plan.confounding.autozygosity, *plan.nulls.males.values()
    pairs = () if related is None else (related.relationship.indices, related.relationship.data)
    return of_request(plan.study, plan.settings, plan.catalogue) | {
        "the chunks": fingerprint(CHUNK_FORMAT, plan.chunks.starts),
        "the confounding found": fingerprint(*pairs, plan.nulls.covariates, *learned),
    }


def differences(saved: Mapping[str, str], current: Mapping[str, str]) -> str:
    """Name what has changed; nothing if the runs are the same."""
    return "; ".join(name for name in {**current, **saved} if saved.get(name) != current.get(name))


def _without_folders(value: Any) -> Any:
    """Files may move between runs, as to a job's own disk. What was read from them has its own fingerprint."""
    if isinstance(value, dict):
        return {name: _without_folders(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_folders(item) for item in value]
    return os.path.basename(value) if isinstance(value, str) else value
