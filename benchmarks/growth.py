"""What `errshape analyze` costs as each side of a simulated study grows tenfold."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import ERRSHAPE, Measurement, Usage, run_process
from errshape.ratedistortion import prepare


@dataclass(frozen=True)
class Design:
    """People and networks name the same images. ``images`` are of a class, in each condition."""

    networks: int = 4
    subjects: int = 5
    images: int = 20
    conditions: int = 3
    classes: int = 10
    seen: float = 1.0
    """The share of the images that each person sees."""
    unequal: bool = False
    """Classes run from a tenth to nearly twice ``images``."""
    lacking: int | None = None
    """If given, the conditions are experiments, of which each network lacks so many."""

    def trials(self) -> pd.DataFrame:
        rng = np.random.default_rng(0)
        shares = np.linspace(0.1, 1.9, self.classes) if self.unequal else np.ones(self.classes)
        truth = np.repeat(np.arange(self.classes), np.ceil(shares * self.images).astype(int))
        condition = np.repeat(np.arange(self.conditions), len(truth))
        truth = np.tile(truth, self.conditions)
        # Each image has its own difficulty, and a favourite error among five of its class.
        right = rng.beta(2, 0.7, len(truth)) * (1 - 0.4 * condition / self.conditions)
        neighbours = rng.integers(self.classes, size=(self.classes, 5))
        favourite = neighbours[truth, rng.integers(5, size=len(truth))]
        parts = []
        for number in range(self.subjects + self.networks):
            person, luck = number < self.subjects, rng.random((3, len(truth)))
            stray = (self.classes * rng.random(len(truth)) ** (1 if person else 2)).astype(int)
            response = np.where(luck[0] < right, truth, np.where(luck[1] < 0.7, favourite, stray))
            columns = {"condition": condition, "truth": truth, "response": response}
            names = {"system": "humans" if person else f"net-{number}", "subject": number}
            table = pd.DataFrame(names | columns).rename_axis("image").reset_index()
            missed = (
                rng.choice(self.conditions, self.lacking, replace=False) if self.lacking else []
            )
            seen = luck[2] < self.seen if person else ~np.isin(condition, missed)
            parts.append(table[seen])
        table = pd.concat(parts)
        if self.lacking is not None:
            table = table.rename(columns={"condition": "experiment"})
        return table.assign(image="image-" + table["image"].astype(str) + ".png")


MANY = Design(networks=99, images=100, conditions=1)
EXPERIMENTS = Design(networks=60, subjects=1, conditions=57)
BASES = {"even": Design(), "thin and unequal": Design(seen=0.3, unequal=True)}
# Ten times the classes are a hundred times the cells of every matrix.
LIMITS = {"networks": 10, "subjects": 10, "images": 10, "conditions": 10, "classes": 100}


def analyzed(design: Design, *options: object) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        design.trials().to_csv(file := Path(folder, "trials.csv"), index=False)
        return run_process(ERRSHAPE, "analyze", file, "--out", Path(folder, "out"), *options)


def run() -> Iterator[Measurement]:
    prepare()
    for name, design in BASES.items():
        base = analyzed(design, "--jobs", 1)
        yield Measurement(name, base.cpu_seconds, "CPU s")
        yield Measurement(f"{name}, peak memory", base.gigabytes, "GB")
        for side, most in LIMITS.items():
            grown = analyzed(replace(design, **{side: 10 * getattr(design, side)}), "--jobs", 1)
            what = f"{name}, ten times the {side}"
            yield Measurement(f"{what}: time", grown.cpu_seconds / base.cpu_seconds, "x", most)
            yield Measurement(f"{what}: memory", grown.gigabytes / base.gigabytes, "x", most)

    crowd = analyzed(Design(subjects=2500, images=500, conditions=1, seen=0.04), "--jobs", 1)
    yield Measurement("2,500 people with 200 trials each", crowd.cpu_seconds, "CPU s", 10)
    runs = analyzed(Design(networks=20, subjects=1, images=80, conditions=200), "--jobs", 1)
    yield Measurement("20 runs over 200 checkpoints of 800 images", runs.cpu_seconds, "CPU s", 15)
    whole, gaps = (analyzed(replace(EXPERIMENTS, lacking=n), "--jobs", 1) for n in (0, 3))
    yield Measurement("60 systems in 57 experiments", whole.cpu_seconds, "CPU s")
    yield Measurement("each lacking 3", gaps.cpu_seconds / whole.cpu_seconds, "x", 1.5)

    many = analyzed(MANY)
    yield Measurement("100 systems on 1,000 images", many.seconds, "s", at_most=30)
    yield Measurement("100 systems, peak memory", many.gigabytes, "GB", at_most=1.5)
    large = analyzed(Design(subjects=1, images=50, conditions=1, classes=1000), "--jobs", 1)
    yield Measurement("5 systems on 50,000 images of 1,000 classes", large.cpu_seconds, "CPU s", 60)
    yield Measurement("the same, peak memory", large.gigabytes, "GB")
