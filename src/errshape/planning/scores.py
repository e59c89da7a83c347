"""The variance components of the subjects' scores, from the code that would test them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errshape.data import UNKNOWN, Integers, Trials, split_blocks
from errshape.data.codes import distinct_rows
from errshape.designs.components import Components, Size
from errshape.planning.pilot import Found, Question, size_of
from errshape.study.groups_and_phases import find_phases, scores
from errshape.study.groups_and_phases.sides import Side

# A variance from F folds is known to within sqrt(2 / F). Means over trials are cheap enough to
# have so many folds that this adds little to the pilot's own luck.
MANY_FOLDS = 256


@dataclass(frozen=True)
class Phases:
    """Two conditions, experiments or systems of a pilot: the earlier, and the later."""

    role: str
    names: Sequence[str]
    shared: bool
    """Whether most of the items were in both. Items without names count as shared."""

    @classmethod
    def of(cls, trials: Trials, names: Sequence[str]) -> "Phases":
        role, names = find_phases(split_blocks(trials), names)
        table = trials.table
        before, after = ({*table["image"][table[role] == name].dropna()} for name in names)
        return cls(role, names, 2 * len(before & after) >= len(before | after))


def score_components(
    trials: Trials, system: str, measures: Collection[str], test: str, phases: Phases | None = None
) -> Found:
    """For the mean of a system's subjects' scores, or of their changes between two phases."""
    table, role = trials.table[~trials.table["unweighted"]], phases.role if phases else ""
    table = table if role == "system" else table[table["system"] == system]
    table = table[table[role].isin(phases.names)] if phases else table
    # The jackknife leaves out single trials, so counts are written out.
    table = table.iloc[np.repeat(np.arange(len(table)), table["count"].round().astype(int))]
    if table["subject"].isna().all():
        table = table.assign(subject=system)
    table = table.assign(count=1)
    parts = [("", table)] if role == "experiment" else table.groupby("experiment", observed=True)
    for experiment, rows in parts:
        own = replace(trials, table=rows, probabilities=())
        blocks = [split_blocks(own)]
        if phases:
            blocks = [[b for b in blocks[0] if getattr(b, role) == n] for n in phases.names]
        if not all(blocks):
            continue
        sides = [Side.of(each, own, role or "system") for each in blocks]
        size, item = size_of(blocks[0], trials), _item_ranks(own.table)
        for cheap, most in ((True, MANY_FOLDS), (False, scores.FOLDS)):
            names = [name for name in measures if (name not in scores.OF_MATRICES) == cheap]
            if not names or (folds := min(most, int(item.max()) + 1)) < 2:
                continue
            each = scores.score_pilot(sides, own, item % folds, matrices=not cheap)
            found = each[1] - each[0] if phases else each[0]
            for name in names:
                if components := _of_scores(found, name, size, folds, rows["image"].notna().any()):
                    yield Question(test, name, system, "", str(experiment)), components


def _item_ranks(table: pd.DataFrame) -> Integers:
    """A number for each item, in the order of the classes. An unnamed trial is an item itself."""
    truth, image = (table[name].array.codes.astype(np.int64) for name in ("truth", "image"))
    image = np.where(image == UNKNOWN, image.max() + 1 + np.arange(len(image)), image)
    return distinct_rows(truth, image)[0]


def _of_scores(
    found: scores.Scores, measure: str, size: Size, folds: int, has_items: bool
) -> Components | None:
    """A two-way analysis of variance, of subjects by folds of items."""
    at, accuracy = (scores.MEASURES.index(name) for name in (measure, "accuracy"))
    found = found.of(found.subjects[np.isfinite(found.values[:, at])])
    values, moves = found.values[:, at], found.by_fold[..., at]
    if (number := len(values)) < min(size.subjects, 2) or not moves.any():
        return None
    covariates = int(
        measure in scores.SHAPES and number > 2 and np.ptp(found.values[:, accuracy]) > 0
    )
    if covariates:
        slope = np.polyfit(found.values[:, accuracy], values, 1)[0]
        values = values - slope * found.values[:, accuracy]
        moves = moves - slope * found.by_fold[..., accuracy]
    if 2 <= size.all_items < folds:
        # Leaving out one of a class's n items overstates the variance by n / (n - 1).
        moves = moves * np.sqrt((1 - 1 / size.all_items) / (1 - 1 / folds))
    squares = np.square(moves.mean(axis=1))
    between_items, between_subjects, residual = squares.sum(), 0.0, 0.0
    if number > 1:
        between_subjects = values.var(ddof=1 + covariates) / number
        residual = moves.var(axis=1, ddof=1).sum() / number
        between_items *= has_items
    components = Components.of_variances(
        items=between_items,
        subjects=between_subjects,
        residual=residual,
        item_dof=scores.FOLDS - 1 if number > 1 else max(size.every_item - 1, 1),
        pilot=replace(size, subjects=number),
    )
    # Where a few folds hold most of the variance, as with rare errors, it is less sure.
    item_dof = min(2 * squares.mean() ** 2 * folds / (squares.var() + 1e-30), folds - 1)
    return replace(
        components,
        pilot_dof=(item_dof, number - 1 - covariates),
        covariates=covariates,
        # The half trial that is added to each cell shrinks d' more, the fewer trials there are.
        fewest_items=size.items / 2 * (measure in scores.DETECTION),
    )
