"""Find the files of one study's statistics, and what is stated about the study outside their rows."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import yaml

from hiervar.base.checks import POSITIVE, one_of, whole_size
from hiervar.base.errors import InputError
from hiervar.core.result_columns import BINARY, QUANTITATIVE
from hiervar.io.files import existing_file, expand_pattern
from hiervar.io.table.read import TableSource

_METADATA = "-meta.yaml"  # GWAS-SSF adds this to the name of the data file


@dataclass(frozen=True)
class Stated:
    """What the user or a metadata file says of the study. None is for the rows to settle."""

    trait_type: str | None = None
    trait: str | None = None
    people: int | None = None
    cases: int | None = None
    controls: int | None = None
    residual_sd: float | None = None
    first_position: int = 1

    def checked(self) -> Self:
        """Refuse wrong values, and work out those that follow from the others."""
        for name in ("people", "cases", "controls"):
            if (size := getattr(self, name)) is not None:
                whole_size(name, size)
        if self.residual_sd is not None:
            POSITIVE.check_one("residual_sd", self.residual_sd)
        types = {one_of(self.trait_type, (BINARY, QUANTITATIVE), "trait_type")} if self.trait_type else set()
        types |= {BINARY} if self.cases or self.controls else set()
        types |= {QUANTITATIVE} if self.residual_sd else set()
        if len(types) > 1:
            raise InputError("cases and controls are for a binary trait, and residual_sd is for a quantitative one.")
        people, cases, controls = self.people, self.cases, self.controls
        if people and (cases or controls):
            cases, controls = cases or people - (controls or 0), controls or people - (cases or 0)
            if min(cases, controls) < 1 or cases + controls != people:
                raise InputError(f"The cases and controls must add up to the {people:,} people. Give those two alone.")
        people = cases + controls if cases and controls else people
        return replace(self, trait_type=next(iter(types), None), people=people, cases=cases, controls=controls)

    def with_metadata(self, source: TableSource) -> Self:
        """Fill the gaps from a GWAS-SSF metadata file, if one lies beside this table."""
        if not isinstance(source, str | os.PathLike):
            return self
        path = Path(f"{existing_file(source)}{_METADATA}")
        if not path.exists():
            return self
        try:
            found = _from_metadata(yaml.safe_load(path.read_bytes())).checked()
        except (yaml.YAMLError, AttributeError, TypeError, ValueError, InputError) as error:
            raise InputError(f"{path.name} is not GWAS-SSF metadata ({error}). Correct it, or move it away.") from error
        own = replace(self, trait=self.trait or found.trait, first_position=found.first_position)
        if self.cases or self.controls or (self.trait_type and found.trait_type not in (None, self.trait_type)):
            return own
        trait_type, people = self.trait_type or found.trait_type, self.people or found.people
        return replace(own, trait_type=trait_type, people=people, cases=found.cases, controls=found.controls)


def _from_metadata(metadata: dict[str, Any]) -> Stated:
    samples = metadata.get("samples") or []

    def total(field: str) -> int | None:
        return sum(int(sample.get(field) or 0) for sample in samples) or None

    designs = {sample.get("case_control_study") for sample in samples}
    cases, controls = total("case_count"), total("control_count")
    trait_type = BINARY if cases or True in designs else QUANTITATIVE if designs == {False} else None
    traits = metadata.get("trait_description")
    trait = ", ".join(map(str, traits)) if isinstance(traits, list) else traits
    people = None if cases and controls else total("sample_size")
    first_position = 0 if metadata.get("coordinate_system") == "0-based" else 1
    return Stated(trait_type, str(trait) if trait else None, people, cases, controls, None, first_position)


def find_tables(tables: TableSource | Sequence[TableSource]) -> list[TableSource]:
    """Return the tables, with each pattern replaced by the files that it matches."""
    given = tables if isinstance(tables, list | tuple) else [tables]
    found = [table for each in given for table in expand_pattern(each, "file of statistics")]
    if not found:
        raise InputError("The list of statistics is empty. Give a file, a pattern or a DataFrame.")
    return found
