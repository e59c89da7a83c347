"""Likenesses in each condition and each category of items."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from errshape.data import Trials
from errshape.likeness.coded import Coded
from errshape.likeness.inference import tested
from errshape.likeness.measure import Compared
from errshape.likeness.path import batches_of_pairs, compare
from errshape.likeness.sentences import BY_ITEM
from errshape.registry import LIKENESSES

MOST_CATEGORIES = 100
ENDS = ("value", "low", "high")

Rows = dict[str, Any]
"""Columns by name: arrays, or one value for all the rows. A frame for each would be slow."""


def by_condition(coded: Coded, reference: str) -> pd.DataFrame:
    """Each system's likenesses to the reference in each condition, where they have a quick way."""
    quick = {name: each.by_condition for name, each in LIKENESSES.items() if each.by_condition}
    parts, names = [], np.array(coded.systems, object)
    several = coded.on([each for each in coded.experiments if len(each.conditions) > 1])
    for batch in batches_of_pairs(several, reference=reference) if several.experiments else ():
        # One observer is not compared with itself.
        alone = batch.first is batch.second and coded.observers[batch.first[0]] == 1
        paired = batch.paired_experiments if batch.halved or not alone else ()
        for pairs, (measure, compute) in product(paired, quick.items()):
            found, answers = tested(Compared(compute(pairs))), pairs.first.answers
            condition, system, _ = at = np.nonzero(np.isfinite(found.value))
            keys = {
                "experiment": answers.name,
                "condition": np.array(answers.conditions, object)[condition],
                "system": names[batch.first[system]],
                "measure": measure,
            }
            parts.append(keys | {end: getattr(found, end)[at] for end in ENDS})
    return stacked_rows(parts, ["experiment", "condition", "system", "measure", *ENDS])


def by_category(trials: Trials, reference: str | None) -> pd.DataFrame:
    """The likenesses of items in each category: with the reference, or the mean of all pairs."""
    if "category" not in trials.own_columns:
        return pd.DataFrame()
    members = trials.table.groupby(trials.column("category"), observed=True).indices
    rows = []
    for category, own in members.items() if 1 < len(members) <= MOST_CATEGORIES else ():
        coded = Coded.of(replace(trials, table=trials.table.take(own), probabilities=()))
        if reference not in (None, *coded.systems) or not coded.experiments:
            continue
        measures = {name: LIKENESSES[name] for name in BY_ITEM}
        for measure, found in compare(coded, measures, reference=reference).items():
            if reference is None:
                mean = found.mean_over(~np.tri(len(coded.systems), dtype=bool))
                rows.append((category, measure, "", "", mean.value, *np.clip(mean.interval, -1, 1)))
                continue
            ends = np.array([found.numbers[end][:, found.place(reference)] for end in ENDS]).T
            named = zip(coded.systems, ends, strict=True)
            rows += [(category, measure, system, reference, *each) for system, each in named]
    table = pd.DataFrame(rows, columns=["category", "measure", "system", "other", *ENDS])
    return table.dropna(subset="value")


def stacked_rows(parts: list[Rows], columns: list[str]) -> pd.DataFrame:
    if not (parts := [part for part in parts if len(part["value"])]):
        return pd.DataFrame(columns=columns)

    def column(name: str) -> np.ndarray:
        kind = object if isinstance(parts[0][name], str) else None
        return np.concatenate([np.full(len(part["value"]), part[name], kind) for part in parts])

    return pd.DataFrame({name: column(name) for name in columns})
