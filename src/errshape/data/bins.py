"""Conditions that are too fine for blocks: which those are, and their bins."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from errshape.data.arrays import Floats
from errshape.data.codes import distinct_rows
from errshape.data.trials import BLOCK_KEYS, Trials
from errshape.errors import InputError

MOST_BINS = 10
"""The most bins of an experiment. One with no more conditions than this is never binned."""
FOR_MATRICES, FOR_IMAGES = 30, 5
"""Stimuli of a class in a bin. A matrix needs many. Comparisons of images need narrow bins, or
two systems look alike merely because both do worse at one end of a bin."""
THIN_CLASS, THIN_BLOCK = 3, 100
MOST_STRAYS = 0.25

Bins = dict[str, dict[str, str]]
"""By experiment, the bin of each condition; empty text where conditions cannot be binned."""


def binned(trials: Trials) -> Trials:
    """The trials with too fine a numeric condition in bins, and a note. Any other is refused.

    These are the narrow bins. `split_blocks` makes its own from the trials as they were.
    """
    if not (bins := bins_of(trials, FOR_IMAGES)):
        return trials
    wide, notes = bins_of(trials, FOR_MATRICES), []
    for experiment, names in bins.items():
        place = f" of '{experiment}'" if experiment else ""
        need = "a confusion matrix" if trials.answers == "classes" else "an accuracy"
        fault = f"The {len(names):,} conditions{place} are too fine for {need} each"
        if not any(names.values()):
            raise InputError(
                f"{fault}, and only numbers can be put into bins. Pool them with `condition=''`, "
                "or name a column of numbers or of coarser conditions with `condition=`."
            )
        notes.append(
            f"{fault}, so they are in bins: {_named(wide[experiment])}. Signatures and error "
            f"consistency use {_named(names)}."
        )
    graded = tuple(
        replace(each, rows=each.rows.assign(condition=each.rows["condition"].map(names)))
        if (names := bins.get(each.experiment, {}))
        else each
        for each in trials.probabilities
    )
    table = in_bins(trials.table, bins)
    return replace(trials, table=table, probabilities=graded, notes=(*trials.notes, *notes))


def bins_of(trials: Trials, per_class: int) -> Bins:
    """The `condition_bins` of trials. Items without classes count as one class."""
    table = trials.table
    if trials.answers != "classes":
        one = pd.Categorical.from_codes(np.zeros(len(table), np.int8), pd.Index([""], dtype=str))
        table = table.assign(truth=one, response=one)
    return condition_bins(table, per_class)


def condition_bins(table: pd.DataFrame, per_class: int) -> Bins:
    """The bins of each experiment that needs them, cut to suit its thinnest system."""
    if len(table["condition"].cat.categories) <= MOST_BINS:
        return {}
    codes = [table[name].array.codes for name in ("experiment", "condition")]
    if not (many := np.bincount(codes[0][distinct_rows(*codes)[1]]) > MOST_BINS).any():
        return {}
    many = many[codes[0]]
    cells, bins = _cell_counts(table if many.all() else table[many]), {}
    for experiment, rows in cells.groupby("experiment", observed=True):
        whole = rows[rows["count"] > 0]
        if thin := [name for name, own in whole.groupby("system", observed=True) if _too_fine(own)]:
            counted = ~table["unweighted"] & (table["count"] > 0)
            chosen = table[
                counted & (table["experiment"] == experiment) & table["system"].isin(thin)
            ]
            systems = (own for _, own in chosen.groupby("system", observed=True))
            thinnest = min(systems, key=_stimuli_a_class)
            number = int(np.clip(_stimuli_a_class(thinnest) // per_class, 1, MOST_BINS))
            conditions = pd.Index(rows["condition"].unique(), dtype=str)
            bins[str(experiment)] = _cut(conditions, thinnest, number)
    return bins


def in_bins(table: pd.DataFrame, bins: Bins) -> pd.DataFrame:
    for experiment, names in bins.items():
        old = table["condition"].astype(str)
        table = table.assign(condition=old.mask(table["experiment"] == experiment, old.map(names)))
    return table


def _cell_counts(table: pd.DataFrame) -> pd.DataFrame:
    """The trials in each cell of each block, which are far fewer rows. Proportions count as 0."""
    names = [*BLOCK_KEYS, "truth", "response"]
    cell, some_row = distinct_rows(*(table[name].array.codes for name in names))
    count = np.bincount(cell, table["count"].to_numpy() * ~table["unweighted"].to_numpy())
    return table[names].take(some_row).assign(count=count)


def _too_fine(own: pd.DataFrame) -> bool:
    """Whether a system's blocks hold few trials of a class, or lack the classes that it answers."""
    trials, conditions = own["count"].sum(), own["condition"].nunique()
    if conditions <= MOST_BINS or trials < THIN_CLASS * own["truth"].nunique():
        return False
    classes, truth = own["truth"].cat.categories, own["truth"].array.codes
    response = own["response"].cat.set_categories(classes).array.codes
    start = own["condition"].array.codes.astype(np.int64) * len(classes)
    shown = pd.unique(start + truth)
    if trials < min(THIN_CLASS * len(shown), THIN_BLOCK * conditions):
        return True
    errors = own["count"].to_numpy() * (np.isin(response, truth) & (response != truth))
    return errors[~np.isin(start + response, shown)].sum() > MOST_STRAYS * errors.sum()


def _stimuli_a_class(own: pd.DataFrame) -> float:
    """An image in a condition counts once, however many saw it."""
    known = own["image"].notna()
    images = len(own[known].drop_duplicates(["condition", "truth", "image"]))
    return (images + own["count"][~known].sum()) / own["truth"].nunique()


def _named(names: dict[str, str]) -> str:
    return ", ".join(dict.fromkeys(new for old, new in names.items() if new != old))


def _cut(conditions: pd.Index, own: pd.DataFrame, number: int) -> dict[str, str]:
    """Bins of about equally many trials. A few names among the numbers stay as they are."""
    values = pd.Series(pd.to_numeric(conditions, errors="coerce"), conditions, float)
    values = values[np.isfinite(values)].sort_values()
    trials = own.groupby("condition", observed=True)["count"].sum().reindex(values.index).fillna(0)
    if len(conditions) - len(values) > MOST_BINS or (trials > 0).sum() < 2:
        return dict.fromkeys(conditions, "")
    shares = np.arange(1, number) / number
    inner = values.iloc[np.searchsorted(trials.cumsum() / trials.sum(), shares, "right")]
    edges, decimals = _rounded(np.unique([values.iloc[0], *inner, values.iloc[-1]]))
    texts = [f"{edge:z.{decimals}f}" for edge in edges]
    names = [(" to " if edges[0] < 0 else "\N{EN DASH}").join(ends) for ends in pairwise(texts)]
    place = np.searchsorted(edges[1:-1], values, "right")
    bins = {condition: names[at] for condition, at in zip(values.index, place, strict=True)}
    return bins | {name: name for name in sorted(conditions) if name not in bins}


def _rounded(edges: Floats) -> tuple[Floats, int]:
    """To within a tenth of the narrowest bin, and outwards at the two ends."""
    decimals = max(int(np.ceil(-np.log10(np.diff(edges).min() / 5))), 0)
    steps = np.round(edges * 10.0**decimals, 6)
    steps[0], steps[-1] = np.floor(steps[0]), np.ceil(steps[-1])
    return np.round(steps) / 10.0**decimals, decimals
