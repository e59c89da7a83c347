"""Calibration of the intervals and tests on consistency, by seeded simulation."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from errshape import error_consistency, read_trials
from errshape.data import Trials
from errshape.parallel import Workers, stream
from errshape.signatures import consistencies, shape_bias, zone_test
from errshape.signatures.behavioural_signature import signature_values
from errshape.signatures.comparison import Reference
from errshape.signatures.experiment import experiments
from errshape.signatures.method import MARGIN, METRICS
from errshape.signatures.named_systems import two_systems
from errshape.study.settings import Settings
from errshape.study.signatures_and_zone import compare_signatures
from errshape.study.step import Study
from errshape.uncertainty import LEVEL
from tests.signatures import observers as sim
from tests.signatures.observers import Observer

SUBJECT_VARIANCE = 0.25
POPULATION = 20
"""Subjects that stand for infinitely many in a target."""

Run = Callable[[np.random.Generator], list[dict]]


def population(rng, classes, images, objects=0.8, alike=0.5):
    """A reference and a system like it. The objects are the same in every run, the images new."""
    fixed = np.random.default_rng(classes)
    reference = Observer.random(fixed, classes, 1)
    system = reference.alike(fixed, objects, 0)
    reference = reference.on_images_of(Observer.random(rng, classes, images))
    return reference, system.on_images_of(reference.alike(rng, 1, alike))


def exact(system, reference, metrics, convention="author", correlation="pearson"):
    """Plain correlations of signatures that have no sampling noise."""
    coded, *names = two_systems(system, reference, None, None)
    sides = [coded.choices(name) for name in names]
    for metric in metrics:
        one, other = (signature_values(side, metric, convention).ravel() for side in sides)
        yield pd.Series(one).corr(pd.Series(other), method=correlation)


def intervals(system, reference, exact_system, exact_reference, metrics, rng, **options):
    table = consistencies(system, reference, metrics=metrics, rng=rng, **options)
    table["target"] = list(exact(exact_system, exact_reference, metrics, **options))
    table["metric"] += np.where(table["few_errors"], ", few errors", "")
    return table[["metric", "value", "low", "high", "raw", "target"]].to_dict("records")


def two_choice(rng, *, trials, noisy=False, **options):
    people, model = population(rng, 8, 10)
    reference = sim.two_choice(rng, people.subjects(rng, 8, SUBJECT_VARIANCE), trials)
    everyone = sim.exact_two_choice(people.subjects(rng, POPULATION, SUBJECT_VARIANCE))
    system = sim.two_choice(rng, [model], trials) if noisy else sim.probabilities(model)
    metrics = ["O1", "O2", "I1", "I2", "I1c", "I2c"]
    return intervals(
        system, reference, sim.exact_two_choice([model]), everyone, metrics, rng, **options
    )


def many_class(rng, *, images, subjects, graded=False, skill=0.8):
    people, model = population(rng, 16, images)
    model = replace(model, skill=skill)
    reference = sim.many_class(rng, people.subjects(rng, subjects, SUBJECT_VARIANCE))
    everyone = sim.exact_many_class(people.subjects(rng, POPULATION, SUBJECT_VARIANCE))
    if graded:
        system = sim.probabilities(model)
        return intervals(system, reference, system, everyone, ["I1", "I2", "I1c", "I2c"], rng)
    system = sim.many_class(rng, [model])
    rows = intervals(system, reference, system, everyone, ["O1", "O2"], rng)

    # Agreement on five times the images, whose mean over the runs is the target.
    people, model = population(rng, 16, 5 * images)
    pair = people.subjects(rng, 2, SUBJECT_VARIANCE)
    large = sim.many_class(rng, [replace(model, skill=skill)]), sim.many_class(rng, pair)
    limit = error_consistency(*large)
    found = error_consistency(system, reference).to_dict()
    rows.append(found | {"metric": "error_consistency", "target": limit.value})
    among = error_consistency(reference).to_dict()
    return [*rows, among | {"metric": "among subjects", "target": limit.ceiling}]


def few_errors(rng, *, skill, trials):
    """Accurate subjects, so that many images have no error at all."""
    people, model = (replace(each, skill=skill) for each in population(rng, 8, 40))
    reference = sim.many_class(rng, people.subjects(rng, 10, SUBJECT_VARIANCE), trials // 10)
    everyone = sim.exact_many_class(people.subjects(rng, POPULATION, SUBJECT_VARIANCE))
    system = sim.probabilities(model)
    return intervals(system, reference, system, everyone, ["I1", "I2", "I1c", "I2c"], rng)


def two_pools(rng):
    """Two pools of five seeds, which differ by class. Their population's consistency is 1."""
    model = replace(Observer.random(rng, 10, 100), skill=0.5)
    seeds = [each.on_images_of(model) for each in model.subjects(rng, 10, 1)]
    pools = sim.many_class(rng, seeds[:5]), sim.many_class(rng, seeds[5:])
    table = consistencies(*pools, metrics=["I1c"], rng=rng)
    return table.assign(target=1.0).to_dict("records")


