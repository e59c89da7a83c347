"""Bootstrap copies of a square sample's confusion matrix, with its own row totals."""

import numpy as np

from errshape.data import Floats, sums_by
from errshape.uncertainty.sample import Sample


def resampled_images(sample: Sample, rng: np.random.Generator) -> Floats:
    """Draw each row's units with replacement."""
    _, first, unit = np.unique(sample.unit, return_index=True, return_inverse=True)
    copies = np.bincount(unit, sample.count / sample.size)
    times = np.empty(len(copies))
    order = np.argsort(sample.row[first], kind="stable")
    for units in np.split(order, np.flatnonzero(np.diff(sample.row[first][order])) + 1):
        total = copies[units].sum()
        times[units] = rng.multinomial(max(round(total), 1), copies[units] / total)
    return _weighted(sample, (times / copies)[unit])


def resampled_subjects(sample: Sample, rng: np.random.Generator) -> Floats:
    """Draw the subjects with replacement. A row that none of them saw stays as it is."""
    number = len(sample.subjects)
    times = rng.multinomial(number, np.full(number, 1 / number))
    weight = times[sample.subject_position]
    return _weighted(sample, np.where(sample.by_row(weight)[sample.row] > 0, weight, 1))


def _weighted(sample: Sample, weight: Floats) -> Floats:
    size = len(sample.labels)
    counts = sums_by(sample.cell, sample.count * weight, size**2).reshape(size, size)
    return counts * (sample.totals / counts.sum(axis=1))[:, None]
