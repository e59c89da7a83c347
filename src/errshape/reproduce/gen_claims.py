"""What the paper states about the GEN data (sections 4.1, 4.2 and A4.1; Tables 1 and 2)."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from errshape.reproduce.claims import (
    Claim,
    claims_table,
    effect,
    judged,
    near,
    ordering,
    row_of,
    to_the_digit,
)
from errshape.reproduce.people_and_networks import HUMANS, MEASURES, NETWORKS
from errshape.stats import regress_by_group
from errshape.study.paper_tests import with_frontiers
from errshape.uncertainty import LEVEL

DISTORTION_TRAINED = "distortion-trained"
BASELINE = "baseline networks"
BASELINES = ["googlenet", "resnet152", "vgg19"]
GROUPS = {
    HUMANS: "Humans",
    "googlenet": "GoogLeNet",
    "resnet152": "ResNet-152",
    "vgg19": "VGG-19",
    DISTORTION_TRAINED: "Distortion-trained",
    "specialised": "Specialised",
    "all-noise": "All-noise",
}
OUTCOMES = {"auc": "auc", "slope": "slope", "log_curvature": "curvature"}

# Measure, networks: blocks, the networks' mean and standard error, the people's.
TABLE_1 = {
    ("asymmetry", NETWORKS): ("1,569 / 81", "1.220 ± 0.0047", "1.044 ± 0.0097"),
    ("pairs", NETWORKS): ("1,569 / 81", "64.16 ± 0.666", "85.41 ± 2.76"),
    ("pairs", BASELINE): ("243 / 81", "53.95 ± 1.45", "85.41 ± 2.76"),
    ("breadth", NETWORKS): ("1,569 / 81", "0.535 ± 0.0056", "0.712 ± 0.023"),
    ("strength", NETWORKS): ("1,569 / 81", "0.1409 ± 0.0049", "0.0422 ± 0.0022"),
}
RANK_SUM_P = {"pairs": "2.24e-11", "breadth": "2.24e-11", "strength": "6.55e-5"}
LEAST_PRINTED_P = 2.2e-16

# Blocks, percent collapsed, and the correlation with each outcome.
TABLE_2A = {
    HUMANS: ("81", "0.00", "0.29", "0.17", "-0.22"),
    "googlenet": ("81", "0.00", "-0.40", "-0.33", "0.43"),
    "resnet152": ("80", "1.23", "-0.39", "-0.46", "0.41"),
    "vgg19": ("80", "1.23", "-0.43", "-0.35", "0.48"),
    DISTORTION_TRAINED: ("1,182", "3.11", "-0.73", "-0.57", "0.72"),
    "specialised": ("53", "0.00", "0.37", "0.18", "-0.31"),
    "all-noise": ("53", "0.00", "0.32", "0.22", "-0.36"),
}
CORRELATION_WITHIN = 0.02

# The slope less the people's, with its p, for each outcome.
TABLE_2B = {
    "googlenet": ((2.67, 0.34), (0.91, 0.29), (-0.87, 0.62)),
    "resnet152": ((-0.69, 0.74), (0.36, 0.58), (-0.48, 0.71)),
    "vgg19": ((-1.36, 0.57), (-0.35, 0.63), (0.61, 0.68)),
    DISTORTION_TRAINED: ((-7.89, 1.27e-7), (-1.21, 0.0085), (3.96, 1.97e-5)),
    "specialised": ((-4.77, 0.014), (-1.22, 0.0418), (3.40, 0.0049)),
    "all-noise": ((-3.55, 0.055), (-0.83, 0.142), (2.56, 0.0256)),
}
CONTROLLED_SLOPES = {
    ("auc", DISTORTION_TRAINED): (1.02, 6.0e-18),
    ("auc", HUMANS): (-0.89, 0.064),
    ("slope", DISTORTION_TRAINED): (0.07, 0.46),
    ("slope", "specialised"): (-0.79, 0.044),
}
CONTROLLED_ACCURACY = (-4.22, 9.04e-14)

OTHER_FITS = (
    "These values rest on fitted costs. The paper's fits are not published, and come from an "
    "iterative procedure; ours are solved to their optimality conditions. That the two differ is "
    "the likely cause, and cannot be confirmed without the paper's fits."
)
EXACT_FRONTIER = (
    "On an exact frontier the slope at inverse temperature lambda is -lambda / ln 2, so no slope "
    "is positive, and slope and curvature depend on the grid of lambda and on which short "
    "segments are dropped. The paper gives neither exactly, and its positive slopes and "
    "curvatures near 1e9 show numerical error in its frontiers."
)
CAUSES = {"auc": OTHER_FITS, "slope": EXACT_FRONTIER, "log_curvature": EXACT_FRONTIER}

Tables = Mapping[str, pd.DataFrame]


def gen_claims(blocks: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    return claims_table(
        [
            ("Table 1", _claims_of_table_1(tables["pooled_tests"])),
            ("Section 4.1", _tests(tables["pooled_tests"], tables["group_tests"])),
            ("Table 2A", _claims_of_table_2a(tables["groups"], tables["correlations"])),
            ("Table 2B", _table_2b(blocks, tables["regressions"])),
            ("Section 4.2", _controlled(tables["regressions"])),
            ("Figure 3, A4.1", _extremes(blocks)),
        ]
    )


def _claims_of_table_1(tests: pd.DataFrame) -> Iterator[Claim]:
    for (measure, group), (blocks, networks, humans) in TABLE_1.items():
        test, name = row_of(tests, measure=measure, group=group), MEASURES[measure]
        if measure == "pairs":
            yield to_the_digit(f"Blocks of {group} / humans", blocks, *test[["n", "reference_n"]])
        yield to_the_digit(f"{name}, {group}", networks, *test[["mean", "se"]])
        if group == NETWORKS:
            people = test[["reference_mean", "reference_se"]]
            yield to_the_digit(f"{name}, humans", humans, *people)


def _tests(pooled: pd.DataFrame, by_group: pd.DataFrame) -> Iterator[Claim]:
    for measure, published in RANK_SUM_P.items():
        p = row_of(pooled, measure=measure, group=NETWORKS)["p"]
        yield to_the_digit(f"{MEASURES[measure]}, {NETWORKS}: rank-sum p", published, p)
    for measure, group, side in [("asymmetry", NETWORKS, "higher"), ("pairs", BASELINE, "lower")]:
        test = row_of(pooled, measure=measure, group=group)
        name = f"{MEASURES[measure]}, {group} against humans"
        yield ordering(name, side, test, level=LEAST_PRINTED_P, by="p")
    for measure, sides in [
        ("asymmetry", ["higher"] * 4 + ["no different"] * 2),
        ("mean_diagonal", ["no different"] * 4 + ["higher"] * 2),
    ]:
        for group, side in zip(TABLE_2B, sides, strict=True):
            test = row_of(by_group, measure=measure, group=group)
            yield ordering(f"{MEASURES[measure]}, {GROUPS[group]} against humans", side, test)


def _claims_of_table_2a(groups: pd.DataFrame, correlations: pd.DataFrame) -> Iterator[Claim]:
    for group, (blocks, collapsed, *_) in TABLE_2A.items():
        counts = row_of(groups, group=group)[["kept", "percent_collapsed"]]
        name = f"Blocks kept and collapsed, {GROUPS[group]}"
        yield to_the_digit(name, f"{blocks} and {collapsed}%", *counts)
    for column, (outcome, word) in enumerate(OUTCOMES.items(), 2):
        for group, published in TABLE_2A.items():
            rho = row_of(correlations, outcome=outcome, group=group)["rho"]
            name = f"Correlation of asymmetry with {word}, {GROUPS[group]}"
            claim = near(name, published[column], rho, CORRELATION_WITHIN, signed=True)
            yield claim.because(CAUSES[outcome])


def _table_2b(blocks: pd.DataFrame, regressions: pd.DataFrame) -> Iterator[Claim]:
    causes = CAUSES | {"slope": _on_a_log_scale(blocks)}
    for column, (outcome, word) in enumerate(OUTCOMES.items()):
        for group, published in TABLE_2B.items():
            keys = {"model": "demeaned", "outcome": outcome, "term": "difference", "group": group}
            found = row_of(regressions, **keys)[["estimate", "p"]]
            name = f"Effect of asymmetry on {word}, {GROUPS[group]} less humans"
            yield effect(name, published[column], *found).because(causes[outcome])


def _on_a_log_scale(blocks: pd.DataFrame) -> str:
    """A lead on why the paper's effects on slope are so much smaller. No verdict uses it."""
    blocks = with_frontiers(blocks)
    logged = blocks.assign(slope=-np.log10(-blocks["slope"].where(blocks["slope"] < 0)))
    fit = regress_by_group(logged, "slope", reference=HUMANS)
    estimate = row_of(fit, term="difference", group=DISTORTION_TRAINED)["estimate"]
    if math.isnan(estimate):
        return EXACT_FRONTIER
    return (
        "The slope depends on the grid of inverse temperatures, which the paper does not give "
        "exactly. It may also have put the slope on a log scale, though it does not say so: with "
        f"-log10(-slope) as the outcome, the distortion-trained difference is {estimate:.2f}."
    )


