"""Which class pairs are confused more one way than the other."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaln, ndtr

from errshape.asymmetries.cells import Cells
from errshape.data import Floats
from errshape.data.codes import distinct_rows
from errshape.uncertainty import benjamini_hochberg

PAIR_COLUMNS = {
    "truth": "str",
    "response": "str",
    "forward": float,
    "backward": float,
    "forward_rate": float,
    "backward_rate": float,
    "p": float,
    "q": float,
}
# Beyond this many possible tables, Fisher's test is replaced by its normal limit.
MOST_TABLES = 10_000


def pair_table(cells: Cells, *, tested: bool = True) -> dict[str, NDArray]:
    """The columns of a row for each pair with errors, by ``block`` and then by p.

    The direction with the higher rate comes first, and ``q`` is within the block.
    """
    rates, labels = cells.proportions, np.array(cells.sample.labels, object)
    lead = np.arange(cells.pairs) + cells.pairs * (rates[cells.backward] > rates[cells.forward])
    p = _pair_p(cells) if tested else np.full(cells.pairs, np.nan)
    block = cells.block[cells.forward]
    order = np.lexsort((rates[cells.reverse[lead]] - rates[lead], p, block))
    lead, back, p = lead[order], cells.reverse[lead[order]], p[order]
    return {
        "block": block,
        "truth": labels[cells.row[lead]],
        "response": labels[cells.column[lead]],
        "forward": cells.counts[lead],
        "backward": cells.counts[back],
        "forward_rate": rates[lead],
        "backward_rate": rates[back],
        "p": p,
        "q": benjamini_hochberg(p, block),
    }


def _pair_p(cells: Cells) -> Floats:
    """Fisher's test; where images repeat, on counts shrunk by the pair's design effect."""
    counts = cells.counts[cells.errors].reshape(2, -1)
    totals = cells.totals[cells.errors].reshape(2, -1)
    if cells.sample.repeats:
        fit = cells.symmetric[cells.forward]
        scatter = cells.scatter(cells.symmetric)[cells.errors].reshape(2, -1).sum(axis=0)
        binomial = totals.sum(axis=0) * fit * (1 - fit)
        effect = np.maximum(scatter / np.where(binomial > 0, binomial, 1), 1)
        effect[~cells.sample.repeats_by_block[cells.block[cells.forward]]] = 1
        counts, totals = counts / effect, totals / effect
    # Small counts recur, within a block and between blocks, so each table is tested once.
    tables = np.round([*counts, *totals])
    which, first = distinct_rows(*(pd.factorize(each)[0] for each in tables))
    return fisher_exact(tables[:2, first], tables[2:, first])[which]


def fisher_exact(counts: Floats, totals: Floats) -> Floats:
    """Two-sided p for each column of two counts out of two totals, both of shape (2, tests)."""
    (first, second), errors = totals, counts.sum(axis=0)
    least, most = np.maximum(errors - second, 0), np.minimum(errors, first)
    p = np.empty(len(errors))

    small = most - least < MOST_TABLES
    tables = (most - least + 1)[small].astype(np.intp)
    starts, test = np.cumsum(tables) - tables, np.repeat(np.flatnonzero(small), tables)
    x = least[test] + np.arange(len(test)) - np.repeat(starts, tables)
    y = errors[test] - x
    log = -gammaln(np.array([x, first[test] - x, y, second[test] - y]) + 1).sum(axis=0)
    observed = np.repeat(log[starts + (counts[0] - least)[small].astype(np.intp)], tables)
    chance = np.exp(log - np.repeat(np.maximum.reduceat(log, starts), tables))
    as_rare = chance * (log <= observed + 1e-7)
    p[small] = np.add.reduceat(as_rare, starts) / np.add.reduceat(chance, starts)

    if not small.all():
        first, second, errors = first[~small], second[~small], errors[~small]
        share, rate = first / (first + second), errors / (first + second)
        gap = np.abs(counts[0, ~small] - errors * share) - 0.5
        p[~small] = 2 * ndtr(-gap / np.sqrt(errors * (1 - rate) * share * (1 - share)))
    return np.minimum(p, 1)
