"""The metrics, and the choices that their values depend on."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from errshape.data import listed
from errshape.defaults import Convention, Correlation, Defaults
from errshape.errors import InputError

Seed = np.random.Generator | int | None

OBJECT_LEVEL = ("O1", "O2")
IMAGE_LEVEL = ("I1", "I2", "I1c", "I2c")
METRICS = OBJECT_LEVEL + IMAGE_LEVEL
LEVELS = {"object_level": OBJECT_LEVEL, "image_level": IMAGE_LEVEL}
"""The metrics of each level, from the coarsest to the finest."""
RUNGS = {
    "O1": "which objects are hard",
    "O2": "which objects are confused",
    "I1": "which images are hard",
    "I2": "what each image is mistaken for",
    "I1c": "which images of an object are hard",
    "I2c": "what each image of an object is mistaken for",
}
"""What each metric compares."""
BY_DISTRACTOR = ("I2", "I2c")
SHARE_RIGHT = "image_accuracy"
"""Each image's share right. It is no metric: it stands in for I1c in the analysis of attributes."""
CENTRED = ("I1c", "I2c", SHARE_RIGHT)

MIN_RELIABILITY = 0.2
"""No ratio is formed with a split-half reliability under this."""
MAX_SATURATION = 0.1
"""Errors are few where more of the cells than this have none in half of the trials. Image-level d'
consistency then comes out too low; up to here it stays within 0.05 of its target."""
MARGIN = Defaults.margin
"""A system matches if it falls short of the zone's lower edge by less than this share of it."""
MIN_IMAGES = 30
"""No image-level measure on fewer shared images, unless they are all that both sides saw."""

_USUAL_SPLITS = {"author": 20, "brainscore": 2}


@dataclass(frozen=True, kw_only=True)
class Method:
    """How signatures and their consistency are computed."""

    convention: Convention = "author"
    correlation: Correlation = "pearson"
    splits: int | None = None
    seed: int = 0
    correct_sizes: bool = True

    def __post_init__(self) -> None:
        check_choice("convention", self.convention, _USUAL_SPLITS)
        check_choice("correlation", self.correlation, ("pearson", "spearman"))
        if self.splits is not None and self.splits < 1:
            raise InputError(f"splits must be at least 1, not {self.splits}.")

    @property
    def split_count(self) -> int:
        return self.splits or _USUAL_SPLITS[self.convention]


def check_choice(option: str, value: object, allowed: Collection[str]) -> None:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"There is no {option} {value!r}. Choose from {listed(allowed)}.")


def seed_of(rng: Seed) -> int:
    """A seed is kept as it is, so that a single call repeats what `analyze` found with it."""
    if isinstance(rng, int | np.integer):
        return int(rng)
    return int(np.random.default_rng(rng).integers(2**63))
