"""A block: the trials of one system in one condition of one experiment, as integer codes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from errshape.data.arrays import Floats, Integers
from errshape.data.bins import FOR_MATRICES, bins_of, in_bins
from errshape.data.codes import UNKNOWN, dense_codes, distinct_rows, joint_code, rows_by_code
from errshape.data.confusion import Confusion
from errshape.data.labels import label_order
from errshape.data.packed import Packed
from errshape.data.trials import BLOCK_KEYS, Trials

MANY_IMAGES = 500_000
FEW_EXPECTED = 5
"""A block that would hold fewer stimuli of a class, at its usual share, may lack it by chance."""


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Block(Packed):
    """One experiment x condition x system, with subjects pooled.

    ``truth`` and ``response`` index ``labels``. The first ``classes`` labels are the rows of the
    square matrix; the rest have no row, so a response among them is off-list unless it is
    ``missed``. Image and subject codes mean the same in every block of one trial table, and an
    image belongs to one class. Without ``has_classes`` there is no matrix: ``classes`` is 0, all
    blocks share their ``labels``, and no response is off-list.
    """

    experiment: str
    condition: str
    system: str
    group: str
    labels: tuple[str, ...]
    classes: int
    absent: tuple[str, ...]
    """Classes of the experiment that have no counted trial here."""
    missed: tuple[str, ...] = ()
    """Classes that were given as answers but have no row here. They are errors, not off-list."""
    truth: Integers
    response: Integers
    image: Integers
    subject: Integers
    count: Floats
    rows: Integers
    """Positions in the trial table."""
    two_choice: bool
    unweighted: bool
    """The counts are proportions, so nothing that needs a number of trials applies."""
    has_classes: bool = True
    """False for multiple choice, free text and marks, where items share no list of classes."""
    lone_images: bool = False
    """It has `MANY_IMAGES`, each with one trial in the whole table: their names tell nothing."""

    @property
    def key(self) -> tuple[str, str, str]:
        return (self.experiment, self.condition, self.system)

    @property
    def counted(self) -> NDArray[np.bool_]:
        """Which entries enter the square matrix."""
        return (self.truth < self.classes) & (self.response >= 0) & (self.response < self.classes)

    @cached_property
    def confusion(self) -> Confusion | None:
        """The square matrix, or None where fewer than two classes have a counted trial."""
        if self.classes < 2:
            return None
        counted, size = self.counted, self.classes
        cells = self.truth[counted].astype(np.int64) * size + self.response[counted]
        counts = np.bincount(cells, self.count[counted], minlength=size * size)
        return Confusion(counts.reshape(size, size), self.labels[:size])

    @cached_property
    def trials(self) -> float:
        return float(self.count.sum())

    @property
    def correct(self) -> float:
        return float(self.count[self.truth == self.response].sum())

    @property
    def unanswered(self) -> float:
        return float(self.count[self.response == UNKNOWN].sum())

    @property
    def is_missed(self) -> NDArray[np.bool_]:
        if not self.missed:
            return np.zeros(len(self.response), bool)
        return np.isin(self.response, [self.labels.index(name) for name in self.missed])

    @property
    def off_list(self) -> dict[str, float]:
        """Trials for each off-list response, commonest first."""
        if not self.has_classes or len(self.labels) == self.classes:
            return {}
        outside = (self.response >= self.classes) & ~self.is_missed
        totals = np.bincount(self.response[outside], self.count[outside])
        order = np.argsort(-totals, kind="stable")
        return {self.labels[code]: float(totals[code]) for code in order if totals[code] > 0}

    def __repr__(self) -> str:
        return f"Block{self.key}: {self.trials:,.0f} trials, {self.classes} classes"


def split_blocks(trials: Trials, *, coarse: bool = False) -> list[Block]:
    """The blocks of a trial table, ordered by experiment, condition (or its bin) and system.

    ``coarse`` says that the conditions are known to need no bins.
    """
    table = trials.table if coarse else in_bins(trials.table, bins_of(trials, FOR_MATRICES))
    has_classes = trials.answers == "classes"
    truths, responses = table["truth"].cat.categories, table["response"].cat.categories
    others = responses[truths.get_indexer(responses) < 0]
    names = truths.append(pd.Index(sorted(others, key=label_order)) if has_classes else others)
    truth, image = table["truth"].array.codes, table["image"].array.codes
    recode = np.append(names.get_indexer(responses), UNKNOWN).astype(np.int32)
    response = recode[table["response"].array.codes]
    image = _image_codes(image, truth) if has_classes else image.astype(np.int32)
    subject, distractor = table["subject"].array.codes, table["distractor"].array.codes
    count, unweighted = table["count"].to_numpy(), table["unweighted"].to_numpy()
    group, groups = table["group"].array.codes, table["group"].cat.categories.tolist()
    labels = names.to_numpy(object)
    recurs = np.bincount(image + 1) > 1

    blocks, shared = [], tuple(labels)
    for key, rows in _members(table):
        blocks.append(
            Block(
                experiment=key[0],
                condition=key[1],
                system=key[2],
                group=groups[group[rows[0]]],
                labels=shared,
                classes=0,
                absent=(),
                truth=truth[rows],
                response=response[rows],
                image=image[rows],
                subject=subject[rows],
                count=count[rows],
                rows=rows.astype(np.int32),
                two_choice=bool((distractor[rows] != UNKNOWN).any()),
                unweighted=bool(unweighted[rows].any()),
                has_classes=has_classes,
                lone_images=len(rows) > MANY_IMAGES
                and not (recurs[image[rows] + 1] | (count[rows] != 1)).any(),
            )
        )
    return list(_with_own_classes(blocks, labels)) if has_classes else blocks


def _members(table: pd.DataFrame) -> list[tuple[tuple[str, ...], Integers]]:
    """Each block's key and its rows of the table, in the natural order of the keys."""
    if table.empty:
        return []
    columns = [table[name].astype("category").array for name in BLOCK_KEYS]
    block, example = distinct_rows(*(each.codes for each in columns))
    keys = zip(*(each[example].tolist() for each in columns), strict=True)
    members = zip(keys, rows_by_code(block, len(example)), strict=True)
    return sorted(members, key=lambda member: [label_order(part) for part in member[0]])


