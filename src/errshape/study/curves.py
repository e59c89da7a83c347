"""Each measure against the level of its condition, and each system's threshold and trend."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from errshape.data import BLOCK_KEYS, Block, listed
from errshape.designs.levels import Level, condition_levels, parse_levels
from errshape.designs.thresholds import Curve, Threshold, threshold, trend
from errshape.errors import option
from errshape.registry import STATISTICS
from errshape.study.step import Findings, Omission, Study
from errshape.uncertainty import LEVEL, Estimate, benjamini_hochberg

TRACED = [
    "accuracy",
    "signed_error",
    "absolute_error",
    *STATISTICS,
    "sink_strength",
    "asymmetry",
    "asymmetry_corrected",
    "bias_share",
]
CURVE_COLUMNS = {
    **{"experiment": "str", "condition": "str", "level": float, "system": "str", "measure": "str"},
    **{"value": float, "low": float, "high": float, "series": "str"},
}
DIFFERENCE = ["difference", "difference_low", "difference_high", "p"]
THRESHOLD_COLUMNS = {
    **dict.fromkeys(["experiment", "series", "system"], "str"),
    **dict.fromkeys(["threshold", "low", "high", "criterion", *DIFFERENCE, "q"], float),
    "against_reference": "str",
    **dict.fromkeys(["trend", "trend_low", "trend_high", "trend_p", "trend_q"], float),
    "reason": "str",
}


def trace_curves(study: Study) -> Findings:
    """The tables ``curves`` and ``thresholds``, where an experiment has several conditions."""
    blocks = study.found.tables["blocks"].reset_index(drop=True)
    conditions = blocks.groupby("experiment", sort=False)["condition"].unique()
    levels = {name: levels_of(list(own), study) for name, own in conditions.items() if len(own) > 1}
    if not levels:
        return Findings()
    blocks = blocks[blocks["experiment"].isin(levels)]
    rows = [
        blocks[BLOCK_KEYS]
        .assign(
            measure=name,
            value=blocks[name],
            **{e: blocks.get(f"{name}_{e}") for e in ("low", "high")},
        )
        .astype({"low": float, "high": float})
        for name in TRACED
        if name in blocks
    ]
    tables = {"curves": with_levels(pd.concat(rows), levels)}

    series: dict[tuple[str, str], dict[Block, float]] = defaultdict(dict)
    accuracy = study.found.estimates.get("accuracy", {})
    for block in accuracy:
        level = levels.get(block.experiment, {}).get(block.condition, Level())
        if not math.isnan(level.value):
            series[block.experiment, level.series][block] = level.value
    found = [
        {"experiment": experiment, "series": name, **row}
        for (experiment, name), own in series.items()
        for row in _series_rows(own, study)
    ]
    if found:
        tables["thresholds"] = _with_q_values(
            pd.DataFrame(found, columns=[*THRESHOLD_COLUMNS, "rising"])
        )
    return Findings(tables, list(_unplaced(levels)))


def _unplaced(levels: dict[str, dict[str, Level]]) -> Iterator[Omission]:
    """Names the conditions that have no level, beside others that have one."""
    for experiment, own in levels.items():
        names = [name for name, level in own.items() if math.isnan(level.value)]
        if 0 < len(names) < len(own):
            where = f" of '{experiment}'" if experiment else ""
            yield Omission(
                f"curves through {listed(names)}{where}",
                "the name fits no series of levels: give it one, as in "
                + option("levels", f"{names[0]}=0"),
            )


def levels_of(conditions: list[str], study: Study) -> dict[str, Level]:
    given = study.settings.levels
    return condition_levels(conditions, None if given is None else parse_levels(given))


def with_levels(rows: pd.DataFrame, levels: dict[str, dict[str, Level]]) -> pd.DataFrame:
    """Rows of ``curves``, from their other columns and the levels by experiment and condition."""
    known = [(e, name, *level) for e, own in levels.items() for name, level in own.items()]
    places = pd.DataFrame(known, columns=["experiment", "condition", "level", "series"])
    rows = rows.dropna(subset="value").merge(places)[list(CURVE_COLUMNS)].astype(CURVE_COLUMNS)
    keys = [pd.factorize(rows[name])[0] for name in ("system", "series", "experiment", "measure")]
    return rows.iloc[np.lexsort([rows["level"], *keys])]


def _series_rows(levels: dict[Block, float], study: Study) -> list[dict[str, object]]:
    """Each system's row of ``thresholds``, for one series."""
    curves: dict[str, dict[float, Estimate]] = defaultdict(dict)
    for block, level in levels.items():
        curves[block.system][level] = study.found.estimates["accuracy"][block]
    chance, reference = _chance_accuracies(list(levels), study), study.settings.reference
    # One criterion for all. From each system's own baseline, the better one would give way sooner.
    criteria = {name: study.settings.criterion or (1 + own) / 2 for name, own in chance.items()}
    trends = {system: trend(curve) for system, curve in curves.items() if len(curve) > 1}
    # One end is the easy one for all the systems, or their thresholds would mean different things.
    rising = bool(sum(each.value for each in trends.values()) > 0)
    found = {name: threshold(curves[name], criteria[name], rising=rising) for name in trends}

    def on(system: str, common: Curve) -> Threshold:
        if len(common) == len(curves[system]):
            return found[system]
        return threshold({at: curves[system][at] for at in common}, criteria[system], rising=rising)

    rows = []
    for system, own in found.items():
        row = {"system": system, "threshold": own.value, "low": own.low, "high": own.high}
        row |= {"criterion": criteria[system], "reason": own.reason, "rising": rising}
        change = trends[system]
        row |= {"trend": change.value, "trend_p": change.p}
        row |= dict(zip(("trend_low", "trend_high"), change.interval, strict=True))
        if reference in found and system != reference and chance[system] == chance[reference]:
            common = {at: each for at, each in curves[system].items() if at in curves[reference]}
            row |= dict(
                zip(DIFFERENCE, on(system, common).less(on(reference, common)), strict=True)
            )
        rows.append(row)
    return rows


def _chance_accuracies(blocks: list[Block], study: Study) -> dict[str, float]:
    """Each system's accuracy from guessing evenly. Free text cannot be guessed."""
    chance = 0.0
    if blocks[0].has_classes:
        chance = 1 / max(block.classes + len(block.absent) for block in blocks)
    elif study.trials is not None and study.trials.answers == "options":
        table = study.trials.table
        offered = table["options"].to_numpy()[np.concatenate([block.rows for block in blocks])]
        chance = float(np.mean(1 / np.where(offered, offered, len(table["truth"].cat.categories))))
    return {block.system: 0.5 if block.two_choice else chance for block in blocks}


def _with_q_values(table: pd.DataFrame) -> pd.DataFrame:
    q = benjamini_hochberg(table["p"].astype(float))
    sooner = (table["difference"] > 0) == table["rising"]
    codes = np.select([np.isnan(q), q >= LEVEL, sooner], ["", "not_shown", "sooner"], "later")
    table = table.assign(q=q, trend_q=benjamini_hochberg(table["trend_p"]), against_reference=codes)
    return table[list(THRESHOLD_COLUMNS)].astype(THRESHOLD_COLUMNS)
