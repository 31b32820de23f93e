"""Screen a chunk of whole genes: every variant, every mask, and each gene's omnibus."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from hiervar.association.cohorts import Cohorts
from hiervar.association.options import DEFAULT_TESTS, ScreenOptions
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.scores import Scores
from hiervar.association.sets.criticism import criticise_masks
from hiervar.association.sets.effects import distinct_masks, mask_effects, top_masks
from hiervar.association.sets.masks import ALL, build_sets, choose_masks, identical_masks, rarer_masks
from hiervar.association.sets.recessive import RecessiveTest, with_recessive
from hiervar.association.sets.standard import SET_TESTS, VariantSet
from hiervar.association.sets.weights import Weighting, given_priors, glow_prior, relevances, variant_weights
from hiervar.association.sparse_columns import MAX_SIDE, SetTooLarge
from hiervar.association.variant.table import variant_table
from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.core.exclusions import exclusion_table
from hiervar.core.genotypes import MAX_MISSING_SHARE, Frequencies
from hiervar.core.results import Tables
from hiervar.stats.tails import cauchy_log_p, neg_log10, p_from_log

FAILED = "its set tests failed numerically"
SKIPPED = "too large for an optional test"
POOLED = "too large for its collapse_mac"

# The set tests decompose matrices with a row and a column for each unpooled variant. These take 200 MB each.
MAX_UNPOOLED = 5000
NOTABLE = 0.1  # a p-value below which it matters whether a test holds its level


def screen_block(
    source: ScoreStatistics | Cohorts,
    genotypes: Frequencies,
    variants: pd.DataFrame,
    options: ScreenOptions,
    own_masks: Mapping[str, Sequence[str]] | None = None,
    *,
    counts_only: bool = False,
    recessive: RecessiveTest | None = None,
) -> Tables:
    """Run the single-variant and set tests. A gene's results do not depend on the other genes in the chunk.

    Parameters
    ----------
    source : the scores, from genotypes or from cohorts' summaries
    variants : one row per column of `genotypes`, each gene's rows together, with `variant_id`, `gene`, and perhaps
        `consequence`, known scores, and GLOW's `effect_size` and `importance`
    own_masks : the values of `set_label` in each mask, in place of the default masks
    counts_only : true if the people only stand in for a table of counts
    recessive : the test of two alleles, where the genotypes are known
    """
    scores = source.total if isinstance(source, Cohorts) else source
    weighting = Weighting.of(scores, variant_weights(variants, scores.maf, options.weights))
    if "glow" in options.wanted:
        weighting = replace(weighting, prior=given_priors(variants))
    in_sets, excluded = _set_members(scores, genotypes, weighting, variants["variant_id"].to_numpy(), options)
    masks = choose_masks(variants, options.masks, own_masks)
    masks |= rarer_masks(masks, genotypes, [c for c in options.maf_cutoffs or () if c != options.max_maf])
    annotations = relevances(variants) if "staar" in options.wanted else np.empty((0, len(variants)))
    # The standard tests always have their columns, and the optional ones only on request.
    reported = [name for name in SET_TESTS if name in DEFAULT_TESTS or name in options.wanted]
    members = np.array(list(masks.values())) & in_sets
    spans = dict(_gene_spans(variants["gene"]))

    sizes = np.zeros((2, len(spans), len(masks)), np.int64)
    mask_log_p, gene_log_p = np.full((len(spans), len(masks), len(reported) + 1), np.nan), np.full(len(spans), np.nan)
    for g, (gene, columns) in enumerate(spans.items()):
        inside, mac = members[:, columns], genotypes.mac[columns]
        sizes[:, g] = inside.sum(axis=1), np.rint(inside @ mac)
        pooled_mac, notes = _pooling_limit(mac[inside.any(axis=0)], options.collapse_mac)
        excluded += [("gene", gene, note) for note in notes]
        poolable = mac <= pooled_mac
        rare = _Gene(gene, scores.take(columns), weighting.take(columns), poolable, annotations[:, columns], options)
        try:
            mask_log_p[g], gene_log_p[g], skipped = _test_gene(rare, inside, reported)
            excluded += [("gene", gene, reason) for reason in skipped]
        except (ArithmeticError, np.linalg.LinAlgError) as error:
            excluded.append(("gene", gene, f"{FAILED} ({error}); its variants were tested"))

    genes, everything = pd.array(list(spans), dtype="str"), list(masks).index(ALL)
    gene_labels = {"gene": genes, "n_variants": sizes[0, :, everything]}
    mask_labels = {"gene": genes.repeat(len(masks)), "mask": pd.array(list(masks) * len(genes), dtype="str")}
    mask_labels |= {"n_variants": sizes[0].ravel(), "mac": sizes[1].ravel()}
    single = variant_table(scores, options.wanted, options.rule)
    criticism = None
    if "hc" in options.wanted:
        own_tests = single["neg_log10_p"].to_numpy(), variants["variant_id"].to_numpy()
        criticism, over_masks, too_large = criticise_masks(scores, *own_tests, spans, members)
        excluded += [("gene", gene, f"{SKIPPED}, so a mask has no p_hc. {why}") for gene, why in too_large.items()]
        if options.wanted.isdisjoint(SET_TESTS):
            mask_log_p[:, :, 0].flat, gene_log_p = np.log(criticism["p_hc"].to_numpy()), over_masks
    for g, columns in enumerate(spans.values()):
        # With nothing to combine, a gene has its variant's own p-value.
        if len(used := columns[members[:, columns].any(axis=0)]) == 1 and not np.isnan(gene_log_p[g]):
            gene_log_p[g] = -np.log(10) * single["neg_log10_p"].iloc[used[0]]
            mask_log_p[g, sizes[0, g] == 1, 0] = gene_log_p[g]
    biallelic, recessive_log_p = recessive(list(spans.values()), members) if recessive else (None, gene_log_p * np.nan)
    if "recessive" in options.wanted:
        gene_log_p = with_recessive(gene_log_p, recessive_log_p)
    gene_table = _set_table(gene_labels, reported, np.column_stack([gene_log_p, mask_log_p[:, everything, 1:]]))
    distinct, which = distinct_masks(list(spans.values()), members)
    if isinstance(source, Cohorts):
        labels = (
            variants[["gene", "variant_id"]].assign(p=single["p"].array),
            pd.DataFrame(mask_labels)[["gene", "mask"]],
        )
        added, effects, cohorts = source.effects(*labels, distinct, which)
        single = single.assign(**added)
    else:
        effects, cohorts = mask_effects(source, distinct, counts_only=counts_only), pd.DataFrame()
    effects = effects.iloc[which].reset_index(drop=True)
    mask_table = _set_table(mask_labels | dict(effects.items()), reported, mask_log_p.reshape(-1, len(reported) + 1))
    if biallelic is not None:
        gene_table, mask_table = gene_table.assign(p_recessive=p_from_log(recessive_log_p)), mask_table.join(biallelic)
    if criticism is not None:
        gene_table = gene_table.join(criticism.iloc[everything :: len(masks)].reset_index(drop=True))
        mask_table = mask_table.join(criticism)
    return Tables(
        single.set_axis(variants.index),
        gene_table.join(top_masks(effects, list(masks), mask_log_p[:, :, 0], sizes[0])),
        mask_table,
        exclusion_table(dict.fromkeys(excluded)),
        cohorts=cohorts,
    )


def _set_members(
    scores: Scores, genotypes: Frequencies, weighting: Weighting, ids: np.ndarray, options: ScreenOptions
) -> tuple[Bools, list[tuple[str, str, str]]]:
    """Return which variants the set tests may use, and a row of `excluded` for each of the others."""
    only_sets = "single-variant tests only"
    faults = {
        "not tested: the covariates explain its genotypes, or its carriers' trait": np.isnan(scores.variance),
        f"{only_sets}: minor allele frequency above {options.max_maf:g}": genotypes.maf > options.max_maf,
        f"{only_sets}: {MAX_MISSING_SHARE:.0%} or more of calls missing": genotypes.missing_share >= MAX_MISSING_SHARE,
        f"{only_sets}: its weight is 0 or missing": weighting.score**2 == 0,
    }
    reasons, found = list(faults), np.array(list(faults.values()))
    left_out, first = found.any(axis=0), found.argmax(axis=0)
    return ~left_out, [("variant", ids[j], reasons[first[j]]) for j in np.flatnonzero(left_out)]


def _pooling_limit(mac: Ints | Floats, asked: float) -> tuple[float, list[str]]:
    """Return the count up to which a gene's variants are pooled, and a reason if that is more than was asked."""
    if (unpooled := np.count_nonzero(mac > asked)) <= MAX_UNPOOLED:
        return asked, []
    raised = np.sort(mac)[-MAX_SIDE]  # which leaves few enough for the optional tests too
    found = f"{unpooled:,} variants would stay unpooled, and the limit is {MAX_UNPOOLED:,}"
    return raised, [f"{POOLED}: {found}. Its set tests pool those with a minor allele count up to {raised:g}"]


