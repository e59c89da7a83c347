"""The distances between classes in a layer, and how far they predict which pairs are confused.

Both sides are measured on the same halves of the images. Only products of opposite halves count,
so an odd image that sways the layer and the answers alike adds no likeness.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

from errshape.asymmetries.stack import Layout, Stack, has_matrix
from errshape.choice.folds import (
    FEW_FOLDS,
    MANY_CLASSES,
    balanced_splits,
    image_folds,
    subject_and_trial_folds,
)
from errshape.choice.pattern import Pattern, correlations
from errshape.choice.similarity import centring, pair_mantel_variance, similarity_pattern
from errshape.data import UNKNOWN, Block, Floats, Trials, listed, split_blocks
from errshape.data.spelling import by_name
from errshape.errors import InputError
from errshape.likeness.inference import tested
from errshape.likeness.measure import Compared
from errshape.parallel import stream

FOLDS, FEWEST_IMAGES, FEWEST_CLASSES = 16, 3, 4
# A larger layer is projected at random to this size, which moves a distance by about 1%.
MOST_FEATURES = 2**15
COLUMNS = ["layer", "system", "likeness", "low", "high", "raw", "note"]
NO_COUNTS = "it has no counts of free choices among these classes"


class Geometry:
    """Each layer's features, summed by fold of images and by class as the images are shown."""

    def __init__(self, classes: Sequence[str]) -> None:
        if len(classes) < FEWEST_CLASSES:
            raise InputError(f"It takes {FEWEST_CLASSES} classes or more, not {listed(classes)}.")
        self.classes = tuple(classes)
        self.fold_of: dict[str, int] = {}
        self._images = np.zeros(len(classes), int)
        self._rows = np.zeros((FOLDS, len(classes)))
        self._sums: dict[str, Floats] = {}
        self._origins: dict[str, Floats] = {}
        self._first_fold = stream(0, "layer folds").integers(FOLDS, size=len(classes))

    def add(self, images: Sequence[str], truths: Sequence[str], layers: dict[str, Floats]) -> None:
        """Take in a batch. A class's images go to the folds in turn, each in all its conditions."""
        codes = [self.classes.index(truth) for truth in truths]
        for image, code in zip(images, codes, strict=True):
            if image not in self.fold_of:
                self.fold_of[image] = (self._first_fold[code] + self._images[code]) % FOLDS
                self._images[code] += 1
        cells = [(self.fold_of[image], code) for image, code in zip(images, codes, strict=True)]
        for cell in cells:
            self._rows[cell] += 1
        for layer, values in layers.items():
            rows = values.reshape(len(values), -1)
            if not np.isfinite(rows).all():
                raise InputError(f"The layer '{layer}' has values that are not finite.")
            # Without a common origin, rounding would give a constant layer distances.
            rows = rows - self._origins.setdefault(layer, rows[0].copy())
            if (size := rows.shape[1]) > MOST_FEATURES:
                rows = (_projection(size) @ rows.T).T
            if layer not in self._sums:
                self._sums[layer] = np.zeros((*self._rows.shape, rows.shape[1]), np.float32)
            for cell, row in zip(cells, rows, strict=True):
                self._sums[layer][cell] += row

    @property
    def folds(self) -> int:
        """The most folds of which every half holds an image of each class."""
        check_images(dict(zip(self.classes, self._images.tolist(), strict=True)))
        most = FOLDS if len(self.classes) <= MANY_CLASSES else FEW_FOLDS
        return min(2 ** (int(self._images.min()) - 1).bit_length(), most)

    def distances(self, layer: str, kept: Floats | None = None) -> Floats:
        """The squared distance for each feature between the classes' means, over some folds."""
        weights = np.ones(FOLDS) if kept is None else np.resize(kept, FOLDS).astype(float)
        sums = np.tensordot(weights.astype(np.float32), self._sums[layer], 1)
        means = sums / (weights @ self._rows)[:, None]
        return squareform(pdist(means, "sqeuclidean")) / len(self._origins[layer])

    def similarities(self, trials: Trials) -> dict[str, Pattern]:
        """Each system's log similarities among these classes, with the images in these folds."""
        blocks, found = split_blocks(trials), {}
        shown = trials.table["image"].astype(object).map(self.fold_of).fillna(UNKNOWN).to_numpy(int)
        # By the images' codes. The last place is for trials without an image.
        fold_of = np.full(len(shown) + 1, UNKNOWN)
        for block in blocks:
            fold_of[block.image] = shown[block.rows]
        for stack in stacks_on(self.classes, blocks):
            usual = image_folds(stack)
            ours = fold_of[stack.image[usual.entry]]
            fold = np.where(ours == UNKNOWN, usual.fold, ours) % self.folds
            folds = replace(usual, size=self.folds, fold=fold)
            found[stack.system] = similarity_pattern(stack, folds, subject_and_trial_folds(stack))
        return found

    def likenesses(self, systems: Sequence[str], similarities: dict[str, Pattern]) -> pd.DataFrame:
        """A row for each layer and system."""
        signs, rows = balanced_splits(self.folds), []
        for layer in self._sums:
            halves = np.array([self.distances(layer, kept) for kept in np.r_[signs, -signs] > 0])
            nearness = -halves / (halves.mean() or 1)
            for system in systems:
                found = _compared(nearness, similarities[system]) if system in similarities else {}
                rows.append({"layer": layer, "system": system, "note": NO_COUNTS} | found)
        return pd.DataFrame(rows, columns=COLUMNS)


