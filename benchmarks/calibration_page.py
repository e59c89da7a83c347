"""Write docs/calibration.md: how the tests and intervals behave on simulated systems.

python -m benchmarks.calibration_page [RUNS] [SECTION ...]

RUNS (100 by default) is for the slowest designs, and quick ones get a multiple of it. Naming
sections, such as ``coverage``, rewrites those and keeps the others.
"""

import re
import sys
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import (
    calibration,
    calibration_agreement,
    calibration_choice,
    calibration_designs,
    calibration_planning,
    calibration_profile,
    calibration_rivals,
    calibration_signatures,
)

PAGE = Path(__file__).parents[1] / "docs" / "calibration.md"
OPENING = """\
# Calibration

A 95% interval should hold the true value in 95 of 100 experiments (its *coverage*), and a test at
the 5% level should raise a *false alarm* in at most 5 of 100 where there is no effect. This page
checks both on simulated, seeded data whose truth is known. The methods are in
[sampling noise](methods/sampling-noise.md) and [signatures](methods/signatures.md).

```text
python -m benchmarks.calibration_page [RUNS] [SECTION ...]
```

That command writes this page. Figures are percentages, except for widths (medians) and means. A
rate near 5% or 95% has a standard error of 7 points in 10 runs, 2.2 in 100 and 0.7 in 1,000.

The *symmetric* system has 16 classes and is 70% correct. *Sink* sends a tenth of its responses to
one class and *collapsed* 95%; *one-way* splits each pair's errors 3 to 1. *Unequal* rows run from a
third to three times the stated size. Where subjects share images, the images differ in difficulty,
and 70% of the errors on each go to its own favourite. With *leanings*, each subject also gives a
favourite response on up to a fifth of the trials. In a crowd, each sees only a few of the images.
"""


def markdown(table):
    def cell(name, value):
        if isinstance(value, str) or pd.isna(value):
            return value if isinstance(value, str) else ""
        return f"{value:.2f}" if "width" in name or "mean" in name else f"{value:.1f}"

    names = ["width" if "width" in name else name for name in table]
    rows = [[cell(*item) for item in row.items()] for row in table.to_dict("records")]
    return "\n".join(f"| {' | '.join(row)} |" for row in (names, ["---"] * len(names), *rows))


def by_design(tables, cell):
    """A row for each design and a column for each metric, from a table of metrics for each."""
    return pd.DataFrame(
        {"design": name, **{metric: cell(row) for metric, row in table.iterrows()}}
        for name, table in tables.items()
    )


def out_of(number, runs):
    return f" of {number:.0f}" * int(number < runs)


def intervals(tables, runs):
    """Coverage with the width, and the mean value with its target."""
    return [
        by_design(
            tables, lambda x: f"{100 * x.coverage:.0f} ({x.width:.2f}){out_of(x.shown, runs)}"
        ),
        by_design(tables, lambda x: f"{x['mean']:.2f} ({x.target:.2f})"),
    ]


def agreement(runs):
    module = calibration_agreement
    found = {name: module.calibration(name, runs) for name in module.DESIGNS}
    return intervals({n: t.rename(columns={"value": "mean"}) for n, t in found.items()}, runs)


def consistency(runs):
    module = calibration_signatures
    return intervals({name: module.coverage(name, runs) for name in module.COVERAGE}, runs)


def verdicts(runs):
    found = {}
    for name in calibration_signatures.FALSE_ALARMS:
        table = calibration_signatures.false_alarms(name, runs)
        under = table.index.str.endswith(" under 1")
        found[name] = table[~under]
        if under.any():
            found[f"{name}: under 1"] = table[under].rename(index=lambda name: name.split()[0])
    return by_design(found, lambda x: f"{100 * x.rejected:.0f}{out_of(x.tested, runs)}")


