"""Turn GLOW's trained models into two columns of a study's variants: effect size B and importance PI."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from hiervar.base.arrays import Floats
from hiervar.core.known_scores import EFFECT_SIZE
from hiervar.null.family import NullModel

if TYPE_CHECKING:
    from hiervar.glow import EffectSizeModel, ImportanceModel


@dataclass(frozen=True)
class GlowModels:
    effect_sizes: EffectSizeModel | None = None
    importance: ImportanceModel | None = None

    @classmethod
    def of(
        cls, effect_sizes: EffectSizeModel | str | Path | None, importance: ImportanceModel | str | Path | None
    ) -> Self:
        """Take models, or the files that hold them."""
        if effect_sizes is None and importance is None:
            return cls()
        from hiervar.glow import EffectSizeModel, ImportanceModel

        if not isinstance(effect_sizes, EffectSizeModel | None):
            effect_sizes = EffectSizeModel.load(effect_sizes)
        if not isinstance(importance, ImportanceModel | None):
            importance = ImportanceModel.load(importance)
        return cls(effect_sizes, importance)

    def sizes(self, maf: Floats, null: NullModel) -> dict[str, Floats]:
        """Return the column of B for this trait, if there is a model for it."""
        if self.effect_sizes is None:
            return {}
        target: dict[str, Any] = null.family.scale(null)
        return {EFFECT_SIZE: self.effect_sizes.predict(maf, warn=False, **target)}

    def warnings(self, variants: pd.DataFrame, max_maf: float) -> list[str]:
        """Say how many of the rare variants lie beyond what the effect sizes were trained on."""
        if self.effect_sizes is None or (rare := variants.loc[variants["maf"] <= max_maf, ["maf", EFFECT_SIZE]]).empty:
            return []
        lowest, highest = self.effect_sizes.maf_range
        trained = f"The effect sizes were trained on frequencies from {lowest:.2g} to {highest:.2g}"
        if np.ptp(rare[EFFECT_SIZE]) <= 1e-9 * rare[EFFECT_SIZE].max():
            return [f"{trained}. B is the same for every rare variant here, so it changes nothing."]
        outside = (~rare["maf"].between(lowest, highest)).sum()
        return [f"{trained}; {outside:,} of the {len(rare):,} rare variants lie outside them."] if outside else []