def _controlled(regressions: pd.DataFrame) -> Iterator[Claim]:
    fits = regressions[regressions["model"] == "accuracy_controlled"]
    for (outcome, group), published in CONTROLLED_SLOPES.items():
        found = row_of(fits, outcome=outcome, term="slope", group=group)[["estimate", "p"]]
        name = f"Effect of asymmetry on {OUTCOMES[outcome]} at equal accuracy, {GROUPS[group]}"
        yield effect(name, published, *found).because(CAUSES[outcome])
    found = row_of(fits, outcome="log_curvature", term="accuracy")[["estimate", "p"]]
    claim = effect("Effect of accuracy on curvature", CONTROLLED_ACCURACY, *found)
    yield claim.because(EXACT_FRONTIER)

    for outcome, term, groups, whom, least in [
        ("auc", "slope", BASELINES, "the baseline networks", 0.14),
        ("slope", "slope", BASELINES, "the baseline networks", 0.25),
        ("log_curvature", "slope", [HUMANS], "humans", 0.153),
        ("log_curvature", "difference", list(TABLE_2B), "any group less humans", 0.251),
    ]:
        p = np.min([row_of(fits, outcome=outcome, term=term, group=name)["p"] for name in groups])
        yield judged(
            f"No effect of asymmetry on {OUTCOMES[outcome]} at equal accuracy, {whom}",
            f"least p = {least}",
            "" if math.isnan(p) else f"least p = {p:.2g}",
            f"p at least {LEVEL}",
            met=p >= LEVEL,
        ).because(CAUSES[outcome])


def _extremes(blocks: pd.DataFrame) -> Iterator[Claim]:
    rising = (blocks["slope"] > 0).sum()
    claim = to_the_digit("Blocks with a positive slope", "25 of 1,650", rising, len(blocks))
    yield claim.because(EXACT_FRONTIER)
    ends = with_frontiers(blocks)["curvature"].agg(["min", "max"])
    yield to_the_digit("Range of the curvature", "8.6 to 3.5e9", *ends).because(EXACT_FRONTIER)
