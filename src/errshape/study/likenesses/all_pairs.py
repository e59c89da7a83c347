"""The tables ``pairwise``, ``group_agreement``, ``clusters`` and ``subject_pairs``."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import permutations

import numpy as np
import pandas as pd

from errshape.data import Floats, Trials
from errshape.likeness.coded import Coded
from errshape.likeness.families import UNGROUPED, clusters, families, within_and_between
from errshape.likeness.path import Comparison, batches_of_pairs
from errshape.likeness.trial_agreement import observer_kappas
from errshape.uncertainty import LEVEL, benjamini_hochberg

PAIR_COLUMNS = ["value", "low", "high", "p", "q", "observed", "items", "experiments"]
GROUP_COLUMNS = ["measure", "group", "other", "within", "between", "difference", "low", "high", "p"]
CLUSTERED_BY = "item_likeness"
MOST_GROUPS = 30


def pairwise_table(comparisons: Mapping[str, Comparison]) -> pd.DataFrame:
    """Each pair that has a value, in both orders."""
    defined = np.array([np.isfinite(found.value) for found in comparisons.values()])
    measure, first, second = (each.astype(np.int32) for each in np.nonzero(defined))
    # A thousand systems have millions of rows, so they are filled in place.
    values = np.full((len(PAIR_COLUMNS), len(measure)), np.nan)
    ends = np.searchsorted(measure, np.arange(len(defined) + 1))
    for at, found in enumerate(comparisons.values()):
        numbers = found.numbers | {"q": _each_pair_once(found.numbers["p"])}
        for column, name in zip(values, PAIR_COLUMNS, strict=True):
            if name in numbers:
                column[ends[at] : ends[at + 1]] = numbers[name][defined[at]]
    table = pd.DataFrame(values.T, columns=PAIR_COLUMNS, copy=False)
    systems = pd.Index(next(iter(comparisons.values())).coded.systems, dtype=str)
    table.insert(0, "other", systems.take(second))
    table.insert(0, "system", systems.take(first))
    table.insert(0, "measure", pd.Index(list(comparisons), dtype=str).take(measure))
    return table


def group_agreement(
    comparisons: Mapping[str, Comparison], trials: Trials, reference: str | None
) -> pd.DataFrame:
    """Each group against each other, on each measure."""
    groups = _groups(next(iter(comparisons.values())).coded, trials, reference)
    rows = []
    for measure, found in comparisons.items() if len(groups) <= MOST_GROUPS else ():
        for (name, own), (rival, other) in permutations(groups.items(), 2):
            within, gap = within_and_between(found, own, other)
            if np.isfinite(gap.value):
                ends = (within, within - gap.value, gap.value, *gap.interval)
                rows.append((measure, name, rival, *ends, gap.p))
    table = pd.DataFrame(rows, columns=GROUP_COLUMNS)
    return table.assign(q=benjamini_hochberg(table["p"]))


def cluster_table(found: Comparison, reference: str | None) -> pd.DataFrame:
    """Systems that are more like each other than like the reference or, without one, any other."""
    names = np.array(found.coded.systems, object)
    values = found.value + np.diag(np.full(len(names), np.nan))
    if reference is None:
        theirs = np.full(len(names), np.nan)
        rivals = np.flatnonzero(np.isfinite(values).any(axis=0))
        among = np.ix_(rivals, rivals)
        shown = _each_pair_once(found.numbers["p"][among]) < LEVEL
        sets = families(values[among], np.where(shown, found.numbers["low"][among], -1))
    else:
        theirs = values[found.place(reference)]
        rivals = np.flatnonzero(np.isfinite(theirs))
        among = np.ix_(rivals, rivals)
        # Among many systems, some pair's interval clears its mark by chance.
        mark = np.maximum(np.maximum.outer(theirs, theirs), 0)
        shown = (_each_pair_once(found.p_against(mark)[among]) < LEVEL) & (values > mark)[among]
        low = np.where(shown, found.numbers["low"][among], -1)
        sets = clusters(values[among], low, theirs[rivals])
    rows = [
        (number, CLUSTERED_BY, names[at], np.nanmin(own), np.nanmax(own), theirs[at])
        for number, members in enumerate((rivals[each] for each in sets), 1)
        for at, own in zip(members, values[np.ix_(members, members)], strict=True)
    ]
    columns = ["cluster", "measure", "system", "least", "most", "with_reference"]
    return pd.DataFrame(rows, columns=columns)


def subject_pairs(coded: Coded, trials: Trials, reference: str) -> pd.DataFrame:
    """The error consistency of each of the reference's subjects with each other observer."""
    place = coded.systems.index(reference)
    if not 1 < len(coded.subjects[place]) == coded.observers[place]:
        return pd.DataFrame()
    people = np.array([*trials.table["subject"].cat.categories, ""], object)[coded.subjects[place]]
    parts = []
    for batch in batches_of_pairs(coded, reference=reference):
        kappas = observer_kappas(batch)
        system, observer, subject = np.nonzero(np.isfinite(kappas))
        other = batch.first[system]
        partner = np.where(other == place, people[observer % len(people)], "")
        columns = {"subject": people[subject], "other": np.array(coded.systems, object)[other]}
        values = kappas[system, observer, subject]
        parts.append(pd.DataFrame(columns | {"other_subject": partner, "value": values}))
    keys = ["measure", "system", "subject", "other", "other_subject"]
    rows = pd.concat(parts).assign(measure="error_consistency", system=reference)
    table = rows.groupby(keys, as_index=False, sort=False)["value"].mean()
    return table.astype(dict.fromkeys(keys, "str") | {"value": float})


def _each_pair_once(p: Floats) -> Floats:
    """The q values of a symmetric matrix of tests."""
    q = benjamini_hochberg(np.where(np.tri(len(p), dtype=bool), p, np.nan))
    return np.fmin(q, q.T)


def _groups(coded: Coded, trials: Trials, reference: str | None) -> dict[str, np.ndarray]:
    """The user's groups, the reference, each system with several subjects, and all the rest."""
    table = trials.table
    row = np.empty(len(table["system"].cat.categories), np.intp)
    row[table["system"].array.codes] = np.arange(len(table))
    first = row[table["system"].cat.categories.get_indexer(coded.systems)]
    group_of = dict(zip(coded.systems, table["group"].iloc[first], strict=True))
    named = {group for system, group in group_of.items() if system != group}
    members = defaultdict(list)
    for (system, group), observers in zip(group_of.items(), coded.observers, strict=True):
        apart = group in named or observers > 1 or system == reference
        members[group if apart else UNGROUPED].append(system)
    if len(members.get(UNGROUPED, ())) == 1:
        (alone,) = members.pop(UNGROUPED)
        members[alone] = [alone]
    return {name: np.isin(coded.systems, own) for name, own in members.items()}
