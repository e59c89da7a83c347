"""Do the tests keep their level and the intervals their coverage? A seeded simulation.

`benchmarks.calibration_page` writes these tables into the manual.
"""

from functools import partial

import numpy as np
import pandas as pd

from errshape.asymmetries import asymmetry_test
from errshape.parallel import Workers, stream
from errshape.ratedistortion import Prior
from errshape.study.auc_refits import auc_intervals, fitted_auc
from errshape.study.differences import compare_systems
from errshape.study.likenesses import compute_likenesses, rank_likenesses
from errshape.study.settings import Settings
from errshape.study.step import Findings, Study
from tests.choice_worlds import block_trials
from tests.worlds import (
    Design,
    as_block,
    one_way,
    race,
    symmetric,
    true_measures,
    with_diagonal,
    with_sink,
)

SERIAL = Workers(jobs=1)
shared = partial(Design, subjects=10, favourites=True)
DESIGNS = [
    *(Design(trials, unequal=unequal) for unequal in (False, True) for trials in (10, 50, 500)),
    *(shared(images) for images in (2, 5, 10, 50)),
    shared(10, unequal=True),
    UNEQUAL := Design(500, smallest=10),
    CROWD := shared(60, subjects=1000, each=20),
]
LEANINGS = [
    shared(10, leanings=True),
    shared(50, subjects=4, leanings=True),
    shared(60, subjects=1000, each=20, leanings=True),
]
CHANNELS = {
    "symmetric": symmetric(),
    "sink": with_sink(symmetric()),
    "one-way": one_way(symmetric()),
    "collapsed": with_sink(symmetric(), 0.95),
    "95% correct": one_way(symmetric(accuracy=0.95)),
    "3 classes": with_sink(symmetric(3)),
}


def tested(design, channel, runs, draws, columns):
    rng = stream(0, design, channel.tobytes())
    for _ in range(runs):
        if design.subjects == 1:
            counts = rng.multinomial(design.rows(len(channel)), channel)
            yield asymmetry_test(counts, draws=draws, rng=rng)
            continue
        table = design.trials(channel, rng)
        known = {f"{name}s": table[name] for name in columns}
        yield asymmetry_test(table["truth"], table["response"], **known, draws=draws, rng=rng)


def rejections(design, channel, runs):
    """How often the test rejects, any pair is one-way, any sink is named, and class 0 is."""
    found = [
        (
            test.asymmetry_p <= 0.05,
            (test.pair_columns["q"] < 0.05).any(),
            test.top_sink != "",
            test.top_sink == "0",
        )
        for test in tested(design, channel, runs, 199, ["image"])
    ]
    return 100 * np.mean(found, axis=0)


