"""The paper's analysis and its simulation, from command to report, on two cores."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import ERRSHAPE, Measurement, run_process
from errshape.ratedistortion import prepare
from tests.reference_data import unpacked


def run() -> Iterator[Measurement]:
    prepare()
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        common = ["--out", out, "--jobs", 2]

        usage = run_process(
            ERRSHAPE, "reproduce", "gen", "--data", unpacked("gen") / "raw-data", *common
        )
        verdicts = pd.read_csv(out / "claims.csv").query("source == 'Table 1'")["verdict"]
        if set(verdicts) != {"reproduced"}:
            raise RuntimeError("reproduce gen does not give the paper's Table 1")
        yield Measurement("reproduce gen, files to report", usage.seconds, "s", at_most=30)
        yield Measurement("reproduce gen, peak memory", usage.gigabytes, "GB")

        usage = run_process(ERRSHAPE, "simulate", *common)
        if pd.read_csv(out / "runs.csv")["fitted_auc"].count() != 1800:
            raise RuntimeError("the simulation did not refit all of its 1,800 runs")
        yield Measurement("simulate, 1,800 runs to report", usage.seconds, "s", at_most=45)
        yield Measurement("simulate, peak memory", usage.gigabytes, "GB")
