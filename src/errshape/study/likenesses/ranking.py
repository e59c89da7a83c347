"""Rank the systems by each likeness to the reference, and test every two against each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from errshape.data import Integers, Mask
from errshape.likeness.answers import Answers
from errshape.likeness.coded import Coded
from errshape.likeness.measure import REASONS
from errshape.likeness.path import Comparison, compare
from errshape.uncertainty import Estimate, best_shared, paired_differences, rank_systems

UNRANKED = "not ranked, since it lacks a condition that the others share"
Condition = tuple[str, int]


@dataclass(frozen=True, eq=False)
class Ground:
    """Comparisons with the reference on conditions that all ranked systems saw.

    Scores on different conditions would rank the conditions, not the systems.
    """

    comparisons: Mapping[str, Comparison]
    reference: str
    ranked: list[str]
    matched: str = ""
    """What the conditions were narrowed to, in words; empty where they were not."""

    @classmethod
    def of(cls, comparisons: Mapping[str, Comparison], reference: str) -> "Ground":
        coded = next(iter(comparisons.values())).coded
        seen = {name: _conditions(coded, at) for at, name in enumerate(coded.systems)}
        met = {name: own & seen[reference] for name, own in seen.items() if name != reference}
        if len(sets := set(filter(None, met.values()))) <= 1:
            return cls(comparisons, reference, list(met))
        common = best_shared([own for own in met.values() if own])
        ranked = [name for name, own in met.items() if common <= own]
        if all(met[name] == common for name in ranked):
            return cls(
                comparisons, reference, [n for n, own in met.items() if own in (common, set())]
            )

        def kept(answers: Answers) -> Mask:
            places = [place for name, place in common if name == answers.name]
            return np.isin(answers.items.condition, places)[answers.item]

        narrowed: dict[str, Comparison] = {}
        # Decisions and probabilities are coded apart.
        for own in {each.coded for each in comparisons.values()}:
            measures = {name: c.likeness for name, c in comparisons.items() if c.coded is own}
            narrowed |= compare(own.keeping(kept), measures, reference=reference, among=ranked)
        whole = len(frozenset.union(*sets))
        words = f"on the {len(common):,} of {whole:,} conditions that all ranked systems saw"
        return cls({name: narrowed[name] for name in comparisons}, reference, ranked, words)

    @cached_property
    def estimates(self) -> dict[str, dict[str, Estimate]]:
        """By measure, each ranked system's likeness to the reference."""
        return {
            measure: {name: found.estimate(name, self.reference) for name in self.ranked}
            for measure, found in self.comparisons.items()
        }

    def ranking(self, measure: str) -> pd.DataFrame:
        """Rows of ``ranking``. A value that was cut at 1 is no lead over another that was."""
        found = self.comparisons[measure]
        others = [name for name in found.coded.systems if name != self.reference]
        table = rank_systems(
            dict.fromkeys(others, Estimate()) | self.estimates[measure],
            measure=measure,
            reference=self.reference,
        )
        at: tuple[Integers, int] = (
            pd.Index(found.coded.systems).get_indexer(table["system"]),
            found.place(self.reference),
        )
        ranked = table["system"].isin(self.ranked)
        ends = {end: np.where(ranked, found.numbers[end][at], np.nan) for end in ("low", "high")}
        notes = np.where(ranked, [REASONS.get(code, "") for code in found.reasons[at]], UNRANKED)
        yardsticks = found.yardsticks(self.reference)
        return table.assign(
            **ends,
            one_subject=yardsticks.one_subject.value,
            ceiling=yardsticks.ceiling,
            reference_reliability=yardsticks.reliability,
            matched=pd.Series(self.matched, table.index, "str"),
            note=pd.Series(notes, dtype="str"),
        )

    def differences(self, measure: str) -> pd.DataFrame:
        """Rows of ``differences``."""
        table = paired_differences(self.estimates[measure], measure=measure)
        return table.assign(matched=pd.Series(self.matched, table.index, "str"))


def _conditions(coded: Coded, system: int) -> frozenset[Condition]:
    return frozenset(
        (each.name, place)
        for each in coded.experiments
        for place in np.flatnonzero(
            np.bincount(each.items.condition[each.item[each.entries(system)]])
        ).tolist()
    )
