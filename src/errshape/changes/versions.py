"""The answers of an old and a new version, matched item by item."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from errshape.data import Integers, Mask, Trials, listed
from errshape.errors import InputError

BLANK, ABSENT = -1, -2
"""The codes of an unanswered item, and of one that a run was not given."""


@dataclass(frozen=True, eq=False)
class Version:
    """One side's answers, as codes of `Versions.labels`."""

    answers: Integers
    """Shape (runs, items). A seed has several runs where it answered an item more than once."""
    seed: Integers
    """Of each run, from 0."""

    @property
    def seeds(self) -> int:
        return int(self.seed.max()) + 1


@dataclass(frozen=True, kw_only=True)
class Unmatched:
    """The numbers of items that cannot be compared."""

    only_old: int = 0
    only_new: int = 0
    other_truth: int = 0

    @property
    def total(self) -> int:
        return self.only_old + self.only_new + self.other_truth


@dataclass(frozen=True, eq=False, kw_only=True)
class Versions:
    """The items that both versions answered, with the same truth."""

    old: Version
    new: Version
    labels: pd.Index
    truth: Integers
    rows: Integers
    """Shape (2, items): a row of the trials that shows each item, on the old and the new side."""
    image: Integers | None
    """Of each item, where one image is an item in several conditions."""
    by_row: bool
    """Whether the items have no names, and were matched by their order."""
    unmatched: Unmatched

    def column(self, values: pd.Series) -> pd.Categorical:
        """Each item's entry in a column of the trials: the old side's, or else the new one's."""
        old, new = values.array.codes[self.rows]
        return pd.Categorical.from_codes(np.where(old < 0, new, old), dtype=values.dtype)


def answer_codes(trials: Trials) -> tuple[pd.Index, Integers, Integers]:
    """Every label, with the true classes first, and each trial's truth and response among them."""
    truth, response = (trials.table[role].array for role in ("truth", "response"))
    if truth.categories.equals(response.categories):
        return truth.categories, truth.codes, response.codes
    labels = truth.categories.union(response.categories, sort=False)
    recode = np.append(labels.get_indexer(response.categories), BLANK).astype(np.int32)
    return labels, truth.codes, recode[response.codes]


def match(trials: Trials, is_new: Mask) -> Versions | Unmatched:
    """The matched items. Where nothing tells which answers belong to one item, as in confusion
    matrices, it is only the number of rows whose truths rule out a match by order.
    """
    table = trials.table
    labels, truth, response = answer_codes(trials)
    image, count = table["image"].array.codes, table["count"].to_numpy()
    place = [table[role].array.codes for role in ("experiment", "condition")]
    subject = table["subject"].array.codes
    if by_row := bool(image.min() < 0):
        _check_unnamed(image, is_new, trials.noun)
        if (count != 1).any() or any(source.layout == "matrix" for source in trials.sources):
            return Unmatched()
        image = _occurrence(_numbered(*place, is_new.astype(np.int8), subject))
    item = named = _numbered(*place, image)
    if (disputed := truth != _of_each(item, truth)[item]).any():
        if by_row:
            return Unmatched(other_truth=len(np.unique(item[disputed])))
        item = _numbered(named, truth)

    rows = np.full((2, item.max() + 1), -1, np.int32)
    sides = [np.flatnonzero(~is_new), np.flatnonzero(is_new)]
    for shown, side in zip(rows, sides, strict=True):
        shown[item[side]] = side
    shared = (rows[0] >= 0) & (rows[1] >= 0)
    if not shared.any():
        raise InputError(_nothing_shared(trials, is_new))
    unmatched = Unmatched()
    if not shared.all():
        old, new = (named[own[~shared & (own >= 0)]] for own in rows)
        both = int(min(np.isin(old, new).sum(), np.isin(new, old).sum()))
        unmatched = Unmatched(only_old=len(old) - both, only_new=len(new) - both, other_truth=both)
        sides = [side[shared[item[side]]] for side in sides]
        item, rows = (np.cumsum(shared) - 1)[item], rows[:, shared]
    if (count != 1).any():
        if (count % 1).any():
            raise InputError("Counts of answers to an item must be whole numbers.")
        sides = [side.repeat(count[side].astype(int)) for side in sides]
    first, second = (_version(item[side], subject[side], response[side]) for side in sides)
    images = None
    if not by_row and place[1].any():
        images = _numbered(place[0][rows[0]], image[rows[0]], truth[rows[0]])
    return Versions(
        old=first,
        new=second,
        labels=labels,
        truth=truth[rows[0]],
        rows=rows,
        image=images if images is not None and np.bincount(images).max() > 1 else None,
        by_row=by_row,
        unmatched=unmatched,
    )


def _version(item: Integers, subject: Integers, response: Integers) -> Version:
    size = int(item.max()) + 1
    if len(item) == size:  # One answer an item, even if it came in several files or folds.
        answers = np.empty((1, size), response.dtype)
        answers[0, item] = response
        return Version(answers, np.zeros(1, int))
    seed = pd.factorize(subject)[0]
    run = pd.factorize(_numbered(seed, _occurrence(_numbered(seed, item))))[0]
    answers = np.full((run.max() + 1, size), ABSENT, response.dtype)
    answers[run, item] = response
    return Version(answers, _of_each(run, seed))


def _numbered(*columns: Integers) -> Integers:
    """A number from 0 for each combination of codes. Some numbers may go unused."""
    varied = [codes for codes in columns if codes.min() != codes.max()]
    if len(varied) == 1 and varied[0].min() >= 0:
        return varied[0]
    number = np.zeros(len(columns[0]), np.int64)
    for codes in varied:
        number = pd.factorize(number * (int(codes.max()) + 2) + codes)[0]
    return number


def _occurrence(group: Integers) -> Integers:
    """How many earlier entries are of the same group."""
    return pd.Series(group).groupby(group, sort=False).cumcount().to_numpy()


def _of_each(group: Integers, values: Integers) -> Integers:
    """One of the values of each group."""
    chosen = np.zeros(int(group.max()) + 1, values.dtype)
    chosen[group] = values
    return chosen


def _check_unnamed(image: Integers, is_new: Mask, noun: str) -> None:
    for name, side in (("old", image[~is_new]), ("new", image[is_new])):
        if side.min() < 0 <= side.max():
            raise InputError(
                f"{np.sum(side < 0):,} of the {name} version's {len(side):,} answers name no "
                f"{noun}. Fill in the names, or leave those rows out with `where=`."
            )


def _nothing_shared(trials: Trials, is_new: Mask) -> str:
    for role in ("experiment", "condition", "image", "truth"):
        old, new = (trials.table[role][side].dropna().unique() for side in (~is_new, is_new))
        if len(old) and set(old).isdisjoint(new):
            what = trials.noun if role == "image" else role
            return (
                f"The versions have no {what} in common: the old one has {listed(old, 3)}, and "
                f"the new one {listed(new, 3)}. Name them alike"
                + ("." if role == "truth" else f", or ignore that column with `{role}=''`.")
            )
    return f"The versions have no {trials.noun} in common that has the same truth in both."
