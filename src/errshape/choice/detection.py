"""Sensitivity (d') and criterion, where each trial offers two answers."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from errshape.data import BLOCK_KEYS, UNKNOWN, Block, Floats, Integers, Trials, TrialsLike, sums_by
from errshape.data.block import split_blocks
from errshape.errors import InputError
from errshape.inputs import as_trials
from errshape.uncertainty import IMAGES, LEVEL
from errshape.uncertainty.estimate import OVERLAP, combined
from errshape.uncertainty.influence import POOLS

COLUMNS = {
    **dict.fromkeys([*BLOCK_KEYS, "subject", "signal"], "str"),
    **dict.fromkeys(["signal_trials", "noise_trials", "hit_rate", "false_alarm_rate"], float),
    **{name + end: float for name in ("dprime", "criterion") for end in ("", "_low", "_high")},
    "note": "str",
}
AT_LIMIT = "a rate is 0 or 1, so the values depend on the number of trials"


def signal_detection(trials: TrialsLike) -> pd.DataFrame:
    """Sensitivity and criterion, for two classes or two-choice trials, by system and by subject.

    One class is the *signal*. A hit is that answer when it was shown, and a false alarm is that
    answer when it was offered and another class was shown. With z the normal quantile, d' is
    z(hits) - z(false alarms), and the criterion is minus their mean: negative where the signal is
    favoured. Half a trial is added to each count first (Hautus, 1995).

    Parameters
    ----------
    trials
        Trials or matrices of counts. Unanswered trials and other answers are left out.

    Returns
    -------
    pandas.DataFrame
        A row for each block, ``subject`` and ``signal``; an empty subject is the system's pool.
        Of two classes the second is the signal, and of more each is in turn. ``dprime`` and
        ``criterion`` have 95% intervals, which allow for sampled images and subjects.

    Examples
    --------
    >>> signal_detection([[30, 20], [5, 45]])[["signal", "dprime", "criterion"]].round(2)
      signal  dprime  criterion
    0      1    1.49      -0.49
    """
    found = as_trials(trials)
    table = detection_table(found, split_blocks(found))
    if table.empty:
        raise InputError(
            "Sensitivity and criterion need counts of trials with two classes, or with a "
            "`distractor=`. For more classes, errshape.choice_model gives bias and similarity."
        )
    return table


def detection_table(trials: Trials, blocks: Iterable[Block]) -> pd.DataFrame:
    """The table of `signal_detection`, which is empty where no block offers two answers."""
    distractors = trials.table["distractor"].array
    subjects = np.append(trials.table["subject"].cat.categories.to_numpy(object), "")
    parts = []
    for block in blocks:
        if block.unweighted or not (block.two_choice or block.classes == 2):
            continue
        other = np.where(block.truth < 2, 1 - block.truth, UNKNOWN)
        if block.two_choice:
            recode = np.append(pd.Index(block.labels).get_indexer(distractors.categories), UNKNOWN)
            other = recode[distractors.codes[block.rows]]
        valid = (block.response == block.truth) | (block.response == other)
        kept = np.flatnonzero(valid & (block.response != UNKNOWN) & (block.count > 0))
        scopes = [(np.full(len(block.truth), UNKNOWN), kept)]
        if len(np.unique(block.subject)) > 1:
            scopes.append((block.subject, kept[block.subject[kept] != UNKNOWN]))
        for owner, entries in scopes:
            if len(entries):
                rows = _rows(block, entries, other, owner)
                rows["subject"] = subjects[rows["subject"]]
                parts.append(pd.DataFrame(dict(zip(BLOCK_KEYS, block.key, strict=True)) | rows))
    return pd.concat(parts or [pd.DataFrame(columns=list(COLUMNS))], ignore_index=True).astype(
        COLUMNS
    )


def _rows(block: Block, kept: Integers, other: Integers, owner: Integers) -> dict[str, np.ndarray]:
    """The columns for each owner and signal. A trial counts for its class and for its other."""
    entry, shown = np.tile(kept, 2), np.repeat([1, 0], len(kept))
    signal = np.concatenate([block.truth[kept], other[kept]])
    chosen = signal >= (1 if len(np.unique(block.truth)) == 2 == other.max() + 1 else 0)
    entry, shown, signal = entry[chosen], shown[chosen], signal[chosen]
    keys = (owner[entry].astype(np.int64) + 1) * len(block.labels) + signal
    keys, group = np.unique(keys, return_inverse=True)
    cell, count, said = 2 * group + shown, block.count[entry], block.response[entry] == signal
    trials, yes = (sums_by(cell, each, 2 * len(keys)) for each in (count, count * said))

    rate = (yes + 0.5) / (trials + 1)
    z, observed = ndtri(rate), yes / np.maximum(trials, 1e-12)
    slope = np.sqrt(2 * np.pi) * np.exp(z**2 / 2) / (trials + 1)
    independent = (slope**2 * (trials + 1) * rate * (1 - rate)).reshape(-1, 2).sum(axis=1)
    influence = count * (said - observed[cell]) * slope[cell]
    columns = {
        "subject": keys // len(block.labels) - 1,
        "signal": np.array(block.labels, object)[keys % len(block.labels)],
        "signal_trials": trials[1::2],
        "noise_trials": trials[::2],
        "hit_rate": observed[1::2],
        "false_alarm_rate": observed[::2],
    }
    for name, weights in {"dprime": np.array([-1, 1]), "criterion": np.array([-0.5, -0.5])}.items():
        value, least = z.reshape(-1, 2) @ weights, independent * weights[0] ** 2
        by_image, by_subject = (
            _clustered(group, units[entry], influence * weights[shown], least)
            for units in (block.image, block.subject)
        )
        parts = {
            IMAGES: by_image,
            (POOLS, ""): by_subject,
            (OVERLAP, POOLS): (least, np.full(len(least), np.inf)),
        }
        variance, dof = combined(parts)
        reach = stdtrit(dof, 1 - LEVEL / 2) * np.sqrt(variance)
        columns |= {name: value, f"{name}_low": value - reach, f"{name}_high": value + reach}
    at_limit = ((yes == 0) | (yes == trials)).reshape(-1, 2).any(axis=1)
    columns["note"] = np.where(at_limit, AT_LIMIT, "")
    both = trials.reshape(-1, 2).min(axis=1) > 0
    return {name: values[both] for name, values in columns.items()}


def _clustered(
    group: Integers, unit: Integers, influence: Floats, independent: Floats
) -> tuple[Floats, Floats]:
    """Each group's variance by unit, if it is more than with independent trials, and its dof."""
    span = int(unit.max()) + 2
    keys, which = np.unique(group * span + unit + 1, return_inverse=True)
    owner, known = keys // span, keys % span > 0
    units = sums_by(owner, known * 1.0, len(independent))
    squares = sums_by(owner, sums_by(which, influence) ** 2 * known, len(independent))
    variance = np.maximum(squares * units / np.maximum(units - 1, 1), independent)
    return variance, np.where(units > 2, units - 1, np.where(variance > independent, 1, np.inf))
