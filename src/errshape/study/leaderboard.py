"""The model-vs-human leaderboard (Geirhos et al. 2021): its conditions and its columns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from errshape.data import CONDITION_KEYS, UNKNOWN, Floats, Integers, Trials, sums_by
from errshape.data.codes import distinct_rows
from errshape.likeness.coded import Coded
from errshape.likeness.path import compare
from errshape.likeness.trial_agreement import agreement_measures
from errshape.registry import MEASURES
from errshape.signatures.choices import FOLDS, Choices
from errshape.signatures.cue_conflict import measure_shape_bias, shape_bias_estimate, textures
from errshape.signatures.experiment import experiments
from errshape.study.step import Findings, Omission, Study
from errshape.uncertainty import IMAGES, Estimate, mean_of, subject_folds

LEFT_OUT: Mapping[str, list[str]] = {
    "edge": [],
    "silhouette": [],
    "cue-conflict": [],
    "sketch": [],
    "stylized": [],
    "colour": ["cr"],
    "contrast": ["c100", "c03", "c01"],
    "high-pass": ["inf", "0.55", "0.45", "0.4"],
    "low-pass": ["0", "15", "40"],
    "phase-scrambling": ["0", "150", "180"],
    "power-equalisation": ["0"],
    "false-colour": ["true"],
    "rotation": ["0"],
    "uniform-noise": ["0", "0.6", "0.9"],
    "eidolonI": [f"{reach}-10-10" for reach in (1, 64, 128)],
    "eidolonII": [f"{reach}-3-10" for reach in (1, 32, 64, 128)],
    "eidolonIII": [f"{reach}-0-10" for reach in (1, 16, 32, 64, 128)],
}
"""The 17 data sets, with the conditions that do not count: the undistorted, and the hardest."""

RANKED = {"accuracy_difference": True, "observed_consistency": False, "error_consistency": False}
"""The columns behind the mean rank, and whether less is better."""
COLUMNS = [*RANKED, "accuracy", "shape_bias"]
FITTED = r"\+(?:decoder|debiased)\b"
"""In the name of a system that was fitted to these stimuli, and so takes no rank."""
ENDS = ("", "_low", "_high")
NO_RANKING = pd.DataFrame(columns=["measure"])


def excluded(rows: pd.DataFrame) -> np.ndarray:
    """Which rows are of a condition that the leaderboard leaves out."""
    codes, some = distinct_rows(
        *(rows[key].astype("category").array.codes for key in CONDITION_KEYS)
    )
    out = [
        _condition_key(level) in map(_condition_key, LEFT_OUT.get(name, ()))
        for name, level in rows[CONDITION_KEYS].take(some).to_numpy()
    ]
    return np.array(out, bool)[codes]


def with_exclusions(trials: Trials, applied: bool) -> Trials:
    """The trials that count, or all. On the leaderboard's data sets, a note says which."""
    table = trials.table
    if not (applied or set(table["experiment"].unique()) <= set(LEFT_OUT)):
        return trials
    left_out = table[excluded(table)]
    if left_out.empty:
        return trials
    conditions = len(left_out.drop_duplicates(CONDITION_KEYS))
    which = f"{conditions} undistorted or very hard condition{'s' * (conditions > 1)}"
    note = (
        f"The model-vs-human leaderboard leaves out {which}, and this analysis has not, so its "
        "scores differ from the published ones. To get those, give `leaderboard=True`."
    )
    if applied:
        trials = trials.select(lambda rows: ~excluded(rows))
        note = (
            f"As on the model-vs-human leaderboard, {left_out['count'].sum():,.0f} trials of "
            f"{which} are left out of every analysis."
        )
    return replace(trials, notes=(*trials.notes, note))


def score_leaderboard(study: Study) -> Findings:
    """The published columns on the conditions that all systems saw, beside our own rankings."""
    trials, reference = study.trials, study.settings.reference
    if not study.settings.leaderboard or trials is None:
        return Findings()
    if reference is None or len(trials.systems) < 2:
        return Findings(
            omitted=[Omission("Leaderboard", "it needs a reference and another system")]
        )
    seen = trials.table.groupby(CONDITION_KEYS, observed=True)["system"].nunique()
    common = seen.index[seen == len(trials.systems)]
    trials = trials.select(lambda rows: pd.MultiIndex.from_frame(rows[CONDITION_KEYS]).isin(common))
    counted = len(common) and not excluded(trials.table).all()
    board = leaderboard(trials, reference) if counted else None
    if board is None or board["error_consistency"].isna().all():
        reason = "it needs trials with images, in a condition that every system saw"
        return Findings(omitted=[Omission("Leaderboard", reason)])
    for measure, ranked in study.found.tables.get("ranking", NO_RANKING).groupby(
        "measure", sort=False
    ):
        if measure not in COLUMNS:
            own = ranked.set_index("system")[["value", "low", "high"]]
            board = board.join(own.set_axis([f"{measure}{end}" for end in ENDS], axis=1), "system")
    tables = {"leaderboard": board, "shape_bias_by_class": shape_bias_by_class(trials)}
    return Findings({name: table for name, table in tables.items() if len(table)})


