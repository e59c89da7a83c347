"""Our way of sharing out tasks, beside one plain pool of loky's.

Ours lets this process work too, so it starts one worker fewer and never waits for that start.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Measurement, run_process
from errshape.ratedistortion import prepare
from tests.reference_data import unpacked

OURS = "from errshape.__main__ import run; run()"
PLAIN = f"""
from functools import partial
from loky import get_reusable_executor
from errshape import parallel

ours = parallel.Workers._on_cores

def plain(workers, apart, run, batches):
    if workers.threads_only or len(batches) < 2 * parallel.BATCHES_A_PROCESS:
        return ours(workers, apart, run, batches)
    pool = get_reusable_executor(workers.threads, timeout=300)
    return pool.map(partial(parallel._run_remotely, run), batches)

parallel.Workers._on_cores = plain
{OURS}
"""


def run() -> Iterator[Measurement]:
    prepare()
    zoo = unpacked("model-vs-human") / "raw-data"
    for name, inputs in {"one experiment": zoo / "edge", "model zoo": zoo}.items():
        with tempfile.TemporaryDirectory() as scratch:
            command = "analyze", inputs, "--out", Path(scratch, "out")
            ours, plain = (
                run_process(sys.executable, "-c", way, *command) for way in (OURS, PLAIN)
            )
        yield Measurement(f"{name}: time over the plain pool's", ours.seconds / plain.seconds, "x")
        memory = ours.gigabytes / plain.gigabytes
        yield Measurement(f"{name}: memory over the plain pool's", memory, "x", at_most=0.8)
