"""Draw from a prior before any data, and use such draws to check a prior that the user wrote."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pymc as pm
from pytensor.compile import Mode

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError
from hiervar.model.priors.contract import GeneCount, Prior, Scores, effects_of, gene_probability
from hiervar.model.priors.features import Feature
from hiervar.null.family import Family

CHECKED_DRAWS = 50


class PriorDraw(NamedTuple):
    """The arrays of `Effects.arrays` at one draw of the hyperparameters, with `gene` and `scales` of `Effects`."""

    causal: Floats
    opposite: Floats
    mean: Floats
    sd: Floats
    weights: Floats
    gene: Floats
    scales: Floats


class PriorSampler:
    """A prior on given variants, without a likelihood."""

    def __init__(
        self, prior: Prior, design: Floats, features: Sequence[Feature], count: GeneCount, family: Family
    ) -> None:
        with pm.Model() as self.model:
            self.scores = Scores(design, features, count, family)
            effects = effects_of(prior, self.scores)
            self._arrays = [*effects.arrays(self.scores), gene_probability(effects, self.scores)]
        self.regime_names, self._scales = effects.regime_names, effects.signed_scales

    def draws(self, seed: int) -> Iterator[PriorDraw]:
        function = pm.compile([], self._arrays, random_seed=seed, mode=Mode("py", "fast_compile"))
        while True:
            yield PriorDraw._make([*function(), self._scales])


@contextmanager
def blamed_on(name: str, filename: str | None) -> Iterator[None]:
    """Turn whatever the user's code raises into one error that says where, with the original as its cause."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
        where = f" at line {lines[-1]} of {Path(filename).name}" if filename and lines else ""
        reason = str(error).partition("\n")[0]
        raise InputError(f"The prior {name} failed{where}. {type(error).__name__}: {reason}") from error


def check_prior(
    name: str, prior: Prior, design: Floats, features: Sequence[Feature], count: GeneCount, family: Family
) -> Floats:
    """Refuse a prior that would give wrong answers. Returns numbers that change if the prior does."""
    with blamed_on(name, getattr(getattr(prior, "__code__", None), "co_filename", None)):
        sampler = PriorSampler(prior, design, features, count, family)
        fingerprint = []
        for draw in islice(sampler.draws(0), CHECKED_DRAWS):
            _check_values(name, draw, len(design))
            if len(sampler.regime_names) not in (0, len(draw.causal)):
                raise InputError(f"The prior {name} needs one of `regime_names` for each row of `causal`.")
            fingerprint.append([np.square(array).sum() for array in draw])
    if not _stands_alone(sampler, design):
        raise InputError(
            f"In the prior {name}, a variant may depend only on its own scores and on shared parameters. Use no "
            "random variable or array with one entry per variant (`sd` gives that spread), and no mean over variants."
        )
    return np.array(fingerprint)


def _check_values(name: str, draw: PriorDraw, n_variants: int) -> None:
    shapes = draw.causal.shape[1:], draw.mean.shape, draw.sd.shape
    if set(shapes) != {(n_variants,)} or draw.gene.size != 1:
        raise InputError(
            f"In the prior {name}, `causal`, `mean` and `sd` are one number or one per variant; `gene` one."
        )
    if draw.weights.shape != (len(draw.causal), len(draw.scales)):
        raise InputError(f"The prior {name} needs one weight for each row of `causal`, and one for each of `scales`.")
    rules = (
        ("`causal`", draw.causal, (draw.causal >= 0) & (draw.causal <= 1), "from 0 to 1, as pm.math.sigmoid gives"),
        ("`opposite`", draw.opposite, (draw.opposite >= 0) & (draw.opposite <= 1), "from 0 to 1"),
        ("`gene`", draw.gene, (draw.gene >= 0) & (draw.gene <= 1), "from 0 to 1"),
        ("`mean`", draw.mean, np.isfinite(draw.mean), "finite"),
        ("`sd`", draw.sd, draw.sd > 0, "above 0"),
        ("`scales`", draw.scales, np.abs(draw.scales) > 0, "other than 0"),
        ("a weight", draw.weights, draw.weights >= 0, "0 or more"),
    )
    for field, values, allowed, rule in rules:
        if not allowed.all():
            raise InputError(f"In the prior {name}, {field} can be {values[~allowed][0]:.3g}. It must be {rule}.")


def _stands_alone(sampler: PriorSampler, design: Floats) -> bool:
    """Say if some variants keep their priors when the others are taken away, as the fit does gene by gene."""
    kept, shapes, whole = len(design) // 2, sampler.model.eval_rv_shapes(), next(sampler.draws(0))
    sampler.scores.design.set_value(design[:kept])
    try:
        part = next(sampler.draws(0))
    except (ValueError, IndexError, AssertionError):
        return False
    pairs = zip(whole[:4], part[:4], strict=True)
    same = all(few.shape[-1] == kept and np.allclose(every[..., :kept], few) for every, few in pairs)
    return same and sampler.model.eval_rv_shapes() == shapes
