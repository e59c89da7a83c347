"""The blocks table: each block's counts, asymmetry, cost fit and frontier."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from errshape.asymmetries import asymmetry
from errshape.data import Block, Confusion, listed
from errshape.errors import ErrshapeError
from errshape.parallel import Workers
from errshape.ratedistortion import Prior, fit_cost, frontier, operating_point, prepare
from errshape.results import BlockResult
from errshape.study.step import Findings, Omission, Study, joined_notes
from errshape.study.support import NO_FIT, why_no_fit

SIGNATURES = ["auc", "slope", "curvature", "slope_weighted", "curvature_weighted"]
COLUMNS = [
    "mean_diagonal",
    *["asymmetry", "pairs", "breadth", "strength", "collapsed"],
    *["log_posterior", *SIGNATURES],
    *["operating_rate", "operating_distortion", "operating_slope"],
]
NOTABLE_OFF_LIST = 0.05
FEW_CLASSES = 24
"""With no more, a fit spends half its time in Python, and threads would wait for one another."""

Row = dict[str, Any]


def measure_blocks(study: Study, *, fit_costs: bool = True) -> Findings:
    """The table ``blocks``, and each block's arrays. One that fails keeps its row, with a note."""
    blocks = study.blocks
    fitted = [block for block in blocks if fit_costs and not why_no_fit(block)]
    if fitted:
        prepare(study.workers)
    # The solver releases the GIL, so threads serve, and no other process has to load it.
    jobs = study.workers.jobs if any(block.classes > FEW_CLASSES for block in fitted) else 1
    answers = replace(study.workers, jobs=jobs, threads_only=True).map(
        partial(_fit_block, prior=study.settings.prior),
        [block.confusion for block in fitted if block.confusion is not None],
        stage="Fitting costs",
    )
    fits = dict(zip(fitted, answers, strict=True))

    rows, arrays = [], {}
    for block in blocks:
        unfitted = ({"note": NO_FIT.get(why_no_fit(block), "")}, BlockResult(block.confusion))
        signatures, arrays[block] = fits.get(block, unfitted)
        parts = [_counts(block), _asymmetry(block), signatures]
        row = {name: value for part in parts for name, value in part.items()}
        rows.append(row | {"note": joined_notes(*(part.get("note", "") for part in parts))})
    columns = [*list(_counts(blocks[0]))[:-2], *COLUMNS, "reason", "note"]
    types = dict.fromkeys(COLUMNS, "float64") | {"collapsed": "boolean"}
    reasons = dict.fromkeys(filter(None, map(why_no_fit, blocks)))
    omitted = [Omission("cost fit and frontier", NO_FIT[reason]) for reason in reasons]
    return Findings({"blocks": pd.DataFrame(rows, blocks, columns).astype(types)}, omitted, arrays)


def block_table(blocks: list[Block], workers: Workers | None = None) -> pd.DataFrame:
    """The table of `measure_blocks` alone, under the default settings and with numbered rows."""
    study = Study(blocks, workers=workers or Workers())
    return measure_blocks(study).tables["blocks"].reset_index(drop=True)


def _counts(block: Block) -> Row:
    trials, off_list = block.trials, block.off_list
    commonest = next(iter(off_list), "")
    tallies = {
        "trials": trials,
        "counted": float(block.count @ block.counted),
        "unanswered": block.unanswered,
        "off_list": float(sum(off_list.values())),
    }
    notes = []
    has_matrix = block.classes >= 2 and not block.two_choice
    if has_matrix and block.absent:
        notes.append(f"no counted trial of {listed(block.absent)}, left out of the matrix")
    if has_matrix and block.missed and (missed := block.count[block.is_missed].sum()):
        notes.append(f"answers outside the matrix, whose class it lacks by chance: {missed:,.0f}")
    if tallies["off_list"] > NOTABLE_OFF_LIST * trials:
        notes.append(
            f"{tallies['off_list'] / trials:.0%} of responses have no row (mostly '{commonest}'), "
            "and asymmetry and the cost fit do not see them"
        )
    return {
        "experiment": block.experiment,
        "condition": block.condition,
        "system": block.system,
        "group": block.group,
        "classes": block.classes,
        **(dict.fromkeys(tallies, math.nan) if block.unweighted else tallies),
        "top_off_list": commonest,
        "accuracy": block.correct / trials if trials and not block.unweighted else math.nan,
        "reason": why_no_fit(block),
        "note": joined_notes(*notes),
    }


def _asymmetry(block: Block) -> Row:
    if block.confusion is None:
        return {}
    row = {"mean_diagonal": block.confusion.mean_diagonal}
    return row if block.two_choice else row | asymmetry(block.confusion).to_dict()


def _fit_block(confusion: Confusion, prior: Prior) -> tuple[Row, BlockResult]:
    row: Row = {}
    fit = curve = None
    notes = []
    try:
        fit = fit_cost(confusion, prior=prior)
        row["log_posterior"] = fit.log_posterior
        notes.append(fit.note)
        curve = frontier(fit)
        row |= {name: getattr(curve, name) for name in SIGNATURES}
        notes.append(curve.note)
        point = operating_point(fit, confusion)
        row |= {f"operating_{name}": value for name, value in point.to_dict().items()}
        notes.append(point.note)
    except (ErrshapeError, MemoryError) as error:
        missing = "cost fit" if fit is None else "frontier" if curve is None else "operating point"
        notes.append(f"no {missing}: {str(error).rstrip('.') or 'out of memory'}")
    return row | {"note": joined_notes(*notes)}, BlockResult(confusion, fit, curve)
