"""Sampling noise: estimates that carry it, and the intervals and tests that follow from it."""

from errshape.uncertainty.differences import paired_differences
from errshape.uncertainty.estimate import (
    IMAGES,
    LEVEL,
    Deviations,
    Estimate,
    Source,
    critical,
    interval_of,
    mean_of,
    weighted_sum,
)
from errshape.uncertainty.false_discovery import benjamini_hochberg, simes
from errshape.uncertainty.influence import from_influence
from errshape.uncertainty.ranking import best_shared, rank_systems
from errshape.uncertainty.sample import Sample, subject_folds

__all__ = [
    "IMAGES",
    "LEVEL",
    "Deviations",
    "Estimate",
    "Sample",
    "Source",
    "benjamini_hochberg",
    "best_shared",
    "critical",
    "from_influence",
    "interval_of",
    "mean_of",
    "paired_differences",
    "rank_systems",
    "simes",
    "subject_folds",
    "weighted_sum",
]
