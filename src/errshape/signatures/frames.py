"""A data frame as trials: what `read_trials` would make of it, or a refusal."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from errshape.data import UNKNOWN, Floats, Probabilities, Trials, label_order, label_text, listed
from errshape.data.roles import SPELLINGS, name_key
from errshape.data.spelling import (
    NO_ANSWER,
    TOTALS,
    UNTIDY,
    by_name,
    check_spellings,
    label_key,
    plain_number,
    tidy,
)
from errshape.data.trials import LABEL_COLUMNS
from errshape.errors import InputError

CLASS_ROLES = ("truth", "response", "distractor")
_CLASS_PREFIX = re.compile(r"^(?:p|prob|proba|probability)[_ .:](?=.)", re.IGNORECASE)
_ROUNDING = 0.03
_READER = "Or pass what errshape.read_trials makes of it, with"


def from_frame(given: pd.DataFrame) -> Trials:
    if {"subj", "objectresponse", "imagename"} <= {name_key(str(name)) for name in given}:
        raise InputError(
            "In the Geirhos laboratory's layout, one image has another name in every trial. "
            "Pass errshape.read_trials(frame), which matches them."
        )
    frame = _with_roles(given)
    if "truth" not in frame or frame.empty:
        raise InputError(
            "Every trial needs its true class, in a 'truth' or 'sample' column; the columns are "
            f"{listed(frame.columns)}. errshape.read_trials takes other layouts."
        )
    frame = frame.fillna({name: "" for name in ("experiment", "condition") if name in frame})
    count = pd.to_numeric(frame.get("count", 1), errors="coerce")
    if not np.all(np.isfinite(count) & (count >= 0)):
        raise InputError("The 'count' column must hold numbers that are finite and not negative.")
    numbers = frame.drop(columns=[*LABEL_COLUMNS, "count"], errors="ignore").select_dtypes("number")
    graded = "image" in frame and "response" not in frame
    table = _tidied(Trials(frame.assign(response=None) if graded else frame).table)
    classes = list(table["truth"].unique())

    labels: list[str] = []
    if "image" in frame:
        try:
            labels, values = _class_probabilities(numbers, classes)
        except InputError:
            if graded:
                raise
    if graded:
        # Ties go by name, so that the order of the columns changes nothing.
        order = np.argsort(labels)
        likeliest = order[values[:, order].argmax(axis=1)]
        table["response"] = pd.Categorical.from_codes(likeliest, pd.Index(labels, dtype=str))
    table = _matched(table, classes)
    if not labels:
        if "count" in frame:
            table = _without_totals(table)
        _check_counts(table, given, numbers, counted="count" in frame)
        _check_responses(table)
        return Trials(table)
    keys = table[["condition", "subject", "image", "truth"]].astype("str").fillna("")
    members = table.groupby(["experiment", "system"], observed=True).indices
    tables = [
        Probabilities(
            experiment=name,
            system=system,
            rows=keys.take(rows),
            labels=tuple(labels),
            values=values[rows],
        )
        for (name, system), rows in members.items()
    ]
    return Trials(table, tuple(tables))


def renamed(trials: Trials, renames: Mapping[str, Callable[[str], str]]) -> Trials:
    """The trials with other spellings of their experiments, conditions and classes."""
    columns = {role: _mapped(trials.table[role], rename) for role, rename in renames.items()}
    graded = [
        replace(
            each,
            experiment=renames["experiment"](each.experiment),
            rows=each.rows.assign(
                **{r: each.rows[r].map(renames[r]) for r in ("condition", "truth")}
            ),
            labels=tuple(map(renames["truth"], each.labels)),
        )
        for each in trials.probabilities
    ]
    return Trials(trials.table.assign(**columns), tuple(graded))


def _with_roles(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its columns named for their roles. A role's own name wins."""
    if frame.columns.has_duplicates:
        raise InputError(
            f"Columns occur twice: {listed(frame.columns[frame.columns.duplicated()])}."
        )
    keys = {name: name_key(str(name)) for name in frame.columns}
    for role, spellings in SPELLINGS.items():
        found = [name for name, key in keys.items() if key in spellings]
        if found and role not in frame and "truth" in frame:
            # Probabilities are headed by their classes, which can have any name, such as 'n'.
            classes = {label_key(str(name)) for name in frame["truth"].unique()}
            found = [name for name in found if label_key(str(name)) not in classes]
        found = [name for name in found if keys[name] == role] or found
        if role in frame or not found:
            continue
        if not all(frame[name].equals(frame[found[0]]) for name in found[1:]):
            raise InputError(
                f"The columns {listed(found)} could each be the {role}. Rename one to '{role}'."
            )
        frame = frame.rename(columns={found[0]: role})
    return frame