def leaderboard(trials: Trials, reference: str) -> pd.DataFrame:
    """A row per system, with the number of its ``experiments``, and `COLUMNS` with intervals.

    Measures are means over pairs of observers, then conditions, then experiments. The reference's
    row compares its subjects with one another, and is the ceiling. As published, and unlike in
    `error_consistency`, kappa is 0 against an observer who never errs in a condition, and
    blanks that two observers share count as agreement.
    """
    found: dict[str, dict[str, list[Estimate]]] = defaultdict(lambda: defaultdict(list))
    trials = trials.select(lambda rows: ~excluded(rows))
    for experiment in experiments(trials):
        if reference in experiment.decisions:
            texture = textures(experiment.items)
            for system, choices in experiment.decisions.items():
                found[system]["accuracy"].append(_accuracy(choices))
                found[system]["shape_bias"].append(shape_bias_estimate(choices, texture))
    published = agreement_measures(published=True)
    for measure, each in compare(Coded.of(trials), published, reference=reference).items():
        for system, own in found.items():
            own[measure].append(each.estimate(system, reference))
    rows = [
        {"system": system, "experiments": len(own["accuracy"])}
        | {name: value for measure in COLUMNS for name, value in _cells(measure, own[measure])}
        for system, own in found.items()
    ]
    names = [f"{measure}{end}" for measure in COLUMNS for end in ENDS]
    table = pd.DataFrame(rows, columns=["system", "experiments", *names])
    rivals = table[(table["system"] != reference) & ~table["system"].str.contains(FITTED)]
    ranks = [rivals[measure].rank(ascending=less) for measure, less in RANKED.items()]
    table.insert(2, "mean_rank", sum(ranks) / len(ranks))
    return table.sort_values("error_consistency", ascending=False, ignore_index=True)


def _cells(measure: str, estimates: list[Estimate]) -> Iterator[tuple[str, float]]:
    defined = [each for each in estimates if not np.isnan(each.value)]
    mean = mean_of(defined) if defined else Estimate()
    values = [mean.value, *np.clip(mean.interval, *MEASURES[measure].range)]
    return zip((f"{measure}{end}" for end in ENDS), values, strict=True)


def _accuracy(choices: Choices) -> Estimate:
    """The mean over conditions, and what it is without each fold of images or of subjects."""
    _, condition = np.unique(choices.items.condition[choices.item], return_inverse=True)
    size = condition.max() + 1

    def without(fold: Integers, folds: int) -> Floats:
        shown, right = (
            sums_by(fold * size + condition, each, folds * size).reshape(folds, size)
            for each in (choices.count, choices.count * choices.right)
        )
        rest = shown.sum(axis=0) - shown
        rest[(rest == 0) | ~shown.any(axis=1, keepdims=True)] = np.nan
        return ((right.sum(axis=0) - right) / rest).mean(axis=1)

    value = sums_by(condition, choices.count * choices.right) / sums_by(condition, choices.count)
    replicates = {
        IMAGES: without(np.maximum(choices.items.fold[choices.item], 0), FOLDS),
        ("subjects", choices.system): without(*subject_folds(choices.subject)),
    }
    return Estimate.from_replicates(value.mean(), replicates)


def shape_bias_by_class(trials: Trials) -> pd.DataFrame:
    """A row for each system and each class of ``shape``, with the fields of `ShapeBias`."""
    rows = []
    for experiment in experiments(trials):
        items, texture = experiment.items, textures(experiment.items)
        for code in np.unique(items.truth[texture != UNKNOWN]):
            for system, choices in experiment.decisions.items():
                found = measure_shape_bias(choices, np.where(items.truth == code, texture, UNKNOWN))
                names = {"experiment": experiment.name, "system": system}
                rows.append(names | {"shape": items.classes[code]} | found.to_dict())
    return pd.DataFrame(rows)


def _condition_key(condition: str) -> str | float:
    """``0.60`` and ``0.6`` are one condition."""
    try:
        return float(condition)
    except ValueError:
        return condition.casefold()
