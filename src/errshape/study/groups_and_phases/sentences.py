"""A test of groups or phases as a sentence for a paper, in APA style."""

import math

import pandas as pd

from errshape.registry import MEASURES
from errshape.uncertainty import LEVEL


def paper_sentence(row: pd.Series) -> str:
    """From a row of ``subject_tests``. It is empty where there is no test."""
    if math.isnan(row["p"]):
        return ""
    measure, paired = MEASURES[row["measure"]], row["design"] == "paired"
    percent = measure.name == "accuracy"

    def amount(value: float) -> str:
        return _minus(f"{100 * value:z.1f}" if percent else f"{value:z.2f}")

    def side(which: str) -> str:
        unit = "%" if percent and row["design"] != "change" else " points" if percent else ""
        unit = unit or f" {measure.unit}".rstrip()
        number = "" if paired else f", n = {row[f'{which}_subjects']}"
        mean, spread = amount(row[f"{which}_mean"]), amount(row[f"{which}_sd"])
        return f"{row[which]} (M = {mean}{unit}, SD = {spread}{number})"

    what = measure.title[0].lower() + measure.title[1:]
    what = f"the change in {what}" if row["design"] == "change" else what
    if paired:
        whose = f" of {row['system']}" if row["system"] not in ("", "system") else ""
        what = f"in {row['first_subjects']} subjects{whose}, {what}"
    if row["verdict"] == "not_shown":
        claim = f"{what} did not differ reliably between {side('first')} and {side('second')}"
    else:
        claim = f"{what} was {row['verdict']} for {side('first')} than for {side('second')}"
    if row["adjusted_for"]:
        claim += f" at equal {' and '.join(row['adjusted_for'].rsplit(', ', 1))}"
    if row["verdict"] == "not_shown" and row["p"] < LEVEL:
        claim += " after correction for multiple tests"
    test = "paired t" if paired else "Welch's t"
    test = "t" if row["adjusted_for"] or row["other_images"] else test
    dof = f"{row['dof']:.1f}".removesuffix(".0")
    statistics = [
        f"difference {amount(row['difference'])}{' points' * percent}",
        f"95% CI [{amount(row['low'])}, {amount(row['high'])}]",
        f"{test}({dof}) = {_minus(format(row['t'], 'z.2f'))}",
        _chance("p", row["p"]),
        _chance("q", row["q"]),
        ("Cohen's dz" if paired else "Hedges' g")
        + f" = {_minus(format(row['effect_size'], 'z.2f'))}",
    ]
    sampled = ", with both subjects and items as random" * row["other_images"]
    return f"{claim[0].upper()}{claim[1:]}: {', '.join(statistics)}{sampled}."


def _chance(name: str, value: float) -> str:
    return f"{name} < .001" if value < 0.001 else f"{name} = " + f"{value:.3f}".removeprefix("0")


def _minus(number: str) -> str:
    return number.replace("-", "\N{MINUS SIGN}")
