"""How often the gate of `errshape diff` decides wrongly, for a simulated model at its limit.

python -m benchmarks.calibration_changes [RUNS]
"""

import sys

import numpy as np
import pandas as pd

from errshape.changes.sample_size import items_needed
from tests.changes.worlds import World

CLASS = "max_class_drop"
WORLDS = {
    "100 items, none fixed": World(100, 0.01),
    "400 items, none fixed": World(400, 0.01),
    "1,000 items": World(1000, 0.01, 0.04),
    "20,000 items": World(20_000, 0.01, 0.04),
    "each of 10 classes at the limit": World(5000, 0.05, 0.03, CLASS),
    "each of 1,000 classes at the limit": World(50_000, 0.1, 0.03, CLASS, classes=1000),
    "the same, none fixed": World(50_000, 0.02, 0, CLASS, classes=1000),
    "one of 1,000 classes at the limit": World(50_000, 0.2, 0.002, CLASS, classes=1000, rare=50),
    "a rare class of 8 items": World(5000, 0.2, 0.01, CLASS, rare=8),
    "a rare class of 30 items": World(5000, 0.15, 0.01, CLASS, rare=30),
    "each of 20 slices at the limit": World(5000, 0.05, 0.03, "max_slice_drop"),
    "share of changed answers": World(1000, 0.05, 0.02, "max_changed"),
    "100 clusters that break whole": World(1000, 0.01, cluster=(10,)),
    "20 clusters": World(1000, 0.05, 0.1, cluster=(50,), together=0.3),
    "500 unequal clusters": World(5000, 0.02, 0.04, cluster=(1, 2, 5, 32), together=0.7),
    "the same, not declared": World(
        5000, 0.02, 0.04, cluster=(1, 2, 5, 32), together=0.7, declared=False
    ),
    "clusters, each class at the limit": World(6000, 0.05, 0.03, CLASS, 3, cluster=(15,)),
    "clusters, share of changed answers": World(2000, 0.05, 0.02, "max_changed", cluster=(10,)),
    "3 seeds a side": World(2000, 0.01, 0.01, seeds=(3, 3), seed_spread=0.1),
    "3 seeds a side that vary little": World(2000, 0.01, 0.002, seeds=(3, 3), seed_spread=0.015),
    "10 seeds a side": World(2000, 0.01, 0.01, seeds=(10, 10), seed_spread=0.04),
    "5 old seeds and one new run": World(2000, 0.01, 0.01, seeds=(5, 1), seed_spread=0.1),
}


def at_the_limit(runs):
    """The designs with 1,000 classes get two fifths of the runs."""
    rows = {
        name: world.statuses(runs * 2 // 5 if world.classes == 1000 else runs)
        for name, world in WORLDS.items()
    }
    table = 100 * pd.DataFrame(rows).T.rename(columns="status {}".format)
    return table.rename_axis("design").reset_index()


def power(runs):
    """How often an unchanged model passes, with as many items as `items_needed` asks for."""
    rows = []
    for limit, discordant in ((0.01, 0.005), (0.01, 0.05), (0.03, 0.2)):
        items = int(items_needed(limit, discordant))
        passes = World(items, limit, discordant / 2).statuses(runs, drop=0)[0]
        rows.append([str(limit), str(discordant), str(items), 100 * passes])
    return pd.DataFrame(rows, columns=["limit", "discordant", "items", "status 0"])


def false_alarms(runs):
    """How often anything is said to have changed, where nothing truly did."""
    rows = {}
    for name in (
        "1,000 items",
        "each of 1,000 classes at the limit",
        "500 unequal clusters",
        "3 seeds a side",
    ):
        rng = np.random.default_rng(1)
        tables = [WORLDS[name].diff(rng, drop=0).changes for _ in range(runs)]
        shown = [set(table["kind"][table["q"] < 0.05]) for table in tables]
        kinds = ("accuracy", "class", "confusion")
        rows[name.removesuffix(" at the limit")] = {
            k: 100 * np.mean([k in s for s in shown]) for k in kinds
        }
    return pd.DataFrame(rows).T.rename_axis("design").reset_index()


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 500
    for study, fifths in ((at_the_limit, 5), (power, 4), (false_alarms, 2)):
        print(study(runs * fifths // 5).round(1).to_string(index=False), flush=True)
