"""Small simulated studies that between them give every table of `analyze`, and every column."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from errshape import analyze
from tests.report.studies import simulated_trials

QUICK = {"draws": 19, "splits": 2, "jobs": 1}


def _pools():
    """Subjects in two experiments of three levels, on a scale, with most options."""
    first = simulated_trials(subjects=4, images=12, conditions="123", classes=tuple("123456"))
    trials = pd.concat([first.assign(experiment="a"), first.query("condition != '3'")])
    trials = trials.fillna({"experiment": "b"}).assign(category=lambda rows: rows["truth"] > "3")
    images = trials["image"].unique()
    return analyze(
        trials,
        ordered=True,
        phases="1,2",
        attributes=pd.DataFrame({"image": images, "size": range(len(images))}),
        grains={"odd": {str(n): str(n % 2) for n in range(1, 7)}},
        paper_tests=True,
        group={"others": ["twin", "sinking", "stranger"]},
        **QUICK,
    )


def _cue_conflict():
    """A person, and two like networks with probabilities and a cycle of errors."""
    rng, names = np.random.default_rng(0), np.array(["bear", "cat", "dog", "owl"])
    truth = np.arange(400) % 4
    images = [f"{names[n]}{at}-{names[n - 1]}1.png" for at, n in enumerate(truth)]
    shown = pd.DataFrame({"image": images, "truth": names[truth]})
    evidence = 2 * np.eye(4)[truth] + 1.5 * np.eye(4)[truth - 1] + rng.normal(size=(400, 4))
    trials = {"humans": shown.assign(response=names[(truth + (rng.random(400) < 0.3)) % 4])}
    for name in ("one", "other"):
        scores = softmax(evidence + 0.3 * rng.normal(size=evidence.shape), axis=1)
        trials[name] = shown.join(pd.DataFrame(scores, columns=names))
    options = {"debias": True, "leaderboard": True, "prior_sensitivity": True, "refits": 10}
    return analyze(trials, **options, **QUICK)


def _two_classes():
    trials = simulated_trials(subjects=3, images=8, conditions=[""], classes=("no", "yes"))
    return analyze(trials, by_subject=True, **QUICK)


def _multiple_choice():
    trials = simulated_trials(subjects=1, conditions=[""], classes=tuple("ABCD"))
    trials = trials.drop_duplicates(["system", "image"])
    return analyze(trials, answers="options", options=4, **QUICK)


def columns_by_table():
    found = {}
    for study in (_pools, _cue_conflict, _two_classes, _multiple_choice):
        for name, table in study().tables.items():
            found[name] = list(dict.fromkeys([*found.get(name, ()), *table.columns]))
    return dict(sorted(found.items()))
