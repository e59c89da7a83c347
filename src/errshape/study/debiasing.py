"""The ``debias`` option: each system with probabilities again, with its response bias taken out."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from errshape.choice.offsets import offsets_by_labels, shifted
from errshape.data import Floats, Integers, Probabilities, Trials, label_order, listed
from errshape.data.arrays import end_to_end
from errshape.data.bins import FOR_MATRICES, condition_bins
from errshape.errors import ConvergenceError, InputError
from errshape.study.differences.tables import shape_difference
from errshape.study.likenesses.steps import common_ground
from errshape.study.step import Findings, Study

SUFFIX = "+debiased"
FOLDS = 5
COLUMNS = ["system", "debiased", "measure", "before", "after", "difference", "low", "high", "p"]


def with_debiased(trials: Trials) -> Trials:
    """The trials, and beside each system that has probabilities its debiased answers."""
    if not trials.probabilities:
        raise InputError(
            "`debias=True` needs class probabilities, and no input has them. "
            "'errshape classify' writes them."
        )
    if taken := {each.system + SUFFIX for each in trials.probabilities} & set(trials.systems):
        raise InputError(
            f"`debias=True` would add {listed(sorted(taken))}, and the input has that."
        )
    table = trials.table
    groups = table.drop_duplicates("system").set_index("system")["group"]
    # A condition that is too fine for a matrix is too fine for a batch.
    bins = condition_bins(table, FOR_MATRICES)
    parts = [_debiased(each, bins.get(each.experiment, {})) for each in trials.probabilities]
    added = []
    for old, new in zip(trials.probabilities, parts, strict=True):
        labels = np.array(new.labels, object)
        # Ties go by name, as they do in reading.
        order = labels.argsort()
        names = {"experiment": new.experiment, "system": new.system}
        rows = new.rows.assign(response=labels[order[new.values[:, order].argmax(axis=1)]], **names)
        rows = rows.assign(
            **{role: rows[role].mask(rows[role] == "") for role in ("subject", "image")}
        )
        added.append(Trials(rows.assign(group=groups[old.system] + SUFFIX)).table)
    return replace(
        trials, table=end_to_end([table, *added]), probabilities=(*trials.probabilities, *parts)
    )


def _debiased(graded: Probabilities, bins: Mapping[str, str]) -> Probabilities:
    """In each condition and for each subject, every fold gets the offsets of the other folds."""
    values = np.empty_like(graded.values, float)
    rows = graded.rows.assign(
        condition=graded.rows["condition"].map(lambda name: bins.get(name, name))
    )
    truth = pd.Index(graded.labels).get_indexer(rows["truth"])
    batches = rows.groupby(["condition", "subject"], dropna=False, observed=True).indices
    for chosen in batches.values():
        batch, condition = graded.values[chosen], rows["condition"].iloc[chosen[0]]
        where = f"'{graded.system}'" + f" in condition '{condition}'" * bool(condition)
        fold = _folds(rows["image"].iloc[chosen], truth[chosen], batch)
        if fold.max() < 1:
            raise InputError(f"`debias=True` needs two images of a class, and {where} has one.")
        try:
            for own in (fold == number for number in np.unique(fold)):
                rest = ~own & (truth[chosen] >= 0)
                offsets = offsets_by_labels(batch[rest], truth[chosen][rest])
                values[chosen[own]] = shifted(batch[own], offsets)
        except ConvergenceError as error:
            raise InputError(f"`debias=True` fails for {where}. {error}") from error
    return replace(graded, system=graded.system + SUFFIX, values=values)


def _folds(images: pd.Series, truth: Integers, batch: Floats) -> Integers:
    """Each class's images dealt in turn, so that the other folds have every class too."""
    names = images.astype(object).fillna("").to_numpy()
    ranks = {name: rank for rank, name in enumerate(sorted(set(names), key=label_order))}
    image = np.array([ranks[name] for name in names])
    # Rows without a name are told apart by their probabilities, and not by their place.
    content = np.unique(batch, axis=0, return_inverse=True)[1].ravel() if "" in ranks else 0 * image
    keys = np.column_stack([truth, image, content * (names == "")])
    distinct, which = np.unique(keys, axis=0, return_inverse=True)
    return ((np.arange(len(distinct)) - np.searchsorted(distinct[:, 0], distinct[:, 0])) % FOLDS)[
        which.ravel()
    ]


def measure_debiasing(study: Study) -> Findings:
    """The table ``debiasing``: what debiasing does to accuracy, sinks and each likeness.

    The changes are the estimates that ``differences`` shows too, so `compare_systems` runs first.
    """
    if not study.settings.debias:
        return Findings()
    systems, reference = study.coded.systems, study.settings.reference
    likenesses = ground.comparisons if (ground := common_ground(study)) else {}
    accuracy, rows = study.found.comparisons["accuracy"], []
    for old, new in [(name, name + SUFFIX) for name in systems if name + SUFFIX in systems]:
        pair = accuracy.place(new), accuracy.place(old)
        names = "accuracy_other", "accuracy_system", "value", "low", "high", "p"
        changes = {"accuracy": [accuracy.numbers[name][pair] for name in names]}
        if (sinks := shape_difference(study, "sink_strength", new, old)) is not None:
            changes["sink_strength"] = list(sinks[["reference_value", "value", *COLUMNS[-4:]]])
        for measure, each in likenesses.items():
            if reference not in (old, new):
                before, after = (each.estimate(name, str(reference)) for name in (old, new))
                change = after - before
                changes[measure] = [
                    before.value,
                    after.value,
                    change.value,
                    *change.interval,
                    change.p,
                ]
        rows += [(old, new, measure, *numbers) for measure, numbers in changes.items()]
    return Findings({"debiasing": pd.DataFrame(rows, columns=COLUMNS).dropna(subset="difference")})
