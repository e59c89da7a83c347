"""Rank systems by their mean consistency over experiments."""

import math
from statistics import median

import pandas as pd

from errshape.signatures.jackknife import Estimate, mean_of, weighted_sum
from errshape.signatures.method import METRICS
from errshape.stats.ranking import rank_systems
from errshape.study.behaviour.zones import Estimates

RANKED = (*METRICS, "error_consistency")


def rankings(by_experiment: dict[str, Estimates], reference: str) -> pd.DataFrame:
    """A ranking for each metric that some system has."""
    tables = []
    for metric in RANKED:
        found: dict[str, dict[str, Estimate]] = {}
        for experiment, systems in by_experiment.items():
            for system, estimates in systems.items():
                if not math.isnan(estimates[metric].value):
                    found.setdefault(system, {})[experiment] = estimates[metric]
        if found:
            tables.append(_ranking(found, metric, reference, len(by_experiment)))
    if not tables:
        return rank_systems(pd.Series(dtype=float), pd.DataFrame(), measure="")
    return pd.concat(tables, ignore_index=True)


def _ranking(
    found: dict[str, dict[str, Estimate]], metric: str, reference: str, experiments: int
) -> pd.DataFrame:
    common = _common_experiments([frozenset(each) for each in found.values()])
    means = {
        system: mean_of([each[experiment] for experiment in sorted(common)])
        for system, each in found.items()
        if common <= each.keys()
    }
    values = pd.Series({name: mean.value for name, mean in means.items()}).reindex(list(found))
    covariance = pd.DataFrame(
        [[one.covariance(other) for other in means.values()] for one in means.values()],
        list(means),
        list(means),
    )
    best = means[values.idxmax()]
    gaps = [weighted_sum([best, mean], [1, -1]) for mean in means.values() if mean is not best]
    dof = median(estimate.dof for estimate in gaps or [best])
    table = rank_systems(values, covariance, measure=metric, dof=dof, reference=reference)
    if len(common) < experiments:
        scope = f"over {len(common)} of {experiments} experiments"
        table["note"] = [f"{note}; {scope}" if note else scope for note in table["note"]]
        unranked = "not ranked, since it lacks a value in an experiment that the others share"
        table.loc[table["value"].isna(), "note"] = unranked
    return table


def _common_experiments(sets: list[frozenset[str]]) -> frozenset[str]:
    """Experiments that the ranked systems all have, chosen to keep the most comparisons.

    Means over different experiments would rank the experiments, not the systems.
    """

    def comparisons(chosen: frozenset[str]) -> tuple[int, int, list[str]]:
        systems = sum(chosen <= each for each in sets)
        return math.comb(systems, 2) * len(chosen), systems * len(chosen), sorted(chosen)

    shared = {one & other for one in set(sets) for other in set(sets)}
    return max(filter(None, shared | {frozenset.intersection(*sets)}), key=comparisons)
