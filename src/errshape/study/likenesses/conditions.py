"""The likenesses to the reference in each condition, as rows of ``curves``."""

from dataclasses import replace
from functools import partial
from statistics import mode

import numpy as np
import pandas as pd

from errshape.data import CONDITION_KEYS, Integers
from errshape.inputs import within
from errshape.parallel import Workers
from errshape.registry import LIKENESSES, MEASURES
from errshape.study.curves import levels_of, with_levels
from errshape.study.likenesses import parts
from errshape.study.likenesses.steps import compute_likenesses
from errshape.study.step import Findings, Omission, Study


def compare_conditions(study: Study) -> Findings:
    """The likenesses that have `Likeness.by_condition`, and those of the option ``curves``."""
    assert study.trials is not None
    reference, asked = study.settings.reference, study.settings.curves
    if reference is None:
        return Findings(omitted=[_omission(name, "it needs a reference") for name in asked])
    experiments = [each for each in study.coded.experiments if len(each.conditions) > 1]
    tables, omitted = [parts.by_condition(study.coded, reference)], []

    if slow := [name for name in asked if not LIKENESSES[name].by_condition]:
        members = study.trials.table.groupby(CONDITION_KEYS, observed=True).indices
        conditions = [
            (each.name, condition, members[each.name, condition])
            for each in experiments
            for condition in dict.fromkeys(each.conditions)
        ]
        task = partial(_in_condition, study, slow)
        for found in study.workers.local().map(task, conditions, stage="Tracing likenesses"):
            tables += found.tables.values()
            omitted += found.omitted

    tables = [table for table in tables if len(table)]
    traced = {name for table in tables for name in table["measure"].unique()}
    omitted = [_omission(name, _reason(name, omitted)) for name in asked if name not in traced]
    if not tables:
        return Findings(omitted=omitted)
    levels = {each.name: levels_of([*each.conditions], study) for each in experiments}
    return Findings({"curves": with_levels(pd.concat(tables), levels)}, omitted)


def _in_condition(study: Study, measures: list[str], where: tuple[str, str, Integers]) -> Findings:
    """A table for each measure, as `pairwise` gives it for the trials of this condition alone."""
    assert study.trials is not None and study.settings.reference is not None
    (experiment, condition, rows), reference = where, study.settings.reference
    trials = within(
        replace(study.trials, table=study.trials.table.take(rows)), experiment, condition
    )
    if reference not in trials.systems:
        return Findings()
    alone = Study([], study.settings, Workers(jobs=1), trials)
    found, tables = compute_likenesses(alone, measures, every_pair=False), {}
    for measure, each in found.comparisons.items():
        place = each.place(reference)
        known = np.flatnonzero(np.isfinite(each.value[:, place]))
        own = each.rows(known, np.full(len(known), place))[["system", *parts.ENDS]]
        tables[measure] = own.assign(experiment=experiment, condition=condition, measure=measure)
    return Findings(tables, found.omitted)


def _reason(measure: str, omitted: list[Omission]) -> str:
    """Why a measure has no curve: the commonest reason of the conditions."""
    if reasons := [each.reason for each in omitted if each.analysis == MEASURES[measure].title]:
        return mode(reasons)
    needs = "probabilities" if LIKENESSES[measure].needs == "probabilities" else "items"
    return f"it needs {needs} in several conditions that a system shares with the reference"


def _omission(measure: str, reason: str) -> Omission:
    return Omission(f"curves of {measure}", reason)
