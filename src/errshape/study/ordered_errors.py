"""How far answers lie from the truth, where the classes are the steps of a scale."""

from dataclasses import replace

import numpy as np
import pandas as pd

from errshape.data import UNKNOWN, Block, listed
from errshape.registry import MEASURES
from errshape.study.step import Findings, Study
from errshape.uncertainty import Estimate, Sample, from_influence

NAMES = ["signed_error", "absolute_error"]
COLUMNS = [name + end for name in NAMES for end in ("", "_low", "_high")]


def measure_ordered_errors(study: Study) -> Findings:
    """For ordered classes, the mean signed and absolute error as columns of ``blocks``."""
    if study.trials is None or not study.trials.ordered:
        return Findings()
    scale = study.trials.table["truth"].cat.categories
    blocks = [block for block in study.blocks if block.trials and not block.two_choice]
    estimates: dict[str, dict[Block, Estimate]] = {name: {} for name in NAMES}
    rows = []
    for block in blocks:
        row: list[float] = []
        for name, estimate in zip(NAMES, _mean_errors(block, scale), strict=True):
            estimates[name][block] = estimate
            row += np.clip([estimate.value, *estimate.interval], *MEASURES[name].range).tolist()
        rows.append(row)
    table = pd.DataFrame(rows, blocks, COLUMNS, float)
    notes = [_off_scale(block, scale) for block in blocks]
    return Findings({"blocks": table.assign(note=notes)}, estimates=estimates)


def _mean_errors(block: Block, scale: pd.Index) -> list[Estimate]:
    """Over the trials whose answer is on the scale: response less truth in steps, and its size."""
    # A step that was never shown in this block is a valid answer all the same.
    sample = Sample.of(replace(block, missed=()))
    step = np.append(scale.get_indexer(pd.Index(block.labels)), UNKNOWN)
    if not (on_scale := step[sample.column] != UNKNOWN).any():
        return [Estimate(), Estimate()]
    sample = sample.subset(on_scale)
    errors, trials = step[sample.column] - step[sample.row], sample.count.sum()
    found = []
    for values in (errors, np.abs(errors)):
        mean = float(sample.count @ values / trials)
        # The design fixes each class's trials, so only the spread within a class is noise.
        within = sample.by_row(sample.count * values)[sample.row] / sample.totals[sample.row]
        estimate = from_influence(sample, mean, (values - within) / trials)
        found.append(Estimate(mean) if block.unweighted else estimate)
    return found


def _off_scale(block: Block, scale: pd.Index) -> str:
    names = [name for name in block.off_list if name not in scale]
    return (
        f"the mean errors leave out {listed(names)}: list every step with `labels=`"
        if names
        else ""
    )
