"""Blocks against sampling noise, all at once: the null, corrected measures, pairs and sinks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from errshape.asymmetries.accuracy import accuracy_bounds, block_accuracies
from errshape.asymmetries.cells import Cells
from errshape.asymmetries.corrected import (
    Squares,
    corrected_measures,
    estimate_squares,
)
from errshape.asymmetries.null import symmetric_null
from errshape.asymmetries.offlist import OffList, off_lists_of
from errshape.asymmetries.pairs import pair_table
from errshape.asymmetries.sinks import sink_table
from errshape.data import Floats, Integers
from errshape.uncertainty import Estimate, Sample

TWO_CLASSES = "with two classes, a favoured answer cannot be told from an easy class"


@dataclass(frozen=True, eq=False)
class Assessment:
    """What was found for the blocks of a sample.

    Attributes
    ----------
    columns
        Fields of `AsymmetryTest`, with a value for each block.
    pairs, sinks
        The columns of those tables, and each row's ``block``.
    estimates
        Values with their noise, by name and block, for a study to combine.
    cells, squares
        Those of the blocks' matrices, for further tests.
    """

    columns: dict[str, NDArray]
    pairs: dict[str, NDArray] = field(default_factory=dict)
    sinks: dict[str, NDArray] = field(default_factory=dict)
    estimates: dict[str, dict[int, Estimate]] = field(default_factory=dict)
    cells: Cells | None = None
    squares: Squares | None = None


def assess_accuracy(sample: Sample, note: str = "") -> Assessment:
    """The interval of accuracy alone."""
    accuracy = block_accuracies(sample)
    low, high = accuracy_bounds(accuracy)
    columns = {
        "accuracy_low": low,
        "accuracy_high": high,
        "unit": np.where(sample.repeats_by_block, "image", "trial"),
        "note": np.full(sample.blocks, note),
    }
    return Assessment(columns, estimates={"accuracy": dict(enumerate(accuracy.estimates()))})


def assess(
    sample: Sample, classes: Integers, *, draws: int, rngs: Sequence[np.random.Generator]
) -> Assessment:
    """Everything but the observed values.

    The first ``classes`` labels of each block have a row: two or more in all blocks, or in none.
    Each block draws from its own one of ``rngs``.
    """
    found, off_lists = assess_accuracy(sample), off_lists_of(sample, classes)
    outside = np.zeros((3, sample.blocks))
    for block, off_list in off_lists.items():
        outside[:, block] = off_list.squared()

    if classes.min() < 2:
        sinks, pairs = sink_table(None, off_lists), {}
        cells = squares = None
        shown = sample.over_labels(sample.totals > 0)
        known = np.isin(range(sample.blocks), list(off_lists))
        columns = _with_interval("sink_strength", np.sqrt(outside / shown), known)
        notes = [["no matrix to test for asymmetry"] for _ in classes]
    else:
        cells = Cells(sample.matrices(classes))
        sinks, pairs = sink_table(cells, off_lists), pair_table(cells)
        squares = estimate_squares(cells)
        asymmetry, excess = corrected_measures(cells, squares)
        strength = np.sqrt(np.maximum(excess + outside, 0) / classes)
        null, p = symmetric_null(cells, draws, rngs)
        columns = {
            "asymmetry_null": null,
            "asymmetry_p": p,
            **_with_interval("asymmetry_corrected", asymmetry, cells.has_variance),
            **_with_interval("sink_strength", strength, cells.has_variance),
        }
        notes = _notes(cells, columns["asymmetry_corrected"], null)

    top_sink = np.full(sample.blocks, "", object)
    named, first = np.unique(sinks["block"], return_index=True)
    top_sink[named] = sinks["response"][first]
    for block in sinks["block"][sinks["off_list"]]:
        notes[block].append(_off_list_note(off_lists[block]))
    for block in np.setdiff1d(pairs.get("block", named), named):
        two = classes[block] == 2
        notes[block].append(TWO_CLASSES if two else "no response is a sink beyond sampling noise")
    columns |= {"top_sink": top_sink, "note": np.array(list(map("; ".join, notes)), object)}
    return Assessment(found.columns | columns, pairs, sinks, found.estimates, cells, squares)


def _with_interval(name: str, values: Floats, known: NDArray[np.bool_]) -> dict[str, NDArray]:
    names = name, f"{name}_low", f"{name}_high"
    return dict(zip(names, np.where(known, values, np.nan), strict=True))


def _notes(cells: Cells, corrected: Floats, null: Floats) -> list[list[str]]:
    sample, found = cells.sample, []
    fractions = cells.by_block(cells.counts != np.round(cells.counts))
    lone_rows = sample.over_labels(sample.units < 2).astype(int)
    for block, has_errors in enumerate(np.diff(cells.pair_starts) > 0):
        notes, lone = [], lone_rows[block]
        if not has_errors:
            notes.append("no errors to test for asymmetry")
        elif math.isnan(null[block]):
            notes.append("the errors round to none, so asymmetry is not tested")
        elif fractions[block]:
            notes.append("the tests round the counts to whole trials")
        if single := sample.single_images[block]:
            notes.append(f"classes with one image ({single:,}) are judged by that image's trials")
        if not cells.has_variance[block]:
            notes.append("one trial a class gives no estimate of sampling noise")
        elif has_errors and math.isnan(corrected[block]):
            notes.append("too few errors recur for a corrected asymmetry")
        elif has_errors and lone:
            notes.append(f"the errors of classes with one trial ({lone:,}) are taken as noise")
        found.append(notes)
    return found


def _off_list_note(off_list: OffList) -> str:
    return (
        f"the off-list response '{off_list.response}' is a sink with {off_list.share:.0%} of the "
        "answers, which sink_strength counts and the asymmetry measures leave out"
    )
