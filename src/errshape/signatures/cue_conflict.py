"""Shape bias on images whose shape and texture belong to different classes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from errshape.data import UNKNOWN, Floats, Integers, Mask, Record, TrialsLike, sums_by
from errshape.data.codes import dense_codes
from errshape.signatures.choices import FOLDS, Choices, Items
from errshape.signatures.named_systems import one_system
from errshape.uncertainty import IMAGES, LEVEL, Estimate, subject_folds

CUES = r"(?:^|[/\\_])([^\W\d_]+)\d+-([^\W\d_]+)\d+(?:\.\w+)?$"


@dataclass(frozen=True, repr=False, kw_only=True)
class ShapeBias(Record):
    """Responses that follow the shape, as a share of those that follow the shape or the texture.

    ``low`` and ``high`` bound a 95% interval over new images and subjects.
    """

    value: float
    low: float
    high: float
    shape_responses: int
    texture_responses: int
    note: str = ""

    def __float__(self) -> float:
        return self.value


def shape_bias(
    trials: TrialsLike,
    *,
    system: str | None = None,
    experiment: str | None = None,
    condition: str | float | None = None,
) -> ShapeBias:
    """Shape bias on cue-conflict images (Geirhos et al. 2019), with subjects pooled.

    An image's name gives its two classes, the shape first: ``bird2-clock3.png``. The true class
    is the shape. Images whose two classes agree are left out.

    Parameters
    ----------
    trials
        `Trials`, or a data frame with ``image``, ``truth`` and ``response``.
    system, experiment
        Which to take, where the trials hold several.
    condition
        Take only this one. By default, all conditions count.

    Returns
    -------
    ShapeBias
        The share of shape responses, from 0 (always the texture) to 1, with its interval.

    Examples
    --------
    >>> trials = pd.DataFrame({
    ...     "image": ["cat1-dog2.png", "cat2-dog1.png", "dog1-cat3.png", "dog2-cat1.png"],
    ...     "truth": ["cat", "cat", "dog", "dog"],
    ...     "response": ["cat", "dog", "dog", "dog"],
    ... })
    >>> shape_bias(trials).value
    0.75
    """
    coded, name = one_system(trials, system, experiment, condition)
    return measure_shape_bias(coded.decisions[name], textures(coded.items))


def textures(items: Items) -> Integers:
    """The class of each item's texture where it conflicts with the shape, else UNKNOWN."""
    texture = np.full(len(items), UNKNOWN)
    named = np.flatnonzero(items.image != UNKNOWN)
    which, images = dense_codes(items.image[named], np.int32)
    names = pd.Series(items.images.take(images), dtype=str, copy=False)
    hyphenated = names.str.contains(r"\d-\D+\d+(?:\.[^.]+)?$").to_numpy()
    named, which = named[hyphenated[which]], which[hyphenated[which]]
    cues = names.take(which).str.extract(CUES)
    codes = {label.casefold(): code for code, label in enumerate(items.classes)}
    shape, surface = (cues[n].str.casefold().map(codes).fillna(UNKNOWN).astype(int) for n in (0, 1))
    texture[named] = np.where((shape == items.truth[named]) & (shape != surface), surface, UNKNOWN)
    return texture


def _followed(choices: Choices, texture: Integers) -> tuple[Mask, Floats, Floats]:
    """Which entries set the cues against each other, and their shape and texture responses."""
    texture = texture[choices.item]
    conflict = texture != UNKNOWN
    if choices.design == "two-choice":
        conflict &= choices.rival == texture
    surface = choices.count * choices.wrong * (choices.rival == texture)
    return conflict, choices.count * choices.right * conflict, surface


def shape_bias_estimate(choices: Choices, texture: Integers) -> Estimate:
    _, shape, surface = _followed(choices, texture)
    if not (either := shape + surface).any():
        return Estimate()
    fold = np.maximum(choices.items.fold[choices.item], 0)
    replicates = {
        IMAGES: _without(fold, FOLDS, shape, either),
        ("subjects", choices.system): _without(*subject_folds(choices.subject), shape, either),
    }
    return Estimate.from_replicates(shape.sum() / either.sum(), replicates)


def measure_shape_bias(choices: Choices, texture: Integers) -> ShapeBias:
    conflict, shape, surface = _followed(choices, texture)
    estimate, note = shape_bias_estimate(choices, texture), ""
    low, high = np.clip(estimate.interval, 0, 1)
    if not conflict.any():
        note = "no image is named for a shape and a different texture, as in bird2-clock3.png"
    elif not (images := len(np.unique(choices.item[shape + surface > 0]))):
        note = "no response follows either the shape or the texture"
    elif estimate.value in (0, 1):
        # The jackknife sees no noise where all responses agree. This is the exact binomial bound.
        reach = 1 - (LEVEL / 2) ** (1 / images)
        low, high = (0, reach) if estimate.value == 0 else (1 - reach, 1)
    return ShapeBias(
        value=estimate.value,
        low=float(low),
        high=float(high),
        shape_responses=int(shape.sum()),
        texture_responses=int(surface.sum()),
        note=note,
    )


def _without(fold: Integers, folds: int, shape: Floats, either: Floats) -> Floats:
    shape, either = sums_by(fold, shape, folds), sums_by(fold, either, folds)
    rest = either.sum() - either
    return (shape.sum() - shape) / np.where((either > 0) & (rest > 0), rest, np.nan)