def _mapped(column: pd.Series, rename: Callable[[str], str | None]) -> pd.Series:
    """Names that become equal get one code, and None makes one missing."""
    old = column.cat.categories.tolist()
    if (new := list(map(rename, old))) == old:
        return column
    names = pd.Index(sorted({name for name in new if name is not None}, key=label_order), dtype=str)
    codes = np.append(names.get_indexer(new), UNKNOWN).take(column.array.codes)
    return pd.Series(pd.Categorical.from_codes(codes, names), column.index)


def _tidied(table: pd.DataFrame) -> pd.DataFrame:
    table["condition"] = _mapped(table["condition"], lambda name: plain_number(name) or tidy(name))
    table["experiment"] = _mapped(table["experiment"], tidy)
    for role in ("system", "subject", "image", *CLASS_ROLES):
        if table[role].cat.categories.str.contains(f"^$|{UNTIDY}").any():
            table[role] = _mapped(table[role], lambda name: tidy(name) or None)
    for role in ("truth", "system"):
        if table[role].isna().any():
            raise InputError(f"Some trials have an empty '{role}'. Name it, or remove those rows.")
    for role in ("truth", "experiment", "condition", "system", "subject"):
        remedy = f"{_READER} labels=[...]." if role == "truth" else "Or rename one."
        check_spellings(table[role].dropna().unique(), f"'{role}' values", remedy)
    return table


