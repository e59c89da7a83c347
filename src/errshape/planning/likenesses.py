"""The variance components of the profile's measures, from the code that would test them.

A likeness is no mean over trials: its variance need not halve as the items double, and with too
few it has no value. So the test is run on parts of the pilot too, as for a learning curve.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from errshape.choice.folds import SUBJECT_FOLDS
from errshape.data import UNKNOWN, Floats, Trials, split_blocks
from errshape.data.bins import binned
from errshape.designs.components import Components, Size
from errshape.likeness.answers import FOLDS
from errshape.likeness.coded import MOST_OBSERVERS, Coded
from errshape.likeness.confusions import PATTERNS
from errshape.likeness.measure import REASONS
from errshape.likeness.path import compare
from errshape.parallel import Workers, stream
from errshape.planning.pilot import Found, Question, size_of
from errshape.registry import LIKENESSES
from errshape.uncertainty import IMAGES, Estimate
from errshape.uncertainty.estimate import OVERLAP, TINY

DEALS = 4
"""One deal of the items into folds gives a variance only to within a quarter, so there are more."""
UNSTEADY = "half of the pilot does not always give a value, so a larger pilot is needed"


@dataclass(frozen=True)
class _Tested:
    """One question in one part of the pilot."""

    estimate: Estimate
    mantel: float
    reason: str
    """Why there is no value, or no noise; empty where there are both."""

    def variance(self, kind: str) -> float:
        """That of ``subjects``, of `OVERLAP`, or else of the items."""
        return sum(
            each.variance
            for (own, _), each in self.estimate.deviations.items()
            if (own if own in ("subjects", OVERLAP) else "items") == kind
        )


def profile_components(
    trials: Trials,
    systems: Sequence[str],
    reference: str,
    measures: Collection[str],
    *,
    apart: bool = False,
    workers: Workers | None = None,
) -> Found:
    """For each system's value with the reference; with ``apart``, for the first less the second.

    The reference with itself stands for the agreement among its subjects.
    """
    if not measures:
        return
    blocks, among = defaultdict(list), {*systems, reference}
    for block in split_blocks(trials):
        blocks[block.experiment, block.system].append(block)
    table, tasks = binned(trials).table, []
    for experiment, rows in table[table["system"].isin(among)].groupby("experiment", observed=True):
        pilot = replace(trials, table=rows, probabilities=())
        own_blocks = {name: blocks[str(experiment), name] for name in among}
        sizes = {name: size_of(each, trials) for name, each in own_blocks.items() if each}
        asked = {}
        for names in [systems] if apart else [[name] for name in systems]:
            if not sizes.keys() >= {*names, reference}:
                continue
            size = _joint_size([sizes[name] for name in dict.fromkeys([*names, reference])])
            # A crowd's pairs share few items, and say little of pairs who share them all.
            if names == [reference] and 2 * size.items <= size.all_items:
                continue
            test, other = ("difference", names[1]) if apart else ("profile", reference)
            for measure in measures:
                # The reference cancels in a difference of accuracies, and so do its subjects.
                own = _joint_size([sizes[n] for n in names]) if apart else size
                question = Question(test, measure, names[0], other, str(experiment))
                asked[question] = own if LIKENESSES[measure].signed else size
        tasks.append((pilot, asked))
    work = partial(_listed_for, reference=reference)
    for found in (workers or Workers(jobs=1)).map(work, tasks, stage="Testing the pilot"):
        yield from found


def _listed_for(
    task: tuple[Trials, dict[Question, Size]], *, reference: str
) -> list[tuple[Question, Components | str]]:
    """A list, since a worker process cannot send a generator back."""
    return list(_of_experiment(*task, reference))


def _of_experiment(pilot: Trials, asked: dict[Question, Size], reference: str) -> Found:
    """The pilot is halved again and again, for as long as a measure has a value in every part."""
    rng, parts, going = stream(0, "plan"), 1, list(asked)
    curves: dict[Question, list[list[_Tested]]] = defaultdict(list)
    while going:
        found = defaultdict(list)
        for _ in range(DEALS):
            for part in _dealt(pilot, parts, 2 if parts == 2 else 1, rng):
                for question, each in _tests(part, going, reference):
                    found[question].append(each)
        going = []
        for question, tests in found.items():
            reason = next((each.reason for each in tests if each.reason), "")
            # A difference in accuracy is a mean, which needs its halves only for `_pilot_dof`.
            is_mean = LIKENESSES[question.measure].signed
            if not reason or (is_mean and parts == 2):
                curves[question].append(tests)
                # Beyond halves, a part needs an item for each fold.
                has_room = not is_mean and asked[question].every_item >= 2 * parts * FOLDS
                if parts == 1 or has_room:
                    going.append(question)
            # A system has no likeness with itself unless it has subjects, and needs no excuse.
            elif parts == 1 and question.system != question.other:
                yield question, reason
        parts *= 2
    for question, curve in curves.items():
        if len(curve) < 2:
            yield question, UNSTEADY
        else:
            yield question, _of_curve(question, curve, asked[question])


def _of_curve(question: Question, curve: list[list[_Tested]], size: Size) -> Components:
    """``curve`` has the tests on the whole pilot, on its halves, on quarters, and so on."""
    wholes, estimate = curve[0], curve[0][0].estimate
    items, subjects, residual = (
        float(np.mean([each.variance(kind) for each in wholes]))
        for kind in ("items", "subjects", OVERLAP)
    )
    found = Components.of_variances(
        items=items,
        subjects=subjects,
        residual=residual,
        item_dof=estimate.deviations[IMAGES].dof,
        pilot=size,
    )
    logs = [np.log([each.variance("items") + TINY for each in tests]) for tests in curve]
    folds = SUBJECT_FOLDS if question.measure in PATTERNS else MOST_OBSERVERS
    found = replace(
        found, pilot_dof=_pilot_dof(logs[1], estimate, size), most_subject_dof=folds - 1
    )
    if LIKENESSES[question.measure].signed:
        return found

    # If a share s of the variance V falls with the square of the size, one of k parts has
    # k V (1 + s (k - 1)). Least squares gives s.
    parts = 2.0 ** np.arange(len(curve))
    excess = np.exp([each.mean() - logs[0].mean() for each in logs]) / parts - 1
    share = excess @ (parts - 1) / np.square(parts - 1).sum()
    # The smallest parts only just had a value, so a study must be twice as large as they are.
    fewest = 2 * size.items / parts[-1]
    found = replace(found, fewest_items=fewest, fewest_answers=fewest * size.subjects)
    found = replace(found, second_order=float(np.clip(share, 0, 1)))
    if question.test == "difference":
        return found
    value = float(np.mean([each.estimate.value for each in wholes]))
    return replace(found, value=value, error=estimate.error, mantel=wholes[0].mantel)


def _pilot_dof(halves: Floats, estimate: Estimate, size: Size) -> tuple[float, float]:
    """From the logarithms of the variances by item in each deal's two halves.

    Those are independent, so their gap shows how far a variance is the pilot's luck. The logarithm
    of a mean square with n degrees of freedom has the variance 2 / n.
    """
    items = 8 / (np.mean(np.square(halves[::2] - halves[1::2])) + TINY)
    subjects = sum(
        each.dof for (kind, _), each in estimate.deviations.items() if kind == "subjects"
    )
    return float(np.clip(items, 1, size.every_item)), subjects


def _tests(
    part: Trials, questions: Collection[Question], reference: str
) -> Iterator[tuple[Question, _Tested]]:
    coded = Coded.of(part)
    measures = {each.measure: LIKENESSES[each.measure] for each in questions}
    among = [name for each in questions for name in (each.system, each.other)]
    with np.errstate(invalid="ignore"):  # A handful of items can have an infinite variance.
        compared = compare(coded, measures, reference=reference, among=among)
    for question in questions:
        found = compared[question.measure]
        names = [question.system, question.other][: 1 + (question.test == "difference")]
        estimates = [found.estimate(name, reference) for name in names]
        estimate = estimates[0] - estimates[1] if len(names) > 1 else estimates[0]
        pairs = [(found.place(name), found.place(reference)) for name in names]
        reason = ""
        if not 1e-18 < sum(each.variance for each in estimate.deviations.values()) < np.inf:
            code = next((found.reasons[pair] for pair in pairs if found.reasons[pair]), "")
            reason = REASONS.get(code, "it shows no sampling noise")
        yield question, _Tested(estimate, 0 if reason else found.mantel(*pairs[0]), reason)


def _dealt(pilot: Trials, parts: int, wanted: int, rng: np.random.Generator) -> Iterator[Trials]:
    """Some of so many equal parts of each class's items, renamed so that they get new folds."""
    table = pilot.table
    names, code = table["image"].cat.categories, table["image"].array.codes
    image = np.append(rng.permutation(len(names)), UNKNOWN)[code]
    table = table.assign(image=pd.Categorical.from_codes(image, names))
    if parts == 1:
        yield replace(pilot, table=table)
        return
    truth, condition = (table[name].array.codes for name in ("truth", "condition"))
    codes, first = np.unique(image, return_index=True)
    codes, first = codes[codes != UNKNOWN], first[codes != UNKNOWN]
    part = np.full(len(names) + 1, UNKNOWN)
    part[codes[np.lexsort((truth[first], condition[first]))]] = np.arange(len(codes)) % parts
    # Trials are dealt singly where they have no image, or their class has only one.
    several = np.bincount(truth[first], minlength=truth.max() + 1) > 1
    loose = (image == UNKNOWN) | (~several[truth] & (pilot.answers == "classes"))
    count = table["count"].to_numpy()
    counts = count[:, None] * (part[image, None] == np.arange(wanted))
    shares = rng.multinomial(np.ceil(count[loose]).astype(np.int64), np.full(parts, 1 / parts))
    counts[loose] = shares[:, :wanted]
    # A system that is left without trials keeps a row, and gets no value.
    present = ~table["system"].duplicated().to_numpy()
    for own in counts.T:
        yield replace(pilot, table=table.assign(count=own)[(own > 0) | present])


def _joint_size(sizes: list[Size]) -> Size:
    """Of a comparison. Its pools are planned at one size, so theirs is the harmonic mean."""
    pools = [each.subjects for each in sizes if each.subjects > 1]
    largest = max(sizes, key=lambda each: each.subjects)
    if not pools:
        return largest
    return replace(
        largest, subjects=round(len(pools) / sum(1 / n for n in pools)), pools=len(pools)
    )
