"""What each program calls its columns, and each row's numbers under one set of names.

Every count is of the effect allele, unless its role says ALT or minor. Names are compared without case or punctuation,
and the first that is present wins.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri_exp

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError
from hiervar.base.series import examples, extract
from hiervar.base.text import plain_name
from hiervar.core.known_scores import CONSEQUENCE
from hiervar.core.result_columns import BINARY, QUANTITATIVE
from hiervar.io.table.cells import Table
from hiervar.io.table.summary_columns import SUMMARY_COLUMNS
from hiervar.stats.tails import Z_95

GROUPS = ("case", "control")
_GROUP_WORDS = {"case": ("case", "cases"), "control": ("control", "controls", "ctrl", "ctrls", "cont")}
_BY_GROUP = {
    "alleles": ("AC {}", "{} AC", "A1_{}_CT", "{} carriers"),
    "called": ("AN {}", "{} AN", "{}_ALLELE_CT"),
    "frequency": ("AF {}", "{} AF", "A1FREQ_{}", "A1_{}_FREQ", "EAF {}", "effect_allele_frequency {}"),
    "alt_frequency": ("af_alt {}",),
    "people": ("N {}", "Num {}"),
    "heterozygotes": ("{}_Het", "N_{}_het", "{}_HET_A1_CT", "hetN_Allele2_{}", "{} heterozygotes"),
    "homozygotes": ("{}_Alt", "N_{}_hom", "{}_HOM_A1_CT", "homN_Allele2_{}", "{} homozygotes"),
}
# Genebass gives the counts among the people with the trait ("AC Trait") beside those in the whole biobank.
_FREQUENCIES = ("AF Trait", "AF_Allele2", "effect_allele_frequency", "eaf", "A1FREQ", "AF1", "Freq1", "af")
_OF_EITHER_SCALE = ("effect_size", "effect", "estimate", "est")  # odds ratios go by these names too
NAMES = {
    "beta": ("beta", "log_odds_ratio", "log_or", *_OF_EITHER_SCALE, "b"),
    "odds_ratio": SUMMARY_COLUMNS["odds_ratio"],
    "se": (*SUMMARY_COLUMNS["se"], "LOG(OR)_SE", "sebeta", "beta_se", "std_error", "Est.SE"),
    "lower": ("ci_lower", "L95", "LCI_Effect", "lower", "lci", "or_lower", "beta_lower", "lower_ci", "conf.low"),
    "upper": ("ci_upper", "U95", "UCI_Effect", "upper", "uci", "or_upper", "beta_upper", "upper_ci", "conf.high"),
    "p": SUMMARY_COLUMNS["p_value"],
    "neg_log10_p": (*SUMMARY_COLUMNS["neg_log10_p"], "LOG10P", "mlogp"),
    "score": ("Tstat",),
    "variance": ("var",),
    "frequency": (*_FREQUENCIES, "allele_frequency", "freq"),
    "alt_frequency": ("AAF", "af_alt", "variant_qc.AF", "call_stats.AF"),
    "minor_frequency": ("maf",),
    "alleles": ("AC Trait", "AC_Allele2", "A1_CT", "sum_x", "AC", "allele_count", "variant_qc.AC", "call_stats.AC"),
    "minor_alleles": ("MAC", "carriers"),
    "called": ("AN Trait", "ALLELE_CT", "AN", "allele_number", "variant_qc.AN", "call_stats.AN"),
    "people": ("N", "OBS_CT", "sample_size", "n_total", "n_samples", "n_complete_samples", "TotalSampleSize"),
    "heterozygotes": ("heterozygotes", "n_het", "het"),
    "homozygotes": ("homozygotes", "n_hom_var", "n_hom", "nhomalt", "hom"),
}
NAMES |= {
    f"{group}_{role}": tuple(form.format(word) for form in forms for word in words)
    for group, words in _GROUP_WORDS.items()
    for role, forms in _BY_GROUP.items()
}
# Columns that only these programs write.
_PROGRAMS = {
    "REGENIE": (("GENPOS", "ALLELE0", "ALLELE1"), ("Model", "LCI_Effect", "Cases_Het", "Info")),
    "plink2": (("A1", "OBS_CT"),),
}
_SIGNED = ("beta", "lower", "upper", "score")
_INFINITE = ("inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity")  # a fit that did not converge
_FEWEST_PEOPLE = 200


def program_of(table: Table) -> str:
    """Return the program that wrote a table, or nothing if its columns do not say."""
    for program, layouts in _PROGRAMS.items():
        if any(all(table.find([name]) for name in layout) for layout in layouts):
            return program
    # METAL has an Allele2 too, but counts nothing by it.
    counts_allele2 = any("allele2" in name and name != "allele2" for name in map(plain_name, table.columns))
    return "SAIGE" if counts_allele2 and table.find(["Allele2"]) else ""


def standardised(table: Table, trait: str | None) -> Table:
    """Keep one trait's rows, and give the usual names to what REGENIE's --htp and Genebass put elsewhere."""
    if table.find(["N_event", "hazard_ratio"]):
        raise InputError(f"{table.name} is of a time to event. hiervar reads binary and quantitative traits.")
    table = _of_trait(table, trait)
    added = {}
    if (csq := table.find(["CSQ"])) and not table.find([CONSEQUENCE]):
        added[CONSEQUENCE] = table.cells(csq)
    if program_of(table) == "REGENIE" and table.find(["LCI_Effect"]):
        # For a binary trait, Effect may be the odds ratio of the raw counts.
        found = extract(
            table.cells(table.find_all(["Info"])[0]), "REGENIE_BETA=(?P<beta>[^;]*);REGENIE_SE=(?P<se>[^;]*)"
        )
        if np.nansum(_numbers(table, "control_people")):
            added |= {"beta": found["beta"], "se": found["se"]}
    return replace(table, frame=table.frame.assign(**added))


def traits_in(table: Table) -> list[str]:
    column = table.find(["trait", "phenotype"])
    return table.text(column).dropna().unique().tolist() if column else []


def _of_trait(table: Table, trait: str | None) -> Table:
    traits = traits_in(table)
    if len(traits) < 2:
        return table
    if trait not in traits:
        raise InputError(f"{table.name} holds the traits {examples(traits, 8)}. Name one of them (--trait).")
    return table.take((table.text(table.find_all(["trait", "phenotype"])[0]) == trait).to_numpy())


def read_numbers(table: Table) -> pd.DataFrame:
    """Return the estimates and the counts, with NaN for whatever the table does not give.

    `beta` and `se` are the estimate, and `printed` is its number as the table has it. `z` is the normal deviate of the
    p-value. `score` and `variance` are SAIGE's.
    """
    if not table.find([*NAMES["beta"], *NAMES["odds_ratio"]]):
        raise InputError(
            f"{table.name} has no column of estimates, such as beta or OR: its columns are "
            f"{examples(table.columns, 14)}. Give the single-variant results of one trait. A table that has only "
            "carriers among cases and controls goes to --counts."
        )
    if not any(table.find(NAMES[role]) for role in ("se", "lower", "p", "neg_log10_p")):
        raise InputError(f"{table.name} does not say how precise its estimates are. Add a column se, or p.")
    rows = {role: _numbers(table, role) for role in NAMES if role not in ("p", "neg_log10_p")}
    rows |= _group_sizes(table, rows)
    beta, odds_ratio, lower, upper = (rows.pop(role) for role in ("beta", "odds_ratio", "lower", "upper"))
    z = -ndtri_exp(_log_p(table) - np.log(2))
    with np.errstate(divide="ignore", invalid="ignore"):
        # An interval is of the odds ratio if that lies nearer to its middle than beta does.
        of_ratio = np.isnan(beta) | (abs(np.log(lower * upper) / 2 - beta) < abs((lower + upper) / 2 - beta))
        width = np.where(of_ratio & (lower > 0), np.log(upper / lower), np.where(np.isnan(beta), np.nan, upper - lower))
        printed, beta = first_known(beta, odds_ratio), first_known(beta, np.log(odds_ratio))
        errors = (rows["se"], width / (2 * Z_95), abs(beta) / z)
        se = first_known(*(np.where(error > 0, error, np.nan) for error in errors))
        score = np.sign(beta) * abs(rows["score"]) if program_of(table) == "SAIGE" else np.nan
    return pd.DataFrame(rows | {"beta": beta, "se": se, "z": z, "printed": printed, "score": score}, copy=False)


def _group_sizes(table: Table, rows: dict[str, Floats]) -> dict[str, Floats]:
    """Columns called just `cases` and `controls` may count carriers. They count people if every row has about all."""
    found = {f"{group}_people": table.find([f"{group}s"]) for group in GROUPS}
    sizes = {role: table.numbers(column) for role, column in found.items() if column}
    if len(sizes) < 2:
        return {}
    total = pd.Series(np.add(*sizes.values()))
    everyone = np.nanmax([total.max(), pd.Series(rows["people"]).max(), _FEWEST_PEOPLE])
    return {role: first_known(rows[role], sizes[role]) for role in sizes} if total.median() > 0.8 * everyone else {}


def may_be_odds_ratios(table: Table) -> bool:
    """Tell whether the name of the estimates leaves their scale open."""
    column = table.find(NAMES["beta"])
    return bool(column) and column == table.find(_OF_EITHER_SCALE) and not table.find(NAMES["odds_ratio"])


def first_known(*choices: Floats | pd.Series | float | None) -> Floats:
    """Return, for each row, the first of these that is finite."""
    known = np.full(np.shape(choices[0]), np.nan)  # type: ignore[arg-type]
    for choice in choices:
        if choice is not None:
            np.copyto(known, choice, where=np.isnan(known) & np.isfinite(choice))
    return known


def trait_type_of(table: Table, rows: pd.DataFrame) -> str | None:
    """Return the kind of trait, if the columns show it. Some programs count a quantitative trait's people as cases."""
    has_controls = (rows.filter(like="control_") > 0).any(axis=None)
    if has_controls or table.find([*NAMES["odds_ratio"], "p.value.NA", "FIRTH?"]):
        return BINARY
    program = program_of(table)
    if program == "plink2" and table.find(["Z_STAT"]):
        return BINARY
    says_so = {"plink2": ["T_STAT"], "SAIGE": ["Tstat"], "REGENIE": ["Num_Controls"], "": []}
    return QUANTITATIVE if table.find(says_so[program]) else None


