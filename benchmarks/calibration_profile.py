"""Every claim that a sentence of the profile can make, against every rival cause."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from errshape import Workers, profile
from errshape.likeness.sentences import KINDS
from errshape.parallel import stream
from tests.profile_worlds import CLASSES, FAMILIES, INGREDIENTS, Lab, multiple_choice

MEASURE_OF = {
    "classes": "class_likeness",
    "answers": "bias_likeness",
    "pairs": "similarity_likeness",
    "items": "item_likeness",
    "lures": "same_wrong_answer",
}
LIKENESSES = list(MEASURE_OF.values())
CLAIMS = [(measure, kind) for measure, kinds in KINDS.items() for kind in kinds]
GAP = {("accuracy", "higher")}
EVERYTHING = dict.fromkeys(INGREDIENTS, 1)


def claims(kind, measures=LIKENESSES):
    return {(measure, kind) for measure in measures}


@dataclass(frozen=True)
class World:
    """``strong`` claims are true and must be made. ``weak`` ones are true. The rest are false."""

    build: object
    strong: set = field(default_factory=set)
    weak: set = field(default_factory=set)
    weak_in_a_race: set = field(default_factory=set)


def two(lab, accuracy=0.88, **shares):
    theirs = lab.traits()
    lab.add("reference", theirs, 0.6)
    lab.add("system", theirs.relative(lab.rng, **shares), accuracy)


def opposites(lab):
    lab.sizes = 600
    two(lab, 0.3, **dict.fromkeys(INGREDIENTS, -1))


def even_guessers(lab):
    """They share their hard classes, and have no favoured answers or confused pairs at all."""
    theirs = lab.traits()
    for name, accuracy in {"reference": 0.6, "system": 0.88}.items():
        own = theirs.relative(lab.rng, classes=1)
        lab.add(name, replace(own, answers=0 * own.answers, pairs=0 * own.pairs), accuracy)


def unequal_classes(lab):
    lab.sizes = np.geomspace(8, 600, CLASSES).astype(int)
    two(lab, 0.6)


def different_items(lab):
    """The system saw half of the reference's items, and as many new ones."""
    theirs = lab.traits()
    lab.add("reference", theirs, 0.6)
    own = lab.add("system", theirs.relative(lab.rng), 0.6)
    fresh = lab.rng.random(len(own["image"])) < 0.5
    own["image"] = own["image"] + fresh * len(fresh)


def easier_items(lab):
    """The system is the reference's twin, and saw only the easier 60% of the items."""
    theirs = lab.traits()
    lab.add("reference", theirs, 0.6)
    own, easy = lab.add("system", theirs, 0.6), theirs.items < 0.25
    own |= {name: own[name][easy] for name in ("truth", "response", "image")}


def no_shared_items(lab):
    theirs = lab.traits()
    lab.add("reference", theirs, 0.6)
    own = theirs.relative(lab.rng, **EVERYTHING).on_new_items(lab.rng)
    lab.add("system", own, 0.6, first_item=len(theirs.truth))


def refusals(lab):
    """Both leave the same third of the items blank."""
    two(lab, 0.6)
    blank = lab.rng.random(len(lab.parts[0]["truth"])) < 1 / 3
    for part in lab.parts:
        part["response"][blank] = -1


def against_a_pool(lab, share):
    people = lab.traits()
    lab.add_pool("reference", people, 0.6, share=0.95)
    lab.add("system", people.relative(lab.rng, **dict.fromkeys(INGREDIENTS, share)), 0.6)


def many_systems(lab):
    theirs = lab.traits()
    lab.add("reference", theirs, 0.6)
    for number in range(25):
        lab.add(f"system {number}", theirs.relative(lab.rng), 0.6)


def twin_and_rival(lab, share):
    """The twin is far more accurate than the reference, and the rival just as accurate."""
    theirs = lab.traits()
    lab.add("reference", theirs, 0.6)
    lab.add("twin", theirs.relative(lab.rng, **EVERYTHING), 0.8)
    lab.add("rival", theirs.relative(lab.rng, **dict.fromkeys(INGREDIENTS, share)), 0.6)


def wrong_labels(lab):
    """Six observers err independently, and 6% of the labels are wrong."""
    theirs = lab.traits()
    for subject in range(6):
        name = "reference" if subject else "system"
        lab.add(name, theirs.relative(lab.rng), 0.9, subject=subject)
    shift = (lab.rng.random(len(theirs.truth)) < 0.06) * lab.rng.integers(
        1, CLASSES, len(theirs.truth)
    )
    for part in lab.parts:
        part["truth"] = (part["truth"] + shift) % CLASSES


def guessers(lab, **options):
    return multiple_choice(lab.rng, **options)


def sharing(name):
    # In a race, a favoured answer also makes its class easy.
    easy = {("class_likeness", "alike")} if name == "answers" else set()
    strong = GAP | {(MEASURE_OF[name], "alike")}
    return World(partial(two, **{name: 1}), strong, weak_in_a_race=easy)