def stacks_on(classes: tuple[str, ...], blocks: Iterable[Block]) -> Iterator[Stack]:
    """The counted trials among these classes, of each system that has any."""
    by_system: dict[str, list[Block]] = defaultdict(list)
    for block in filter(has_matrix, blocks):
        by_system[block.system].append(block)
    for stack in map(Stack.of, by_system.values()):
        conditions, labels = stack.layout.conditions, stack.layout.labels
        respelt = replace(stack, layout=Layout(conditions, tuple(map(by_name(classes), labels))))
        if len((among := respelt.on(Layout(conditions, classes))).count):
            yield among


def check_images(counts: dict[str, int]) -> None:
    if few := [name for name, count in counts.items() if count < FEWEST_IMAGES]:
        raise InputError(f"It takes {FEWEST_IMAGES} images or more of each class: {listed(few)}.")


def _compared(nearness: Floats, behaviour: Pattern) -> dict[str, float | str]:
    """The layer's pairs are shrunk and centred just as the behaviour's were."""
    shown = squareform(behaviour.weight)
    first, second = np.split(centring(shown)(nearness * shown), 2)
    layer = Pattern.of_halves(first, second, (), behaviour.weight)
    mantel = pair_mantel_variance([layer], [behaviour])
    found = tested(Compared(correlations([layer], [behaviour]).where(mantel > 0), mantel=mantel))
    value, low, high = (float(each[0, 0]) for each in (found.value, found.low, found.high))
    scale = np.linalg.norm(layer.value) * np.linalg.norm(behaviour.value)
    raw = layer.value @ behaviour.value / scale if scale > 1e-6 else math.nan
    note = ""
    if np.isnan(mantel).all():
        note = "it takes four classes that it confuses"
    elif math.isnan(value):
        clear = behaviour.stands_out(behaviour.weight**2)
        whose = "the layer's distances" if clear else "its similarities"
        note = f"{whose} show no pattern beyond sampling noise"
    return {"likeness": value, "low": low, "high": high, "raw": float(raw), "note": note}


@lru_cache(maxsize=8)
def _projection(size: int) -> csr_array:
    """Each feature is added to one of fewer, with a random sign. That keeps distances unbiased."""
    rng = stream(0, "projection", size)
    signs = rng.choice(np.array([-1, 1], np.float32), size)
    places = rng.integers(MOST_FEATURES, size=size), np.arange(size)
    return csr_array((signs, places), shape=(MOST_FEATURES, size))