def level(runs):
    rows = []
    for design in DESIGNS:
        alarms = rejections(design, symmetric(), runs)[:3]
        others = [rejections(design, c, runs)[0] for c in (symmetric(4), symmetric(16, 0.95))]
        power = rejections(design, with_sink(symmetric()), runs // 5)[[0, 3]]
        rows.append([str(design), alarms[0], *others, *alarms[1:], *power])
    alarms = ["test", "test, 4 classes", "test, 95% correct", "any pair", "any sink"]
    return pd.DataFrame(rows, columns=["a row", *alarms, "power: test", "power: sink named"])


def covered(low, high, truth):
    """Coverage and median width where there is an interval, and how often there is one."""
    low, high = np.asarray(low, float), np.asarray(high, float)
    shown = ~np.isnan(low)
    if not shown.any():
        return np.nan, np.nan, 0.0
    inside = (low[shown] <= truth + 1e-9) & (truth - 1e-9 <= high[shown])
    return 100 * inside.mean(), np.median((high - low)[shown]), 100 * shown.mean()


def block_coverage(design, channel, runs):
    tests = list(tested(design, channel, runs, 1, ["image", "subject"]))
    truths = true_measures(design.population(channel), design.rows(len(channel)))
    return {
        name: covered(
            *([getattr(t, name + end) for t in tests] for end in ("_low", "_high")), truth
        )
        for name, truth in truths.items()
    }


def coverage(runs):
    rows = []
    for design in DESIGNS + LEANINGS:
        for system, channel in CHANNELS.items():
            found = block_coverage(design, channel, runs)
            row = {"a row": str(design), "system": system}
            for name, (share, width, _) in found.items():
                row |= {name: share, f"{name} width": width}
            rows.append(row | {"defined": found["asymmetry_corrected"][2]})
    return pd.DataFrame(rows)


def two_samples(small, large, channel=None, conditions=1, share=False):
    """One system twice. With ``share``, a side's conditions have the same images and subjects."""
    channel = with_sink(symmetric(8), 0.05) if channel is None else channel

    def blocks(rng):
        for side, (system, design) in enumerate({"small": small, "large": large}.items()):
            seeds = rng.integers(2**32, size=2) if share else (None, None)
            for condition in range(conditions):
                table = design.trials(channel, rng, *seeds)
                number = side if share else 2 * condition + side
                yield as_block(table, system, condition, images=number, subjects=number)

    return blocks


def other_accuracy(rng):
    """The same pattern of errors, with twice as many of them."""
    channel = with_sink(symmetric(8, 0.8), 0.05)
    yield as_block(Design(50).trials(with_diagonal(2 * channel), rng), "small")
    yield as_block(Design(1000).trials(channel, rng), "large", images=1)


def less_sensitive(sharp, dull, design):
    """Patients who have the controls' bias."""

    def blocks(rng):
        yield as_block(design.trials(dull, rng), "small")
        yield as_block(design.trials(sharp, rng), "large", images=1, subjects=1)

    return blocks


def luce(sensitivity, classes=8):
    """The choice model: similarity to a power, times a bias that stays."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(classes, 3))
    distance = np.linalg.norm(points[:, None] - points, axis=2)
    weights = np.exp(0.5 * rng.normal(size=classes) - sensitivity * distance)
    return weights / weights.sum(axis=1, keepdims=True)


def one_of_the_pool(rng):
    """Each observer has a sink of their own, and the lone one is like the others."""
    plain = symmetric(8)

    def observer():
        favourite = np.eye(8)[rng.integers(8)]
        return Design(50).trials(0.85 * plain + 0.15 * favourite, rng)

    yield as_block(observer(), "small")
    yield as_block(pd.concat(observer().assign(subject=n) for n in range(8)), "large", subjects=1)


few, leaning = shared(10, subjects=4), shared(10, subjects=4, leanings=True)
SAMPLES = {
    "10 and 200 trials": two_samples(Design(10), Design(200)),
    "50 and 1,000 trials": two_samples(Design(50), Design(1000)),
    "the same, symmetric": two_samples(Design(50), Design(1000), symmetric(8)),
    "the same, 16 classes": two_samples(Design(50), Design(1000), with_sink(symmetric())),
    "the same, unequal rows": two_samples(Design(50, unequal=True), Design(1000, unequal=True)),
    "50 trials each": two_samples(Design(50), Design(50)),
    "10 and 200 images": two_samples(few, few.times(images=20)),
    "4 and 80 subjects": two_samples(few, few.times(subjects=20)),
    "5 conditions": two_samples(Design(20), Design(400), conditions=5),
    "5 conditions, same images": two_samples(few, few.times(20), conditions=5, share=True),
    "5 conditions, same leanings": two_samples(leaning, leaning.times(20), None, 5, share=True),
    "4 and 6 subjects with leanings": two_samples(leaning, shared(200, subjects=6, leanings=True)),
    "classes of 500 to 10": two_samples(UNEQUAL, UNEQUAL.times(subjects=4)),
    "one subject and a crowd": two_samples(shared(60, subjects=1), CROWD),
    "one subject and their pool": one_of_the_pool,
}
ONLY_ACCURACY = {
    "twice the errors": other_accuracy,
    "less sensitive, race": less_sensitive(race(3, 0.4), race(1.8, 0.4), Design(50, subjects=10)),
    "less sensitive, Luce": less_sensitive(luce(2.2), luce(1.3), Design(50, subjects=10)),
}
SAMPLES |= ONLY_ACCURACY


def compared(blocks, runs, name="", **options):
    rng = stream(0, name)
    for run in range(runs):
        settings = Settings(reference="large", seed=run, **options)
        yield compare_systems(Study(list(blocks(rng)), settings, SERIAL)).tables["comparisons"]


def measure_names(table):
    return (table["measure"] + np.where(table["adjusted"], " adjusted", "")).to_numpy()


def false_differences(name, runs):
    """For each measure, plain and adjusted, how often p is below 0.05, and how often any q is."""
    tables = compared(SAMPLES[name], runs, name)
    found = pd.concat(dict(enumerate(tables)))
    if name in ONLY_ACCURACY:
        found = found[found["adjusted"]]
    alarms = (found["p"] < 0.05).groupby(measure_names(found), sort=False).mean()
    alarms["any q"] = (found["q"] < 0.05).groupby(level=0).any().mean()
    return (100 * alarms).to_dict()


def comparisons(runs, names=SAMPLES):
    return pd.DataFrame([{"two samples": name, **false_differences(name, runs)} for name in names])


def differences(runs):
    """Two systems that do differ. An interval's target is the mean difference over the runs."""
    plain = symmetric(8)

    def lone(rng):
        yield as_block(Design(50).trials(with_sink(plain), rng), "small")
        yield as_block(Design(1000).trials(plain, rng), "large", images=1)

    def people_and_network(rng):
        images, subjects = rng.integers(2**32, size=2)
        people, network = shared(20, subjects=4, leanings=True), shared(20, subjects=1)
        for condition in range(3):
            yield as_block(people.trials(plain, rng, images, subjects), "large", condition)
            sunk = with_sink(plain, 0.1 * (1 + condition))
            yield as_block(network.trials(sunk, rng, images), "small", condition, subjects=1)

    columns = {}
    for blocks in (lone, people_and_network):
        name = blocks.__name__.replace("_", " ")
        found = pd.concat(compared(blocks, runs, name))
        for measure, rows in found.groupby(measure_names(found), sort=False):
            target = rows["difference"].mean()
            share, width, _ = covered(rows["low"], rows["high"], target)
            power = 100 * (rows["p"] < 0.05).mean()
            columns[name, measure] = [name, measure, target, share, width, power]
    names = ["design", "measure", "mean difference", "coverage", "width", "power"]
    return pd.DataFrame(columns.values(), columns=names)


def ranked(design, channels, runs, same_images=False):
    rng = stream(0, design, len(channels), same_images)
    for _ in range(runs):
        images = rng.integers(2**32) if same_images else None
        tables = [design.trials(channel, rng, images) for channel in channels]
        blocks = [
            as_block(table, str(number), images=0 if same_images else number, subjects=number)
            for number, table in enumerate(tables)
        ]
        study = Study([], Settings(reference="0"), SERIAL, block_trials(blocks))
        compute = partial(compute_likenesses, measures=["similarity_likeness"], every_pair=False)
        if "ranking" in (found := study.run(compute, rank_likenesses).tables):
            yield found["ranking"].set_index("system")


def set_apart(design, systems, runs):
    """Among equal systems, how often each is set apart and any is. Then two lead the rest."""
    reference = one_way(symmetric(8))
    good, worse = ((1 - part) * reference + part * symmetric(8, seed=3) for part in (0.35, 0.8))

    def apart(channels):
        tables = ranked(design, [reference, *channels], runs)
        return np.array([table["p_against_best"].sort_index(key=pd.to_numeric) for table in tables])

    equal = apart([good] * systems) < 0.05
    found = {"each of equals": equal.mean(), "any of equals": equal.any(axis=1).mean()}
    if systems > 2:
        led = apart([good] * 2 + [worse] * (systems - 2)) < 0.05
        found |= {"either of two best": led[:, :2].any(axis=1).mean(), "power": led[:, 2:].mean()}
    return {name: 100 * share for name, share in found.items()}


def ranking(runs):
    return pd.DataFrame(
        {"a row": str(design), "systems": str(systems), **set_apart(design, systems, own)}
        for design in (Design(400), shared(50, subjects=4, leanings=True))
        for systems, own in ((2, runs), (5, runs * 3 // 10), (25, runs // 10))
    )


def auc_coverage(design, channel, runs, refits=20):
    """The target is the mean auc over the runs themselves."""
    rng = stream(0, design, channel.tobytes())
    blocks = [as_block(design.trials(channel, rng), str(run)) for run in range(runs)]
    auc = pd.DataFrame({"auc": [fitted_auc(block.confusion.counts, Prior()) for block in blocks]})
    fitted = Findings({"blocks": auc.set_axis(blocks)})
    study = Study(blocks, Settings(refits=refits), SERIAL, found=fitted)
    found = auc_intervals(study).tables["blocks"]
    target = auc["auc"].mean()
    return target, *covered(found["auc_low"], found["auc_high"], target)


def refits(runs):
    channels = {"sink": with_sink(symmetric(8)), "95% correct": one_way(symmetric(8, 0.95))}
    rows = [
        [str(design), system, *auc_coverage(design, channel, runs)]
        for design in (*DESIGNS[:3], DESIGNS[4], shared(10), LEANINGS[1])
        for system, channel in channels.items()
    ]
    return pd.DataFrame(
        rows, columns=["a row", "system", "mean auc", "auc", "auc width", "defined"]
    )
