"""A system's signatures on random halves of its trials, also with each fold left out."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from errshape.data import UNKNOWN, Floats, Integers
from errshape.parallel import stream
from errshape.signatures import splitting
from errshape.signatures.choices import Choices
from errshape.signatures.dprime import Tally, cell_count, follows_size
from errshape.signatures.method import OBJECT_LEVEL, Method
from errshape.signatures.splitting import OBJECT_FOLDS
from errshape.uncertainty import subject_folds

Scheme = Literal[
    "whole", "one answer", "trials", "within images", "by subject", "images", "brainscore"
]
"""The first two do not split: both halves are all the trials, or one drawn trial of each item."""
Signatures = dict[str, Floats]

JACKKNIFE_SPLITS = 5
KEPT_VALUES = 12_000_000
"""Splits are cut back to keep a signature's halves under this size. With so many cells, more
splits would change little."""
WORKING_VALUES = 2_000_000
MAX_SHUFFLED = 100_000_000


@dataclass(frozen=True, eq=False)
class Halves:
    """Signatures by metric, of shape (splits, 2, cells); (1, 2, cells) where trials are not split.

    Those without a fold have one more leading axis, for the fold. Image-level signatures need no
    ``without_images``, since their cells are the images.
    """

    choices: Choices
    scheme: Scheme
    values: Signatures
    cut: bool = False
    """Whether there are fewer splits than were asked for."""
    folds: bool = False
    """Whether the jackknife was asked for."""
    without_images: Signatures = field(default_factory=dict)
    without_subjects: Signatures = field(default_factory=dict)
    class_shares: Signatures = field(default_factory=dict, init=False)
    """Kept by `chance_spread`, since a reference's halves serve every system."""


def scheme_for(
    choices: Choices,
    method: Method,
    *,
    shared: bool,
    is_reference: bool = False,
    whole: bool = True,
) -> Scheme:
    """How to halve a system's trials.

    ``shared`` says that both sides are compared on the same images, and ``whole`` that a system
    with one answer an image may be left unsplit.
    """
    if method.convention == "brainscore" and not is_reference:
        return "whole"
    if whole and shared and choices.answers_once:
        return "whole"
    if choices.count.sum() > MAX_SHUFFLED:
        return "trials"
    if method.convention == "brainscore":
        return "brainscore"
    if not shared:
        # The two sides drew different images, so the draw is part of each side's noise.
        return "images" if choices.seen.any() else "trials"
    return "within images" if choices.design == "many-class" else "trials"


