"""Which images two systems share, and whether that is enough to compare them image by image."""

from dataclasses import dataclass

import numpy as np

from errshape.data import Mask, sums_by
from errshape.signatures.choices import Choices
from errshape.signatures.method import MIN_IMAGES

MIN_SHARE = 0.25
"""Of the images of the side that saw fewer. Less is an accident of two separate draws."""


@dataclass(frozen=True, eq=False)
class Overlap:
    """Counts of images, where an image shown in two conditions counts twice."""

    images: int
    reference_images: int
    shared_images: int
    kept: Mask
    """The items to compare on: those shared or, failing that, the conditions that both saw."""
    reason: str
    """Why the two cannot be compared image by image; empty where they can."""

    @property
    def shared(self) -> bool:
        return not self.reason


def overlap(system: Choices, reference: Choices) -> Overlap:
    both = system.seen & reference.seen
    items = system.items
    met = [sums_by(items.condition, side.trials) > 0 for side in (system, reference)]
    comparable = (met[0] & met[1])[items.condition]
    own, theirs, shared = (int(seen.sum()) for seen in (system.seen, reference.seen, both))
    fewer = min(int(np.sum(side.seen & comparable)) for side in (system, reference))
    reason = ""
    if not comparable.any():
        reason = "the two have no condition in common"
    elif not own or not theirs:
        reason = f"the trials of '{(reference if own else system).system}' name no images"
    elif shared < max(own, theirs) and shared < max(MIN_IMAGES, MIN_SHARE * fewer):
        reason = (
            f"too few shared images: {shared:,}, of the system's {own:,} "
            f"and the reference's {theirs:,}"
        )
    return Overlap(own, theirs, shared, comparable if reason else both, reason)
