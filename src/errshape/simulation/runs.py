"""One run: draw costs, sample trials from their optimal channel, refit, and measure."""

import math
from typing import Any, NamedTuple

import numpy as np

from errshape.asymmetries import asymmetry
from errshape.data import Confusion, Floats, label_text
from errshape.errors import ConvergenceError
from errshape.parallel import stream
from errshape.ratedistortion import Prior, fit_cost, frontier, operating_point, optimal_channel
from errshape.simulation.generators import CostGenerator
from errshape.simulation.grid import Run

PAIR_THRESHOLD = 1e-6
"""The paper's threshold for an asymmetric pair in its simulation."""
RECOVERED_ABOVE = 0.2
# The solver leaves about this much on costs that are equal at the optimum.
CONSTANT_WITHIN = 1e-5

SIGNATURES = ["auc", "slope", "curvature", "slope_weighted", "curvature_weighted"]
_ASYMMETRIES = ["asymmetry", "breadth", "strength"]
RUN_COLUMNS = [
    *Run._fields,
    *["mean_diagonal", *_ASYMMETRIES, "smoothed_asymmetry"],
    *(f"channel_{name}" for name in ["mean_diagonal", *_ASYMMETRIES]),
    *(f"{cost}_{name}" for cost in ["true", "fitted"] for name in [*SIGNATURES, "operating_slope"]),
    *["log_posterior", "symmetric_recovery", "antisymmetric_recovery"],
    *["collapsed", "recovered", "note"],
]


class Draw(NamedTuple):
    """What a run drew: its true costs, their optimal channel, and the trials sampled from it."""

    cost: Floats
    channel: Confusion
    counts: Confusion


def draw_run(run: Run, generator: CostGenerator, seed: int) -> Draw:
    rng = stream(seed, *map(label_text, run))
    cost = generator.draw(run.structure, run.antisymmetry, rng=rng)
    channel = optimal_channel(cost, inverse_temperature=run.inverse_temperature).channel
    return Draw(cost, Confusion(channel), Confusion(rng.multinomial(run.trials_per_class, channel)))


def measure_run(
    run: Run, *, generator: CostGenerator, prior: Prior | None, seed: int
) -> dict[str, Any]:
    """The run's row. One whose solver fails keeps what was measured until then, and the reason."""
    row: dict[str, Any] = run._asdict() | {"collapsed": False, "recovered": False}
    notes: list[str] = []
    try:
        cost, channel, counts = draw_run(run, generator, seed)
        sampled = asymmetry(counts, threshold=PAIR_THRESHOLD)
        exact = asymmetry(channel, threshold=PAIR_THRESHOLD)
        for prefix, matrix, found in [("", counts, sampled), ("channel_", channel, exact)]:
            row[f"{prefix}mean_diagonal"] = matrix.mean_diagonal
            row |= {prefix + name: getattr(found, name) for name in _ASYMMETRIES}
        row["smoothed_asymmetry"] = asymmetry(counts.counts + 1).asymmetry
        row["collapsed"] = sampled.collapsed
        notes += [sampled.note, exact.note and f"channel: {exact.note}"]
        row |= _geometry("true", cost, counts, notes)

        fit = fit_cost(counts, prior=prior)
        # The fit absorbs the inverse temperature; take it out to compare like with like.
        fitted = fit.cost / run.inverse_temperature
        row["log_posterior"] = fit.log_posterior
        for part, sign in [("symmetric", 1), ("antisymmetric", -1)]:
            row[f"{part}_recovery"] = _agreement(cost + sign * cost.T, fit.cost + sign * fit.cost.T)
            if math.isnan(row[f"{part}_recovery"]):
                notes.append(f"the true or the fitted {part} part is constant")
        row["recovered"] = row["symmetric_recovery"] > RECOVERED_ABOVE
        row |= _geometry("fitted", fitted, counts, notes)
    except ConvergenceError as error:
        notes.append(str(error))
    return row | {"note": "; ".join(filter(None, notes))}


def _geometry(kind: str, cost: Floats, counts: Confusion, notes: list[str]) -> dict[str, float]:
    curve, point = frontier(cost), operating_point(cost, counts)
    notes += [f"{kind} costs: {note}" for note in (curve.note, point.note) if note]
    signatures = {f"{kind}_{name}": getattr(curve, name) for name in SIGNATURES}
    return signatures | {f"{kind}_operating_slope": point.slope}


def _agreement(true: Floats, fitted: Floats) -> float:
    """Pearson's correlation off the diagonal, which the classes' order does not affect."""
    errors = ~np.eye(len(true), dtype=bool)
    if min(np.ptp(true[errors]), np.ptp(fitted[errors])) < CONSTANT_WITHIN:
        return math.nan
    return float(np.corrcoef(true[errors], fitted[errors])[0, 1])
