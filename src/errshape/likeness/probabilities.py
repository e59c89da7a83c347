"""Class probabilities as rows of the trial table, for the comparisons that can use them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from errshape.data import UNKNOWN, Probabilities, Trials
from errshape.data.arrays import end_to_end

TASK = ["condition", "image", "truth"]
MOST_PROBABILITIES = 2 * 10**7


def with_two_way_answers(trials: Trials) -> Trials:
    """Beside two-choice trials, a system's probabilities answer the same two-way questions."""
    table = trials.table
    if not trials.probabilities or (offered := table.dropna(subset="distractor")).empty:
        return trials
    parts: dict[Probabilities, pd.DataFrame] = {}
    for each in trials.probabilities:
        tasks = offered[offered["experiment"] == each.experiment]
        if len(tasks) and not (tasks["system"] == each.system).any():
            rows = _two_way(each, tasks[[*TASK, "distractor"]].drop_duplicates().astype(str))
            parts |= {each: rows} if len(rows) else {}
    return _replaced(trials, parts)


def as_shares_of_answers(trials: Trials) -> Trials:
    """Each row of probabilities as one trial that is shared out among the classes."""
    parts: dict[Probabilities, pd.DataFrame] = {}
    for each in trials.probabilities:
        row, label = np.nonzero(each.values)
        responses = pd.Categorical.from_codes(label, pd.Index(each.labels, dtype=str))
        shares = each.values[row, label].astype(float)
        parts[each] = (
            each.rows.astype("category").iloc[row].assign(response=responses, count=shares)
        )
    return _replaced(trials, parts)


def _two_way(graded: Probabilities, tasks: pd.DataFrame) -> pd.DataFrame:
    rows = graded.rows.astype(str).assign(row=np.arange(len(graded.rows))).merge(tasks, on=TASK)
    truth, rival = (pd.Index(graded.labels).get_indexer(rows[n]) for n in ("truth", "distractor"))
    lead = graded.values[rows["row"], truth] - graded.values[rows["row"], rival]
    # A tie is half a trial for each answer.
    right = np.where((truth == UNKNOWN) | (rival == UNKNOWN), np.nan, (1 + np.sign(lead)) / 2)
    both = pd.concat(
        [
            rows.assign(response=rows["truth"], count=right),
            rows.assign(response=rows["distractor"], count=1 - right),
        ]
    )
    return both[both["count"] > 0].drop(columns="row")


def _replaced(trials: Trials, parts: dict[Probabilities, pd.DataFrame]) -> Trials:
    """With these rows in place of the decisions that were made from the probabilities."""
    if not parts:
        return trials
    table, gone, tables = trials.table, np.zeros(len(trials.table), bool), []
    for each, rows in parts.items():
        gone |= (table["experiment"] == each.experiment) & (table["system"] == each.system)
        unnamed = {role: rows[role].mask(rows[role] == "") for role in ("subject", "image")}
        tables.append(
            Trials(rows.assign(experiment=each.experiment, system=each.system, **unnamed))
        )
    kept = Trials(table[~gone].astype({"image": "category"})).table
    added = [each.table for each in tables]
    return replace(trials, table=end_to_end([kept[added[0].columns], *added]), probabilities=())
