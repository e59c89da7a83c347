"""Sinks: responses that collect errors, beyond sampling noise.

A sink must pass two one-sided tests, so its p is the larger of theirs (an intersection-union test).

- It *collects*: with the errors fitted as a_i c_j, where a_i is how hard class i is, its c_j is
  above an even one. This is the score test. An easy class fails it.
- It has an *excess*: it receives more errors than it gives. A class that is merely near many
  others fails this.

With two classes every error has one place to go, so neither can be a sink.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from errshape.asymmetries.cells import Cells
from errshape.asymmetries.offlist import OffList
from errshape.data import UNKNOWN, Floats, Integers, sums_by
from errshape.data.codes import dense_codes
from errshape.uncertainty import LEVEL, benjamini_hochberg

SINK_COLUMNS = {"response": "str", "excess": float, "off_list": bool, "p": float, "q": float}


def sink_table(cells: Cells | None, off_lists: Mapping[int, OffList]) -> dict[str, NDArray]:
    """The columns of a row for each sink, at a false-discovery rate of 5% within its ``block``.

    Each block's largest comes first. ``off_lists`` has the blocks with off-list responses.
    """
    outside = off_lists.values()
    columns = {
        "block": np.array(list(off_lists), np.intp),
        "response": np.array([each.response for each in outside], object),
        "excess": np.array([each.excess.value for each in outside], float),
        "off_list": np.ones(len(outside), bool),
        "p": np.array([each.p for each in outside], float),
    }
    if cells is not None:
        classes = {
            "block": cells.sample.label_block,
            "response": np.array(cells.sample.labels, object),
            "excess": cells.excess,
            "off_list": np.zeros(cells.classes, bool),
            "p": np.maximum(_excess_p(cells), _collecting_p(cells)),
        }
        columns = {name: np.concatenate([classes[name], own]) for name, own in columns.items()}
    columns["q"] = benjamini_hochberg(columns["p"], columns["block"])
    named = np.flatnonzero((columns["q"] < LEVEL) & (columns["excess"] > 0))
    named = named[np.lexsort((-columns["excess"][named], columns["block"][named]))]
    return {name: values[named] for name, values in columns.items()}


def scaled_binomial_p(gap: Floats, sums: Floats, by_image: Floats) -> Floats:
    """One-sided p of sums of scaled binomials that are ``gap`` above their means; NaN for none.

    The sum is referred to the one scaled binomial with the same variance and skew. ``sums`` holds
    the variances, those times the size of a step, and those times the chance of a step up too.
    The variance ``by_image`` is taken where it is larger.
    """
    tested = sums[0] > 0
    variance, stepped, skewed = sums[:, tested]
    effect = np.maximum(by_image[tested] / variance, 1)
    variance, step, chance = variance * effect, stepped / variance * effect, skewed / stepped
    trials = variance / (step**2 * chance * (1 - chance))
    drawn = np.clip(gap[tested] / step + trials * chance, 1e-12, trials)
    p = np.full(len(gap), np.nan)
    p[tested] = betainc(drawn, trials - drawn + 1, chance)
    return p


def even_guessing(gained: Floats, others: Floats, classes: Floats | Integers) -> Floats:
    """The gap and the three sums of `scaled_binomial_p`, if all wrong answers are equally likely.

    A response ``gained`` so many of the errors that were made on the ``others`` of the classes.
    """
    chance = 1 / np.maximum(classes - 1, 1)
    variance = others * chance * (1 - chance)
    return np.array([gained - others * chance, variance, variance, variance * chance])


def collecting_design_effect(
    row: Integers, column: Integers, count: Floats, unit: Integers, chance: Floats, group: Integers
) -> Floats:
    """For each response, its squared residuals from even guessing by image, over those by trial.

    The first five arrays describe the errors; ``unit`` is UNKNOWN for those without an image.
    ``group`` says for each response which others it competes with.
    """
    size = len(group)

    def squares(drawn: Floats, expected: Floats) -> Floats:
        """The sum of (drawn - expected)^2 over units, given both for each entry's unit."""
        by_row = sums_by(row, count * chance * expected, size)
        others = sums_by(group, by_row)[group] - by_row
        return sums_by(column, count * (drawn - 2 * expected), size) + others

    loose, image = unit == UNKNOWN, dense_codes(unit + 1)[0]
    answer = dense_codes(image * size + column)[0]
    drawn = np.where(loose, 1, sums_by(answer, count)[answer])
    by_image = squares(drawn, np.where(loose, chance, sums_by(image, count * chance)[image]))
    by_trial = squares(np.ones(len(count)), chance)
    return np.divide(by_image, by_trial, np.ones(size), where=by_trial > 1e-12)


def _collecting_p(cells: Cells) -> Floats:
    sample, errors, block = cells.sample, cells.errors, cells.sample.label_block
    gained, lost = (
        sums_by(end[errors], cells.counts[errors], cells.classes)
        for end in (cells.column, cells.row)
    )
    terms = even_guessing(gained, sample.over_labels(lost)[block] - lost, sample.sizes[block])
    effect: Floats = np.ones(cells.classes)
    if sample.repeats:
        wrong = sample.subset(sample.row != sample.column)
        unit = np.where(wrong.image == UNKNOWN, UNKNOWN, wrong.unit)
        chance = 1 / (sample.sizes[wrong.block] - 1)
        effect = collecting_design_effect(wrong.row, wrong.column, wrong.count, unit, chance, block)
    return scaled_binomial_p(terms[0], terms[1:], terms[1] * effect)


def _excess_p(cells: Cells) -> Floats:
    """Under symmetry; between equal rows it is the sign test of errors in against errors out."""
    errors, back = cells.errors, cells.reverse[cells.errors]
    into, size = cells.column[errors], cells.classes
    source, target = cells.totals[errors], cells.totals[back]
    steps, chances = 1 / source + 1 / target, source / (source + target)
    spread = (cells.counts[errors] + cells.counts[back]) / (source * target)
    sums = np.array([sums_by(into, spread * part, size) for part in (1, steps, steps * chances)])
    by_image = _variance_by_image(cells) if cells.sample.repeats else np.zeros(size)
    return scaled_binomial_p(cells.excess, sums, by_image)


def _variance_by_image(cells: Cells) -> Floats:
    """Variance of each excess when images' residuals about the symmetric fit change sign."""
    sample, fit, errors = cells.sample, cells.symmetric.copy(), cells.errors
    fit[cells.diagonal] = 1 - np.bincount(cells.row[errors], fit[errors], minlength=cells.classes)
    # No mean of shares varies more than one of fair coins does.
    most = 0.25 / sample.units[cells.row]
    variance = sums_by(cells.column, np.minimum(cells.scatter(fit) / cells.totals**2, most))
    return variance * sample.repeats_by_block[sample.label_block]
