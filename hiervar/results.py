"""What the methods return."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    import pymc as pm
    from xarray import DataTree


@dataclass(kw_only=True)
class Scan:
    """The screen's tables. `info` holds what `run.json` records about the study and the options."""

    variants: pd.DataFrame
    genes: pd.DataFrame
    masks: pd.DataFrame
    excluded: pd.DataFrame
    info: dict[str, Any]


@dataclass(kw_only=True)
class Fit(Scan):
    """The screen's tables with the model's columns added, the posterior, and the learned prior (`prior.json`)."""

    posterior: DataTree
    prior: dict[str, Any]
    build_model: Callable[[], pm.Model] | None = field(default=None, repr=False)

    @cached_property
    def model(self) -> pm.Model | None:
        """The PyMC model that was fitted; None for results read from disk."""
        return self.build_model() if self.build_model else None
