"""Rank systems by their mean consistency over experiments."""

from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from errshape.data import Mask
from errshape.data.codes import sorted_unique
from errshape.signatures.comparison import Reference, Score
from errshape.signatures.method import METRICS
from errshape.signatures.overlap import Overlap
from errshape.study.signatures_and_zone.consistency_rows import ranked_scores
from errshape.study.step import joined_notes
from errshape.uncertainty import (
    LEVEL,
    Estimate,
    best_shared,
    mean_of,
    paired_differences,
    rank_systems,
)

NARROWED = "on the conditions and classes that all ranked systems saw"
UNRANKED = "not ranked, since it lacks a value in an experiment or condition that the others share"
UNEQUAL = "its gap to the best could be the noise of a system that is taken as noiseless"

Scores = dict[str, dict[str, Score]]
"""By system, then by metric."""


def on_common_ground(
    reference: Reference, overlaps: dict[str, Overlap], scores: Scores
) -> tuple[Scores, set[str]]:
    """The scores to rank by, and the metrics for which some system's ground had to shrink.

    A system lacks the metrics that it never had, and has an undefined score for those that it lost.
    Scores on different conditions would rank the conditions, not the systems.
    """
    experiment = reference.experiment
    group, decisions = experiment.items.group, experiment.decisions

    def groups(system: str, kept: Mask | bool = True) -> frozenset[int]:
        return frozenset(sorted_unique(group[kept & (decisions[system].trials > 0)]).tolist())

    theirs = groups(reference.name)
    met = {system: theirs & groups(system, common.kept) for system, common in overlaps.items()}
    grounds: dict[frozenset[int] | None, list[str]] = defaultdict(list)
    for metric in METRICS:
        sets = [met[system] for system, own in scores.items() if own[metric].defined]
        grounds[best_shared(sets) if len(set(sets)) > 1 else None].append(metric)

    ranked: Scores = {system: {} for system in scores}
    for common, metrics in grounds.items():
        ground, found = reference, scores
        if common is not None:
            narrow = experiment.on(np.isin(group, list(common)))
            ground = Reference(narrow, reference.name, reference.method)
            found = {
                name: _signature_scores(ground, name) for name in scores if common <= met[name]
            }
        chosen = {name: {metric: own[metric] for metric in metrics} for name, own in found.items()}
        extended = _with_one_answer(ground, chosen)
        for name, metric in product(scores, metrics):
            score = extended[name][metric] if name in extended else Score()
            if score.defined or scores[name][metric].defined:
                ranked[name][metric] = score
    return ranked, set(METRICS) - set(grounds.get(None, ()))


def _signature_scores(reference: Reference, system: str) -> dict[str, Score]:
    return ranked_scores(reference.compare(system, METRICS))


def _with_one_answer(reference: Reference, scores: Scores) -> Scores:
    """Add what one answer an image scores, wherever a pair of systems will be tested on that."""
    # Only these traits of a rival matter, so one example of each kind stands for all.
    kinds: dict[tuple[object, ...], Score] = {}
    for own in scores.values():
        for metric, s in own.items():
            kinds[metric, s.whole, s.single, s.graded, s.estimate.value < 0] = s
    extended = dict(scores)
    for system, own in scores.items():
        wanted = {
            str(metric): None
            for (metric, *_), other in kinds.items()
            if _unequal(own[str(metric)], other) or _unequal(other, own[str(metric)])
        }
        if wanted:
            found = reference.compare(system, list(wanted), one_answer=True).scores
            extended[system] = own | {
                m: replace(own[m], one_answer=found[m].one_answer) for m in wanted
            }
    return extended


