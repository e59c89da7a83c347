"""Likenesses to the reference in each experiment: ``consistency`` and ``ranking_by_experiment``."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from errshape.likeness.coded import Coded
from errshape.likeness.confusions import pool_yardsticks
from errshape.likeness.measure import Likeness
from errshape.likeness.path import Comparison, compare
from errshape.likeness.trial_agreement import agreement_measures
from errshape.registry import LIKENESSES, MEASURES
from errshape.study.likenesses.parts import ENDS, Rows, stacked_rows
from errshape.study.step import Findings, Study

RANKED = ("similarity_likeness", "bias_likeness")
CONSISTENCY = [
    *["experiment", "system", "reference", "metric", *ENDS],
    *["ceiling", "shared_images", "evidence", "note"],
]
RANKING = [
    *["experiment", "measure", "system", "reference", *ENDS],
    *["rank", "ceiling", "reference_reliability", "note"],
]


def compare_experiments(study: Study) -> Findings:
    """Each experiment that the reference was in is a task."""
    reference, coded = study.settings.reference, study.coded
    if reference is None:
        return Findings()
    place = coded.systems.index(reference)
    # A task travels without the items' names, and without what other steps have computed.
    bare = replace(coded, images=coded.images[:0])
    tasks = [
        bare.on([replace(each, memory={})])
        for each in coded.experiments
        if each.start[place] < each.start[place + 1]
    ]
    ranked = len(coded.experiments) > 1 and coded.answers == "classes"
    task = partial(_in_experiment, reference=reference, ranked=ranked)
    found = study.workers.map(task, tasks, stage="Experiments")
    agreement = stacked_rows([rows for own, _ in found for rows in own], CONSISTENCY)
    ranking = stacked_rows([rows for _, own in found for rows in own], RANKING)
    tables = {
        "consistency": agreement[(agreement["system"] != reference) | agreement["value"].notna()],
        "ranking_by_experiment": ranking[ranking["system"] != reference],
    }
    return Findings(tables)


def _in_experiment(coded: Coded, *, reference: str, ranked: bool) -> tuple[list[Rows], list[Rows]]:
    return [*_agreement(coded, reference)], [*_ranked_patterns(coded, reference)] if ranked else []


def _agreement(coded: Coded, reference: str) -> Iterator[Rows]:
    """Error consistency and its companions.

    The reference's own rows are among its subjects, and are the others' ``ceiling``.
    """
    for metric, found, rows in _with_reference(coded, agreement_measures(), reference):
        rows |= {end: np.clip(rows[end], *MEASURES[metric].range) for end in ENDS}
        rows["ceiling"] = found.value[(found.place(reference),) * 2]
        rows["shared_images"] = np.nan_to_num(rows["items"]).astype(int)
        yield rows | {"metric": metric, "evidence": "decisions"}


def _ranked_patterns(coded: Coded, reference: str) -> Iterator[Rows]:
    measures = {name: LIKENESSES[name] for name in RANKED}
    for measure, found, rows in _with_reference(coded, measures, reference):
        if np.isfinite(value := rows["value"]).any():
            pool = pool_yardsticks(measure, coded, found.place(reference))
            rank = np.where(np.isnan(value), np.nan, 1 + (value > value[:, None]).sum(axis=1))
            rows |= {"ceiling": pool.ceiling, "reference_reliability": pool.reliability}
            yield rows | {"measure": measure, "rank": rank}


def _with_reference(
    coded: Coded, measures: dict[str, Likeness], reference: str
) -> Iterator[tuple[str, Comparison, Rows]]:
    """Each measure, with a row for each system of the one experiment."""
    (answers,), place = coded.experiments, coded.systems.index(reference)
    present = np.flatnonzero(np.diff(answers.start))
    among = [coded.systems[at] for at in present]
    keys = {"experiment": answers.name, "system": np.array(among, object), "reference": reference}
    for name, each in compare(coded, measures, reference=reference, among=among).items():
        rows = {column: own[present, place] for column, own in each.numbers.items()}
        notes = np.array([each.note(at, place) for at in present.tolist()], object)
        yield name, each, keys | rows | {"note": notes}
