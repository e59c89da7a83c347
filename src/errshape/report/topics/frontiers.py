"""The rate-distortion frontiers, their signatures, and how those depend on the prior."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from errshape.data import Floats
from errshape.ratedistortion import Prior
from errshape.registry import BLAHUT, SIMS
from errshape.report.document import Item, Plot
from errshape.report.figures.estimates import auc_by_prior
from errshape.report.figures.geometry import frontiers, signatures_against_asymmetry
from errshape.report.style import Look
from errshape.report.topics import PAPERS, Answers, Topic
from errshape.report.view import View
from errshape.report.wording import counted, fixed, joined, percent
from errshape.study.paper_tests import with_frontiers

FEWEST_POINTS = 4


def _answers(view: View) -> Answers:
    yield "Frontier area", _against_accuracy(view)


def _items(view: View) -> list[Item]:
    return [*_frontiers(view), *_against_asymmetry(view), *_sensitivity(view)]


def _against_accuracy(view: View) -> str:
    """That the area follows accuracy, where it does."""
    rows = view.verdicts("auc")
    if not (rows["code"] == "follows_accuracy").any():
        return ""
    rho = fixed(rows["value"].iloc[0])
    return f"Over these blocks, the frontier area's rank correlation with accuracy is {rho}."


def _median_frontiers(view: View) -> list[tuple[Look, Floats, Floats]]:
    """Each group's median distortion and rate at each inverse temperature."""
    points: dict[str, list[tuple[Floats, Floats]]] = {name: [] for name in view.groups}
    for group, arrays in zip(view.blocks["group"], view.results.arrays, strict=True):
        if arrays.frontier is not None:
            points[group].append((arrays.frontier.distortion, arrays.frontier.rate))
    medians = {name: np.median(each, axis=0) for name, each in points.items() if each}
    return [(view.looks[name], distortion, rate) for name, (distortion, rate) in medians.items()]


def _frontiers(view: View) -> list[Item]:
    curves = _median_frontiers(view)
    return [Plot.for_request("frontiers", partial(frontiers, curves))] if curves else []


def _against_asymmetry(view: View) -> list[Item]:
    if (blocks := view.table("blocks", "auc")) is None:
        return []
    figure = partial(signatures_against_asymmetry, blocks, view.looks)
    enough = len(with_frontiers(blocks)) >= FEWEST_POINTS
    return [Plot.for_request("signatures-asymmetry", figure)] * enough


def _sensitivity(view: View) -> list[Item]:
    if (table := view.table("sensitivity", "auc_change")) is None:
        return []
    table = table.assign(group=table["system"].map(view.group_of))
    changes = table["auc_change"].abs().groupby([table["rate"], table["factor"]]).median()
    rate, factor = changes.idxmax()
    caption = (
        "Every block was fitted again with one rate of the prior changed. Markers are medians over "
        "blocks, and bars span their middle half. The area moves most, by "
        f"{percent(changes.max())} at the median, when the {rate} rate is scaled by {factor:g}."
    )
    figure = partial(auc_by_prior, table, view.looks)
    return [Plot("prior-sensitivity", figure, "Sensitivity to the prior", caption)]


def _methods(view: View) -> Iterator[str]:
    if (fitted := view.table("blocks", "log_posterior")) is None:
        return
    prior = Prior(**view.options["prior"])
    rates = [prior.rates(classes)[0] for classes in fitted["classes"].unique()]
    symmetric = " to ".join(dict.fromkeys([f"{min(rates):.3g}", f"{max(rates):.3g}"]))
    each = f" to each of {len(fitted):,} blocks" if len(fitted) > 1 else ""
    yield (
        f"A cost matrix was fitted{each} by maximum a posteriori estimation under the "
        f"rate-distortion-optimal channel ({SIMS.label}), with exponential priors of rate "
        f"{symmetric} on symmetric, {prior.asymmetric:g} on asymmetric and {prior.diagonal:g} on "
        "diagonal costs."
    )
    if curves := [block.frontier for block in view.results.arrays if block.frontier is not None]:
        grid = curves[0].inverse_temperature
        gap = 10.0 ** math.ceil(math.log10(max(1e-9, *(curve.gap.max() for curve in curves))))
        yield (
            f"Frontiers were traced at {len(grid)} inverse temperatures from {grid[0]:g} to "
            f"{grid[-1]:g}, each point certified to {gap:g} nats ({BLAHUT.label}), and summarised "
            "by their area and by the median (slope) and variance (curvature) of their segments' "
            "slopes."
        )
    if view.table("blocks", "auc_low") is not None:
        refits = counted(view.options["refits"], "refit")
        yield f"Intervals for the area come from {refits} of resampled trials."
    if (varied := view.table("sensitivity")) is not None:
        factors = joined(f"{factor:g}" for factor in varied["factor"].unique())
        yield f"Each fit was repeated with each rate of the prior multiplied by {factors}."


TOPIC = Topic(answers=_answers, section=PAPERS, items=_items, methods=_methods)
