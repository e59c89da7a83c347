"""The power that `plan` predicts from random pilots, beside that of simulated studies.

Each study gets the test that a user would run. `benchmarks.calibration_page` writes the tables.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from errshape import Trials, compare_groups, compare_phases, diff, plan
from errshape.likeness.coded import Coded
from errshape.likeness.path import compare
from errshape.parallel import stream
from errshape.planning.likenesses import profile_components
from errshape.planning.questions import OF_GROUPS, OF_SYSTEMS
from errshape.planning.scores import Phases, score_components
from errshape.registry import LIKENESSES
from tests.profile_worlds import CLASSES, Lab, Traits

PHASES = ["before", "after"]
# A true difference of so many standard errors has about 80% power.
ERRORS = 2.9


@dataclass(frozen=True)
class Likenesses:
    """People and two networks, whose classes stay as they are while items and people are new."""

    family: str
    share: float
    """How far the first network's ingredients correlate with the people's."""
    apart: bool = False
    """Whether the test is of the first network's likeness less the second's."""
    design = "one"

    def trials(self, rng, subjects, images):
        fixed, lab = stream(0, "world", self.family), Lab(rng, self.family, images)
        theirs = Traits.drawn(fixed, np.arange(CLASSES))
        people = _with_classes(lab.traits(), theirs)
        lab.add_pool("humans", people, 0.7, subjects)
        for name, share in [("a", self.share), ("b", 0.4)][: 1 + self.apart]:
            own = theirs.relative(fixed, classes=share, answers=share, pairs=share)
            items = people.relative(rng, items=share, lures=share)
            lab.add(name, _with_classes(items, own), 0.65)
        return lab.trials()

    def tested(self, trials):
        measures = {name: LIKENESSES[name] for name in OF_SYSTEMS}
        for name, found in compare(Coded.of(trials), measures, reference="humans").items():
            at = found.place("a"), found.place("humans")
            estimate = found.estimate(*at)
            ends = found.numbers["low"][at], found.numbers["high"][at]
            if self.apart:
                estimate -= found.estimate("b", "humans")
                ends = estimate.interval
            yield name, estimate.value, estimate.error, *ends

    def components(self, rng, subjects, images):
        pilot, systems = self.trials(rng, subjects, images), ["a", "b"][: 1 + self.apart]
        return profile_components(pilot, systems, "humans", OF_SYSTEMS, apart=self.apart)


def _with_classes(traits, other):
    return replace(traits, classes=other.classes, answers=other.answers, pairs=other.pairs)


@dataclass(frozen=True)
class Subjects:
    """People who choose the class with the most evidence, and differ in skill and in bias."""

    classes: int
    test: str
    shared: bool = True
    """Whether the groups, or else the phases, have the same images."""

    @property
    def design(self):
        designs = ("one", "paired") if self.test == "phases" else ("separate", "shared")
        return designs[self.shared]

    def trials(self, rng, subjects, images, groups):
        truth, parts = np.repeat(np.arange(self.classes), images), []
        subject, item = np.indices((subjects, len(truth))).reshape(2, -1)
        looks = rng.normal(size=(2, len(truth), self.classes))
        for group in range(groups):
            traits = rng.normal(0, 0.3, (2, subjects, 1))
            for phase in range(1 if self.test == "groups" else 2):
                skill, bias = traits + rng.normal(0, 0.15, traits.shape)
                own = (group + phase) * (not self.shared)
                evidence = looks[own] + rng.normal(size=(subjects, *looks[own].shape))
                evidence[:, np.arange(len(truth)), truth] += 2 + skill
                evidence[:, :, 0] += 0.7 + bias
                keys = {"system": "ab"[group], "condition": PHASES[phase], "subject": subject}
                keys |= {"image": item + own * len(truth), "truth": truth[item]}
                parts.append(pd.DataFrame(keys | {"response": evidence.argmax(axis=2).ravel()}))
        return Trials(pd.concat(parts), ordered=self.classes > 2)

    def study(self, rng, subjects, images):
        return self.trials(rng, subjects, images, 1 + (self.test != "phases"))

    def tested(self, trials):
        if self.test == "phases":
            found = compare_phases(trials, *PHASES)
        else:
            found = compare_groups(
                trials, "a", "b", phases=PHASES if self.test == "changes" else None
            )
        for row in found.table[found.table["measure"].isin(OF_GROUPS)].itertuples():
            yield row.measure, row.difference, (row.high - row.low) / 4.2, row.low, row.high

    def components(self, rng, subjects, images):
        pilot = self.trials(rng, subjects, images, 1)
        phases = None if self.test == "groups" else Phases.of(pilot, PHASES)
        return score_components(pilot, "a", OF_GROUPS, self.test, phases)


def simulated(world, sizes, runs):
    """For each size and measure: a difference, and how often the interval shows it.

    An interval shows it by excluding a value that lies so far from the true one, towards 0. That
    is the mean at the largest size, and between groups that are alike it is 0.
    """
    draw, rows = getattr(world, "study", world.trials), []
    for size in sizes:
        rng = stream(0, "studies", repr(world), *size)
        for _ in range(runs):
            rows += [(*size, *row) for row in world.tested(draw(rng, *size))]
    columns = ["subjects", "images", "measure", "value", "error", "low", "high"]
    table = pd.DataFrame(rows, columns=columns)
    truths = table[table["images"] == table["images"].max()].groupby("measure")["value"].mean()
    truths *= isinstance(world, Likenesses)
    found = {}
    for key, own in table.groupby(columns[:3], sort=False):
        difference, truth = ERRORS * own["error"].median(), truths[key[2]]
        sides = [1, -1] if truth == 0 else [np.sign(truth)]
        stated = truth - difference * np.array(sides)[:, None]
        shown = (own["low"].to_numpy() > stated) | (own["high"].to_numpy() < stated)
        found[key] = difference, shown.sum() / runs / len(sides)
    return found


def predicted(world, truths, pilot, pilots):
    """A row for each random pilot, size and measure; the power is NaN where `plan` gives none."""
    rng, rows = stream(0, "pilots", repr(world), *pilot), []
    for _ in range(pilots):
        found = {question.measure: each for question, each in world.components(rng, *pilot)}
        for (subjects, images, measure), (difference, true) in truths.items():
            own, size = found.get(measure, ""), (np.array(subjects), np.array(images))
            powers = [np.nan] * 3
            if not isinstance(own, str) and own.covers(*size):
                study = world.design, *size, difference
                powers = [float(each) for each in (own.power(*study), *own.power_interval(*study))]
            rows.append((measure, subjects, images, true, *powers))
    columns = ["measure", "subjects", "images", "true", "power", "low", "high"]
    return pd.DataFrame(rows, columns=columns)


def _cell(rows):
    """The mean prediction, with the 10th and 90th percentiles over the pilots."""
    given = rows["power"].dropna()
    if len(given) < len(rows) / 4:
        return "none"
    low, high = 100 * given.quantile([0.1, 0.9])
    return f"{100 * given.mean():.0f} ({low:.0f} to {high:.0f})"


def _table(worlds, sizes, pilot_sizes, runs):
    parts = []
    for name, world in worlds.items():
        truths = simulated(world, sizes, runs)
        for pilot in pilot_sizes:
            rows = predicted(world, truths, pilot, runs // 10)
            parts.append(rows.assign(design=name, pilot="pilot {} by {}".format(*pilot)))
    every = pd.concat(parts, ignore_index=True)
    every["study"] = every["subjects"].astype(str) + " by " + every["images"].astype(str)
    rows = []
    for keys, own in every.groupby(["design", "measure", "study"], sort=False):
        row = dict(zip(["design", "measure", "study"], keys, strict=True))
        row["simulated"] = f"{100 * own['true'].iloc[0]:.0f}"
        rows.append(row | {name: _cell(each) for name, each in own.groupby("pilot", sort=False)})
    return pd.DataFrame(rows), every


def _luck(every):
    """By kind of pilot: how far single predictions are off, and how their intervals fare."""
    rows = []
    for (kind, pilot), own in every.groupby(["kind", "pilot"], sort=False):
        given = own.dropna(subset="power")
        miss = given["power"] - given["true"]
        row = {"tests": kind, "pilot": pilot.removeprefix("pilot ")}
        row["no prediction"] = 100 * (1 - len(given) / len(own))
        row |= {"bias": 100 * miss.mean(), "SD": 100 * miss.std()}
        row["within 10"] = 100 * (miss.abs() <= 0.1).mean()
        row["below the interval"] = 100 * (given["true"] < given["low"]).mean()
        rows.append(row | {"above it": 100 * (given["true"] > given["high"]).mean()})
    return pd.DataFrame(rows)


LIKENESS_WORLDS = {
    "alike": Likenesses("threshold", 0.6),
    "very alike": Likenesses("race", 0.9),
    "two networks": Likenesses("threshold", 0.9, apart=True),
}
SUBJECT_WORLDS = {
    f"{name}, {classes} classes": Subjects(classes, test, shared)
    for name, (test, shared) in {
        "shared": ("groups", True),
        "separate": ("groups", False),
        "phases": ("phases", True),
        "phases, new images": ("phases", False),
        "changes": ("changes", True),
    }.items()
    for classes in (2, 5)
}
likeness_tables = partial(
    _table, LIKENESS_WORLDS, [(5, 20), (10, 60), (20, 240)], [(5, 30), (20, 120)]
)
subject_tables = partial(_table, SUBJECT_WORLDS, [(8, 30), (24, 60)], [(8, 20), (40, 60)])


def _group(rng, name, traits, ease, accuracy):
    """Probit observers of four classes, who all see items of this ``ease``. Items are numbered."""
    truth = np.arange(len(ease)) % 4
    skill = traits[:, None] + 0.9 * ease.to_numpy()
    right = rng.random(skill.shape) < ndtr(ndtri(accuracy) * np.sqrt(1 + 0.25**2 + 0.9**2) + skill)
    subject, item = np.indices(skill.shape).reshape(2, -1)
    response = (truth[item] + ~right.ravel() * rng.integers(1, 4, len(item))) % 4
    keys = {"system": name, "subject": subject, "image": ease.index[item]}
    return pd.DataFrame(keys | {"truth": truth[item], "response": response})


def real_difference(test, subjects, images, difference, runs, pilots, pilot=(20, 50)):
    """Each random pilot's predicted power for accuracy, and how often the test shows it.

    Two groups truly differ. For a ``gate`` they are the seeds of two versions that do not, and
    ``difference`` is its limit.
    """
    rng, gate = stream(0, "power", test, subjects, images), test == "gate"
    spread, gap = (0.05 * (subjects > 1), 0) if gate else (0.25, difference / 2)

    def study(subjects, images, gap):
        ease = pd.Series(rng.normal(size=8 * images))
        first, second = ease.iloc[: 4 * images], ease.iloc[4 * images :]
        second = second if test == "separate" else first
        traits = rng.normal(0, spread, (2, subjects))
        groups = [
            _group(rng, "a", traits[0], first, 0.7 + gap),
            _group(rng, "b", traits[1], second, 0.7 - gap),
        ]
        return Trials(pd.concat(groups))

    def shows(trials):
        if gate:
            return diff("a", "b", table=trials, max_drop=difference).passed
        return compare_groups(trials, "a", "b").table["p"][0] < 0.05

    def predicts(trials):
        options = {"measure": "accuracy", "items": test, "difference": difference, "system": "a"}
        options = {"max_drop": difference} if gate else options
        table = plan(trials, subjects=[subjects], images_per_class=[images], **options).table
        return np.interp(images, table["images_per_class"], table["power"])

    shown = np.mean([shows(study(subjects, images, gap)) for _ in range(runs)])
    people = pilot[0] if subjects > 1 else 1
    return np.array([predicts(study(people, pilot[1], 0)) for _ in range(pilots)]), shown


def real_differences(runs):
    designs = [
        (test, *size, 0.08)
        for test in ("shared", "separate")
        for size in [(10, 10), (20, 10), (20, 40)]
    ]
    designs += [("gate", 1, 300, 0.045), ("gate", 3, 300, 0.05), ("gate", 10, 100, 0.035)]
    rows = []
    for test, subjects, images, difference in designs:
        row = {"test": test, "study": f"{subjects} by {images}", "difference": f"{difference}"}
        for pilot in [(5, 20), (20, 50), (100, 100)]:
            first = "simulated" not in row
            powers, shown = real_difference(
                test, subjects, images, difference, runs if first else 1, runs // 10, pilot
            )
            row |= {"simulated": f"{100 * shown:.0f}"} if first else {}
            row["pilot {} by {}".format(*pilot)] = _cell(pd.DataFrame({"power": powers}))
        rows.append(row)
    return pd.DataFrame(rows)


def calibration(runs):
    (likenesses, one), (subjects, other) = likeness_tables(runs), subject_tables(runs)
    every = pd.concat([one.assign(kind="likenesses"), other.assign(kind="subjects")])
    return [_luck(every), real_differences(runs), likenesses, subjects]
