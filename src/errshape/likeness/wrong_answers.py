"""Where both err, is it with the same answer? ``same_wrong_answer``.

It is a kappa over the items that both answered wrongly. Chance is how often the two give the same
wrong answer to different items of one stratum: a class, or in multiple choice a key and a number
of options. So favoured answers, positions and confused pairs add nothing. An answer that is off
the list counts like any other.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from errshape.data import Floats, Integers, Mask
from errshape.data.codes import pair_codes, places_in_groups
from errshape.likeness.answers import FOLDS, Answers
from errshape.likeness.measure import Batch, Compared
from errshape.likeness.pairs import Pairs, Side, once, ratio
from errshape.likeness.strata import within_strata
from errshape.likeness.tiles import Tiles
from errshape.uncertainty import IMAGES
from errshape.uncertainty.estimates import Estimates, average

FEWEST_JOINT_ERRORS = 10
# Chance comes from so many of a stratum's commonest wrong answers. Rarer ones hardly add to it.
COMMON_ANSWERS = 32


@dataclass(frozen=True, eq=False)
class WrongAnswers:
    """A row for each shared item and wrong answer: its stratum's common ones, then any others."""

    kept: Mask
    row: Integers
    """Of each kept entry."""
    item: Integers
    by_fold: Tiles
    common: Tiles
    """The rows of common answers, by stratum and answer."""
    stratum: Integers
    """Of each key of ``common``."""


def same_wrong_answer(batch: Batch) -> Compared:
    if not batch.paired_experiments:
        return Compared.undefined(batch, "no_shared_items")
    if batch.coded.answers == "options" and any(map(_options_vary, batch.paired_experiments)):
        return Compared.undefined(batch, "no_options")
    terms = [_terms(pairs) for pairs in batch.paired_experiments]
    beyond, same, both = map(average, zip(*(each for each, _ in terms), strict=True))
    used = np.isfinite([each[0].value for each, _ in terms])
    items, events, guessed = np.sum([sums * u for (_, sums), u in zip(terms, used, strict=True)], 0)
    by_chance = both - same + beyond
    room = ratio(by_chance.value, both.value)
    observed = ratio(same.value, both.value)
    # Few matches show little noise, so a value below chance gets the noise that chance would have.
    shortfall = np.maximum(ratio(1 - room, np.maximum(observed, ratio(1, events))), 1)
    # Even perfect agreement on n errors is unsure by about 1 / n.
    kappa = (beyond / by_chance).widened(np.sqrt(np.nan_to_num(shortfall, nan=1)))
    enough, open_ended = events >= FEWEST_JOINT_ERRORS, room > 1e-3
    kappa = kappa.at_least(ratio(1.5, events * room * open_ended) ** 2, IMAGES)
    columns = {
        "observed": observed,
        "expected": 1 - room,
        "guessing": np.where(guessed > 0, ratio(guessed, items), np.nan),
        "items": items.round(),
        "experiments": used.sum(axis=0),
    }
    reasons = {"no_shared_items": ~batch.paired, "few_joint_errors": ~enough}
    return Compared(kappa.where(enough & open_ended), reasons | {"one_wrong_answer": True}, columns)


@once
def agreement_by_fold(pairs: Pairs) -> tuple[Floats, Floats]:
    """The weight of the items with the same wrong answer, and the products of the residuals.

    A residual is a wrong answer less the observer's usual ones in that stratum. These tables are
    the largest, so the residuals take their place, and neither is kept.
    """
    rows, sides = wrong_answers(pairs.first.answers), (pairs.first, pairs.second)
    if not len(rows.item):
        return (np.zeros_like(pairs.by_fold(pairs.first.wrong, pairs.second.wrong)),) * 2
    tables = {side: _given(side, rows) for side in dict.fromkeys(sides)}
    same = rows.by_fold.products(tables[sides[0]], tables[sides[1]])
    for side, given in tables.items():
        errors = side.answers.items.by_stratum.sums(side.wrong)
        usual = ratio(rows.common.sums(given), errors[rows.stratum])
        for part in _in_parts(len(rows.common.key), given):
            given[part] -= side.wrong.take(rows.item[part], 0) * usual.take(
                rows.common.key[part], 0
            )
    return same, rows.by_fold.products(tables[sides[0]], tables[sides[1]])