def halve(
    choices: Choices,
    metrics: Sequence[str],
    method: Method,
    scheme: Scheme,
    *,
    jackknife: bool = True,
    given: Integers | None = None,
) -> Halves:
    """Split a system's trials. ``given`` (entries, splits) replaces the random first halves."""
    coarse, fine = _levels(metrics)
    rows = scheme == "trials" and choices.design == "probabilities" and given is None
    if fine and (rows or scheme == "within images"):
        # An object's cell keeps the subjects' differences, as in the paper. An image's cannot.
        images = halve(choices, fine, method, "by subject", jackknife=jackknife)
        if not coarse:
            return images
        objects = halve(choices, coarse, method, scheme, jackknife=jackknife)
        return replace(
            objects,
            values=objects.values | images.values,
            cut=objects.cut or images.cut,
            without_subjects=objects.without_subjects | images.without_subjects,
        )
    rng = stream(method.seed, "halves", choices.experiment, choices.system)
    cells = max(cell_count(choices.items, metric, method.convention) for metric in metrics)
    splits = 1 if scheme == "whole" else min(method.split_count, max(KEPT_VALUES // cells // 2, 1))
    cut = scheme != "whole" and given is None and splits < method.split_count
    ordered = source = choices
    if given is not None:
        splits = given.shape[1]
    elif scheme == "brainscore":
        source, given = splitting.as_brainscore(choices, splits)
    elif scheme != "images" or (choices.items.fold == UNKNOWN).any():
        # Halves of named images draw nothing for an entry, and so need no order.
        ordered = choices.in_order()
        source = ordered if scheme in ("by subject", "one answer") else ordered.pooled()

    if scheme == "images":
        values = _by_images(source, metrics, method, splits)
    else:
        values = _by_trials(
            source, metrics, method, splits, cells, _drawer(source, scheme, rng, given)
        )
    if not jackknife:
        return Halves(choices, scheme, values, cut)
    without = _left_out(ordered, metrics, method, scheme, min(splits, JACKKNIFE_SPLITS))
    return Halves(choices, scheme, values, cut, True, *without)


def _levels(metrics: Sequence[str]) -> tuple[list[str], list[str]]:
    """The object-level metrics, and the image-level ones."""
    coarse = [metric for metric in metrics if metric in OBJECT_LEVEL]
    return coarse, [metric for metric in metrics if metric not in coarse]


def _by_trials(
    choices: Choices,
    metrics: Sequence[str],
    method: Method,
    splits: int,
    cells: int,
    draw: Callable[[slice], Floats],
) -> Signatures:
    """A few splits at a time, to bound the memory."""
    values: Signatures = {}
    step = max(WORKING_VALUES // (2 * max(cells, len(choices))), 1)
    for start in range(0, splits, step):
        chunk = slice(start, min(start + step, splits))
        for metric, found in _signatures(choices, metrics, method, draw(chunk)):
            if metric not in values:
                shape = (splits, 2, found.shape[-1])
                large = math.prod(shape) > WORKING_VALUES
                values[metric] = np.empty(shape, np.float32 if large else np.float64)
            values[metric][chunk] = found.reshape(-1, 2, found.shape[-1])
    return values


def _drawer(
    choices: Choices,
    scheme: Scheme,
    rng: np.random.Generator,
    given: Integers | None = None,
) -> Callable[[slice], Floats]:
    """A function from a run of splits to the entries' weights in their halves, side by side."""
    count = choices.count

    def draw(chunk: slice) -> Floats:
        number = chunk.stop - chunk.start
        weights = np.empty((len(count), number, 2))
        if scheme == "whole":
            weights[:] = count[:, None, None]
            return weights.reshape(len(count), -1)
        if given is not None:
            first = given[:, chunk]
        elif scheme == "within images":
            first = splitting.within_items(choices, number, rng)
        elif scheme == "by subject":
            first = splitting.by_subject(choices, number, rng)
        elif scheme == "one answer":
            first = splitting.one_answer(choices, number, rng)
        else:
            first = splitting.shuffled(count, number, rng)
        weights[..., 0] = first
        weights[..., 1] = first if scheme == "one answer" else count[:, None] - first
        return weights.reshape(len(count), -1)

    return draw


def _by_images(choices: Choices, metrics: Sequence[str], method: Method, splits: int) -> Signatures:
    choices, fold = splitting.folded(choices)
    mixture = _fold_halves(method.seed, splits)
    return _mixed(choices, choices.count[:, None] * 1.0, fold, mixture, metrics, method)


def _fold_halves(seed: int, splits: int) -> Floats:
    # One stream for all systems, so that an image that two of them saw falls in the same half.
    return splitting.fold_halves(splits, stream(seed, "halves of the folds"))


def _left_out(
    choices: Choices,
    metrics: Sequence[str],
    method: Method,
    scheme: Scheme,
    splits: int,
) -> tuple[Signatures, Signatures]:
    """Signatures without each fold of images, and without each fold of subjects."""
    # Like the folds, these few splits are part of the method, and the same under every seed.
    rng = stream(0, "jackknife", choices.experiment, choices.system)
    coarse, fine = _levels(metrics)
    choices, fold = splitting.folded(choices)
    regular = np.isin(choices.subject, choices.regulars)
    subject, people = subject_folds(np.where(regular, choices.subject, choices.regulars[0]))
    if scheme == "one answer":
        people = 1
    if people < 2 and not coarse:
        return {}, {}
    count, halves = choices.count[:, None] * 1.0, _fold_halves(0, splits)
    if scheme != "images":
        weights = _drawer(choices, scheme, rng)(slice(0, splits))
    elif people > 1:
        weights = count * halves.reshape(-1, OBJECT_FOLDS).T[fold]

    def without(part: Integers, parts: int, names: list[str]) -> Signatures:
        if not names:
            return {}
        cells = max(cell_count(choices.items, name, method.convention) for name in names)
        few = max(min(splits, WORKING_VALUES // (2 * parts * cells)), 1)
        others = 1 - np.eye(parts)
        if scheme == "images" and part is fold:
            # Leaving out a fold changes only the half that has it.
            split, half, left_out = np.nonzero(halves[:few])
            mixture = np.concatenate([*halves[:few], halves[split, half] * others[left_out]])
            place = np.tile(np.arange(2 * few).reshape(few, 2), (parts, 1, 1))
            place[left_out, split, half] = 2 * few + np.arange(len(split))
            rows = _signatures(choices, names, method, count, fold, mixture)
            found = {name: each[place] for name, each in rows}
        else:
            found = _mixed(choices, weights[:, : 2 * few], part, others, names, method)
        return {name: each.reshape(parts, few, 2, -1) for name, each in found.items()}

    images = without(fold, OBJECT_FOLDS, coarse)
    if people < 2:
        return images, {}
    return images, without(subject, people, coarse) | without(subject, people, fine)


def _mixed(
    choices: Choices,
    weights: Floats,
    part: Integers,
    mixture: Floats,
    metrics: Sequence[str],
    method: Method,
) -> Signatures:
    """Signatures of samples that each take some of the parts, as (samples x splits, 2, cells)."""
    samples = mixture.reshape(-1, mixture.shape[-1])
    found = _signatures(choices, metrics, method, weights, part, samples)
    return {metric: each.reshape(-1, 2, each.shape[-1]) for metric, each in found}


def _signatures(
    choices: Choices,
    metrics: Sequence[str],
    method: Method,
    weights: Floats,
    part: Integers | None = None,
    mixture: Floats | None = None,
) -> Iterator[tuple[str, Floats]]:
    """Each metric's signatures as they are correlated: without the effect of unequal sizes."""
    # A system that is not split has the same signature in both halves, so it is computed once.
    copies = 2 if weights.shape[1] == 2 and np.array_equal(*weights.T) else 1
    plain, corrected = (
        Tally(choices, weights[:, ::copies], method.convention, flag, part, mixture)
        for flag in (False, True)
    )
    for metric in metrics:
        tally = corrected if follows_size(choices, metric, method) else plain
        yield metric, tally.signature(metric).repeat(copies, axis=0)
