"""The trials of one side of a comparison, by condition and subject, and their covariates."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from errshape.data import UNKNOWN, Block, Floats, Integers, Trials, label_order, listed
from errshape.data.numbers import parse_number
from errshape.data.spelling import MISSING, label_key
from errshape.errors import InputError

Condition = tuple[str, str, bool]
"""An experiment and a condition, unless the sides differ in it, and whether it is two-choice."""


@dataclass(frozen=True, eq=False)
class Answers:
    """Entries that each stand for ``count`` trials. Classes are coded as in the trial table."""

    subject: Integers
    truth: Integers
    response: Integers
    """`UNKNOWN` where it is missing or no class."""
    image: Integers
    count: Floats
    rows: Integers

    def where(self, chosen: np.ndarray) -> "Answers":
        return Answers(*(getattr(self, each.name)[chosen] for each in fields(self)))


@dataclass(frozen=True, eq=False)
class Side:
    """A group, or a group in one phase. ``subject`` in its answers is a place in ``subjects``."""

    subjects: pd.Index
    conditions: dict[Condition, Answers]

    @classmethod
    def of(cls, blocks: Sequence[Block], trials: Trials, differing: str) -> "Side":
        """``differing`` is the role that tells the two sides apart, and so is not matched.

        Where a side has several systems, each is a subject unless it has subjects of its own.
        """
        classes = trials.table["truth"].cat.categories
        known = trials.table["subject"].cat.categories.tolist()
        several = len({block.system for block in blocks}) > 1
        places: dict[str, int] = {}
        parts = defaultdict(list)
        for block in blocks:
            kept = (block.count > 0) & (several | (block.subject != UNKNOWN))
            if block.unweighted or not kept.any():
                continue
            codes, which = np.unique(block.subject[kept], return_inverse=True)
            names = (
                "/".join([block.system] * several + ([] if code == UNKNOWN else [known[code]]))
                for code in codes.tolist()
            )
            subject = np.array([places.setdefault(name, len(places)) for name in names])[which]
            recode = np.append(classes.get_indexer(pd.Index(block.labels)), UNKNOWN)
            columns = recode[block.truth], recode[block.response], block.image, block.count
            key = (
                "" if differing == "experiment" else block.experiment,
                "" if differing == "condition" else block.condition,
                block.two_choice,
            )
            parts[key].append([subject, *(each[kept] for each in (*columns, block.rows))])
        subjects = pd.Index(sorted(places, key=label_order), dtype=str)
        order = subjects.get_indexer(pd.Index(places, dtype=str))
        conditions = {}
        for key, own in parts.items():
            subject, *rest = map(np.concatenate, zip(*own, strict=True))
            conditions[key] = Answers(order[subject], *rest)
        return cls(subjects, conditions)

    def covariates(self, trials: Trials, names: Sequence[str]) -> pd.DataFrame:
        """Each subject's text in each of those columns, which is missing where there is none."""
        table = pd.DataFrame(index=self.subjects)
        for name in names if self.conditions else ():
            subject, rows = (
                np.concatenate([getattr(each, part) for each in self.conditions.values()])
                for part in ("subject", "rows")
            )
            cells = pd.DataFrame({"subject": subject, "text": trials.column(name).array[rows]})
            cells = cells.drop_duplicates().dropna().astype({"text": str})
            cells = cells[~cells["text"].map(label_key).isin(MISSING)]
            if len(twice := cells[cells["subject"].duplicated(keep=False)]):
                first = twice["subject"].iloc[0]
                raise InputError(
                    f"A covariate has one value for each subject, but '{self.subjects[first]}' has "
                    f"{listed(twice['text'][twice['subject'] == first])} in '{name}'."
                )
            table[name] = pd.Series(cells["text"].to_numpy(), self.subjects[cells["subject"]])
        return table


def covariate_columns(texts: pd.DataFrame) -> Floats:
    """Covariates as columns of a design: numbers as they are, and words as indicators."""
    columns = [np.empty((len(texts), 0))]
    for name, column in texts.items():
        numbers = column.map(parse_number)
        if numbers.notna().all():
            columns.append(numbers.to_numpy(float)[:, None])
        elif numbers.notna().mean() > 0.5:
            raise InputError(
                f"The covariate '{name}' holds numbers, but also "
                f"{listed(column[numbers.isna()].unique())}. Write a number there, or nothing."
            )
        else:
            columns.append(pd.get_dummies(column.map(label_key), drop_first=True).to_numpy(float))
    return np.hstack(columns)
