"""`diff`: read two versions of a model, compare them, and store what changed."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from errshape.changes.comparison import compare_versions
from errshape.changes.gate import Limits
from errshape.changes.result import TABLES, Diff
from errshape.data import Trials, TrialsLike, listed
from errshape.data.pairs import has_scores, is_pair, label_column, label_pair
from errshape.data.plain_labels import is_vector, marked_trials, plain_trials
from errshape.data.roles import name_key
from errshape.data.trials import LABEL_COLUMNS, OWN
from errshape.errors import InputError, option
from errshape.inputs import side_by_side
from errshape.reading import read_trials
from errshape.reading.refusals import SeveralSystemsError

Columns = str | Sequence[str] | Mapping[str, ArrayLike]
SEVERAL_SYSTEMS = (
    "One side holds several systems. To compare two of them, give their names as old and new, and "
    "the input as `table=`. To pool them, give `system=''`."
)
USUAL_COLUMNS = {"image": ("id", {"image", "item"}), "subject": ("seed", {"subject"})}
"""The roles of two columns that mean one thing in a model's answers, though not in a lab's files,
and the options that overrule them."""


def diff(
    old: TrialsLike,
    new: TrialsLike,
    *,
    table: TrialsLike | None = None,
    by: Columns = (),
    cluster: str | ArrayLike | None = None,
    max_drop: float | None = None,
    max_class_drop: float | None = None,
    max_slice_drop: float | None = None,
    max_changed: float | None = None,
    shared_only: bool = False,
    out: str | os.PathLike[str] | None = None,
    **reading: object,
) -> Diff:
    """What changed between two versions of a model, and whether that is within a limit.

    Parameters
    ----------
    old, new
        Each is anything that `read_trials` takes, such as a file or ``(y_true, y_pred)``. A folder
        or a list holds several seeds, and so does a ``subject`` column. Two arrays of True and
        False say which items were right. With ``table``, they are the names of two systems.
    table
        One input that holds both versions.
    by
        Columns whose values are slices, such as a topic. Or ``{"topic": values}``, with a value
        for each item in the order of the rows.
    cluster
        A column, or a value for each item. Items with one value, such as the questions on one
        passage, are not taken as independent.
    max_drop, max_class_drop, max_slice_drop
        The most that accuracy may fall: overall, in any class, and in any slice. 0.01 is one point.
    max_changed
        The largest share of answers that may differ.
    shared_only
        Let a version pass although some items could not be compared.
    out
        A folder for ``items.csv``, ``changes.csv`` and a page. Nothing is written without it.
    **reading
        The options of `read_trials`, such as ``item=`` and ``where=``.

    Returns
    -------
    Diff
        The counts, the change in accuracy, a table of all changes, and the gate's ``status``.

    Examples
    --------
    >>> y_true = ["cat", "dog", "owl"] * 10
    >>> found = diff((y_true, y_true), (y_true, ["cat", "dog", "cat"] * 10), max_drop=0.05)
    >>> found.broken, found.fixed, round(found.p, 3), found.status
    (10, 0, 0.002, 1)
    """
    limits = Limits(
        max_drop=max_drop,
        max_class_drop=max_class_drop,
        max_slice_drop=max_slice_drop,
        max_changed=max_changed,
    )
    slices = _slices(by)
    named = [each for each in (*slices.values(), cluster) if isinstance(each, str)]
    if table is None:
        trials, systems = _read_two(old, new, named, reading)
        names = _name(old, "old"), _name(new, "new")
    else:
        trials, systems = _read_one(table, old, new, named, reading)
        names = systems
    system = trials.table["system"].array
    is_new = system.codes == system.categories.get_loc(systems[1])
    found = compare_versions(
        trials,
        is_new,
        names=names,
        by={name: _column(trials, is_new, values, "by") for name, values in slices.items()},
        cluster=None if cluster is None else _column(trials, is_new, cluster, "cluster"),
        limits=limits,
        shared_only=shared_only,
    )
    if out is not None:
        _store(found, out, [source.path for source in trials.sources if source.sha256])
    return found


def _slices(by: Columns) -> dict[str, Any]:
    if isinstance(by, Mapping):
        return {str(name): values for name, values in by.items()}
    names = [by] if isinstance(by, str) else by
    are_names = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    if not are_names or len(set(names)) < len(names):
        raise InputError("`by=` takes names of columns. Give values as by={'topic': values}.")
    return {name: name for name in names}


def _read_two(
    old: TrialsLike, new: TrialsLike, named: list[str], reading: dict[str, Any]
) -> tuple[Trials, tuple[str, str]]:
    """The trials, and the systems in them that are the old and the new version."""
    if is_vector(old) and is_vector(new):
        return marked_trials({"old": old, "new": new}), ("old", "new")
    if isinstance(old, Trials) or isinstance(new, Trials):
        sides = [read_versions(side, named, reading) for side in (old, new)]
        if any(len(side.systems) > 1 for side in sides):
            raise InputError(SEVERAL_SYSTEMS)
        return side_by_side(sides[0], sides[1], None), ("system", "reference")
    both = {"old": _decisions(old), "new": _decisions(new)}
    if not reading and not named and (plain := plain_trials(both, numbered=True)) is not None:
        return plain, ("old", "new")
    trials = read_versions(both, named, reading)
    if missing := [side for side in both if side not in trials.systems]:
        raise InputError(f"No trial of the {missing[0]} version is left to compare.")
    return trials, ("old", "new")


def _decisions(side: TrialsLike) -> TrialsLike:
    """A pair with its scores reduced to answers, since reading a column a class is slow."""
    if is_pair(side) and has_scores(side[1]):
        return side[0], label_pair(*side)["response"]
    return side


def _read_one(
    table: TrialsLike, old: object, new: object, named: list[str], reading: dict[str, Any]
) -> tuple[Trials, tuple[str, str]]:
    if not all(np.isscalar(name) for name in (old, new)):
        raise InputError("With `table=`, old and new are the names of two of its systems.")
    trials = read_versions(table, named, reading)
    systems = trials.system_named(str(old)), trials.system_named(str(new))
    if systems[0] == systems[1]:
        raise InputError(f"The old and the new version are both '{systems[0]}'.")
    return trials.select(lambda rows: rows["system"].isin(systems).to_numpy()), systems


def read_versions(inputs: TrialsLike, named: list[str], reading: dict[str, Any]) -> Trials:
    """As `read_trials`, with `USUAL_COLUMNS` in their roles. ``named`` columns are kept."""
    if unknown := reading.keys() - signature(read_trials).parameters.keys():
        raise InputError(f"diff has no option {listed(sorted(unknown))}.")
    if isinstance(inputs, Trials):
        if reading:
            raise InputError(f"These trials are already read, so {listed(reading)} cannot apply.")
        return inputs
    keep = reading.get("keep", "*")
    kept = [keep] if isinstance(keep, str) else list(keep)
    # A full name also keeps a column that has a role, such as a benchmark that is the experiment.
    kept += [name for name in named if name.casefold() not in LABEL_COLUMNS]
    keywords: dict[str, Any] = reading | {"keep": kept}
    try:
        trials = read_trials(inputs, **keywords)
    except SeveralSystemsError as error:
        raise InputError(SEVERAL_SYSTEMS) from error
    except InputError as error:
        message = error.message
        for name in named:  # The user did not ask to keep it, and would look for that option.
            message = message.replace(option("keep", name), f"'{name}'")
        raise InputError(message, error.advice) from error
    return _with_usual_columns(trials, named, reading)


def _with_usual_columns(trials: Trials, named: list[str], reading: dict[str, Any]) -> Trials:
    table, own = trials.table, {name.casefold(): OWN + name for name in trials.own_columns}
    for role, (column, options) in USUAL_COLUMNS.items():
        is_free = options.isdisjoint(reading) and table[role].isna().all()
        if is_free and column in own and table[own[column]].notna().all():
            table = table.assign(**{role: table[own[column]]})
            if column not in map(str.casefold, named):
                table = table.drop(columns=own[column])
    return replace(trials, table=table)


def _name(side: object, default: str) -> str:
    return os.fspath(side) if isinstance(side, str | os.PathLike) else default


def _column(trials: Trials, is_new: np.ndarray, given: Any, keyword: str) -> pd.Series:
    """A column of the trials, by its name or from a value for each item."""
    if isinstance(given, str):
        known = {name_key(name): name for name in (*LABEL_COLUMNS, *trials.own_columns)}
        if name_key(given) not in known:
            raise InputError(
                f"{option(keyword, given)} names no column. The columns that play no other role "
                f"are {listed(trials.own_columns, 30) or 'none'}."
            )
        column = trials.column(known[name_key(given)])
        if not any(column.cat.categories):
            raise InputError(f"The column '{given}' of `{keyword}=` is empty, or is not there.")
        return column
    values = label_column(given, keyword)
    runs = trials.table.groupby([is_new, trials.table["subject"].array.codes], sort=False)
    if (runs.size() != len(values)).any():
        raise InputError(
            f"`{keyword}=` has {len(values):,} values, and needs one for each of the "
            f"{runs.size().max():,} items of every run."
        )
    # Trials gives any column its labels as text, in their usual order.
    coded = Trials(pd.DataFrame({"truth": "", "response": "", OWN: values})).table[OWN].array
    return pd.Series(coded[runs.cumcount().to_numpy()])


def _store(found: Diff, out: str | os.PathLike[str], inputs: list[str]) -> None:
    from errshape.report.diff_page import diff_document
    from errshape.report.writing import write_document
    from errshape.results.folder import publishing
    from errshape.results.manifest import write_run
    from errshape.results.store import save_tables

    tables = {name: table for name in TABLES if len(table := getattr(found, name))}
    with publishing(Path(out), inputs) as staging:
        save_tables(tables, staging)
        write_document(diff_document(found), staging)
        write_run(staging, "diff", found.to_dict())
