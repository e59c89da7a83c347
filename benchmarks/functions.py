"""The public functions and commands, on a study and one 100 times larger.

Networks and the reproductions have benchmarks of their own.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import errshape as es
from benchmarks.growth import Design
from benchmarks.harness import ERRSHAPE, Measurement, run_process, timed
from errshape.ratedistortion import prepare

SIZES = {
    "small": Design(networks=2, subjects=6, images=10, conditions=3, classes=6),
    "large": Design(networks=2, subjects=6, images=200, conditions=3, classes=30),
}
NET, OTHER = "net-6", "net-7"
ONE = {"system": NET}

FUNCTIONS = {
    "read_trials": lambda d: es.read_trials(d.file),
    "analyze": lambda d: es.analyze(d.trials),
    "load": lambda d: es.load(d.results),
    "plot": lambda d: es.plot(es.load(d.results), Figure()),
    "profile": lambda d: es.profile(d.trials),
    "pairwise": lambda d: es.pairwise(d.trials),
    "diff": lambda d: es.diff(d.old, d.new),
    "error_consistency": lambda d: es.error_consistency(d.old, d.new),
    "choice_likeness": lambda d: es.choice_likeness(d.trials, "humans", **ONE),
    "departures": lambda d: es.departures(d.trials, "humans", **ONE),
    "curves": lambda d: es.curves(d.trials),
    "grains": lambda d: es.grains(d.trials, {"thirds": d.thirds}),
    "compare_groups": lambda d: es.compare_groups(d.groups, "0", "1"),
    "compare_phases": lambda d: es.compare_phases(d.groups, "0", "1"),
    "plan": lambda d: es.plan(d.trials, difference=0.05),
    "asymmetry": lambda d: es.asymmetry(*d.old),
    "asymmetry_test": lambda d: es.asymmetry_test(*d.old),
    "choice_model": lambda d: es.choice_model(*d.old).bias,
    "signal_detection": lambda d: es.signal_detection(tuple(side % 2 for side in d.old)),
    "debias": lambda d: es.debias(d.scores, truth=d.old[0]),
    "fit_cost": lambda d: es.fit_cost(*d.old),
    "frontier": lambda d: es.frontier(d.fit),
    "optimal_channel": lambda d: es.optimal_channel(d.fit),
    "operating_point": lambda d: es.operating_point(d.fit, *d.old),
    "signature": lambda d: es.signature(d.trials, system="humans", metric="I1"),
    "consistency": lambda d: es.consistency(d.trials, "humans", **ONE),
    "consistencies": lambda d: es.consistencies(d.trials, "humans", **ONE),
    "pool_curve": lambda d: es.pool_curve(d.trials, "humans", NET),
    "reference_zone": lambda d: es.reference_zone(d.trials, "humans"),
    "zone_test": lambda d: es.zone_test(d.trials, "humans", NET),
    "attribute_effects": lambda d: es.attribute_effects(d.trials, "humans", d.sizes, **ONE),
    "shape_bias": lambda d: es.shape_bias(d.conflicts),
    "extrapolate": lambda d: es.extrapolate(d.pools, 0.8 / np.sqrt(1 + 2 / d.pools)),
    "simulate": lambda d: es.simulate(classes=6, replicates=d.replicates),
}
COMMANDS = {
    "inspect": lambda d: [d.file],
    "analyze": lambda d: [d.file, "--out", d.folder / "analysis"],
    "report": lambda d: [d.results],
    "diff": lambda d: [d.folder / f"{name}.csv" for name in (NET, OTHER)],
    "plan": lambda d: [d.file, "--difference", 0.05, "--out", d.folder / "plan"],
}


def inputs(design, folder):
    """One simulated study, in each of the forms that the functions take."""
    rng, table = np.random.default_rng(0), design.trials()
    table.to_csv(file := folder / "trials.csv", index=False)
    nets = [table[table["system"] == name] for name in (NET, OTHER)]
    for own, name in zip(nets, (NET, OTHER), strict=True):
        own[["image", "truth", "response"]].to_csv(folder / f"{name}.csv", index=False)
    old, new = ((own["truth"].to_numpy(), own["response"].to_numpy()) for own in nets)
    people, trials = table[table["system"] == "humans"], es.read_trials(file)
    es.analyze(trials, out=folder / "results")
    halves = np.where(people["subject"] % 2, "1", "0")
    words = np.array([chr(97 + n // 26) + chr(97 + n % 26) for n in range(design.classes)], object)
    shape, answer = words[old[0]], words[old[1]]
    names = shape + np.arange(len(shape)).astype(str) + "-" + words[old[0] - 1] + "1.png"
    return SimpleNamespace(
        folder=folder,
        file=file,
        trials=trials,
        results=folder / "results",
        old=old,
        new=new,
        fit=es.fit_cost(*old),
        scores=rng.dirichlet(np.ones(design.classes), len(old[0])),
        groups=es.read_trials(
            people.assign(system=halves, subject=people["subject"] // 2, condition="")
        ),
        thirds={str(n): str(n % 3) for n in range(design.classes)},
        sizes=nets[0][["image"]].assign(size=rng.random(len(old[0]))),
        conflicts=es.read_trials(
            pd.DataFrame({"image": names, "truth": shape, "response": answer})
        ),
        pools=np.arange(1, design.classes),
        replicates=design.images // 10,
    )


def run() -> Iterator[Measurement]:
    prepare()
    for size, design in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            data = inputs(design, Path(folder))
            yield Measurement(f"{size}: trials", len(data.trials.table), "")
            for name, call in FUNCTIONS.items():
                seconds, _ = timed(lambda call=call, data=data: call(data), 2)
                yield Measurement(f"{size}: `{name}`", 1000 * seconds, "ms")
            for name, arguments in COMMANDS.items():
                usage = run_process(ERRSHAPE, name, *arguments(data))
                yield Measurement(f"{size}: `errshape {name}`", 1000 * usage.seconds, "ms")
