"""What the public functions accept: trials, frames, matrices and ``(y_true, y_pred)`` pairs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from errshape.data import Confusion, Probabilities, Trials, label_order, label_text, listed
from errshape.data.roles import SPELLINGS, name_key
from errshape.data.trials import LABEL_COLUMNS
from errshape.errors import InputError
from errshape.signatures.experiment import Experiment, experiments


def one_system(
    trials: Any, system: str | None, experiment: str | None, seed: int = 0
) -> tuple[Experiment, str]:
    """The coded experiment and the name of the system in it."""
    coded = _experiment(as_trials(trials, by_position=True), experiment, seed)
    return coded, _system(coded, system, "system")


def two_systems(
    trials: Any, reference: Any, system: str | None, experiment: str | None, seed: int
) -> tuple[Experiment, str, str]:
    """The coded experiment, and the names of the system and the reference in it."""
    if isinstance(reference, str):
        coded = _experiment(as_trials(trials), experiment, seed)
        reference = _system(coded, reference, "reference")
        return coded, _system(coded, system, "system", besides=reference), reference
    aligned = _same_samples(trials, reference)
    own = _alone(as_trials(trials, by_position=aligned), system, "system")
    theirs = _alone(as_trials(reference, by_position=aligned), None, "reference")
    coded = _experiment(_joined({"system": own, "reference": theirs}), experiment, seed)
    return coded, _system(coded, "system", "system"), _system(coded, "reference", "reference")


def named_systems(
    trials: Any, systems: Sequence[str], experiment: str | None, seed: int
) -> Experiment:
    """The coded experiment, which must hold these systems."""
    coded = _experiment(as_trials(trials), experiment, seed)
    for name in systems:
        _system(coded, name, "system")
    return coded


def as_trials(data: Any, *, by_position: bool = False) -> Trials:
    """``by_position`` names the images of a ``(y_true, y_pred)`` pair by their place in it."""
    if isinstance(data, Trials):
        return data
    if isinstance(data, tuple) and len(data) == 2:
        return _from_frame(_pair_frame(*data, by_position=by_position))
    if isinstance(data, pd.DataFrame) and not _is_matrix(data):
        return _from_frame(data)
    matrix = data if isinstance(data, Confusion) else Confusion(data)
    row, column = np.nonzero(matrix.counts)
    labels = pd.Index(matrix.labels, dtype=str)
    cells = {
        "truth": pd.Categorical.from_codes(row, labels),
        "response": pd.Categorical.from_codes(column, labels),
        "count": matrix.counts[row, column],
    }
    return Trials(pd.DataFrame(cells))


def _is_matrix(frame: pd.DataFrame) -> bool:
    return bool(frame.columns.isin(frame.index).all())


def _with_roles(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its columns named for their roles. A role's own name wins."""
    keys = {name: name_key(str(name)) for name in frame.columns}
    for role, spellings in SPELLINGS.items():
        found = [name for name, key in keys.items() if key in spellings]
        if role not in frame and "truth" in frame:
            # Probabilities are headed by their classes, which can have any name, such as 'n'.
            found = [name for name in found if name not in frame["truth"].unique()]
        found = [name for name in found if keys[name] == role] or found
        if role in frame or not found:
            continue
        if not all(frame[name].equals(frame[found[0]]) for name in found[1:]):
            raise InputError(
                f"The columns {listed(found)} could each be the {role}. Rename one to '{role}'."
            )
        frame = frame.rename(columns={found[0]: role})
    return frame


def _pair_frame(y_true: Any, y_pred: Any, *, by_position: bool) -> pd.DataFrame:
    truth, answers = np.asarray(y_true), np.asarray(y_pred)
    if truth.ndim != 1 or answers.ndim not in (1, 2) or len(truth) != len(answers):
        raise InputError(
            "y_true needs a label a trial, and y_pred a label or a row of probabilities for each; "
            f"their shapes are {truth.shape} and {answers.shape}."
        )
    if answers.ndim == 1:
        frame = pd.DataFrame({"response": answers})
    else:
        classes = y_pred.columns if isinstance(y_pred, pd.DataFrame) else np.unique(truth)
        if len(classes) != answers.shape[1]:
            raise InputError(
                f"There are {answers.shape[1]} columns of probabilities for {len(classes)} true "
                "classes. Pass a data frame with the classes as its column names."
            )
        frame = pd.DataFrame(answers, columns=classes)
    frame["truth"] = truth
    if by_position or answers.ndim == 2:
        frame["image"] = np.arange(len(frame))
    return frame


def _same_samples(first: Any, second: Any) -> bool:
    """Whether two pairs answer one list of samples. Probabilities cannot be compared otherwise."""
    if not (isinstance(first, tuple) and isinstance(second, tuple)):
        pairs = [side for side in (first, second) if isinstance(side, tuple)]
        same = False
    else:
        pairs, same = [first, second], np.array_equal(first[0], second[0])
    if not same and any(np.ndim(pair[-1]) == 2 for pair in pairs):
        raise InputError(
            "Rows of probabilities are matched by position, so both sides need the same y_true. "
            "Otherwise pass data frames with an 'image' column."
        )
    return same


