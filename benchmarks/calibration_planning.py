"""The power that `plan` predicts, beside that of simulated studies.

Run it with ``python -m benchmarks.calibration_planning``.
"""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from errshape import Trials, compare_groups, plan
from errshape.parallel import stream


def _typical(rng, size):
    return rng.permutation(ndtri((np.arange(size) + 0.5) / size))


def _group(rng, name, traits, ease, accuracy):
    """Probit observers of four classes, who all see items of this ``ease``. Items are numbered."""
    truth = np.arange(len(ease)) % 4
    skill = 0.25 * traits[:, None] + 0.9 * ease.to_numpy()
    right = rng.random(skill.shape) < ndtr(ndtri(accuracy) * np.sqrt(1 + 0.25**2 + 0.9**2) + skill)
    subject, item = np.indices(skill.shape).reshape(2, -1)
    response = (truth[item] + ~right.ravel() * rng.integers(1, 4, len(item))) % 4
    keys = {"system": name, "subject": subject, "image": ease.index[item]}
    return pd.DataFrame(keys | {"truth": truth[item], "response": response})


def power(items, subjects, images, runs, difference=0.08):
    """The power that `plan` predicts for accuracy, and how often `compare_groups` shows it."""
    rng, shown = stream(0, "power", items, subjects, images), 0
    # The pilot has the population's spread, so that a miss is the method's and not the pilot's.
    pilot = Trials(_group(rng, "a", _typical(rng, 100), pd.Series(_typical(rng, 400)), 0.7))
    sizes = {"subjects": [subjects], "images_per_class": [images]}
    planned = plan(pilot, measure="accuracy", items=items, difference=difference, **sizes)
    for _ in range(runs):
        ease = pd.Series(rng.normal(size=8 * images))
        first, second = ease.iloc[: 4 * images], ease.iloc[4 * images :]
        second, traits = first if items == "shared" else second, rng.normal(size=(2, subjects))
        groups = [
            _group(rng, "a", traits[0], first, 0.7 + difference / 2),
            _group(rng, "b", traits[1], second, 0.7 - difference / 2),
        ]
        shown += compare_groups(Trials(pd.concat(groups)), "a", "b").table["p"][0] < 0.05
    return planned.table["power"].item(), shown / runs


if __name__ == "__main__":
    print("items subjects images predicted simulated")
    for design in product(["shared", "separate"], [5, 10, 20], [10, 40]):
        print(*design, *np.round(power(*design, runs=300), 2), flush=True)
