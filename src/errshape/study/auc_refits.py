"""Intervals for auc, by fitting resampled trials again."""

import math
from functools import partial

import numpy as np
import pandas as pd

from errshape.data import Block, Floats, Integers
from errshape.errors import ErrshapeError
from errshape.parallel import stream
from errshape.ratedistortion import Prior, fit_cost, frontier, prepare
from errshape.study.step import Findings, Study
from errshape.uncertainty import IMAGES, Deviations, Estimate, Sample
from errshape.uncertainty.bootstrap import resampled_images, resampled_subjects

# Refits in one task, so that one large block keeps every worker busy.
BATCH = 10


def auc_intervals(study: Study) -> Findings:
    """With ``refits``, the columns ``auc_low`` and ``auc_high`` of ``blocks``, and their notes.

    A fitted auc grows with the number of trials. The 95% interval is for its mean over repeats
    of the experiment with as many trials, and not for the auc of endless trials.
    """
    blocks, settings, workers = study.blocks, study.settings, study.workers
    if not settings.refits:
        return Findings()
    auc, refits = (
        study.found.tables["blocks"]["auc"].loc[blocks].to_numpy(),
        max(settings.refits, 2),
    )
    tasks = [
        (blocks[position], start, min(BATCH, refits - start))
        for position in np.flatnonzero(~np.isnan(auc))
        for start in range(0, refits, BATCH)
    ]
    if tasks:
        prepare()
    refit = partial(_refitted, seed=settings.seed, prior=settings.prior)
    values: dict[Block, list[Floats]] = {block: [] for block in blocks}
    for task, answer in zip(tasks, workers.map(refit, tasks, stage="Refitting"), strict=True):
        values[task[0]].append(answer)
    found = [_estimate(block, each, values[block]) for block, each in zip(blocks, auc, strict=True)]
    low, high = np.array([estimate.interval for estimate, _ in found]).T
    columns = {"auc_low": np.maximum(low, 0), "auc_high": high, "note": [why for _, why in found]}
    return Findings({"blocks": pd.DataFrame(columns, blocks)})


def fitted_auc(counts: Floats | Integers, prior: Prior) -> float:
    """The auc of a matrix; NaN where it has no fit."""
    try:
        return frontier(fit_cost(counts, prior=prior)).auc
    except ErrshapeError:
        return math.nan


def _refitted(task: tuple[Block, int, int], *, seed: int, prior: Prior) -> Floats:
    """The auc of resamples, a row each: by image, and by subject where there are several."""
    block, start, refits = task
    sample = Sample.of(block).matrices([block.classes])
    rng = stream(seed, "refit", *block.key, start)
    ways = [resampled_images, resampled_subjects][: 1 + (sample.pool_size > 1)]
    return np.array([[fitted_auc(way(sample, rng), prior) for way in ways] for _ in range(refits)])


def _estimate(block: Block, auc: float, batches: list[Floats]) -> tuple[Estimate, str]:
    """The auc with the noise of its refits, or why that is unknown."""
    if not batches:
        return Estimate(), ""
    values = pd.DataFrame(np.vstack(batches))
    variance, dof = values.var().to_numpy(), values.count().to_numpy() - 1.0
    if not variance[0] > 1e-18:
        return Estimate(), "resampling the trials does not move auc, so it has no interval"
    # With few errors resamples vary too little, as empty cells stay empty, but drift the more.
    # Their spread is known no better than the number of errors allows.
    total = variance[0] + (values[0].mean() - auc) ** 2
    errors = block.count[block.counted & (block.truth != block.response)].sum()
    estimate = Estimate(auc, {IMAGES: Deviations.of_variance(total, 1 / (1 / dof[0] + 1 / errors))})
    if len(variance) > 1 and not np.isnan(variance[1]):
        subjects = len(np.unique(block.subject[block.counted]))
        error = math.sqrt(variance[1] * subjects / (subjects - 1))
        estimate = estimate.allowing(("subjects", block.system), error, min(subjects - 1, dof[1]))
    return estimate, ""
