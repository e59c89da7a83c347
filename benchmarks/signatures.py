"""Consistency beside Brain-Score, and all six signatures on a million trials."""

import json
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pooch

from benchmarks.harness import Measurement, run_process
from errshape.reading import read_trials
from errshape.signatures import consistency
from tests.signatures import observers as sim
from tests.signatures.observers import Observer

PEER = "brainscore-vision==2.4.2"
# Brain-Score needs NumPy 1 and pandas 2. Its metric needs none of its deep-learning packages.
PEER_NEEDS = [
    "numpy<2",
    "pandas<3",
    "brainscore-core>=2.4",
    "result-caching",
    "scikit-learn<1.6",
    "six",
    "tqdm",
]

SIX_SIGNATURES = """
import sys, pandas
from errshape.signatures import consistencies
metrics = ["O1", "O2", "I1", "I2", "I1c", "I2c"]
table = consistencies(pandas.read_parquet(sys.argv[1]), "humans", metrics=metrics, splits=100)
assert (table["splits"] == 100).all() and table["raw"].notna().all(), table
"""


def run() -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder:
        yield from beside_brainscore(Path(folder))
        yield from a_million_trials(Path(folder))


def beside_brainscore(folder: Path) -> Iterator[Measurement]:
    """240 images of 24 objects and 340,000 trials. Neither side is timed on reading."""
    rng = np.random.default_rng(0)
    people = Observer.random(rng, 24, 10)
    counts = sim.two_choice(rng, [people], 340_000 / (240 * 23))
    trials = sim.one_row_a_trial(counts).sample(frac=1, random_state=rng)
    model = sim.probabilities(people.alike(rng, 0.9, 0.5))
    files = folder / "trials.csv", folder / "model.csv"
    trials.to_csv(files[0], index=False)
    model.to_csv(files[1], index=False)
    script = Path(__file__).with_name("brainscore_peer.py")
    theirs = json.loads(run_process(peer_python(), "-P", script, *files).output.splitlines()[-1])

    both, times = read_trials({"humans": files[0], "model": files[1]}), []
    for _ in range(7):
        start = time.process_time()
        ours = consistency(both, "humans", metric="I2c", convention="brainscore", interval=False)
        times.append(time.process_time() - start)
    np.testing.assert_allclose(
        [ours.raw, ours.reference_reliability], [theirs["raw"], theirs["ceiling"]], atol=1e-9
    )
    yield Measurement("I2c score and ceiling, Brain-Score", theirs["seconds"], "CPU s")
    yield Measurement("I2c score and ceiling, errshape", min(times), "CPU s")
    speed = theirs["seconds"] / min(times)
    yield Measurement("I2c score and ceiling, against Brain-Score", speed, "times", at_least=300)


def a_million_trials(folder: Path) -> Iterator[Measurement]:
    """Two pools of five subjects on 2,400 images, with intervals; start-up is included."""
    rng = np.random.default_rng(0)
    people = Observer.random(rng, 24, 100)
    pools = {"humans": people, "monkeys": people.alike(rng, 0.9, 0.8)}
    counts = {
        name: sim.two_choice(rng, pool.subjects(rng, 5, 0.25), 500_000 / (2400 * 23))
        for name, pool in pools.items()
    }
    trials = sim.one_row_a_trial(sim.study(**counts)).sample(frac=1, random_state=rng)
    trials.astype("category").to_parquet(folder / "trials.parquet", index=False)
    usage = run_process(sys.executable, "-c", SIX_SIGNATURES, folder / "trials.parquet")
    name = "six signatures, 100 splits, a million trials"
    yield Measurement(f"{name}: time", usage.seconds, "s", at_most=10)
    yield Measurement(f"{name}: memory", usage.gigabytes, "GB", at_most=1)


def peer_python() -> Path:
    """The interpreter of an environment with Brain-Score, set up once in the user's cache."""
    home = pooch.os_cache("errshape-benchmarks") / PEER.replace("==", "-")
    python, ready = home / "bin" / "python", home / "ready"
    if not ready.exists():
        venv.create(home, clear=True, with_pip=True)
        install = [str(python), "-m", "pip", "install", "--quiet"]
        subprocess.run([*install, *PEER_NEEDS], check=True, capture_output=True)
        subprocess.run([*install, "--no-deps", PEER], check=True, capture_output=True)
        ready.touch()
    return python