def _with_own_classes(blocks: list[Block], labels: NDArray[np.object_]) -> Iterator[Block]:
    """Each block recoded by the labels that it has, those with a row of its matrix first."""
    size = len(labels)
    presented: dict[str, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(size, bool))
    usual: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(size))
    for block in blocks:
        usual[block.experiment, block.system] += np.bincount(block.truth, block.count, size)
        presented[block.experiment][block.truth] = True

    for block in blocks:
        truth, response, count = block.truth, block.response, block.count
        kept = classes_with_rows(truth, response, count, size)
        met = np.zeros(size, bool)
        met[truth] = met[response[response != UNKNOWN]] = True
        overall, shown = usual[block.experiment, block.system], np.bincount(truth, count, size)
        missed = met & ~kept & (overall > shown) & (not block.unweighted)
        # A block that leaves a class out by design makes it off-list. But with two choices, or
        # one true class as at a level of a psychometric function, that answer is the plain error.
        if missed.any() and not block.two_choice and np.count_nonzero(shown) > 1:
            stimuli = len(np.unique(block.image)) if block.image.min() >= 0 else count.sum()
            missed &= overall * stimuli < FEW_EXPECTED * overall.sum()
        order = np.concatenate([np.flatnonzero(kept), np.flatnonzero(met & ~kept)])
        local = np.full(size + 1, UNKNOWN, np.int32)
        local[order] = np.arange(len(order))
        yield replace(
            block,
            labels=tuple(labels[order]),
            classes=int(kept.sum()),
            absent=tuple(labels[presented[block.experiment] & ~kept]),
            missed=tuple(labels[missed]),
            truth=local[truth],
            response=local[response],
        )


def _image_codes(image: Integers, truth: Integers) -> Integers:
    """One code for each image and class, since ``cat/1.png`` is often logged as ``1.png``."""
    known = image != UNKNOWN
    codes = np.full(len(image), UNKNOWN, np.int32)
    codes[known] = dense_codes(joint_code(image[known], truth[known]), np.int32)[0]
    return codes


def classes_with_rows(
    truth: Integers, response: Integers, count: Floats, size: int
) -> NDArray[np.bool_]:
    """Classes with a counted trial. Dropping one can empty another's row, hence the loop."""
    answered = (response != UNKNOWN) & (count > 0)
    truth, response = truth[answered], response[answered]
    kept = np.bincount(truth, minlength=size) > 0
    while not kept[response].all():
        remaining = np.bincount(truth[kept[response]], minlength=size) > 0
        if np.array_equal(remaining, kept):
            break
        kept = remaining
    return kept
