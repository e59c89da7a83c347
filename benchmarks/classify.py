"""`classify` beside the bare forward pass, and its memory as the images grow in number."""

import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch

from benchmarks.harness import Measurement, run_process, timed
from errshape.networks import SIXTEEN, classify, load_model, read_image
from errshape.parallel import Workers
from tests.reference_data import unpacked

MODEL = "resnet18.a1_in1k"
BATCH = 16
TIMED_IMAGES = 1600
FEW, MANY = 2_000, 20_000

# A model that costs next to nothing, so that many images pass in little time.
MEMORY_SCRIPT = """
import sys, torch
from errshape.networks import classify
model = torch.nn.Sequential(
    torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Linear(3, 1000)
)
classify(model, sys.argv[1], normalise="imagenet").save(sys.argv[1] + ".csv")
"""


def linked(folder: Path, count: int) -> Path:
    """A folder of ``count`` links to the real stimuli."""
    stimuli = sorted(unpacked("stimuli").glob("*/*/*.png"))
    for number, file in enumerate(islice(cycle(stimuli), count)):
        link = folder / file.parent.name / f"{number}.png"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
    return folder


def throughput(folder: Path, threads: int) -> Iterator[Measurement]:
    """The peer gets its batches ready-made, in the faster layout; ours reads files and weights."""
    images = [f"{file.parent.name}/{file.name}" for file in sorted(folder.glob("*/*"))]
    model = load_model(MODEL).to(memory_format=torch.channels_last)
    mean, std = (np.float32(model.pretrained_cfg[name]) for name in ("mean", "std"))
    pixels = torch.from_numpy(np.stack([(read_image(folder / i) - mean) / std for i in images]))
    batches = pixels.permute(0, 3, 1, 2).split(BATCH)
    torch.set_num_threads(threads)

    @torch.inference_mode()
    def bare() -> torch.Tensor:
        return torch.cat([model(batch) for batch in batches])

    def ours() -> object:
        workers = Workers(jobs=threads)
        return classify(MODEL, folder, batch_size=BATCH, device="cpu", workers=workers).table

    rounds = [(timed(bare), timed(ours)) for _ in range(2)]
    (_, logits), (_, table) = rounds[0]
    pooled = np.stack([logits.softmax(1)[:, list(own)].mean(1) for own in SIXTEEN.values()], axis=1)
    np.testing.assert_allclose(
        table.set_index("image").loc[images, list(SIXTEEN)],
        pooled / pooled.sum(axis=1, keepdims=True),
        atol=1e-4,
    )
    theirs, own = (min(seconds for seconds, _ in side) for side in zip(*rounds, strict=True))
    name = f"ResNet-18, {threads} thread{'s' * (threads > 1)}"
    yield Measurement(f"{name}: bare forward pass", len(images) / theirs, "images/s")
    yield Measurement(f"{name}: classify", len(images) / own, "images/s")
    yield Measurement(f"{name}: classify against bare", 100 * theirs / own, "%", at_least=85)


def memory(scratch: Path) -> Iterator[Measurement]:
    peaks = {}
    for count in (FEW, MANY):
        folder = linked(scratch / str(count), count)
        peaks[count] = run_process(sys.executable, "-c", MEMORY_SCRIPT, folder).gigabytes
        yield Measurement(f"classify, {count:,} images: peak memory", peaks[count], "GB")
    # An image is 600 kB as the model sees it, and its 1,000 logits are 4 kB.
    growth = 1e6 * (peaks[MANY] - peaks[FEW]) / (MANY - FEW)
    yield Measurement("classify: memory for each further image", growth, "kB", at_most=2)


def run() -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = linked(Path(scratch, "timed"), TIMED_IMAGES)
        for threads in sorted({1, Workers().threads}):
            yield from throughput(folder, threads)
        yield from memory(Path(scratch))
