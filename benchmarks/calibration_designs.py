"""Calibration of thresholds, all pairs, differences and tests of subjects, by seeded simulation."""

from dataclasses import replace

import numpy as np
import pandas as pd

from errshape import compare_groups, compare_phases
from errshape.asymmetries.accuracy import block_accuracies
from errshape.data import Trials, split_blocks
from errshape.designs.thresholds import threshold, trend
from errshape.likeness.coded import Coded
from errshape.likeness.families import within_and_between
from errshape.likeness.path import compare
from errshape.parallel import Workers, stream
from errshape.registry import LIKENESSES
from errshape.study.differences import compare_systems
from errshape.study.likenesses import compare_pairs
from errshape.study.settings import Settings
from errshape.study.step import Findings, Study
from errshape.uncertainty import Sample
from tests.laboratory import Laboratory

DESIGNS = {
    "5 people, 20 images a class": Laboratory(),
    "3 people, 10 images a class": Laboratory((10,) * 8, 3),
    "classes of 200 down to 5 images": Laboratory((200, 100, 50, 30, 20, 10, 5, 5)),
    "30 people, each with a fifth of 50 images a class": Laboratory((50,) * 8, 30, 0.2),
}
LEVELS = (0, 0.15, 0.3, 0.5, 0.8, 1.2, 2.0)


def pairs(trials):
    coded = Coded.of(trials)
    measures = {
        "kappa": "error_consistency",
        "items": "item_likeness",
        "same answer": "same_wrong_answer",
    }
    compared = compare(coded, {short: LIKENESSES[name] for short, name in measures.items()})
    found = {}
    for measure, each in compared.items():
        for name, pair in {
            "networks": "a b",
            "with people": "a humans",
            "among people": "humans humans",
            "unrelated": "a stranger",
        }.items():
            at = tuple(map(each.place, pair.split()))
            found[f"{measure}, {name}"] = [
                each.numbers[end][at] for end in ("value", "low", "high")
            ]
    people, network = (np.array(trials.systems) == name for name in ("humans", "b"))
    _, gap = within_and_between(compared["kappa"], people, network)
    return found | {"within less between": (gap.value, *gap.interval)}


def thresholds(trials):
    curves = {"humans": {}, "a": {}}
    for block in split_blocks(trials):
        if block.system in curves:
            curves[block.system][float(block.condition)] = block_accuracies(
                Sample.of(block)
            ).estimates()[0]
    people, network = (threshold(curve, 0.45, rising=False) for curve in curves.values())
    slope = trend(curves["humans"])
    return {
        "people's threshold": (people.value, people.low, people.high),
        "network's threshold": (network.value, network.low, network.high),
        "their difference": network.less(people)[:3],
        "trend": (slope.value, *slope.interval),
    }


def differences(trials):
    study = Study(split_blocks(trials), Settings(draws=19), Workers(jobs=1), trials)
    accuracy = compare(study.coded, {"accuracy": LIKENESSES["accuracy"]})
    study = replace(study, found=Findings(comparisons=accuracy))
    table = study.run(compare_pairs, compare_systems).tables["differences"]
    rows = table[(table["system"] == "a") & table["other"].isin(["b", "humans"])]
    return {
        f"{row.measure}, a less {row.other}": (row.value, row.low, row.high)
        for row in rows.itertuples()
    }


def coverage(measure, design, name, runs):
    """How often each interval holds the value of an endless experiment."""
    endless = design.endless()
    # Sixteen people who have the mean and the spread of the population, in both of their traits.
    steps = np.indices((4, 4)).reshape(2, -1) - 1.5
    targets = measure(endless.trials(stream(0, "target"), traits=steps / steps.std()))
    found = [measure(design.trials(stream(0, name, run))) for run in range(runs)]
    row = {}
    for key, (target, *_) in targets.items():
        low, high = np.array([each[key][1:] for each in found if key in each]).T
        shown = ~np.isnan(low) & ~np.isnan(high)
        covered = (low <= target) & (target <= high)
        row[key] = 100 * covered[shown].mean() if shown.sum() >= runs / 2 else np.nan
    return row


def subjects(design, name, runs):
    """Coverage of zero where two groups, or two phases, are alike but one has half the trials."""
    covered = []
    for run in range(runs):
        rng = stream(0, "subjects", name, run)
        frame = replace(design, subjects=2 * design.subjects).frame(rng).query("system == 'humans'")
        second = frame["subject"] >= design.subjects
        kept = ~second | (rng.random(len(frame)) < 0.5)
        groups = Trials(frame.assign(system=second)[kept])
        late = rng.random(len(frame)) < 1 / 3
        phases = Trials(frame.assign(condition=np.where(late, "after", "before")))
        unpaired = compare_groups(groups, *groups.systems).table
        paired = compare_phases(phases, "before", "after").table
        covered.append(pd.concat([unpaired, paired]).dropna(subset="p"))
    table = pd.concat(covered)
    rates = (
        (table["p"] >= 0.05).groupby(table["measure"] + ", " + table["design"], sort=False).mean()
    )
    return (100 * rates).to_dict()


STUDIES = {
    "pairs": lambda design, *rest: coverage(pairs, design, *rest),
    "thresholds": lambda design, *rest: coverage(thresholds, replace(design, levels=LEVELS), *rest),
    "differences": lambda design, *rest: coverage(differences, design, *rest),
    "subjects": subjects,
}


def calibration(study, runs):
    """A row for each interval, and a column for each design."""
    table = pd.DataFrame(
        {name: STUDIES[study](design, name, runs) for name, design in DESIGNS.items()}
    )
    return table.rename_axis("interval").reset_index()
