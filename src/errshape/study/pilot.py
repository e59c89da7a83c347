"""From a pilot's trials to the precision of larger and smaller studies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from errshape.asymmetries.accuracy import estimate_accuracy
from errshape.asymmetries.cells import Cells
from errshape.asymmetries.corrected import shape_noise
from errshape.data import UNKNOWN, Block, Trials, split_blocks
from errshape.designs.components import Components
from errshape.likeness.answers import Coded
from errshape.likeness.path import compare
from errshape.registry import LIKENESSES
from errshape.study.support import why_no_fit
from errshape.uncertainty import IMAGES, Estimate, Sample, mean_of

MEASURES = ["accuracy", "error_consistency", "sink_strength"]
Key = tuple[str, str, str]
"""A measure, a system and an experiment."""
KEYS = ["measure", "system", "experiment"]
# Doubling one must narrow the interval by this much more than doubling the other, to be named.
CLEAR_GAIN = 0.02


def pilot_components(trials: Trials, reference: str | None) -> dict[Key, Components]:
    """The parts of the noise of every measure that the pilot gives."""
    blocks = split_blocks(trials)
    whole, sizes = _estimates(trials, blocks, reference), _sizes(blocks)
    halves = [_estimates(half, split_blocks(half), reference) for half in _halves(trials)]
    found = {}
    for key in sorted(whole, key=lambda key: MEASURES.index(key[0])):
        measure, system, experiment = key
        sides = [system, reference or system] if measure == "error_consistency" else [system]
        subjects, images, pool = max(sizes[name, experiment] for name in sides)
        # A crowd's pairs share few images, and say little of pairs who share them all.
        crowd = measure == "error_consistency" and sides[0] == sides[1] and 2 * images <= pool
        parts = [half[key] for half in halves if key in half and half[key].deviations]
        if crowd or (subjects > 1 and not parts):
            continue
        if IMAGES in whole[key].deviations and whole[key].variance > 1e-18:
            found[key] = Components.of(whole[key], parts * (subjects > 1), subjects, images, pool)
    return found


def plan_table(
    found: dict[Key, Components], subjects: Sequence[int], images: Sequence[int], difference: float
) -> pd.DataFrame:
    """The table ``plan``."""
    rows = [
        (*key[:2], *size, parts.width(*size), parts.power(*size, difference), key[2])
        for (key, parts), size in product(found.items(), product(subjects, images))
    ]
    columns = ["measure", "system", "subjects", "images_per_class", "width", "power", "experiment"]
    return pd.DataFrame(rows, columns=columns)


def advice_table(found: dict[Key, Components], size: tuple[int, int] | None) -> pd.DataFrame:
    """The table ``advice``: what doubling does to a study of the pilot's size, or of this one."""
    rows = []
    for key, parts in found.items():
        people, images = (parts.subjects, parts.images) if size is None else size
        people = people if parts.subjects > 1 else 1
        pool = parts.pool if size is None else images
        sizes = ((1, 1), (2, 1), (1, 2))
        widths = [parts.width(people * a, images * b, pool * b) for a, b in sizes]
        gain = (widths[2] - widths[1]) / widths[0]
        better = "either" if abs(gain) < CLEAR_GAIN else "subjects" if gain > 0 else "images"
        rows.append((*key, people, images, *widths, better))
    widths_named = ["width", "twice_the_subjects", "twice_the_images"]
    return pd.DataFrame(
        rows, columns=[*KEYS, "subjects", "images_per_class", *widths_named, "helps_more"]
    )


def _estimates(trials: Trials, blocks: list[Block], reference: str | None) -> dict[Key, Estimate]:
    """Each measure's mean over the conditions of an experiment."""
    parts = defaultdict(list)
    for block in blocks:
        for measure, estimate in _of_block(block):
            if estimate.deviations:
                parts[measure, block.system, block.experiment].append(estimate)
    found = {key: mean_of(each) for key, each in parts.items()}
    coded, kappa = Coded.of(trials), {"error_consistency": LIKENESSES["error_consistency"]}
    for answers in coded.experiments:
        present = [coded.systems[at] for at in np.flatnonzero(np.diff(answers.start))]
        each = compare(coded.on([answers]), kappa, among=present)["error_consistency"]
        for system in present:
            other = reference if reference in present else system
            found["error_consistency", system, answers.name] = each.estimate(system, str(other))
    return found


def _of_block(block: Block) -> Iterator[tuple[str, Estimate]]:
    if block.trials and not block.unweighted:
        yield "accuracy", estimate_accuracy(sample := Sample.of(block))
        if not why_no_fit(block):
            yield (
                "sink_strength",
                shape_noise(Cells(sample.square(block.labels[: block.classes])))[1],
            )


def _halves(trials: Trials) -> list[Trials]:
    """Every other subject of each system. A single observer is in both halves."""
    table = trials.table
    codes = table["subject"].cat.codes.groupby(
        [table["experiment"], table["system"]], observed=True
    )
    alone, odd = codes.transform("nunique") == 1, codes.rank(method="dense") % 2 == 1
    return (
        [] if alone.all() else [replace(trials, table=table[alone | side]) for side in (odd, ~odd)]
    )


def _sizes(blocks: list[Block]) -> dict[tuple[str, str], tuple[int, float, float]]:
    """By system and experiment: the subjects, and a block's images a class for one and for all."""
    subjects, images = defaultdict(set), defaultdict(list)
    for block in blocks:
        own, known = np.unique(block.subject), block.image != UNKNOWN
        seen = np.unique([block.subject[known], block.image[known]], axis=1).shape[1]
        shown = np.array([seen / len(own), len(np.unique(block.image[known]))])
        shown += block.count[~known].sum() / len(own)
        subjects[block.system, block.experiment].update(own.tolist())
        images[block.system, block.experiment].append(shown / len(np.unique(block.truth)))
    means = {key: np.mean(each, axis=0).tolist() for key, each in images.items()}
    return {key: (len(subjects[key]), one, every) for key, (one, every) in means.items()}
