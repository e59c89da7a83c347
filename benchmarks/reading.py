"""Reading: GEN beside pandas, simulated trials at two sizes, and the refusal of an id column."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.harness import ERRSHAPE, Measurement, run_process, timed
from errshape.parallel import Workers
from errshape.reading import read_trials
from tests.reference_data import unpacked

SMALL, LARGE, CHUNK = 2_000_000, 20_000_000, 1_000_000
ITEMS = 5_000_000

READ = """
import sys
from errshape.reading import read_trials
print(len(read_trials(sys.argv[1]).table["image"].cat.categories))
"""

INTO_BLOCKS = """
import sys, time
from errshape.data import split_blocks
from errshape.reading import read_trials
start = time.perf_counter()
blocks = split_blocks(read_trials(sys.argv[1]))
seconds = time.perf_counter() - start
print(seconds, int(sum(b.trials for b in blocks)), int(sum(b.correct for b in blocks)))
"""

UNDER_A_CAP = """
import os, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
os.execv(sys.argv[1], sys.argv[1:])
"""


def run() -> Iterator[Measurement]:
    yield from _gen()
    with tempfile.TemporaryDirectory() as folder:
        _simulate(path := Path(folder, "small.csv"), 1000, 1000)
        inspect = (ERRSHAPE, "inspect", path, "--system", "", "--condition", "")
        seconds = min(run_process(*inspect).seconds for _ in range(3))
        yield Measurement("errshape inspect on 1,000 trials", seconds, "s", at_most=1)

        path = Path(folder, "simulated.csv")
        small, _ = _into_blocks(path, SMALL)
        large, gigabytes = _into_blocks(path, LARGE)
        yield Measurement("2 million simulated trials, file to blocks", small, "s")
        yield Measurement("20 million simulated trials, file to blocks", large, "s")
        yield Measurement("20 million trials against 2 million", large / small, "x", at_most=12)
        yield Measurement("20 million trials, peak memory", gigabytes, "GB", at_most=3)

        _distinct_items(items := Path(folder, "items.csv"))
        usage = run_process(sys.executable, "-c", READ, items)
        assert int(usage.output) == ITEMS
        yield Measurement("5 million distinct items, read_trials", usage.seconds, "s")
        yield Measurement(
            "5 million distinct items, peak memory", usage.gigabytes, "GB", at_most=1.2
        )
        usage = run_process(ERRSHAPE, "analyze", items, "--out", Path(folder, "results"))
        yield Measurement("5 million distinct items, to the report", usage.seconds, "s")
        yield Measurement("the same, peak memory", usage.gigabytes, "GB", at_most=1.5)

        _multiple_choice(answers := Path(folder, "answers.csv"))
        ours, trials = timed(lambda: read_trials(answers), 1)
        theirs, frame = timed(lambda: pd.read_csv(answers), 1)
        assert (trials.answers, len(trials.table)) == ("options", len(frame))
        del trials, frame
        yield Measurement("1,000 models on 12,000 questions, read_trials", ours, "s")
        yield Measurement("1,000 models on 12,000 questions, pandas.read_csv", theirs, "s")

        command = (ERRSHAPE, "analyze", path, "--truth", "trial", "--out", Path(folder, "out"))
        refusal = run_process(sys.executable, "-c", UNDER_A_CAP, *command, status=2)
        assert "classes" in refusal.output, refusal.output
        yield Measurement(
            "20 million ids as the truth, refused under a 2 GB cap", refusal.seconds, "s", at_most=5
        )


def _gen() -> Iterator[Measurement]:
    """pandas only parses each file; errshape also hashes, joins, matches and accounts."""
    folder = unpacked("gen") / "raw-data"
    files = sorted(folder.rglob("*.csv"))
    ours, trials = timed(lambda: read_trials(folder, workers=Workers(jobs=1)), 3)
    theirs, frames = timed(lambda: [pd.read_csv(file) for file in files], 3)

    distinct = {file.name: frame for file, frame in zip(files, frames, strict=True)}
    peer = pd.concat(frame for frame in distinct.values() if "category" in frame)
    table = trials.table
    assert len(table) == len(peer)
    correct = (table["truth"].astype(str) == table["response"].astype(str)).sum()
    assert correct == (peer["category"] == peer["object_response"]).sum()

    yield Measurement("GEN, read_trials on one thread", ours, "s")
    yield Measurement("GEN, pandas.read_csv of each file", theirs, "s")
    yield Measurement("GEN reading against pandas.read_csv", theirs / ours, "x", at_least=2)


def _into_blocks(path: Path, size: int) -> tuple[float, float]:
    """Seconds without start-up, and gigabytes, in a process of its own."""
    correct = _simulate(path, size)
    usage = run_process(sys.executable, "-c", INTO_BLOCKS, path)
    seconds, *found = usage.output.split()
    assert list(map(int, found)) == [size, correct]
    return float(seconds), usage.gigabytes


def _distinct_items(path: Path) -> None:
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=ITEMS)
    response = np.where(rng.random(ITEMS) < 0.7, truth, rng.integers(10, size=ITEMS))
    numbers = pa.array(rng.permutation(ITEMS)).cast(pa.string())
    image = pc.binary_join_element_wise("images/val/item_", numbers, ".png", "")
    pyarrow.csv.write_csv(pa.table({"image": image, "truth": truth, "response": response}), path)


def _multiple_choice(path: Path, models: int = 1000, questions: int = 12_000) -> None:
    rng = np.random.default_rng(0)
    question = np.tile(np.arange(questions), models)
    offered = rng.integers(4, 11, questions)
    truth = rng.integers(offered)[question]
    response = np.where(rng.random(len(truth)) < 0.6, truth, rng.integers(offered[question]))
    letters = pa.array(list("ABCDEFGHIJ"))
    table = {
        "model": np.arange(models).repeat(questions),
        "question_id": question,
        "n_options": offered[question],
        "answer": letters.take(truth),
        "pred": letters.take(response),
    }
    pyarrow.csv.write_csv(pa.table(table), path)


def _simulate(path: Path, size: int, chunk: int = CHUNK) -> int:
    """Write trials of 25 systems, 60 conditions, 16 classes and 160,000 images. Count the right."""
    rng, correct = np.random.default_rng(0), 0

    def named(prefix: str, codes: np.ndarray) -> pa.Array:
        return pa.array([f"{prefix}{code}" for code in range(codes.max() + 1)]).take(codes)

    with path.open("wb") as file:
        for start in range(0, size, chunk):
            image = rng.integers(160_000, size=chunk)
            truth = image % 16
            response = np.where(rng.random(chunk) < 0.6, truth, rng.integers(16, size=chunk))
            correct += int((truth == response).sum())
            trial = np.arange(start, start + chunk)
            columns = {
                "trial": trial,
                "system": named("net", trial * 25 // size),
                "subject": named("s", rng.integers(8, size=chunk)),
                "condition": rng.integers(60, size=chunk),
                "image": named("img", image),
                "truth": named("c", truth),
                "response": named("c", response),
            }
            options = pyarrow.csv.WriteOptions(include_header=not start, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(columns), file, options)
    return correct