def _gene_spans(genes: pd.Series) -> Iterator[tuple[str, Ints]]:
    """Yield each gene and its rows. Rows without a gene belong to none."""
    codes, names = pd.factorize(genes)
    order = np.argsort(codes, kind="stable")
    for name, (start, stop) in zip(names, pairwise(codes[order].searchsorted(np.arange(len(names) + 1))), strict=True):
        yield name, order[start:stop]


@dataclass(frozen=True)
class _Gene:
    """One gene's variants, with all that its sets are made from. `annotations` holds a row of relevances for each."""

    name: str
    scores: Scores
    weighting: Weighting
    poolable: Bools
    annotations: Floats
    options: ScreenOptions

    def sets(self, masks: Sequence[Ints]) -> list[VariantSet | None]:
        poolable, weighting = self.poolable, self.weighting
        if weighting.prior is not None:
            weighting = replace(weighting, prior=glow_prior(self.scores, weighting.prior))
        shares = weighting.score if isinstance(self.options.weights, str) else None
        plain = build_sets(self.scores, masks, poolable, weighting, shares)
        if self.options.tests is None and self.options.kernel is None:
            return plain
        # Each annotation pools anew, or it could not tell the pooled variants apart.
        annotated = [
            build_sets(
                self.scores, masks, poolable, replace(weighting, relevance=row), row if shares is None else row * shares
            )
            for row in self.annotations
        ]
        seed, kernel = (int(self.options.seed), zlib.crc32(str(self.name).encode())), self.options.kernel or "linear"
        return [
            own and replace(own, seed=seed, kernel=kernel, annotated=tuple(filter(None, views)))
            for own, *views in zip(plain, *annotated, strict=True)
        ]


