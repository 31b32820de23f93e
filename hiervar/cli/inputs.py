"""Turn the options that name inputs into studies. One that no given input uses is refused, and never ignored."""

from __future__ import annotations

from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

import hiervar as hv
from hiervar.base.errors import InputError
from hiervar.base.text import counted
from hiervar.cli.options import Names, People, Sites, Summaries, flag, given, split

if TYPE_CHECKING:
    from hiervar.study.study import Study

_COLUMNS = ("case_column", "stratum_column", "position_column")
_CALLS = ("kinship", "keep", "remove", "min_gq", "min_dp", "min_allele_balance")
_MATCHING = ("ancestry", "subset", "case_regions", "control_regions")
# By the options that make a kind of input, the others that it takes. Those are keywords of its loader.
_TAKES = {
    ("public_controls", "genotypes"): (*_MATCHING, *_CALLS),
    ("public_controls", "counts"): (*_MATCHING, "cases", *_COLUMNS),
    ("genotypes",): tuple(field.name for field in fields(People)),
    ("counts",): ("cases", "controls", "control_column", *_COLUMNS),
    ("statistics",): ("trait", "trait_type", "people", "cases", "controls", "residual_sd", "position_column"),
    ("evidence",): ("trait",),
}
_ANNOTATING = ("annotations", "genes", "masks", "domains", "transcripts", "extract", "exclude", "reference", "max_maf")
_FROM_THE_FILE = "auto"


def traits_of(people: People) -> list[str]:
    """Return the traits, each of which gets a folder. An input without genotypes has one, which needs no name."""
    from hiervar.io.phenotypes.read import trait_names

    named = trait_names(people.trait or [], people.phenotypes) if people.phenotypes else []
    return list(dict.fromkeys(named)) or [""]


def may_have_cohorts(summaries: Summaries) -> bool:
    """Tell, before any file is read, whether the results could have estimates by cohort."""
    tables = [*(summaries.counts or []), *(summaries.statistics or [])]
    return bool(summaries.evidence or summaries.public_controls or summaries.stratum_column or len(tables) > 1)


def load_studies(people: People, summaries: Summaries, sites: Sites, traits: list[str]) -> dict[str, Study]:
    """Return the study of each trait."""
    from hiervar.io.phenotypes.read import trait_names

    options, own = asdict(people) | asdict(summaries), asdict(sites)
    kinds = _kinds(options, given(people) + given(summaries))
    annotating: dict[str, Any] = {name: own[name] for name in _ANNOTATING if name in own} | {
        "carry": split(own.get("carry"))
    }
    if kinds == [("genotypes",)]:
        if missing := [flag(name) for name in ("phenotypes", "trait") if not options[name]]:
            raise InputError(f"With --genotypes, also give {' and '.join(missing)}.")
        keywords: dict[str, Any] = asdict(people) | annotating | {"covariates": people.covariates or ()}
        del keywords["trait"]
        keywords |= {role: trait_names(options[role] or [], people.phenotypes or []) for role in ("time", "entry")}
        return hv.load(trait=traits, **keywords)
    if len(people.trait or []) > 1:
        raise InputError("Several traits in one run need genotypes. Give one --trait.")
    return {"": _summarised(options, annotating)}


def _kinds(options: dict[str, Any], flags: list[str]) -> list[tuple[str, ...]]:
    """Return the kinds of input that are given."""
    if options["public_controls"] and len([*(options["counts"] or []), *(options["genotypes"] or [])[:1]]) != 1:
        raise InputError("With --public-controls, give the cases either as --genotypes or as one table of --counts.")
    kinds: list[tuple[str, ...]] = []
    for kind in _TAKES:
        if all(options[name] for name in kind) and not any(kind[0] in earlier for earlier in kinds):
            kinds.append(kind)
    if not kinds:
        raise InputError("No input. Give --genotypes, --counts, --statistics or --evidence.")
    if ("genotypes",) in kinds and len(kinds) > 1:
        raise InputError(
            f"--genotypes cannot be combined with {_named(kinds[1:])}. Make their file with `hiervar evidence`, and "
            "give that as --evidence."
        )
    for name in options:
        takers = [kind for kind, taken in _TAKES.items() if name in (*kind, *taken)]
        if flag(name) in flags and not set(takers) & set(kinds):
            raise InputError(f"{flag(name)} is for {_named(takers)}, and not for {_named(kinds)}.")
    return kinds


def _named(kinds: list[tuple[str, ...]]) -> str:
    return " or ".join(" with ".join(map(flag, kind)) for kind in kinds)


def _summarised(options: dict[str, Any], annotating: dict[str, Any]) -> Study:
    """Load each input by its own function, and combine them if there are several."""

    def keywords(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names} | annotating

    counts, statistics, evidence = (options[name] or [] for name in ("counts", "statistics", "evidence"))
    public, trait, studies = options["public_controls"], options["trait"] and options["trait"][0], []
    with_controls = statistics if public else counts + statistics
    cases = _one_each("cases", options["cases"], len(counts + statistics))
    controls = _one_each("controls", options["controls"], len(with_controls))
    if public and counts:
        studies.append(
            hv.load_public_controls(counts[0], public, n_cases=cases.pop(0), **keywords(*_MATCHING, *_COLUMNS))
        )
    elif public:
        studies.append(hv.load_public_controls(options["genotypes"], public, **keywords(*_MATCHING, *_CALLS)))
    elif counts:
        groups: dict[str, Any] = {
            "cases": [cases.pop(0) for _ in counts],
            "controls": [controls.pop(0) for _ in counts],
        }
        studies.append(hv.load_counts(counts, **keywords("control_column", *_COLUMNS) | groups))
    numbers = {name: _one_each(name, options[name], len(statistics)) for name in ("people", "residual_sd")}
    numbers |= {"cases": cases, "controls": controls}
    for k, table in enumerate(statistics):
        own = {name: values[k] for name, values in numbers.items()}
        studies.append(hv.load_statistics(table, trait=trait, **own, **keywords("trait_type", "position_column")))
    if len(studies) == 1 and not evidence:
        return studies[0]
    return hv.load_evidence([*evidence, *studies], trait=trait, **annotating)


def _one_each(name: str, values: Names, tables: int) -> list[Any]:
    """Return an option's number for each table, or its numbers by stratum."""
    if values and len(values) != tables:
        raise InputError(
            f"{flag(name)} is given {counted(len(values), 'time')} for {counted(tables, 'table')}. Give it once for "
            f"each, in order, counts before statistics. Write {_FROM_THE_FILE} where the table has the number."
        )
    return [_numbers(name, text) for text in values or [_FROM_THE_FILE] * tables]


def _numbers(name: str, text: str) -> Any:
    if text == _FROM_THE_FILE:
        return None
    is_group = name in ("cases", "controls")
    try:
        if not (is_group and "=" in text):
            return float(text) if name == "residual_sd" else int(text)
        pairs = [part.rpartition("=") for part in text.split(",")]
        by_stratum = {stratum.strip(): int(size) for stratum, _, size in pairs}
    except ValueError as error:
        other = ", or one for each stratum as in nfe=900,afr=300" * is_group
        raise InputError(f"{flag(name)} takes a number{other}, and not {text!r}.") from error
    if len(by_stratum) < len(pairs) or "" in by_stratum:
        raise InputError(f"{flag(name)} must name each stratum once, as in nfe=900,afr=300, and not as in {text!r}.")
    return by_stratum