def _options_vary(pairs: Pairs) -> bool:
    """Whether items with an unknown number of options seem to differ in it.

    Guesses agree more on those with few. The sign is a last position that is seldom the key.
    """
    items = pairs.items
    keys = np.bincount(items.truth[: items.shared][items.options[: items.shared] == 0], minlength=1)
    keys = keys[keys > 0.01 * keys.sum()]
    return len(keys) > 2 and bool(bdtr(keys[-1], keys.sum(), 1 / len(keys)) < 0.01)


def _terms(pairs: Pairs) -> tuple[list[Estimates], Floats]:
    """As shares of the items: agreement beyond chance, the same wrong answer, and both wrong.

    Then the items that both got wrong, the pairs of errors there, and what even guessing matches.
    """
    one, other = pairs.first, pairs.second
    answered = pairs.by_fold(one.answered, other.answered)
    joint = pairs.by_fold(one.wrong, other.wrong)
    same, products = agreement_by_fold(pairs)
    both = pairs.mean(joint, answered)
    beyond = within_strata(pairs, products, joint, (one.wrong, other.wrong)) * both
    defined = pairs.paired & np.isfinite(beyond.value)

    items = pairs.summed(joint.sum(axis=0))
    events = ratio(items**2, pairs.total(one.wrong**2, other.wrong**2))
    guess = ratio(1, pairs.items.options[:, None] - np.float32(1))
    guessed = pairs.total(one.wrong * guess, other.wrong) if guess.any() else 0 * items
    terms = [beyond, pairs.mean(same, answered), both]
    return [each.where(defined) for each in terms], np.array([items, events, guessed])


def _given(side: Side, rows: WrongAnswers) -> Floats:
    return side.table(rows.row, len(rows.item), rows.kept, side.answer_weights())


def _in_parts(rows: int, table: Floats) -> list[slice]:
    """A part at a time stays in the processor's cache."""
    size = 2**16 // table.shape[1] + 1
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def most_rows(answers: Answers, labels: int) -> int:
    """A bound on the rows of `wrong_answers`. With few labels, it spares listing them."""
    if labels <= COMMON_ANSWERS:
        return (labels - 1) * answers.items.shared
    return len(wrong_answers(answers).item)


@once
def wrong_answers(answers: Answers) -> WrongAnswers:
    items = answers.items
    kept = answers.wrong & (answers.item < items.shared)
    errors = np.flatnonzero(kept)
    cell, cell_item, cell_answer = pair_codes(answers.item[errors], answers.response[errors])
    kind, stratum, _ = pair_codes(items.stratum[cell_item], cell_answer)

    # Each answer's rank within its stratum, by the number of items that it was given to.
    rank = places_in_groups(stratum, np.lexsort((-np.bincount(kind), stratum)))
    widths = np.minimum(np.bincount(stratum, minlength=items.by_stratum.size), COMMON_ANSWERS)
    width = widths[items.by_stratum.key]
    start = np.cumsum(width) - width
    item = np.repeat(np.arange(items.shared), width)
    key = (np.cumsum(widths) - widths)[items.stratum[item]] + np.arange(len(item)) - start[item]

    is_common = rank[kind] < COMMON_ANSWERS
    # A rare answer needs a row only if it was given twice to its item.
    rare = ~is_common & (np.bincount(cell, np.ceil(answers.count[errors])) > 1)
    place = np.where(is_common, start[cell_item] + rank[kind], len(item) + np.cumsum(rare) - 1)
    row = np.zeros(len(kept), np.int32)
    row[errors] = place[cell]
    kept[errors] = (is_common | rare)[cell]
    item = np.append(item, cell_item[rare]).astype(np.int32)
    return WrongAnswers(
        kept=kept,
        row=row,
        item=item,
        by_fold=Tiles.of(items.fold[item], FOLDS),
        common=Tiles.of(key.astype(np.int32), widths.sum()),
        stratum=np.repeat(np.arange(len(widths)), widths),
    )
