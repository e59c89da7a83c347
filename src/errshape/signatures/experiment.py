"""Code a trial table, an experiment at a time."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errshape.data import UNKNOWN, Floats, Integers, Mask, Probabilities, Trials, label_order
from errshape.data.codes import distinct_rows, recoded, rows_by_code, used_labels
from errshape.parallel import stream
from errshape.signatures.choices import FOLDS, Choices, Items
from errshape.signatures.method import Convention

MAX_PROBABILITIES = 4_000_000
MAX_COUNT = 10**15


@dataclass(frozen=True, eq=False, kw_only=True)
class Experiment:
    """Every system's choices on one set of items."""

    name: str
    items: Items
    decisions: dict[str, Choices]
    probabilities: dict[str, Probabilities]
    groups: dict[str, str]
    refused: dict[str, str]
    """Systems that have no trials to split, and why."""
    notes: dict[str, str]
    exact_zeros: bool = False

    def under(self, convention: Convention) -> "Experiment":
        """Brain-Score takes a probability of zero at its word."""
        return replace(self, exact_zeros=convention == "brainscore")

    def on(self, kept: Mask) -> "Experiment":
        """The experiment with only some of its items."""
        decisions = {system: choices.on(kept) for system, choices in self.decisions.items()}
        return replace(self, items=self.items.select(kept), decisions=decisions)

    def from_decisions(self, systems: Iterable[str], why: str = "") -> "Experiment":
        """The experiment without these systems' probabilities."""
        dropped = self.probabilities.keys() & systems
        return replace(
            self,
            probabilities={k: v for k, v in self.probabilities.items() if k not in dropped},
            notes=self.notes | dict.fromkeys(sorted(dropped), f"from decisions, since {why}"),
        )

    def choices(self, system: str) -> Choices:
        """What a system's d' values come from: its probabilities where it has them."""
        if system in self.probabilities:
            return _graded(self.probabilities[system], self.items, self.exact_zeros)
        return self.decisions[system]

    def answers(self, system: str, other: str) -> Choices:
        """What a system's right and wrong answers come from, beside another system.

        Against two-choice trials, probabilities answer the same two-way questions.
        """
        two_way = self.decisions[other].design == "two-choice"
        return self.choices(system) if two_way else self.decisions[system]


def experiments(trials: Trials) -> Iterator[Experiment]:
    """The experiments of a trial table, in order."""
    table = trials.table
    for name, rows in _members(table["experiment"].array, table["count"].to_numpy() > 0):
        graded = {each.system: each for each in trials.probabilities if each.experiment == name}
        yield _coded(name, table if len(rows) == len(table) else table.take(rows), graded)


def on_one_evidence(coded: Sequence[Experiment], rivals: Collection[str]) -> list[Experiment]:
    """The experiments with probabilities only if all the rivals have them throughout.

    Probabilities grade every image and distractor, and so score higher than the decisions that
    are made from them. Rivals scored on different evidence would be ranked by their evidence.
    """
    for each in coded:
        for system in each.decisions:
            if system in rivals and system not in each.probabilities:
                why = f"'{system}' has no probabilities"
                return [one.from_decisions(one.probabilities, why) for one in coded]
    return list(coded)


def _members(column: pd.Categorical, kept: np.ndarray | bool = True) -> list[tuple[str, Integers]]:
    """The rows of each name that occurs."""
    parts = rows_by_code(np.where(kept, column.codes, UNKNOWN), len(column.categories))
    found = [(name, rows) for name, rows in zip(column.categories, parts, strict=True) if len(rows)]
    return sorted(found, key=lambda member: label_order(member[0]))


def _coded(name: str, table: pd.DataFrame, graded: dict[str, Probabilities]) -> Experiment:
    classes = used_labels(table["truth"].array)
    classes = classes.append(used_labels(table["distractor"].array).difference(classes))
    truth, response, distractor = (
        recoded(table[column].array, classes) for column in ("truth", "response", "distractor")
    )
    items, item = _items(table, classes, truth)
    subject = table["subject"].array.codes.astype(np.int32)
    offered = table["distractor"].array.codes != UNKNOWN
    count, unweighted = table["count"].to_numpy(), table["unweighted"].to_numpy()

    decisions, groups, refused, notes = {}, {}, {}, {}
    for system, rows in _members(table["system"].array):
        groups[system] = table["group"].array[rows[0]]
        two_choice = bool(offered[rows].any())
        if two_choice and not offered[rows].all():
            notes[system] = f"{count[rows][~offered[rows]].sum():,.0f} trials have no distractor"
            rows = rows[offered[rows]]
        if reason := _refusal(count[rows], bool(unweighted[rows].any())):
            refused[system] = reason
            continue
        run: Integers | slice = rows
        if rows[-1] - rows[0] + 1 == len(rows):
            run = slice(rows[0], rows[-1] + 1)
        shown, given = truth[run], response[run]
        rival = distractor[run] if two_choice else np.where(given == UNKNOWN, shown, given)
        decisions[system] = Choices(
            experiment=name,
            system=system,
            design="two-choice" if two_choice else "many-class",
            items=items,
            item=item[run],
            rival=rival.astype(np.int32),
            subject=subject[run],
            right=(given == shown).astype(np.float32),
            wrong=((given == rival) & (rival != shown)).astype(np.float32),
            count=count[run].astype(np.int64),
        )
    unused = {system: why for system, each in graded.items() if (why := _unusable(each.values))}
    notes |= {system: f"from decisions, since {why}" for system, why in unused.items()}
    return Experiment(
        name=name,
        items=items,
        decisions=decisions,
        probabilities={system: each for system, each in graded.items() if system not in unused},
        groups=groups,
        refused=refused,
        notes=notes,
    )


