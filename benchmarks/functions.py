"""One table of every public function and command, on a small input and a large one.

``python -m benchmarks.functions NAME...`` times only some. The networks are tiny and random, so
their rows show what errshape adds to a forward pass. Nothing is downloaded.
"""

import os
import sys
import tempfile
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from matplotlib.figure import Figure

import errshape as es
from benchmarks.function_inputs import LARGE, NET, SMALL, Inputs, mirrored, published
from benchmarks.harness import ERRSHAPE, run_process, timed
from errshape import networks, reproduce, stats
from errshape.ratedistortion import prepare
from errshape.signatures import image_attributes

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
    "attribute_effects": lambda d: es.attribute_effects(d.trials, "humans", d.attributes, **ONE),
    "shape_bias": lambda d: es.shape_bias(d.conflicts),
    "extrapolate": lambda d: es.extrapolate(d.pools, 0.8 / np.sqrt(1 + 2 / d.pools)),
    "simulate": lambda d: es.simulate(classes=6, replicates=d.size.times),
    "benchmark": lambda d: es.benchmark(d.model, stimuli=d.stimuli, data=published("modelzoo")),
    "signatures.image_attributes": lambda d: image_attributes(d.pixels[..., 0]),
    "networks.load_model": lambda d: networks.load_model(d.model),
    "networks.classify": lambda d: networks.classify(d.model, d.images),
    "networks.layer_features": lambda d: networks.layer_features(d.model, d.images),
    "networks.layer_likeness": lambda d: networks.layer_likeness(d.model, d.images),
    "networks.pixel_features": lambda d: networks.pixel_features(d.images),
    "networks.v1_features": lambda d: networks.v1_features(d.few_images),
    "networks.decode": lambda d: networks.decode(d.features),
    "networks.save_perturbed": lambda d: networks.save_perturbed(
        d.images, d.new_path(), networks.Perturbation("uniform-noise", [0.1], size=64)
    ),
    "networks.read_image": lambda d: networks.read_image(d.picture),
    "networks.perturb": lambda d: networks.perturb(d.pixels, "low-pass", 3),
    "networks.radial_map": lambda d: networks.radial_map(d.side, d.side),
    "networks.retinal_sample": lambda d: networks.retinal_sample(d.pixels),
    "networks.v1_response": lambda d: networks.v1_response(d.pixels),
    "stats.benjamini_hochberg": lambda d: stats.benjamini_hochberg(d.blocks["auc"]),
    "stats.group_tests": lambda d: stats.group_tests(d.blocks, "auc", reference="humans"),
    "stats.mixed_anova": lambda d: stats.mixed_anova(d.blocks, "auc", ["dose"]),
    "stats.proportion_test": lambda d: stats.proportion_test((34, 26), (len(d.blocks),) * 2),
    "stats.regress_by_group": lambda d: stats.regress_by_group(d.blocks, "auc"),
    "stats.spearman_by_group": lambda d: stats.spearman_by_group(d.blocks, "auc"),
    "stats.two_sample_test": lambda d: stats.two_sample_test(d.blocks.auc, d.blocks.asymmetry),
    "datasets.fetch": lambda d: es.datasets.fetch(d.size.download),
    "reproduce.reproduce_simulation": lambda d: reproduce.reproduce_simulation(d.simulation),
    "reproduce.reproduce_modelzoo": lambda _: reproduce.reproduce_modelzoo(published("modelzoo")),
    "reproduce.reproduce_gen": lambda _: reproduce.reproduce_gen(published("gen")),
}
COMMANDS = {
    "inspect": lambda d: [d.file],
    "analyze": lambda d: [d.file, "--out", d.new_path()],
    "report": lambda d: [d.results],
    "diff": lambda d: d.versions,
    "plan": lambda d: [d.file, "--difference", 0.05, "--out", d.new_path()],
    "classify": lambda d: [d.model, d.images, "--out", d.new_path().with_suffix(".csv")],
    "perturb": lambda d: [
        *("uniform-noise", d.images, "--levels", 0.1, "--stimulus-size", 64, "--out", d.new_path())
    ],
    "benchmark": lambda d: [
        *(d.model, "--stimuli", d.stimuli, "--data", published("modelzoo"), "--out", d.new_path())
    ],
    "simulate": lambda d: ["--classes", 6, "--replicates", d.size.times, "--out", d.new_path()],
    "reproduce": lambda d: [d.size.paper, "--data", published(d.size.paper), "--out", d.new_path()],
    "fetch": lambda d: [d.size.download],
    "demo": lambda d: ["--out", d.new_path()],
}
ONE_SIZE = {
    "networks.load_model",
    "reproduce.reproduce_modelzoo",
    "reproduce.reproduce_gen",
    "errshape demo",
}
"""Those whose data are fixed."""
SLOW = 0.5
"""Seconds beyond which one timing is enough."""


def time_function(call, data, *, traced):
    """Seconds, and with ``traced`` the peak of the megabytes that Python and NumPy allocate."""

    def afresh():
        with patch.dict(os.environ, ERRSHAPE_CACHE=str(data.new_path())):
            return timed(partial(call, data))[0]

    afresh()  # The first call also makes the inputs, and imports what it needs.
    seconds = afresh()
    if seconds < SLOW:
        seconds = min(seconds, afresh())
    if not traced:
        return seconds, None
    tracemalloc.start()
    afresh()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def time_command(name, data, *, traced):
    """Seconds from start-up, and the peak megabytes of all its processes."""
    usage = run_process(ERRSHAPE, name, *COMMANDS[name](data), ERRSHAPE_CACHE=str(data.new_path()))
    return usage.seconds, 1000 * usage.gigabytes


def rounded(value):
    return "" if value is None else f"{float(f'{value:.2g}'):,g}"


def markdown(chosen=()) -> Iterator[str]:
    timers = {name: partial(time_function, call) for name, call in FUNCTIONS.items()}
    timers |= {f"errshape {name}": partial(time_command, name) for name in COMMANDS}
    prepare()
    yield "| | small, ms | large, ms | large, MB |\n|---|---|---|---|"
    with (
        tempfile.TemporaryDirectory() as one,
        tempfile.TemporaryDirectory() as other,
        mirrored(SMALL.download, LARGE.download),
    ):
        small, large = Inputs(SMALL, Path(one)), Inputs(LARGE, Path(other))
        for name in chosen or timers:
            quick = None if name in ONE_SIZE else 1000 * timers[name](small, traced=False)[0]
            seconds, megabytes = timers[name](large, traced=name not in ONE_SIZE)
            yield f"| `{name}` | {' | '.join(map(rounded, [quick, 1000 * seconds, megabytes]))} |"


if __name__ == "__main__":
    for line in markdown(sys.argv[1:]):
        print(line, flush=True)
