"""The tables ``items`` and ``similarities``: what the likenesses were computed from."""

import numpy as np
import pandas as pd

from errshape.data import Trials
from errshape.data.trials import OWN
from errshape.likeness.coded import Coded
from errshape.likeness.confusions import errors_of, why_no_patterns
from errshape.likeness.pairs import ratio
from errshape.likeness.suspects import FEWEST_ANSWERS, tally

# The table of similarities grows with the square of the classes, so it keeps those that err most.
MOST_CLASSES = 40


def item_table(coded: Coded, trials: Trials) -> pd.DataFrame:
    """The items that several answered, those with the most agreement on a wrong answer first."""
    labels, parts = pd.Index([*coded.labels, ""], dtype=str), []
    for answers in coded.experiments:
        found, items = tally(answers), answers.items
        at = np.flatnonzero(found.answers >= FEWEST_ANSWERS)
        columns = {
            "experiment": answers.name,
            "condition": pd.Index(answers.conditions, dtype=str).take(items.condition[at]),
            "item": coded.images.take(items.image[at]).astype(str),
            "truth": labels.take(items.truth[at]),
            "answers": found.answers[at],
            "error_rate": ratio(found.errors, found.answers)[at],
        }
        if coded.answers != "marks":
            columns["wrong_answer"] = labels.take(found.commonest[at])
            columns |= {"wrong_answer_share": found.share[at], "suspect": found.suspect[at]}
        parts.append(pd.DataFrame(columns))
    table = pd.concat(parts, ignore_index=True)
    if trials.own_columns and len(table):
        keys = ["experiment", "condition", "image", "truth"]
        own = trials.table[[*keys, *(OWN + name for name in trials.own_columns)]]
        own = own.drop_duplicates(keys).astype(dict.fromkeys(keys, str))
        names = {OWN + n: n if n not in table else OWN + n for n in trials.own_columns}
        table = table.merge(own.rename(columns=names | {"image": "item"}), how="left")
    order = "error_rate" if coded.answers == "marks" else "wrong_answer_share"
    return table.sort_values(order, ascending=False, kind="stable", ignore_index=True)


def similarity_table(coded: Coded, reference: str | None) -> pd.DataFrame:
    """Each system's log similarities, where they stand out from its noise."""
    if coded.answers != "classes" or why_no_patterns(coded, 4):
        return pd.DataFrame()
    every = errors_of(coded)
    labels = pd.Index(every[0].stack.layout.labels, dtype=str)
    errors = np.zeros(len(labels))
    for stack in (each.stack for each in every if reference in (None, each.stack.system)):
        for end in (stack.row, stack.column):
            errors += np.bincount(end, stack.count, len(labels))
    listed = np.isin(np.arange(len(labels)), np.argsort(-errors, kind="stable")[:MOST_CLASSES])
    first, second = np.triu_indices(len(labels), 1)
    parts = []
    for each, counted in zip(every, coded.counted, strict=True):
        pattern = each.similarity
        kept = listed[first] & listed[second] & (pattern.weight > 0)
        kept &= counted and pattern.stands_out(np.sign(pattern.weight))
        names = {"first": labels.take(first[kept]), "second": labels.take(second[kept])}
        values = {"log_similarity": pattern.value[kept]}
        parts.append(pd.DataFrame({"system": each.stack.system} | names | values))
    return pd.concat([*filter(len, parts)] or parts[:1], ignore_index=True)