def _from_frame(frame: pd.DataFrame) -> Trials:
    frame = _with_roles(frame)
    if "truth" not in frame or frame.empty or frame["truth"].isna().any():
        raise InputError(
            "Every trial needs its true class, in a 'truth' or 'sample' column; the columns are "
            f"{listed(frame.columns)}. errshape.read_trials takes other layouts."
        )
    frame = frame.fillna({name: "" for name in ("experiment", "condition") if name in frame})
    if "system" in frame and frame["system"].isna().any():
        raise InputError("Some trials have an empty 'system'. Name it, or remove those rows.")
    count = pd.to_numeric(frame.get("count", 1), errors="coerce")
    if not np.all(np.isfinite(count) & (count >= 0)):
        raise InputError("The 'count' column must hold numbers that are finite and not negative.")
    if "response" in frame or "image" not in frame:
        return _answered(Trials(frame))
    graded = frame.drop(columns=LABEL_COLUMNS, errors="ignore").select_dtypes("number")
    labels, values = tuple(map(label_text, graded.columns)), graded.to_numpy(np.float64)
    if absent := sorted(set(map(label_text, frame["truth"].unique())) - set(labels)):
        raise InputError(f"There is no 'response' column, and no probability of {listed(absent)}.")
    if not (np.isfinite(values) & (values >= 0)).all():
        raise InputError("Probabilities must be finite and not negative. Are these logits?")
    table = Trials(frame.assign(response=np.array(labels)[values.argmax(axis=1)])).table
    keys = table[["condition", "subject", "image", "truth"]].astype("str")
    members = table.groupby(["experiment", "system"], observed=True).indices
    tables = [
        Probabilities(
            experiment=name, system=system, rows=keys.take(rows), labels=labels, values=values[rows]
        )
        for (name, system), rows in members.items()
    ]
    return Trials(table, tuple(tables))


def _answered(trials: Trials) -> Trials:
    """Refuse responses of another kind than the classes, which would all count as wrong."""
    truth, response = (trials.table[name].dropna().unique() for name in ("truth", "response"))
    if len(truth) > 1 and len(response) and not response.isin(truth).any():
        raise InputError(
            f"No response ({listed(response, 3)}) is one of the true classes ({listed(truth, 3)}). "
            "Use the same labels for both; probabilities need a column for each class."
        )
    return trials


def _alone(trials: Trials, system: str | None, role: str) -> Trials:
    """The trials of one system."""
    table = trials.table
    if len(table["system"].cat.categories) == 1 and system is None:
        return trials
    system = _chosen(trials.systems, system, role)
    graded = tuple(each for each in trials.probabilities if each.system == system)
    return Trials(table[table["system"] == system], graded)


def _joined(sides: dict[str, Trials]) -> Trials:
    """One table, in which each side has the name of its role."""
    tables = [side.table for side in sides.values()]
    role = np.arange(len(tables), dtype=np.int8).repeat([len(table) for table in tables])
    columns = {"system": pd.Categorical.from_codes(role, pd.Index(list(sides), dtype=str))}
    for name in tables[0].columns.drop(["system", "group"]):
        parts = [table[name].array for table in tables]
        columns[name] = union_categoricals(parts) if name in LABEL_COLUMNS else np.hstack(parts)
    graded = [
        replace(each, system=name) for name, side in sides.items() for each in side.probabilities
    ]
    return Trials(pd.DataFrame(columns, copy=False), tuple(graded))


def _experiment(trials: Trials, name: str | None, seed: int) -> Experiment:
    table = trials.table
    if name is not None or len(table["experiment"].cat.categories) > 1:
        name = _chosen(sorted(table["experiment"].unique(), key=label_order), name, "experiment")
        trials = replace(trials, table=table[table["experiment"] == name])
    coded = next(experiments(trials, seed), None)
    if coded is None:
        raise InputError("There are no trials.")
    return coded


def _system(coded: Experiment, name: str | None, role: str, besides: str | None = None) -> str:
    name = _chosen([each for each in coded.groups if each != besides], name, role)
    if name in coded.refused:
        raise InputError(f"'{name}' has no signature: {coded.refused[name]}.")
    return name


def _chosen(names: Any, name: str | None, role: str) -> str:
    if name is None and len(names) == 1:
        return names[0]
    if not names:
        raise InputError(f"The trials hold no {role} to compare. Is there a 'system' column?")
    if name is None:
        raise InputError(f"The trials hold {listed(names)}. Choose one with {role}='...'.")
    if name not in names:
        raise InputError(f"There is no {role} '{name}' in the trials: try {listed(names)}.")
    return name
