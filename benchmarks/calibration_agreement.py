"""Calibration of error consistency in thin, crowd and unequal designs, by seeded simulation."""

import pandas as pd

from errshape import error_consistency
from errshape.data import Trials
from errshape.parallel import stream
from tests.crowds import Design

LIKENESS = {"unrelated": 0.0, "alike": 0.9}
"""The correlation of a network's image difficulties with the people's."""
DESIGNS = {
    "1 person, 160 images": Design(160, 1, 160),
    "10 people, 160 images": Design(160, 10, 160),
    "10 people, 160 images, 92% right": Design(160, 10, 160, skill=2),
    "1 person, 10 conditions of 32 images": Design(320, 1, 320, conditions=10),
    "30 people, 10 conditions, 3 trials each": Design(1000, 30, 30, conditions=10),
    "30 people, 300 of 1,000 images": Design(1000, 30, 300),
    "1,000 people, 20 of 1,000 images": Design(1000, 1000, 20),
    "1,000 people, 20 of 1,000 images, 92% right": Design(1000, 1000, 20, skill=2),
    "4 people, classes of 500 down to 10 images": Design(2136, 4, 2136, unequal=True),
}


def calibration(name: str, runs: int) -> pd.DataFrame:
    """For each comparison: its target, the mean value, and how often the interval held that."""
    design, rows = DESIGNS[name], []
    for kind, likeness in LIKENESS.items():
        target, ceiling = design.targets(likeness)
        for run in range(runs):
            trials = Trials(design.sample(stream(0, name, run), likeness))
            found = error_consistency(trials, "people").to_dict()
            rows.append(found | {"kind": kind, "target": target if likeness else 0.0})
            if likeness and design.people > 2:
                found = error_consistency(trials, system="people").to_dict()
                rows.append(found | {"kind": "among people", "target": ceiling})
    table = pd.DataFrame(rows).dropna(subset="low")
    table = table.assign(
        coverage=table["target"].between(table["low"], table["high"]),
        width=table["high"] - table["low"],
    )
    means = {column: (column, "mean") for column in ("target", "value", "coverage", "width")}
    return table.groupby("kind", sort=False).agg(
        shown=("low", "size"), sd=("value", "std"), **means
    )
