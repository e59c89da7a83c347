"""The one adapter between what users pass to a public function and what it computes on."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from errshape.data import (
    MAX_CLASSES,
    Block,
    Confusion,
    Trials,
    TrialsLike,
    label_order,
    split_blocks,
)
from errshape.data.arrays import as_array, as_frame, end_to_end
from errshape.data.pairs import (
    has_scores,
    is_pair,
    label_column,
    label_pair,
    same_truths,
    with_scores,
)
from errshape.data.plain_labels import plain_trials
from errshape.data.spelling import by_name, find_name, spellings
from errshape.data.trials import Answers
from errshape.errors import InputError

_COARSEST_FIRST: tuple[Answers, ...] = ("marks", "text", "options", "classes")


def as_trials(data: TrialsLike, *, by_position: bool = False) -> Trials:
    """``by_position`` names the images of a ``(y_true, y_pred)`` pair by their place in it.

    Several pairs with equal truths are always paired by position.
    """
    if isinstance(data, Trials):
        return data
    named = data if isinstance(data, Mapping) else {"system": data}
    if (plain := plain_trials(named, numbered=by_position or len(named) > 1)) is not None:
        return plain

    from errshape.reading import read_trials

    if is_pair(data):
        y_true, y_pred = data
        data = label_pair(y_true, y_pred)
        if has_scores(y_pred):
            data = with_scores(data, y_true, y_pred).assign(image=data.index)
        elif by_position:
            data["image"] = data.index
    try:
        return read_trials(data, labels=data.labels if isinstance(data, Confusion) else None)
    except InputError as error:
        error.add_note("Options of reading go to errshape.read_trials; pass its result here.")
        raise


def as_confusion(
    data: TrialsLike | Block,
    y_pred: ArrayLike | None = None,
    *,
    counted: bool = False,
    **names: str | float | None,
) -> Confusion:
    """The square matrix of `as_block`."""
    if y_pred is not None and all(name is None for name in names.values()):
        with suppress(InputError):  # Much quicker than reading, where every trial has its cell.
            return Confusion.from_predictions(as_frame(data), y_pred)
    found = (
        data if isinstance(data, Block) else as_block(data, y_pred, None, counted=counted, **names)
    )
    confusion = found.confusion if isinstance(found, Block) else found
    if confusion is None:
        raise InputError("A confusion matrix needs at least two classes with answered trials.")
    return confusion


def as_block(
    data: TrialsLike,
    y_pred: ArrayLike | None = None,
    columns: Mapping[str, ArrayLike | None] | None = None,
    *,
    counted: bool = False,
    **names: str | float | None,
) -> Block | Confusion:
    """The trials of one system in one condition, or the matrix if that is all there is.

    ``names`` choose the system, experiment and condition. ``columns`` gives a pair of labels an
    image or a subject for each trial. ``counted`` refuses proportions.
    """
    given = {role: values for role, values in (columns or {}).items() if values is not None}
    if y_pred is None and is_pair(data) and as_array(data[0], "y_true").shape != (2,):
        data, y_pred = data  # Two pairs of numbers are a matrix.
    if y_pred is not None:
        data = label_pair(data, y_pred)
        for role, values in given.items():
            if len(column := label_column(values, f"{role}s")) != len(data):
                raise InputError(f"{role}s needs one value for each of {len(data):,} trials.")
            data[role] = column
    elif given:
        raise InputError("images and subjects go with y_true, y_pred. In a table they are columns.")
    elif all(name is None for name in names.values()) and (matrix := _square_matrix(data)):
        return matrix

    trials = as_trials(data)
    for role in ("system", "experiment"):
        trials = select(trials, role, names.get(role))
    blocks = {block.condition: block for block in split_blocks(trials)}
    block = blocks[find_name(names.get("condition"), blocks, "condition")]
    if counted and block.unweighted:
        raise InputError("These are proportions. Read them with `trials_per_class=`.")
    if block.two_choice:
        raise InputError(
            "Two-choice trials make no matrix of free choices. Use errshape.signature."
        )
    return block


def select(trials: Trials, role: str, name: str | float | None) -> Trials:
    """The trials of one system, experiment or condition. A lone one needs no name."""
    column = trials.table[role]
    if name is None and len(column.cat.categories) == 1:
        return trials
    name = find_name(name, sorted(column.unique(), key=label_order), role)
    return trials.select(lambda rows: (rows[role] == name).to_numpy())


def within(trials: Trials, experiment: str | None, condition: str | float | None) -> Trials:
    """The trials of one experiment and one condition, or of all where none is named."""
    for role, name in {"experiment": experiment, "condition": condition}.items():
        trials = trials if name is None else select(trials, role, name)
    return trials


def side_by_side(
    trials: TrialsLike, reference: TrialsLike, system: str | None, *, several: bool = False
) -> Trials:
    """Two inputs in one table, as the systems ``system`` and ``reference``.

    With ``several``, the first may hold several systems, which keep their names.
    """
    named = trials if several and isinstance(trials, Mapping) and "reference" not in trials else {}
    if named and all(map(is_pair, [*named.values(), reference])):
        return as_trials({**named, "reference": reference})  # Equal truths pair them by position.
    aligned = _same_samples(trials, reference)
    both = {"reference": reference, "system": trials}  # In this order, they need no sorting.
    if aligned and system is None and (plain := plain_trials(both, numbered=True)) is not None:
        return plain
    own, theirs = (as_trials(side, by_position=aligned) for side in (trials, reference))
    answers = min(own.answers, theirs.answers, key=_COARSEST_FIRST.index)
    if answers == "marks":
        own, theirs = _as_marks(own), _as_marks(theirs)
    if len(theirs.table["system"].cat.categories) > 1 and len(theirs.systems) > 1:
        raise InputError(
            "The reference holds several systems. Read all trials as one, and name it."
        )
    # Names that the two sides write differently take one spelling, unless a side has both.
    renames = {}
    for role in ("experiment", "condition", "truth"):
        first, second = (spellings(side.table[role].cat.categories) for side in (own, theirs))
        kept = (max(first.get(key, []), second.get(key, []), key=len) for key in first | second)
        renames[role] = by_name(name for names in kept for name in names)
    renames |= dict.fromkeys(("response", "distractor"), renames["truth"])
    if not several or len(own.systems) == 1:
        own = _renamed(select(own, "system", system), "system", renames)
    elif "reference" in own.systems:
        raise InputError("A system is called 'reference'. Read all trials as one, and name it.")
    else:
        own = _renamed(own, None, renames)
    theirs = _renamed(theirs, "reference", renames)
    joined = end_to_end([own.table, theirs.table])
    if answers == "options" or own.ordered or theirs.ordered:
        # The order of the classes has a meaning, and the side that has more of them knows it.
        fuller = max((side.table["truth"].cat.categories for side in (own, theirs)), key=len)
        order = fuller.union(joined["truth"].cat.categories, sort=False)
        joined["truth"] = joined["truth"].cat.reorder_categories(order)
    return replace(
        own,
        table=joined,
        probabilities=own.probabilities + theirs.probabilities,
        sources=own.sources + theirs.sources,
        notes=tuple(dict.fromkeys(own.notes + theirs.notes)),
        answers=answers,
        noun=own.noun if own.answers == answers else theirs.noun,
        ordered=own.ordered or theirs.ordered,
    )


def _as_marks(trials: Trials) -> Trials:
    """Only whether each answer was right, which is all that the other side tells."""
    truth, response = (trials.table[role].astype(object) for role in ("truth", "response"))
    marks = pd.Series(np.where(truth == response, "right", "wrong"), truth.index)
    table = trials.table.assign(truth="right", response=marks.where(response.notna()))
    return replace(trials, table=table.drop(columns=["distractor", "options"]), probabilities=())


def _square_matrix(data: TrialsLike) -> Confusion | None:
    """What needs no reading: a `Confusion`, an array, or a frame with the classes on both axes."""
    if isinstance(data, Confusion):
        return data
    if isinstance(frame := as_frame(data), pd.DataFrame):
        with suppress(InputError):
            return Confusion(frame) if len(frame) < 2 * MAX_CLASSES else None
        return None
    array = as_array(data, "The matrix")
    return Confusion(array) if array.ndim and array.dtype.kind in "iufb" else None


def _same_samples(first: TrialsLike, second: TrialsLike) -> bool:
    """Whether two pairs answer one list of samples. Probabilities cannot be compared otherwise."""
    pairs = [side for side in (first, second) if is_pair(side)]
    same = len(pairs) == 2 and same_truths(pairs[0][0], pairs[1][0])
    if not same and any(has_scores(pair[1]) for pair in pairs):
        raise InputError(
            "Rows of probabilities are matched by position, so both sides need the same y_true. "
            "Otherwise pass data frames with an 'image' column."
        )
    return same


def _renamed(
    trials: Trials, system: str | None, renames: Mapping[str, Callable[[str], str]]
) -> Trials:
    def columns(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(
            **{r: rows[r].map(new, "ignore") for r, new in renames.items() if r in rows}
        )

    graded = [
        replace(
            each,
            system=system or each.system,
            experiment=renames["experiment"](each.experiment),
            rows=columns(each.rows),
            labels=tuple(map(renames["truth"], each.labels)),
        )
        for each in trials.probabilities
    ]
    table = columns(trials.table)
    if system is not None:
        codes = np.zeros(len(table), np.int8)
        name = pd.Categorical.from_codes(codes, pd.Index([system], dtype=str))
        table = table.assign(system=name, group=name)
    return replace(trials, table=table, probabilities=tuple(graded))
