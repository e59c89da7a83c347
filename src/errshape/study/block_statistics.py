"""The registered statistics of each block's confusion matrix, with 95% intervals.

They see all of a block's trials: a refusal is an answer. Those that name no class are pooled in
one last column, so a system cannot gain by leaving the hard items blank.
"""

import numpy as np

from errshape.asymmetries.subsamples import Urn
from errshape.data import Block, Floats, Integers, sums_by
from errshape.parallel import stream
from errshape.registry import MEASURES, STATISTICS, Measure
from errshape.study.batches import Columns, batches_of_blocks, block_columns
from errshape.study.step import Findings, Study
from errshape.study.support import why_no_fit
from errshape.uncertainty import Estimate, Sample
from errshape.uncertainty.influence import BlockValues
from errshape.uncertainty.leave_one_out import Statistic, each_left_out

# Matrix cells to draw, at most, where images repeat: 200 draws of 16 classes.
DRAWN_CELLS = 51_200
ENDS = ("", "_low", "_high")


def measure_statistics(study: Study) -> Findings:
    """The columns ``NAME``, ``NAME_low`` and ``NAME_high`` of ``blocks``, for each statistic."""
    blocks = [block for block in study.blocks if not why_no_fit(block)]
    parts = batches_of_blocks(blocks)
    found = study.workers.map(_measure_batch, parts, stage="Measuring information")
    types = {name + end: float for name in STATISTICS for end in ENDS} | {"note": "str"}
    return Findings({"blocks": block_columns(blocks, parts, found, types)})


def statistic_estimates(name: str, blocks: list[Block]) -> dict[Block, Estimate]:
    """One statistic's values with their noise, for a mean over blocks."""
    found: dict[Block, Estimate] = {}
    for batch in batches_of_blocks(block for block in blocks if not why_no_fit(block)):
        values = _jackknifed(MEASURES[name], Sample.of(*batch).with_refusals(), batch)[0]
        found |= zip(batch, values.estimates(), strict=True)
    return found


def _measure_batch(blocks: list[Block]) -> Columns:
    sample = Sample.of(*blocks).with_refusals()
    return {
        name + end: values
        for name in STATISTICS
        for end, values in zip(
            ENDS, jackknife_intervals(MEASURES[name], sample, blocks), strict=True
        )
    }


def jackknife_intervals(measure: Measure, sample: Sample, blocks: list[Block]) -> Floats:
    """The values and the ends of their jackknife intervals, within the measure's range."""
    values, most = _jackknifed(measure, sample, blocks)
    known = sample.over_labels(sample.units >= 2) > 0
    reach = np.where(known, values.critical * np.sqrt(values.variance), np.nan)
    least, greatest = measure.range
    ends = [values.value, values.value - reach, values.value + reach]
    return np.clip(ends, least, np.minimum(most, greatest))


def _jackknifed(
    measure: Measure, sample: Sample, blocks: list[Block]
) -> tuple[BlockValues, Floats]:
    """The values with their noise, and the most that each could be."""
    statistic = measure.statistic
    assert statistic is not None
    sizes, place = sample.sizes, sample.label_place
    starts = np.cumsum(sizes**2) - sizes**2
    cell = (starts[sample.label_block] + place * sizes[sample.label_block])[sample.row]
    cell += place[sample.column]
    flat = sums_by(cell, sample.count, int(np.sum(sizes**2)))
    value, step, most = np.empty((3, sample.blocks))
    slope = np.empty(len(flat))
    for size in np.unique(sizes).tolist():
        chosen = np.flatnonzero(sizes == size)
        cells = starts[chosen, None, None] + np.arange(size**2).reshape(size, size)
        counts = flat[cells]
        value[chosen] = statistic(counts)
        without = measure.left_out(counts) if measure.left_out else each_left_out(statistic, counts)
        slope[cells] = (value[chosen, None, None] - without) / np.clip(counts, 1e-12, 1)
        most[chosen] = [measure.ceiling(totals) for totals in counts.sum(axis=2)]
        # A statistic takes its trials as independent, and only those of different images are.
        for at in np.flatnonzero(sample.repeats_by_block[chosen]):
            block = chosen[at]
            drawn = _one_trial_an_image(sample[block], stream(0, measure.name, *blocks[block].key))
            value[block], counts[at] = statistic(drawn.astype(float)).mean(), drawn[0]
        step[chosen] = _largest_step(statistic, counts)

    factor = np.where(sample.units >= 2, sample.totals - 1, 0)
    influence = sample.influence(np.nan_to_num(slope)[cell] * factor[sample.row])
    # Trials that all agree show no spread, though an answer as rare as 4 in them all could exist.
    return BlockValues(sample, value, influence, least=4 * step**2), most


def _one_trial_an_image(sample: Sample, rng: np.random.Generator) -> Integers:
    """Matrices that each have one trial of every image, drawn at random."""
    urn, draws = Urn(sample), min(max(DRAWN_CELLS // len(sample.labels) ** 2, 4), 200)
    return urn.subsample(urn.available, draws, rng)


def _largest_step(statistic: Statistic, counts: Floats) -> Floats:
    """For each matrix, how far one changed answer moves the statistic.

    A trial goes from a row's commonest answer to its rarest: in the row of the largest cell, or in
    that of the fewest trials.
    """
    moved, matrix, totals = np.array([counts] * 3), np.arange(len(counts)), counts.sum(axis=2)
    rows = counts.max(axis=2).argmax(axis=1), np.where(totals > 0, totals, np.inf).argmin(axis=1)
    for copy, row in zip(moved[1:], rows, strict=True):
        answers = counts[matrix, row]
        trial = np.minimum(answers.max(axis=1), 1)
        copy[matrix, row, answers.argmin(axis=1)] += trial
        copy[matrix, row, answers.argmax(axis=1)] -= trial
    values = statistic(moved)
    return np.abs(values[1:] - values[0]).max(axis=0)
