"""Trials relabelled at a coarser set of classes."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from errshape.data import Probabilities, Trials, label_text, listed
from errshape.data.spelling import by_name
from errshape.errors import InputError

FINEST = "all classes"
"""The name of the grain at which nothing is merged."""


def as_grains(given: object) -> dict[str, dict[str, str]]:
    """Several class maps by name, from such a mapping or from a table with a column for each.

    A table's classes are its first column, or its index if that is not just the rows' numbers.
    """
    if isinstance(given, pd.DataFrame) and len(given.columns):
        numbered = given.index.name is None and pd.api.types.is_integer_dtype(given.index)
        table = given.set_index(given.columns[0]) if numbered else given
        if len(twice := table.index[table.index.duplicated()]):
            raise InputError(f"`grains=` has several rows for {listed(twice.unique())}.")
        given = {name: column.dropna() for name, column in table.items()}
    maps = dict(given) if isinstance(given, Mapping) else {}
    if not maps or not all(isinstance(each, Mapping | pd.Series) for each in maps.values()):
        raise InputError(
            "`grains=` takes a table with the classes in its first column and a column for each "
            "grouping of them, or a mapping from each grouping's name to its class map."
        )
    if FINEST in maps:
        raise InputError(f"'{FINEST}' names the classes as they are. Call that grain otherwise.")
    return {
        str(name): {label_text(fine): label_text(coarse) for fine, coarse in each.items()}
        for name, each in maps.items()
    }


def merge_classes(trials: Trials, class_map: Mapping[str, str]) -> Trials:
    """The same trials with each class replaced by its coarser class.

    A confusion within a coarser class becomes a correct answer. Every true class must be in the
    map; a response that is not keeps its name.
    """
    table = trials.table
    if trials.answers != "classes":
        raise InputError(f"A class map needs classes, and these answers are {trials.answers}.")
    if table["distractor"].notna().any():
        raise InputError(
            "A class map cannot apply to two-choice trials: both choices may fall in one class."
        )
    classes = table["truth"].cat.remove_unused_categories().cat.categories
    met = classes.union(table["response"].cat.categories)
    coarser = _match_labels(
        class_map, met.union([n for p in trials.probabilities for n in p.labels])
    )
    if missing := [name for name in classes if name not in coarser]:
        raise InputError(f"The class map has no coarser class for {listed(missing)}. Add them.")
    if len({coarser[name] for name in classes}) < 2:
        raise InputError("The class map leaves one class; at least two are needed.")

    # 1.png of cats and 1.png of dogs must stay two images once both are animals.
    ambiguous = bool((table.groupby("image", observed=True)["truth"].nunique() > 1).any())
    note = f"The class map merged {len(classes)} classes into {len({*map(coarser.get, classes)})}."
    merged = _relabel(table, coarser, ambiguous)
    # Coarser classes are still a scale if each is a run of neighbouring steps.
    steps = [step for step, _ in groupby(coarser[name] for name in classes)]
    if ordered := trials.ordered and len(set(steps)) == len(steps):
        merged["truth"] = pd.Categorical(merged["truth"].astype(str), pd.Index(steps, dtype=str))
    return replace(
        trials,
        table=merged,
        ordered=ordered,
        probabilities=tuple(
            _sum_probabilities(part, coarser, ambiguous) for part in trials.probabilities
        ),
        notes=(*trials.notes, f"{note} Rows are accounted for as they were read, before that."),
    )


def _match_labels(class_map: Mapping[str, str], labels: pd.Index) -> dict[str, str]:
    """The map under the trials' own spellings, since labels match in any letter case."""
    exact = {label_text(fine): label_text(coarse) for fine, coarse in class_map.items()}
    to_fine = by_name(exact)
    return {label: coarse for label in labels if (coarse := exact.get(to_fine(label)))}


def _relabel(rows: pd.DataFrame, coarser: Mapping[str, str], ambiguous: bool) -> pd.DataFrame:
    changed = {
        name: rows[name].map(lambda label: coarser.get(label, label), na_action="ignore")
        for name in ("truth", "response")
        if name in rows
    }
    if ambiguous:
        changed["image"] = rows["truth"].astype(str) + "/" + rows["image"].astype(str)
    return rows.assign(**changed)


def _sum_probabilities(
    part: Probabilities, coarser: Mapping[str, str], ambiguous: bool
) -> Probabilities:
    codes, labels = pd.factorize(pd.Index([coarser.get(label, label) for label in part.labels]))
    return replace(
        part,
        rows=_relabel(part.rows, coarser, ambiguous),
        labels=tuple(labels),
        values=part.values @ np.eye(len(labels))[codes],
    )
