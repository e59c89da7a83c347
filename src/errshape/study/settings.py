"""The choices that an analysis depends on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pandas as pd

from errshape.ratedistortion import Prior


@dataclass(frozen=True, eq=False, kw_only=True)
class Settings:
    """Options of `analyze`, after the input has been read.

    Parameters
    ----------
    reference
        The system that others are compared with, or None where there is none.
    seed
        Seed of every random draw.
    draws
        Draws from the symmetric null of each block.
    by_subject
        Compare each system's subjects one by one instead of their pool.
    prior
        Rates of the prior on costs.
    prior_sensitivity
        Refit every block under weaker and stronger priors.
    refits
        Resamples for an interval of each block's ``auc``; none when 0.
    class_map
        Coarser class for each class.
    convention, correlation, splits
        How signatures and their consistency are computed; see `consistency`.
    zone
        A second reference pool, such as monkeys, that bounds the reference zone from below.
    attributes
        A row per image: an ``image`` column and one numeric column per attribute.
    images
        Folder of the images, to measure their luminance, contrast and spatial frequency.
    """

    reference: str | None = None
    seed: int = 0
    draws: int = 999
    by_subject: bool = False
    prior: Prior = field(default_factory=Prior)
    prior_sensitivity: bool = False
    refits: int = 0
    class_map: Mapping[str, str] | None = None
    convention: Literal["author", "brainscore"] = "author"
    correlation: Literal["pearson", "spearman"] = "pearson"
    splits: int = 20
    zone: str | None = None
    attributes: pd.DataFrame | None = None
    images: Path | None = None