def _test_gene(gene: _Gene, members: Bools, reported: Sequence[str]) -> tuple[Floats, float, list[str]]:
    """Return log p-values for masks x (the mask's omnibus, then `reported`) and for the gene, and what was skipped."""
    log_p, skipped = np.full((len(members), len(reported) + 1), np.nan), list[str]()
    runs = [name for name in reported if name in gene.options.wanted and SET_TESTS[name].serves(gene.scores.null)]
    tests = {name: 1 + reported.index(name) for name in runs}
    # Optional tests make the omnibus only if no standard one is run. SKAT is one of the statistics in SKAT-O, so it
    # joins only in its place.
    voting = [name for name in tests if name in DEFAULT_TESTS] or list(tests)
    combined = [name for name in voting if not (name == "skat" and "skato" in tests)]
    identical = [rows for rows in identical_masks(members) if members[rows[0]].any()]
    if not (tests and identical):
        return log_p, np.nan, skipped

    distinct, votes = [rows[0] for rows in identical], list[float]()
    sets = gene.sets([np.flatnonzero(members[row]) for row in distinct])
    for (row, *copies), variant_set in zip(identical, sets, strict=True):
        if variant_set is not None:
            for name, column in tests.items():
                try:
                    log_p[row, column] = SET_TESTS[name].run(variant_set)
                except SetTooLarge as error:
                    skipped.append(f"{SKIPPED}, so a mask has no p_{name}. {error}")
            own = [_vote(name, variant_set, log_p[row, tests[name]]) for name in combined]
            log_p[row, 0], votes = cauchy_log_p(np.array(own)), votes + own
            log_p[copies] = log_p[row]
    return log_p, cauchy_log_p(np.array(votes)), skipped


def _vote(test: str, variants: VariantSet, log_p: float) -> float:
    """Return what a test adds to the omnibus. Its own column matches other programs, and this must hold its level."""
    if test in ("skat", "skato") and log_p < np.log(NOTABLE) and not variants.shrinks and (variants.stretch != 1).any():
        return max(log_p, SET_TESTS[test].run(replace(variants, strict=True)))
    return log_p


def _set_table(labels: dict[str, object], reported: Sequence[str], log_p: Floats) -> pd.DataFrame:
    p = p_from_log(log_p)
    each = {f"p_{name}": p[:, column] for column, name in enumerate(reported, start=1)}
    return pd.DataFrame(labels | {"p": p[:, 0], "neg_log10_p": neg_log10(log_p[:, 0])} | each)