BY_ITEM = LIKENESSES[3:]
LOWER = {("accuracy", "lower")}
WORLDS = {
    "gap in accuracy": World(two, GAP),
    "hard classes": sharing("classes"),
    "favoured answers": sharing("answers"),
    "confused pairs": sharing("pairs"),
    "hard items": sharing("items"),
    "lures": sharing("lures"),
    "even guessers": World(even_guessers, GAP | {("class_likeness", "alike")}),
    "unequal classes": World(unequal_classes),
    "half the items": World(different_items),
    "the easier items": World(easier_items, weak=claims("alike")),
    "different items": World(no_shared_items, claims("alike", LIKENESSES[:3])),
    "refusals": World(refusals),
    "25 systems": World(many_systems),
    "a subject and a pool": World(partial(against_a_pool, share=0.95), claims("alike")),
    "a stranger and a pool": World(partial(against_a_pool, share=0), claims("below_subject")),
    "two twins": World(partial(twin_and_rival, share=1), GAP | claims("alike")),
    "twin and stranger": World(
        partial(twin_and_rival, share=0), GAP | claims("alike") | claims("ahead", LIKENESSES[:4])
    ),
    "all reversed": World(opposites, LOWER | claims("opposite")),
    "wrong labels": World(wrong_labels, claims("misleading", BY_ITEM), claims("alike", BY_ITEM)),
    "guessers on 4 to 10 options": World(guessers, LOWER),
    "the same, options unknown": World(partial(guessers, told=False), LOWER),
    "a favoured position": World(partial(guessers, favours=2), LOWER | {("positions", "prefers")}),
}


def simulated(world, family, run):
    lab = Lab(stream(0, "profile", world, family, run), family, sizes=250)
    trials = WORLDS[world].build(lab)
    return profile(lab.trials(), "reference") if trials is None else profile(trials)


def _made(task):
    return [(each.measure, kind) for each in simulated(*task).sentences for kind in each.kinds]


def rival_causes(runs, worlds=WORLDS, workers=None):
    """A row for each world, family and claim: whether it is true, and how often it was made."""
    rows = []
    for name in worlds:
        world = WORLDS[name]
        for family in FAMILIES:
            tasks = [(name, family, run) for run in range(runs)]
            found = (workers or Workers()).map(_made, tasks, stage=name)
            made = Counter(claim for own in found for claim in own)
            weak = world.weak | (world.weak_in_a_race if family == "race" else set())
            for claim in CLAIMS:
                cause = "strong" if claim in world.strong else "weak" if claim in weak else "absent"
                rows.append((name, family, *claim, cause, made[claim] / runs))
    return pd.DataFrame(rows, columns=["world", "family", "measure", "claim", "cause", "rate"])


def recovery(runs):
    """Each likeness's mean where two observers, 60% and 88% right, share one ingredient."""
    rows = []
    for shared in ("nothing", *INGREDIENTS):
        found = []
        for run in range(runs):
            lab = Lab(stream(0, "recovery", shared, run))
            two(lab, **{shared: 1} if shared in INGREDIENTS else {})
            found.append(profile(lab.trials(), "reference").table.set_index("measure")["value"])
        means = pd.concat(found, axis=1).mean(axis=1)[LIKENESSES]
        rows.append({"shared": shared} | means.add_prefix("mean ").to_dict())
    return pd.DataFrame(rows)


POOLS = {
    "5 subjects, 40 items a class": (5, 40, 1),
    "5 subjects, 150 items a class": (5, 150, 1),
    "12 subjects, 150 down to 10 items a class": (
        12,
        np.geomspace(10, 150, CLASSES).astype(int),
        1,
    ),
    "60 subjects, each with a fifth of 100 items a class": (60, 100, 0.2),
}


def _with_a_pool(task):
    """One population and one system, with new items and new subjects in each run."""
    name, run = task
    subjects, sizes, seen = POOLS[name]
    fixed, lab = Lab(stream(0, "population"), sizes=sizes), Lab(stream(0, name, run), sizes=sizes)
    people = fixed.traits()
    system = people.relative(fixed.rng, **dict.fromkeys(INGREDIENTS, 0.7))
    people = people.on_new_items(lab.rng)
    items = people.relative(lab.rng, items=0.7, lures=0.7)
    lab.add_pool("reference", people, 0.65, subjects)
    for part in lab.parts:
        kept = lab.rng.random(len(part["truth"])) < seen
        part |= {column: part[column][kept] for column in ("truth", "response", "image")}
    lab.add("system", replace(system, items=items.items, lures=items.lures), 0.75)
    return profile(lab.trials(), "reference").table.assign(design=name)


def coverage(runs, designs=POOLS, workers=None):
    """How often each interval holds the measure's mean over the runs."""
    tasks = [(name, run) for name in designs for run in range(runs)]
    rows = pd.concat((workers or Workers()).map(_with_a_pool, tasks, stage="coverage")).dropna(
        subset="low"
    )
    target = rows.groupby(["design", "measure"])["value"].transform("mean")
    rows["covered"] = 100.0 * target.between(rows["low"], rows["high"])
    table = rows.pivot_table("covered", "design", "measure", sort=False)
    return table.rename_axis(columns=None).reset_index()