def sentences(runs):
    """A row for each claim and a column for each world."""
    found = calibration_profile.rival_causes(runs // 2)
    found["claim"] = found["measure"] + ": " + found["claim"]
    cells = found.groupby(["claim", "world"], sort=False).agg({"rate": "mean", "cause": "max"})
    marks = cells["cause"].map({"absent": "", "strong": "**", "weak": "*"})
    rates = (100 * cells["rate"]).map("{:.0f}".format)
    texts = (marks + rates + marks).replace("0", "")
    return texts.unstack(sort=False).rename_axis(columns=None).reset_index()


# The name, the tables, their multiple of RUNS, the heading and the text.
SECTIONS = {
    "sentences": (
        sentences,
        3,
        "The profile's sentences",
        """How often each claim that can reach the first screen is made. A column is a world of
12 classes, mostly of 250 items, in which systems share only what its name says. In half of its
runs observers err where a normal variable passes a threshold, and in half by a race of evidence.
Every observer answers each item once. Where the cause is **strong**, the claim should be made in at
least 80% of runs; in *italics* it is true but weak; elsewhere it is false, and should be made in at
most 8%. A blank is 0. `tests/profile_worlds.py` defines the observers.""",
    ),
    "recovery": (
        calibration_profile.recovery,
        1,
        "Each likeness under each ingredient",
        """Two observers, 60% and 88% right on 12 classes of 150 items, share one ingredient. With
shared hard items, the true `item_likeness` is 0.64.""",
    ),
    "profile": (
        calibration_profile.coverage,
        3,
        "The profile's intervals",
        "Coverage of each measure's mean over the runs, with new items and new subjects in each.",
    ),
    "level": (
        calibration.level,
        10,
        "The asymmetry test",
        """False alarms on symmetric systems. Power is from a fifth as many runs against the sink,
which has the smallest of unequal rows.""",
    ),
    "coverage": (
        calibration.coverage,
        4,
        "A block's intervals",
        """*Defined* is how often `asymmetry_corrected` has a value, and its coverage is over those
runs. A width of 1.41 is its whole range: so few errors say nothing about asymmetry.""",
    ),
    "refits": (
        calibration.refits,
        2,
        "Intervals for auc",
        "There are 8 classes and 20 refits. The target is the mean auc over the runs.",
    ),
    "comparisons": (
        calibration.comparisons,
        1,
        "Comparing a system with itself",
        """How often p is below 0.05, and how often any q is, with 8 classes and a weak sink unless
stated. *Same images* and *same leanings* recur in all of a side's conditions. In the last three
rows one side only errs more, so only the measures at equal accuracy should agree.""",
    ),
    "differences": (
        calibration.differences,
        1,
        "Comparing systems that differ",
        """There are 8 classes. *Lone* is a sink at 50 trials a
row against the symmetric system at 1,000. In *people and network*, four subjects with leanings and
a network with a growing sink see the same 20 images a class in three conditions. The target is the
mean difference over the runs.""",
    ),
    "ranking": (
        calibration.ranking,
        10,
        "Ranking by likeness",
        """How often systems are set apart, with 8 classes. Five systems have three tenths of the
runs, and 25 a tenth. In the first two columns all are samples of one system. In the others two are,
and *power* is for the rest, which are far less like the reference.""",
    ),
    "beyond_bias": (
        calibration_choice.beyond_bias,
        10,
        "Asymmetry beyond bias",
        """Each run draws a new system that follows [Luce's model](methods/bias.md), with 16
classes, 60% correct, and log biases of spread 1. *Strong bias* has a spread of 2 and is 40%
correct. In the *cycle*, three classes each send a fifth of their trials to the next; they have the
smallest of unequal rows.""",
    ),
    "choice_intervals": (
        calibration_choice.choice_intervals,
        3,
        "The choice model's intervals",
        "Coverage with 8 classes, over the values that the data determine.",
    ),
    "choice_recovery": (
        calibration_choice.choice_recovery,
        3,
        "Telling similarity from bias",
        """One Luce system shares the reference's similarities and another its biases. Each draws
the other part anew.""",
    ),
    "choice_likeness": (
        calibration_choice.choice_likeness,
        4,
        "Likeness of similarity and of bias",
        """False alarms and mean values for unrelated systems, and how often the interval between
twins reaches 1. In a *sparse* system each class has one or two favourite errors.""",
    ),
    "across_blocks": (
        calibration_choice.across_blocks,
        4,
        "Sinks and pairs over a system's blocks",
        "False alarms for a symmetric system in ten conditions, from 50% to 90% correct.",
    ),
    "rival_causes": (
        calibration_rivals.rival_causes,
        2,
        "Sinks and bias under rival causes",
        """How often a study of 12 classes names any sink or one-way pair, and how many of its
blocks fail both models of bias. Easy classes do make pairs one-way, and with similar pairs they
do collect errors.""",
    ),
    "detection": (
        calibration_choice.detection,
        10,
        "Sensitivity and criterion",
        "Coverage for the pool, with two classes, a sensitivity of 1.5 and a criterion of 0.3.",
    ),
    "agreement": (
        agreement,
        2,
        "Error consistency",
        """A network's hard images are unrelated to the people's, or alike. The first table has
the coverage with the mean width, and "of n" where only n runs had an interval. The second has the
mean value with its target.""",
    ),
    "consistency": (
        consistency,
        1,
        "Consistency of signatures",
        """The observers have normal effects of object, pair, image and cell, which system and
reference share in part. Each subject adds differences with a quarter of that variance. Two-choice
designs have 8 objects, 80 images and 8 subjects. The first table has the coverage with the width,
and "of n" where only n runs had a value. The second has the mean value with its target.""",
    ),
    "verdicts": (
        verdicts,
        1,
        "False alarms in rankings and zones",
        """Where one system is sampled twice, a row counts the runs that set the two apart against
a third system. *Under 1* counts those in which the interval of one against the other lies below 1;
that is no test for a system that is taken as noiseless. For *unrelated* systems a false alarm is an
interval that misses zero, and at the margin it is a match. The other rows count the runs in which a
system falls short of a zone though it lies on the edge, or is one of the lower pool's subjects.""",
    ),
    "pairs": (
        partial(calibration_designs.calibration, "pairs"),
        4,
        "All pairs",
        """Coverage of error consistency (kappa), the likenesses of items, and people's
agreement among themselves less that with a network. There are 8 classes. People differ in skill and
in noise, and the unrelated network shares another's bias. A cell is empty where most runs had too
few joint errors for a value.""",
    ),
    "thresholds": (
        partial(calibration_designs.calibration, "thresholds"),
        2,
        "Thresholds and trends",
        "Coverage for the same observers, with those images at each of seven levels.",
    ),
    "systems": (
        partial(calibration_designs.calibration, "differences"),
        2,
        "Differences of two systems",
        "Coverage of `Results.difference`. Networks a and b differ in skill and in bias.",
    ),
    "subjects": (
        partial(calibration_designs.calibration, "subjects"),
        2,
        "Groups and phases",
        """Coverage of zero for two groups of those people, and for two phases of both groups
together. The sides are alike, but one has half the trials.""",
    ),
    "planning": (
        calibration_planning.calibration,
        4,
        "Plans",
        """The power that `plan` predicts from random pilots, a tenth as many as the runs, beside
that of the test in simulated studies. Sizes are subjects by images a class. The first table sums up
the last two: how far single predictions are off, in points, and how often the simulated power lies
outside their 80% interval. The others have the mean prediction, with its 10th and 90th percentiles
over the pilots; *none* where over three quarters of them gave none. In the second, two groups truly
differ in accuracy, or two versions with so many seeds do not. In the third and fourth, an interval
must exclude a value 2.9 standard errors from the true one, which for a likeness is towards 0.
*Alike* and *very alike* are a network with people on 12 classes, and *two networks* a difference
of two such likenesses.""",
    ),
}


def section(name, runs):
    study, multiple, heading, text = SECTIONS[name]
    found = study(runs * multiple)
    tables = map(markdown, found if isinstance(found, list) else [found])
    count = f"Each design has {runs * multiple:,} runs."
    return "\n\n".join([f"<!-- {name} -->", f"## {heading}", f"{text}\n{count}", *tables]) + "\n"


def write(runs, names, page=PAGE):
    for name in names:
        new = section(name, runs)
        old = page.read_text(encoding="utf-8") if page.exists() else ""
        parts = {m[1]: m[0] for m in re.finditer(r"<!-- (\w+) -->.*?\|\n(?=\n<!--|\Z)", old, re.S)}
        parts[name] = new
        kept = [parts[each] for each in SECTIONS if each in parts]
        page.write_text("\n".join([OPENING, *kept]), encoding="utf-8")
        print(f"wrote {name}", flush=True)


if __name__ == "__main__":
    chosen = [word for word in sys.argv[1:] if not word.isdigit()]
    if unknown := set(chosen) - set(SECTIONS):
        sys.exit(f"No section is called {', '.join(unknown)}. Choose from {', '.join(SECTIONS)}.")
    write(next((int(word) for word in sys.argv[1:] if word.isdigit()), 100), chosen or SECTIONS)
