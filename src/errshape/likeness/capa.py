"""CAPA, the chance-adjusted probabilistic agreement of Goel et al. (2025).

It is a kappa on giving the same answer, right or wrong. By chance two systems with accuracies p and
q agree on p q + (1 - p) (1 - q) / (options - 1) of the items, as if wrong answers were spread
evenly. With probabilities, agreement is the chance that two draws from them are the same.
"""

import numpy as np

from errshape.likeness.measure import Batch, Compared
from errshape.likeness.pairs import Pairs
from errshape.likeness.wrong_answers import agreement_by_fold
from errshape.uncertainty.estimates import Estimates, average


def capa(batch: Batch) -> Compared:
    if batch.coded.answers in ("text", "marks"):
        return Compared.undefined(batch, "no_options")
    if not batch.paired_experiments:
        return Compared.undefined(batch, "no_shared_items")
    kappas, items = zip(*map(_kappa, batch.paired_experiments), strict=True)
    used = np.isfinite([kappa.value for kappa in kappas])
    columns = {"items": (used * np.array(items)).sum(axis=0).round(), "experiments": used.sum(0)}
    return Compared(
        average(kappas), {"no_shared_items": ~batch.paired, "few_errors": True}, columns
    )


def _kappa(pairs: Pairs) -> tuple[Estimates, np.ndarray]:
    one, other, items = pairs.first, pairs.second, pairs.items
    right, their_right = one.answered - one.wrong, other.answered - other.wrong
    options = np.where(items.options > 0, items.options, np.count_nonzero(np.bincount(items.truth)))
    guess = 1 / (np.maximum(options[:, None], 2) - 1)

    both = pairs.by_fold(one.answered, other.answered)
    observed = pairs.mean(pairs.by_fold(right, their_right) + agreement_by_fold(pairs)[0], both)
    p = pairs.mean(pairs.by_fold(right, other.answered), both)
    q = pairs.mean(pairs.by_fold(one.answered, their_right), both)
    lucky = pairs.mean(pairs.by_fold(one.answered * guess, other.answered), both)
    expected = p * q + (1 - p) * (1 - q) * lucky
    kappa = (observed - expected) / (1 - expected)
    shared = np.where(pairs.itself, pairs.shared_items, pairs.summed(both.sum(axis=0)))
    return kappa.where(pairs.paired), shared
