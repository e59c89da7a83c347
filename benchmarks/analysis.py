"""Whole commands, from start-up to the report, beside release 0.2.0."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import errshape
from benchmarks.harness import ERRSHAPE, Measurement, Usage, run_process
from tests.reference_data import DATA, ROOT, unpacked

RELEASE = "e6be670"
PREPARE = "from errshape.cli.terminal import prepare_solver; prepare_solver()"


def run() -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as scratch:
        cache = {"NUMBA_CACHE_DIR": str(Path(scratch, "cache"))}
        run_process(sys.executable, "-c", "import errshape.ratedistortion.kernels.newton")
        first, again = (run_process(sys.executable, "-c", PREPARE, **cache) for _ in range(2))
        if "Compiling" not in first.output or again.output:
            raise RuntimeError("only the first run should compile, and it should say so")
        yield Measurement("first-run compile", first.seconds - again.seconds, "s", at_most=10)
        seconds = min(run_process(ERRSHAPE, "--help").seconds for _ in range(5))
        yield Measurement("errshape --help", seconds, "s", at_most=0.3)

        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        versions = {"now": {}, "released": {"PYTHONPATH": str(Path(scratch, "src"))}}

        def analyze(inputs: Path, *options: object, version: str = "now") -> Usage:
            out = Path(scratch, version)
            command = sys.executable, "-m", "errshape", "analyze", inputs, "--out", out, *options
            return run_process(*command, **cache, **versions[version])

        studies = {
            "one 16-class matrix": (DATA / "matrices" / "Grey.csv", 5, 0.6),
            "model zoo": (unpacked("model-vs-human") / "raw-data", 3, 1 / 3),
            "GEN": (unpacked("gen") / "raw-data", 3, 1 / 3),
        }
        for name, (inputs, rounds, share) in studies.items():
            # The two take turns, so that load affects both alike.
            runs = [[analyze(inputs, version=each) for each in versions] for _ in range(rounds)]
            now, released = (min(each.seconds for each in own) for own in zip(*runs, strict=True))
            memory, before = (each.gigabytes for each in runs[-1])
            yield Measurement(name, now, "s")
            yield Measurement(f"{name}, peak memory", memory, "GB", at_most=round(before, 2))
            yield Measurement(f"{name}, with {RELEASE}", released, "s")
            yield Measurement(f"{name}, over that", now / released, "x", at_most=round(share, 2))
        if errshape.load(Path(scratch, "now")).blocks["auc"].count() != 1490:
            raise RuntimeError("the GEN analysis did not fit its 1,490 blocks")

        sparse = DATA / "awkward" / "sparse-100.csv.gz"
        yield Measurement("40 sparse blocks of 100 classes", analyze(sparse).seconds, "s", 20)
        yield Measurement("the same on one core", analyze(sparse, "--jobs", 1).seconds, "s")
        imagenet = analyze(DATA / "matrices" / "imagenet.csv.gz")
        yield Measurement("ImageNet, file to report", imagenet.seconds, "s", at_most=120)
        yield Measurement("ImageNet, peak memory", imagenet.gigabytes, "GB", at_most=2)