def _numbers(table: Table, role: str) -> Floats:
    if not (column := table.find(NAMES[role])):
        return np.broadcast_to(np.nan, len(table.frame))
    cells = table.cells(column)
    if pd.api.types.is_numeric_dtype(cells):
        cells = cells.mask(np.isinf(cells))
    elif plain_name(column).startswith(("variantqc", "callstats")):
        cells = table.text(column).str.replace(r"^.*,|[\[\] ]", "", regex=True)  # Hail lists REF's value, then ALT's
    else:
        cells = cells.mask(cells.isin([*_INFINITE, "#NA"]), "NA")
    numbers = replace(table, frame=table.frame.assign(**{column: cells})).numbers(column)
    if role == "p" or role.endswith("frequency"):
        table.refuse(column, (numbers < 0) | (numbers > 1), "Give a number from 0 to 1, or NA if there is none.")
    elif role not in _SIGNED:
        table.refuse(column, numbers < 0, "Give a number that is not negative, or NA if there is none.")
    return numbers


def _log_p(table: Table) -> Floats:
    if table.find(NAMES["neg_log10_p"]) or not (column := table.find(NAMES["p"])):
        return -np.log(10) * _numbers(table, "neg_log10_p")
    p = _numbers(table, "p")
    log_p = np.log(np.where(p > 0, p, np.nan))
    if (zero := p == 0).any():  # a float cannot hold 1e-400, but its text can
        parts = extract(table.cells(column)[zero], r"^(?P<digits>[1-9][0-9.]*)[eE](?P<power>-[0-9]+)$").astype(float)
        log_p[zero] = np.log(parts["digits"]) + np.log(10) * parts["power"]
    return log_p