def _unusable(probabilities: Floats) -> str:
    if probabilities.size > MAX_PROBABILITIES:
        return f"its probabilities are over {MAX_PROBABILITIES:,}"
    certain = (np.count_nonzero(probabilities, axis=1) == 1).all()
    return "its probabilities are all 0 or 1" if certain else ""


def _refusal(count: Floats, unweighted: bool) -> str:
    if unweighted or (count != np.floor(count)).any():
        return "it has proportions or weights, not whole trials"
    return f"it has over {MAX_COUNT:.0e} trials" if count.sum() > MAX_COUNT else ""


def _items(table: pd.DataFrame, classes: pd.Index, truth: Integers) -> tuple[Items, Integers]:
    """The items, ordered by condition, class and image, and the item of each row."""
    conditions = pd.Index(sorted(used_labels(table["condition"].array), key=label_order), dtype=str)
    images = table["image"].array
    columns = recoded(table["condition"].array, conditions), truth, images.codes
    item, example = distinct_rows(*columns)
    condition, truth, image = (column[example] for column in columns)
    fold = _image_folds(truth, image)
    items = Items(
        classes=tuple(classes),
        conditions=tuple(conditions),
        images=images.categories,
        truth=truth.astype(np.intp),
        condition=condition.astype(np.intp),
        image=image.astype(np.int32),
        fold=fold,
    )
    return items, item.astype(np.intp)


def _image_folds(truth: Integers, image: Integers) -> Integers:
    """Dealing each class's images in turn keeps the classes even across the folds.

    The deal is part of the method, not a sample: the same trials get the same interval under every
    seed.
    """
    known, fold = image != UNKNOWN, np.full(len(image), UNKNOWN, np.int32)
    picture, example = distinct_rows(truth[known], image[known])
    order = np.argsort(truth[known][example] + stream(0, "folds").random(len(example)))
    dealt = np.empty(len(example), np.int32)
    dealt[order] = np.arange(len(example), dtype=np.int32) % FOLDS
    fold[known] = dealt[picture]
    return fold


def _graded(table: Probabilities, items: Items, exact_zeros: bool) -> Choices:
    """An entry for each row and distractor, holding the chance of either choice."""
    classes = pd.Index(items.classes)
    truth = classes.get_indexer(table.rows["truth"])
    condition = pd.Index(items.conditions).get_indexer(table.rows["condition"])
    image = items.images.get_indexer(table.rows["image"])
    # The items are in the order of these keys.
    span = len(items.images) + 1
    known, wanted = (
        items.group * span + items.image,
        (condition * len(classes) + truth) * span + image,
    )
    item = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    found = (known[item] == wanted) & (truth != UNKNOWN) & (image != UNKNOWN)
    subject = pd.factorize(table.rows["subject"], sort=True)[0]

    column = pd.Index(table.labels).get_indexer(classes)
    rivals = np.where(column == UNKNOWN, np.nan, table.values[:, column].astype(np.float64))
    floored = not exact_zeros and bool((rivals == 0).any())
    if floored:
        # A zero only says "below the table's resolution". At its word, it puts d' at the cap.
        least = pd.Series(np.where(rivals > 0, rivals, 1).min(axis=1)).groupby(subject)
        rivals = np.where(rivals == 0, least.transform("min").to_numpy()[:, None] / 2, rivals)
    own = rivals[np.arange(len(rivals)), truth]
    usable = (own[:, None] + rivals > 0) & (np.arange(len(classes)) != truth[:, None])
    row, rival = np.nonzero(usable & found[:, None])
    both = own[row] + rivals[row, rival]
    return Choices(
        experiment=table.experiment,
        system=table.system,
        design="probabilities",
        items=items,
        item=item[row],
        rival=rival,
        subject=subject[row],
        right=own[row] / both,
        wrong=rivals[row, rival] / both,
        count=np.ones(len(row), np.int64),
        floored=floored,
    )