def rankings(
    by_experiment: dict[str, Scores], reference: str, narrowed: set[str]
) -> dict[str, pd.DataFrame]:
    """``ranking`` and ``differences`` on each metric. ``narrowed`` is of `on_common_ground`."""
    tables, differences = [], []
    for metric in METRICS:
        found: dict[str, dict[str, Score]] = {}
        for experiment, systems in by_experiment.items():
            for system, scores in systems.items():
                if metric in scores:
                    own = found.setdefault(system, {})
                    if scores[metric].defined:
                        own[experiment] = scores[metric]
        if any(found.values()):
            table, gaps = _ranking(found, metric, reference, len(by_experiment))
            if metric in narrowed:
                table["note"] = [joined_notes(note, NARROWED) for note in table["note"]]
                table["matched"] = gaps["matched"] = "conditions"
            differences.append(gaps)
            table.loc[table["value"].isna(), "note"] = UNRANKED
            tables.append(table)
    if not tables:
        return {"ranking": rank_systems({}, measure="")}
    parts = {"ranking": tables, "differences": differences}
    return {name: pd.concat(each, ignore_index=True) for name, each in parts.items()}


def _ranking(
    found: dict[str, dict[str, Score]], metric: str, reference: str, experiments: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    common = best_shared([frozenset(each) for each in found.values()])
    scores = {
        system: [each[experiment] for experiment in sorted(common)]
        for system, each in found.items()
        if common <= each.keys()
    }
    means = {system: mean_of([score.estimate for score in own]) for system, own in scores.items()}
    lucky = {system: mean_of([score.with_luck for score in own]) for system, own in scores.items()}
    every = dict.fromkeys(found, Estimate()) | means
    table = rank_systems(every, measure=metric, reference=reference, with_luck=lucky)

    alike = all(score.single for own in scores.values() for score in own)
    for row in [] if alike else table.index[table["p_against_best"] < LEVEL]:
        system = table.loc[row, "system"]
        rivals = {name: _lead_on_one_answer(own, scores[system]) for name, own in scores.items()}
        if level := {name: mean for name, mean in rivals.items() if mean}:
            again = rank_systems(means | level, measure=metric).set_index("system")
            p = again["p_against_best"].fillna(1)[system]
            table.loc[row, "p_against_best"] = max(p, table["p_against_best"][row])
            if p >= LEVEL:
                table.loc[row, ["tied_with_best", "note"]] = True, UNEQUAL
    matched = "experiments" if any(own.keys() - common for own in found.values()) else ""
    if len(common) < experiments:
        scope = f"over {len(common)} of {experiments} experiments"
        table["note"] = [joined_notes(note, scope) for note in table["note"]]
    gaps = paired_differences(means, measure=metric)
    gaps = gaps if alike else _spanning_one_answer(gaps, scores, means)
    return table.assign(matched=matched), gaps.assign(matched=matched)


def _spanning_one_answer(
    table: pd.DataFrame, scores: dict[str, list[Score]], means: dict[str, Estimate]
) -> pd.DataFrame:
    """Widens each difference to include the one with one response per image on both sides."""
    for row, (first, second) in enumerate(zip(table["system"], table["other"], strict=True)):
        sign = 1 if means[first].value > means[second].value else -1
        ahead, behind = (first, second)[::sign]
        if level := _lead_on_one_answer(scores[ahead], scores[behind]):
            lead, (low, high, p) = level - means[behind], table.loc[row, ["low", "high", "p"]]
            ends = [low, high, *(lead * sign).interval]
            fair = max(p, min(2 * lead.p_above_zero, 1))
            table.loc[row, ["low", "high", "p"]] = min(ends), max(ends), fair
    return table


def _lead_on_one_answer(rival: list[Score], own: list[Score]) -> Estimate | None:
    """The rival's score, if its lead is taken with one response per image on both sides.

    None unless that lead is the more conservative: the one with the smaller t value.
    """
    pairs = list(zip(rival, own, strict=True))
    if rival is own or not any(_unequal(*pair) for pair in pairs):
        return None
    sides = [[s.one_answer if _unequal(*pair) else s.estimate for s in pair] for pair in pairs]
    lead = mean_of([one - other for one, other in sides])
    plain = mean_of([one.estimate - other.estimate for one, other in pairs])
    if lead.value * plain.error >= plain.value * lead.error:
        return None
    return mean_of([score.estimate for score in own]) + lead


def _unequal(first: Score, second: Score) -> bool:
    """Whether noise left in a value, which pulls it towards zero, could put the first ahead."""
    pulled_up = first.may_lag(second.graded) and second.estimate.value < 0
    return (second.may_lag(first.graded) or pulled_up) and not (first.single and second.single)
