"""Rank systems by their mean consistency over experiments."""

import math
from collections.abc import Iterable
from dataclasses import replace
from statistics import median

import pandas as pd

from errshape.signatures.comparison import Reference, Score
from errshape.signatures.jackknife import Estimate, mean_of, weighted_sum
from errshape.signatures.method import METRICS
from errshape.stats.ranking import rank_systems

RANKED = (*METRICS, "error_consistency")
UNEQUAL = "the gap to the first could be the noise of a system that is taken as noiseless"

Scores = dict[str, dict[str, Score]]
"""By system, then by metric."""


def with_one_answer(reference: Reference, scores: Scores) -> Scores:
    """Add what one answer an image scores, wherever a pair of systems will be tested on that."""
    levelled = {}
    for system, own in scores.items():
        others = [theirs for name, theirs in scores.items() if name != system]
        wanted = [m for m in METRICS if any(_unequal(own[m], theirs[m]) for theirs in others)]
        found = reference.compare(system, wanted, one_answer=True).scores
        levelled[system] = own | {m: replace(own[m], one_answer=found[m].estimate) for m in wanted}
    return levelled


def rankings(by_experiment: dict[str, Scores], reference: str) -> pd.DataFrame:
    """A ranking for each metric that some system has."""
    tables = []
    for metric in RANKED:
        found: dict[str, dict[str, Score]] = {}
        for experiment, systems in by_experiment.items():
            for system, scores in systems.items():
                if not math.isnan(scores[metric].estimate.value):
                    found.setdefault(system, {})[experiment] = scores[metric]
        if found:
            tables.append(_ranking(found, metric, reference, len(by_experiment)))
    if not tables:
        return rank_systems(pd.Series(dtype=float), pd.DataFrame(), measure="")
    return pd.concat(tables, ignore_index=True)


def _ranking(
    found: dict[str, dict[str, Score]], metric: str, reference: str, experiments: int
) -> pd.DataFrame:
    common = _common_experiments([frozenset(each) for each in found.values()])
    scores = {
        system: [each[experiment] for experiment in sorted(common)]
        for system, each in found.items()
        if common <= each.keys()
    }
    means = {system: mean_of([score.estimate for score in own]) for system, own in scores.items()}
    table = _ranked(means, found, metric, reference)

    # A gap counts only if it is also there with both systems on one answer an image.
    first = table["system"].iloc[0]
    gaps = {system: _level_gap(scores[first], own) for system, own in scores.items()}
    if level := {system: gap for system, gap in gaps.items() if gap and system != first}:
        best = means[first]
        for system, gap in level.items():
            rival = weighted_sum([best, gap], [1, -1])
            means[system] = replace(rival, value=rival.value if gap.value > 0 else best.value)
        again = _ranked(means, table["system"], metric, reference)
        again = again.set_index("system").reindex(table["system"]).set_axis(table.index)
        weaker = table["system"].isin(level) & ~(again["p_against_best"] <= table["p_against_best"])
        table.loc[weaker & again["tied_with_best"].gt(table["tied_with_best"]), "note"] = UNEQUAL
        verdict = ["p_against_best", "tied_with_best"]
        table[verdict] = table[verdict].mask(weaker, again[verdict], axis=0)
    if len(common) < experiments:
        scope = f"over {len(common)} of {experiments} experiments"
        table["note"] = [f"{note}; {scope}" if note else scope for note in table["note"]]
        unranked = "not ranked, since it lacks a value in an experiment that the others share"
        table.loc[table["value"].isna(), "note"] = unranked
    return table


def _ranked(
    means: dict[str, Estimate], systems: Iterable[str], metric: str, reference: str
) -> pd.DataFrame:
    values = pd.Series({name: mean.value for name, mean in means.items()}).reindex(list(systems))
    covariance = pd.DataFrame(
        [[one.covariance(other) for other in means.values()] for one in means.values()],
        list(means),
        list(means),
    )
    best = means[values.idxmax()]
    gaps = [weighted_sum([best, mean], [1, -1]) for mean in means.values() if mean is not best]
    dof = median(estimate.dof for estimate in gaps or [best])
    return rank_systems(values, covariance, measure=metric, dof=dof, reference=reference)


def _level_gap(first: list[Score], second: list[Score]) -> Estimate | None:
    """The mean gap on equal footing; None where the two are on it anyway."""
    pairs = list(zip(first, second, strict=True))
    if not any(_unequal(*pair) for pair in pairs):
        return None
    sides = [[s.one_answer if _unequal(*pair) else s.estimate for s in pair] for pair in pairs]
    return mean_of([weighted_sum(side, [1, -1]) for side in sides])


def _unequal(one: Score, other: Score) -> bool:
    """Whether the two could differ only by the noise that is left in their values."""
    lags = one.may_lag(other.graded) or other.may_lag(one.graded)
    return lags and not (one.single and other.single)


def _common_experiments(sets: list[frozenset[str]]) -> frozenset[str]:
    """Experiments that the ranked systems all have, chosen to keep the most comparisons.

    Means over different experiments would rank the experiments, not the systems.
    """

    def comparisons(chosen: frozenset[str]) -> tuple[int, int, list[str]]:
        systems = sum(chosen <= each for each in sets)
        return math.comb(systems, 2) * len(chosen), systems * len(chosen), sorted(chosen)

    shared = {one & other for one in set(sets) for other in set(sets)}
    return max(filter(None, shared | {frozenset.intersection(*sets)}), key=comparisons)