def cue_conflict(rng):
    """Each of 200 images and of 5 subjects has a leaning of its own, with a mean of 0.6 in all."""
    leaning = rng.beta(3, 2, 200)[:, None] + rng.uniform(-0.05, 0.05, 5)
    image, subject = np.indices(leaning.shape).reshape(2, -1)
    shape, texture = np.array(["cat", "dog"])[[image % 2, 1 - image % 2]]
    trials = {
        "image": [f"{s}{n}-{t}1.png" for s, n, t in zip(shape, image, texture, strict=True)],
        "subject": subject,
        "truth": shape,
        "response": np.where(rng.random(len(image)) < leaning.ravel(), shape, texture),
    }
    found = shape_bias(pd.DataFrame(trials)).to_dict()
    return [found | {"metric": "shape_bias", "raw": np.nan, "target": 0.6}]


def own_images(rng, observer, trials, subjects, prefix):
    """Each of ``trials`` a class shows a new image."""
    frames = []
    for number, subject in enumerate(subjects):
        shown = subject.on_images_of(
            Observer.random(rng, observer.classes, trials // len(subjects))
        )
        frame = sim.many_class(rng, [shown]).assign(subject=str(number))
        frames.append(frame.assign(image=f"{prefix}{number}" + frame["image"].astype(str)))
    return pd.concat(frames, ignore_index=True)


def separate_images(rng, *, trials):
    people, model = population(rng, 16, 1)
    reference = own_images(rng, people, trials, people.subjects(rng, 5, SUBJECT_VARIANCE), "a")
    system = own_images(rng, model, trials, [model], "b")
    many = [
        each.on_images_of(Observer.random(rng, 16, 50))
        for each in people.subjects(rng, POPULATION, SUBJECT_VARIANCE)
    ]
    whole = sim.exact_many_class([model.on_images_of(Observer.random(rng, 16, 500))])
    return intervals(system, reference, whole, sim.exact_many_class(many), ["O1", "O2"], rng)


def twins(rng, *, evenness):
    """Two pools of one population, on classes of 500 down to 10 images."""
    chance = sim.confusions(rng, evenness)
    pools = (sim.unequal_classes(rng, chance, 4) for _ in range(2))
    table = consistencies(*pools, metrics=["O1", "O2"], rng=rng)
    return table.assign(target=1.0).to_dict("records")


COVERAGE: dict[str, Run] = {
    "unequal classes, twins": partial(twins, evenness=0.3),
    **{
        f"two-choice, {trials} trials a cell, {kind}": partial(two_choice, trials=trials, noisy=n)
        for trials in (10, 60)
        for kind, n in (("probabilities", False), ("noisy system", True))
    },
    "two-choice, 60 trials a cell, Brain-Score": partial(
        two_choice, trials=60, convention="brainscore"
    ),
    "two-choice, 60 trials a cell, Spearman": partial(
        two_choice, trials=60, correlation="spearman"
    ),
    "cue conflict, 200 images, 5 subjects": cue_conflict,
    "10 classes, 1000 images, two pools of 5 seeds": two_pools,
    "16 classes, 160 images, 10 subjects": partial(many_class, images=10, subjects=10),
    "16 classes, 640 images, 4 subjects": partial(many_class, images=40, subjects=4, skill=0.4),
    "16 classes, 160 images, 10 subjects, probabilities": partial(
        many_class, images=10, subjects=10, graded=True
    ),
    "8 classes, 90% right, 10 trials an image": partial(few_errors, skill=1.5, trials=10),
    "8 classes, 96% right, 30 trials an image": partial(few_errors, skill=2.0, trials=30),
    **{
        f"16 classes, separate images, {trials} trials a class": partial(
            separate_images, trials=trials
        )
        for trials in (50, 300)
    },
}


def two_samples(rng, *, design, trials, images=10, alike=0.5, convention="author"):
    """A system sampled twice, once with 20 times the trials, both ranked against a reference."""
    people, model = population(rng, 8, images, alike=alike)
    subjects = people.subjects(rng, 8, SUBJECT_VARIANCE)
    if design == "two-choice":
        reference = sim.two_choice(rng, subjects, 30)
        few, many = (sim.two_choice(rng, [model], trials * times) for times in (1, 20))
    elif design == "many-class":
        reference = sim.many_class(rng, subjects)
        few, many = (sim.many_class(rng, [model], trials * times) for times in (1, 20))
    elif design == "seeds":
        reference = sim.many_class(rng, subjects)
        seeds = (model.subjects(rng, trials * times, SUBJECT_VARIANCE) for times in (1, 20))
        few, many = (sim.many_class(rng, each) for each in seeds)
    else:
        reference = own_images(rng, people, 400, subjects, "a")
        few, many = (own_images(rng, model, trials * n, [model], f"b{n}") for n in (1, 20))
    trials = Trials(sim.study(reference=reference, few=few, many=many))
    settings = Settings(reference="reference", seed=int(rng.integers(2**31)), convention=convention)
    coded, method = next(experiments(trials)), settings.method
    ranking = compare_signatures(Study([], settings, Workers(jobs=1), trials)).tables["ranking"]
    ranking = ranking.dropna(subset="p_against_best")
    rows = [
        {"metric": row.measure, "rejected": not row.tied_with_best} for row in ranking.itertuples()
    ]
    for metric, score in Reference(coded, "many", method).compare("few", METRICS).scores.items():
        # The value of a system that is taken as noiseless is a lower bound.
        if score.usable and score.estimate.deviations and not score.whole:
            rows.append({"metric": f"{metric} under 1", "rejected": score.estimate.interval[1] < 1})
    return rows


def one_answer_at_the_edge(rng, *, pools):
    """A noisy subject of the lower pool, who answers once where the others answer 10 times."""
    people, monkeys = population(rng, 8, 20, objects=0.9, alike=0.8)
    lower = monkeys if pools == 2 else people
    systems = {"humans": sim.many_class(rng, people.subjects(rng, 10, SUBJECT_VARIANCE), 10)}
    if pools == 2:
        systems["monkeys"] = sim.many_class(rng, monkeys.subjects(rng, 5, SUBJECT_VARIANCE), 10)
    return outside(systems, sim.many_class(rng, lower.subjects(rng, 1, SUBJECT_VARIANCE)))


def outside(pools, model):
    table = Trials(sim.study(**pools, model=model))
    settings = Settings(reference="humans", zone="monkeys" if "monkeys" in pools else None)
    tests = compare_signatures(Study([], settings, Workers(jobs=1), table)).tables["zone_tests"]
    return [
        {"metric": row.metric, "rejected": row.p < LEVEL}
        for row in tests.dropna(subset="value").itertuples()
    ]


def at_the_edge(rng, *, pools):
    """A system that lies exactly on the zone's lower edge."""
    people, monkeys = population(rng, 8, 10, objects=0.9, alike=0.8)
    systems = {"humans": sim.two_choice(rng, people.subjects(rng, 10, SUBJECT_VARIANCE), 60)}
    if pools == 2:
        systems["monkeys"] = sim.two_choice(rng, monkeys.subjects(rng, 5, SUBJECT_VARIANCE), 60)
        model = monkeys.subjects(rng, POPULATION, SUBJECT_VARIANCE)
    else:
        model = people.subjects(rng, 1, SUBJECT_VARIANCE)
    return outside(systems, sim.exact_two_choice(model))


def unrelated(rng, *, evenness, subjects, two_choice=False):
    """Two systems whose confusions were drawn apart, on classes of 500 down to 10 images."""
    sides = (
        sim.unequal_classes(rng, sim.confusions(rng, evenness), n, two_choice=two_choice)
        for n in subjects
    )
    table = consistencies(*sides, metrics=["O1", "O2"], rng=rng).dropna(subset="value")
    return table.assign(rejected=(table["low"] > 0) | (table["high"] < 0)).to_dict("records")


def in_a_crowd(rng, *, people, trials):
    """A system that answers once, as one of the crowd would."""
    shared = replace(Observer.random(rng, 10, 100), skill=0.3)
    return outside(
        {"humans": sim.crowd(rng, shared, people, trials)}, sim.many_class(rng, [shared])
    )


def at_the_margin(rng, *, evenness):
    """A system whose O2 is exactly the margin below a perfect match, and so must not match."""
    own, other = (sim.confusions(rng, evenness, 0.6) for _ in range(2))

    def beyond(share):
        sides = (10**9 * chance for chance in (own, (1 - share) * own + share * other))
        return next(exact(*map(np.rint, sides), ["O2"])) - (1 - MARGIN)

    share = brentq(beyond, 0, 1, xtol=1e-3)
    counts = {"humans": own, "model": (1 - share) * own + share * other}
    trials = read_trials({name: rng.multinomial(2000, each) for name, each in counts.items()})
    return [{"metric": "O2", "rejected": zone_test(trials, "humans", "model", rng=rng).reaches}]


FALSE_ALARMS: dict[str, Run] = {
    "unequal classes, unrelated, errors in few cells": partial(
        unrelated, evenness=0.1, subjects=(1, 4)
    ),
    "unequal classes, unrelated, errors spread": partial(unrelated, evenness=2, subjects=(1, 4)),
    "unequal classes, unrelated, two-choice": partial(
        unrelated, evenness=0.3, subjects=(10, 10), two_choice=True
    ),
    "one of a crowd of 30 people with 300 trials": partial(in_a_crowd, people=30, trials=300),
    "one of a crowd of 1,000 people with 20 trials": partial(in_a_crowd, people=1000, trials=20),
    "a match at the margin": partial(at_the_margin, evenness=4),
    "a match at the margin, some cells nearly empty": partial(at_the_margin, evenness=1),
    **{
        f"{design}, {trials} against {20 * trials} trials {unit}": partial(
            two_samples, design=design, trials=trials
        )
        for design, unit, counts in (
            ("two-choice", "a cell", (4, 30)),
            ("many-class", "an image", (4,)),
            ("separate images", "a class", (100,)),
        )
        for trials in counts
    },
    **{
        name: partial(two_samples, design=design, trials=trials, images=40, alike=0.9)
        for name, design, trials in (
            ("many-class, 1 against 20 trials an image", "many-class", 1),
            ("1 against 20 seeds, one answer each", "seeds", 1),
            ("4 against 80 seeds, one answer each", "seeds", 4),
        )
    },
    "two-choice, 4 against 80 trials a cell, Brain-Score": partial(
        two_samples, design="two-choice", trials=4, alike=0.9, convention="brainscore"
    ),
    "one answer an image, from the one pool of a zone": partial(one_answer_at_the_edge, pools=1),
    "one answer an image, from the lower of two pools": partial(one_answer_at_the_edge, pools=2),
    "on the edge of a zone of one pool": partial(at_the_edge, pools=1),
    "on the edge of a zone of two pools": partial(at_the_edge, pools=2),
}


def repeated(name: str, run: Run, runs: int) -> pd.DataFrame:
    answers = Workers().map(lambda number: run(stream(0, name, number)), range(runs), stage=name)
    return pd.DataFrame([row for rows in answers for row in rows])


def coverage(name: str, runs: int) -> pd.DataFrame:
    """By metric: how often an interval was shown, and how often one that was held its target."""
    table = repeated(name, COVERAGE[name], runs)
    table["target"] = table.groupby("metric")["target"].transform("mean")
    shown = table.dropna(subset="low").assign(
        covered=lambda rows: (rows["low"] <= rows["target"]) & (rows["target"] <= rows["high"]),
        width=lambda rows: rows["high"] - rows["low"],
    )
    return shown.groupby("metric", sort=False).agg(
        shown=("value", "size"),
        target=("target", "mean"),
        mean=("value", "mean"),
        raw=("raw", "mean"),
        coverage=("covered", "mean"),
        width=("width", "median"),
    )


def false_alarms(name: str, runs: int) -> pd.DataFrame:
    table = repeated(name, FALSE_ALARMS[name], runs)
    return table.groupby("metric", sort=False)["rejected"].agg(tested="size", rejected="mean")
