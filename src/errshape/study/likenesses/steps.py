"""The steps of an analysis that compute the likenesses, and make tables of them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from errshape.likeness.coded import Coded
from errshape.likeness.measure import REASONS
from errshape.likeness.path import Comparison, compare
from errshape.likeness.positions import position_preferences
from errshape.likeness.probabilities import MOST_PROBABILITIES, as_shares_of_answers
from errshape.registry import LIKENESSES, MEASURES
from errshape.study.likenesses import all_pairs, items, parts
from errshape.study.likenesses.profile import profile_table
from errshape.study.likenesses.ranking import Ground
from errshape.study.step import Findings, Omission, Study


def compute_likenesses(
    study: Study, measures: Iterable[str] = LIKENESSES, *, every_pair: bool = True
) -> Findings:
    """The `Findings.comparisons` that the later steps read, and what could not be compared."""
    assert study.trials is not None
    trials, coded = study.trials, study.coded
    if not coded.comparable:
        return Findings()
    chosen = {name: LIKENESSES[name] for name in measures}
    graded = {name: chosen.pop(name) for name in [*chosen] if chosen[name].needs == "probabilities"}
    reference = None if every_pair else study.settings.reference
    found, omitted = compare(coded, chosen, reference=reference, workers=study.workers), []

    among = {each.system for each in trials.probabilities} | {study.settings.reference} - {None}
    if graded and trials.probabilities and len(among) > 1:
        if sum(each.values.size for each in trials.probabilities) > MOST_PROBABILITIES:
            reason = f"there are over {MOST_PROBABILITIES:,} probabilities"
            omitted = [Omission(MEASURES[name].title, reason) for name in graded]
        else:
            shares = Coded.of(as_shares_of_answers(trials))
            found |= compare(shares, graded, reference=reference, among=list(map(str, among)))
    for name, each in found.items() if len(coded.systems) > 1 else ():
        if not np.isfinite(each.numbers["p"]).any():
            codes = pd.Series(each.reasons[~np.eye(len(coded.systems), dtype=bool)])
            omitted.append(Omission(MEASURES[name].title, REASONS[codes[codes != ""].mode()[0]]))
    return Findings(omitted=omitted, comparisons=found)


def rank_likenesses(study: Study, *, differences: bool = True) -> Findings:
    """Rows of ``ranking`` and of ``differences``."""
    tables = {}
    if ground := common_ground(study):
        measures = ground.comparisons
        tables["ranking"] = pd.concat(map(ground.ranking, measures), ignore_index=True)
        if differences:
            tables["differences"] = pd.concat(map(ground.differences, measures), ignore_index=True)
    return Findings(tables)


def common_ground(study: Study) -> Ground | None:
    """The likenesses to the reference that can be set against each other. The study keeps them."""
    reference, found = study.settings.reference, _with_values(study)
    if reference is None or not found or len(study.coded.systems) < 2:
        return None
    return study.kept((Ground, reference, *found.values()), partial(Ground.of, found, reference))


def draw_profile(study: Study) -> Findings:
    """``profile``, and for multiple choice ``positions``."""
    assert study.trials is not None
    tables, found = {}, study.found
    if study.coded.comparable:
        ranking = found.tables.get("ranking")
        tables["profile"] = profile_table(found.comparisons, study.settings.reference, ranking)
    if study.trials.answers == "options":
        positions = len(study.trials.table["truth"].cat.categories)
        tables["positions"] = position_preferences(_each_item_once(study), positions)
    return Findings(tables)


def _each_item_once(study: Study) -> Coded:
    """Answers to one question in several conditions are not independent, so they are pooled."""
    assert study.trials is not None
    if not study.coded.recurring:
        return study.coded
    table = study.trials.table
    one = pd.Categorical.from_codes(np.zeros(len(table), np.int8), pd.Index([""], dtype=str))
    # Each number of options has its own chance, and so stays apart.
    options = table["options"].astype("category").cat.rename_categories(str)
    pooled = table.assign(experiment=one, condition=options)
    return Coded.of(replace(study.trials, table=pooled, probabilities=()))


def compare_pairs(study: Study) -> Findings:
    """``pairwise``, ``group_agreement``, ``clusters``, and the accuracy rows of ``differences``."""
    assert study.trials is not None
    reference, found, tables = study.settings.reference, _with_values(study), {}
    if accuracy := study.found.comparisons.get("accuracy"):
        rows = accuracy.rows(*np.nonzero(np.triu(np.isfinite(accuracy.value))))
        rows = rows[["system", "other", "value", "low", "high", "p"]]
        rows.insert(0, "measure", pd.Series("accuracy", rows.index, "str"))
        tables["differences"] = rows.assign(matched=pd.Series("", rows.index, "str"))
    if found:
        tables["pairwise"] = all_pairs.pairwise_table(found)
        tables["group_agreement"] = all_pairs.group_agreement(found, study.trials, reference)
    if all_pairs.CLUSTERED_BY in found:
        tables["clusters"] = all_pairs.cluster_table(found[all_pairs.CLUSTERED_BY], reference)
    return Findings(tables)


def compare_parts(study: Study) -> Findings:
    """The tables by category and by subject."""
    assert study.trials is not None
    reference, coded, tables = study.settings.reference, study.coded, {}
    if len(coded.systems) > 1:
        tables["likeness_by_category"] = parts.by_category(study.trials, reference)
    if reference is not None:
        tables["subject_pairs"] = all_pairs.subject_pairs(coded, study.trials, reference)
    return Findings(tables)


def describe_items(study: Study) -> Findings:
    """``items`` and ``similarities``."""
    assert study.trials is not None
    similarities = items.similarity_table(study.coded, study.settings.reference)
    return Findings(
        {"items": items.item_table(study.coded, study.trials), "similarities": similarities}
    )


def _with_values(study: Study) -> dict[str, Comparison]:
    """The likenesses that some pair has."""
    found = study.found.comparisons.items()
    return {n: c for n, c in found if not c.likeness.signed and np.isfinite(c.value).any()}
