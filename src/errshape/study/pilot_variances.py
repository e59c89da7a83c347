"""The variance components of each measure in a pilot, from the code that would test it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errshape.data import UNKNOWN, Block, Integers, Trials, split_blocks
from errshape.designs.components import Components, Size
from errshape.likeness.coded import Coded
from errshape.likeness.path import compare
from errshape.registry import LIKENESSES
from errshape.study.groups_and_phases import scores
from errshape.study.groups_and_phases.sides import Side
from errshape.uncertainty import IMAGES, Estimate
from errshape.uncertainty.estimate import OVERLAP

# A variance from F folds is known to within sqrt(2 / F). Means over trials are cheap enough to
# have so many folds that this adds little to the pilot's own luck.
MANY_FOLDS = 256


@dataclass(frozen=True)
class Question:
    """What a row of a plan is about."""

    test: str
    """``groups`` for two groups like ``system``, and ``profile`` for what `analyze` reports."""
    measure: str
    system: str
    other: str
    """What the system is compared with; empty for a value of its own."""
    experiment: str


Found = Iterator[tuple[Question, Components]]


def score_components(trials: Trials, system: str, measures: Collection[str], test: str) -> Found:
    """For the mean of a system's subjects' scores, as `compare_groups` would take them."""
    table = trials.table[(trials.table["system"] == system) & ~trials.table["unweighted"]]
    # The jackknife leaves out single trials, so counts are written out.
    table = table.iloc[np.repeat(np.arange(len(table)), table["count"].round().astype(int))]
    if table["subject"].isna().all():
        table = table.assign(subject=system)
    for experiment, rows in table.assign(count=1).groupby("experiment", observed=True):
        own = replace(trials, table=rows, probabilities=())
        blocks = split_blocks(own)
        size, side = _size(blocks, trials), Side.of(blocks, own, "system")
        item = _item_ranks(own.table)
        for cheap, most in ((True, MANY_FOLDS), (False, scores.FOLDS)):
            names = [name for name in measures if (name not in scores.OF_MATRICES) == cheap]
            if not names or (folds := min(most, int(item.max()) + 1)) < 2:
                continue
            found = scores.score_pilot(side, own, item % folds, matrices=not cheap)
            for name in names:
                if parts := _of_scores(found, name, size, folds, rows["image"].notna().any()):
                    yield Question(test, name, system, "", str(experiment)), parts


def _item_ranks(table: pd.DataFrame) -> Integers:
    """A number for each item, in the order of the classes. An unnamed trial is an item itself."""
    truth, image = (table[name].array.codes.astype(np.int64) for name in ("truth", "image"))
    image = np.where(image == UNKNOWN, image.max() + 1 + np.arange(len(image)), image)
    return np.unique(truth * (image.max() + 1) + image, return_inverse=True)[1]


def _of_scores(
    found: scores.Scores, measure: str, size: Size, folds: int, has_items: bool
) -> Components | None:
    """A two-way analysis of variance, of subjects by folds of items."""
    at, accuracy = (scores.MEASURES.index(name) for name in (measure, "accuracy"))
    found = found.of(found.subjects[np.isfinite(found.values[:, at])])
    values, moves = found.values[:, at], found.by_fold[..., at]
    if (number := len(values)) < min(size.subjects, 2) or not moves.any():
        return None
    if measure in scores.SHAPES and number > 2 and np.ptp(found.values[:, accuracy]):
        slope = np.polyfit(found.values[:, accuracy], values, 1)[0]
        values = values - slope * found.values[:, accuracy]
        moves = moves - slope * found.by_fold[..., accuracy]
    if 2 <= size.all_items < folds:
        # Leaving out one of a class's n items overstates the variance by n / (n - 1).
        moves = moves * np.sqrt((1 - 1 / size.all_items) / (1 - 1 / folds))
    between_items, between_subjects, residual = np.square(moves.mean(axis=1)).sum(), 0.0, 0.0
    if number > 1:
        between_subjects = values.var(ddof=1) / number
        residual = moves.var(axis=1, ddof=1).sum() / number
        between_items *= has_items
    all_items = size.all_items * size.classes * size.conditions
    return Components.of_variances(
        items=between_items,
        subjects=between_subjects,
        residual=residual,
        item_dof=scores.FOLDS - 1 if number > 1 else max(all_items - 1, 1),
        pilot=replace(size, subjects=number),
    )


def profile_components(
    trials: Trials, systems: Sequence[str], reference: str, measures: Collection[str], apart: bool
) -> Found:
    """For each system's value with the reference; with ``apart``, for the first less the second.

    The reference with itself stands for the agreement among its subjects.
    """
    coded, sizes = Coded.of(trials), defaultdict(list)
    for block in split_blocks(trials):
        sizes[block.system, block.experiment].append(block)
    likenesses = {name: LIKENESSES[name] for name in measures}
    for experiment in coded.experiments:
        size = {
            name: _size(sizes[name, experiment.name], trials)
            for name in {*systems, reference}
            if (name, experiment.name) in sizes
        }
        if reference not in size:
            continue
        compared = compare(coded.on([experiment]), likenesses, reference=reference, among=[*size])
        for measure, comparison in compared.items():
            found = {n: comparison.estimate(n, reference) for n in systems if n in size}
            if apart:
                found = (
                    {systems[0]: found[systems[0]] - found[systems[1]]}
                    if found.keys() == {*systems}
                    else {}
                )
            for system, estimate in found.items():
                largest = max(size[system], size[reference], key=lambda each: each.subjects)
                # A crowd's pairs share few items, and say little of pairs who share them all.
                if system == reference and 2 * largest.items <= largest.all_items:
                    continue
                if estimate.variance > 1e-18:
                    other = systems[1] if apart else reference
                    question = Question(
                        "difference" if apart else "profile",
                        measure,
                        system,
                        other,
                        experiment.name,
                    )
                    yield question, _of_estimate(estimate, largest)


def _of_estimate(estimate: Estimate, size: Size) -> Components:
    variances: dict[str, float] = defaultdict(float)
    for (kind, _), each in estimate.deviations.items():
        variances[kind if kind in ("subjects", OVERLAP) else "items"] += each.variance
    return Components.of_variances(
        items=variances["items"],
        subjects=variances["subjects"],
        residual=variances[OVERLAP],
        pilot=size,
        item_dof=estimate.deviations[IMAGES].dof,
    )


def _size(blocks: list[Block], trials: Trials) -> Size:
    """Of one system in one experiment. Where answers are no classes, all items are of one."""
    subjects, items, classes, answers = set(), [], [], 0.0
    for block in blocks:
        own, known = np.unique(block.subject), block.image != UNKNOWN
        seen = len(np.unique(block.image[known] * np.int64(own[-1] + 2) + block.subject[known]))
        shown = np.array([seen / len(own), len(np.unique(block.image[known]))])
        answers += block.trials / len(own)
        subjects.update(own.tolist())
        items.append(shown + block.count[~known].sum() / len(own))
        classes.append(len(np.unique(block.truth)) if trials.answers == "classes" else 1)
    each, every = np.sum(items, axis=0) / sum(classes)
    return Size(
        subjects=len(subjects),
        items=float(each),
        all_items=float(every),
        classes=float(np.mean(classes)),
        conditions=len(blocks),
        repeats=float(answers / each / sum(classes)),
    )