def _matched(table: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """Responses and distractors in the spelling of their class."""
    others = {label_key(name): name for name in table["distractor"].cat.categories}
    known = set(map(label_key, classes))
    to_class = by_name([*classes, *(name for key, name in others.items() if key not in known)])

    def answer(name: str) -> str | None:
        return None if label_key(name) in NO_ANSWER - known else to_class(name)

    return table.assign(**{role: _mapped(table[role], answer) for role in CLASS_ROLES[1:]})


def _class_probabilities(numbers: pd.DataFrame, classes: list[str]) -> tuple[list[str], Floats]:
    """A column named as no true class is a class only if the rows add up with it."""
    to_class = by_name(classes)
    names = pd.Index([to_class(tidy(label_text(name))) for name in numbers.columns], dtype=str)
    if not set(classes) <= set(names):
        prefixed = [bool(_CLASS_PREFIX.match(name)) for name in names]
        if not any(prefixed):
            absent = listed(sorted(set(classes) - set(names)))
            raise InputError(f"There is no 'response' column, and no probability of {absent}.")
        bare = [_CLASS_PREFIX.sub("", name) for name in names[prefixed]]
        return _class_probabilities(numbers.loc[:, prefixed].set_axis(bare, axis=1), classes)
    values, shown = numbers.to_numpy(np.float64, na_value=np.nan), names.isin(classes)
    if not (values[:, shown] >= 0).all():
        raise InputError("Probabilities must be finite and not negative. Are these logits?")
    for scale in (1, 100):
        for chosen in (shown | ((values >= 0) & (values <= scale)).all(axis=0), shown):
            sums = values[:, chosen].sum(axis=1)
            if chosen.sum() > 1 and np.allclose(sums, scale, _ROUNDING, 0):
                if len(twice := names[chosen][names[chosen].duplicated()]):
                    raise InputError(f"The classes {listed(twice)} have two columns.")
                return list(names[chosen]), values[:, chosen] / scale
    row = int(np.abs(sums - 1).argmax())
    raise InputError(
        f"In row {row} the probabilities of {listed(names[shown])} sum to {sums[row]:.3g}, not to "
        "1. Give every class a column, remove other columns of fractions, and apply a softmax to "
        "scores or logits."
    )


def _without_totals(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out rows that add up the others, as in a stacked crosstab with margins."""
    for role in ("truth", "response"):
        names = [name for name in table[role].cat.categories if name_key(name) in TOTALS]
        total = table[role].isin(names)
        if names and np.isclose(table["count"][total].sum(), table["count"][~total].sum()):
            table = table[~total]
    return table


def _check_counts(
    table: pd.DataFrame, given: pd.DataFrame, numbers: pd.DataFrame, *, counted: bool
) -> None:
    """Refuse where it is in doubt whether a row is one trial or many."""
    keys = [role for role in LABEL_COLUMNS if role != "image"]
    if counted:
        counter = len(table) > 4 and np.mean(np.diff(table["count"]) == 1) > 0.7
        named = "count" in [name_key(str(name)) for name in given.columns]
        if (counter or not named) and table.duplicated(keys).any():
            column = next(name for name in given if name_key(str(name)) in SPELLINGS["count"])
            raise InputError(
                f"Pairs of truth and response recur, so '{column}' may not hold their counts. "
                f"Drop it if each row is one trial. {_READER} count='{column}'."
            )
    elif numbers.shape[1] and table["image"].isna().all():
        many = len(table) >= 2 * table["truth"].nunique() > 2
        if many and not table.duplicated(keys).any():
            raise InputError(
                f"No pair of truth and response occurs twice, so {listed(numbers.columns)} may "
                "hold counts. Name the counts 'count', or drop these if each row is one trial."
            )


def _check_responses(table: pd.DataFrame) -> None:
    """Refuse responses of another kind than the classes, which would count as wrong."""
    cells = table.groupby(list(CLASS_ROLES), observed=True, dropna=False)["count"].sum()
    classes = cells.index.get_level_values("truth").unique().astype(str)
    cells = cells[cells.index.get_level_values("response").notna()]
    if len(classes) < 2 or cells.empty:
        return
    truth, response, distractor = (cells.index.get_level_values(r).astype(str) for r in CLASS_ROLES)
    count = cells.to_numpy()
    outside = ~response.isin(classes) & (response != distractor)
    if 2 * count[outside].sum() > count.sum():
        raise InputError(
            f"Most responses ({listed(response[outside].unique(), 3)}) are none of the true "
            f"classes ({listed(classes, 3)}). Use the same labels for both; probabilities need a "
            "column for each class."
        )
    offered = distractor.notna()
    third = offered & response.isin(classes) & (response != truth) & (response != distractor)
    if count[third].sum() > 0.1 * count[offered].sum():
        raise InputError(
            f"In {count[third].sum():,.0f} of {count[offered].sum():,.0f} trials the response is "
            "neither the true class nor the distractor. If these are not two-choice trials, drop "
            "the distractor column."
        )
    shown, given = (pd.to_numeric(side, errors="coerce").to_numpy() for side in (truth, response))
    first, second = (np.unique(side[~np.isnan(side)]) for side in (shown, given))
    for shift in (1, -1):
        shifted = count[given == shown + shift].sum() > count[given == shown].sum()
        if shifted and len(first) > 1 and np.array_equal(first + shift, second):
            raise InputError(
                f"The true classes run from {first[0]:g} to {first[-1]:g}, and the responses from "
                f"{second[0]:g} to {second[-1]:g}. Number both alike. {_READER} labels=[...]."
            )
