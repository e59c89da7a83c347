"""A small and a large input for every public function, each made when it is first asked for."""

import os
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from PIL import Image

import errshape as es
from benchmarks.growth import Design
from errshape.datasets import DATASETS
from errshape.networks import SIXTEEN
from tests.datasets.conftest import Mirror
from tests.reference_data import unpacked

NET, OTHER = "net-6", "net-7"


@dataclass(frozen=True, kw_only=True)
class Size:
    design: Design
    times: int
    """A multiple of the images, pixels, rows of a table and simulated runs."""
    download: str
    """A data set of `fetch`."""
    experiment: str
    """A data set of model-vs-human."""
    paper: str
    """A data set of ``reproduce``."""


SMALL = Size(
    design=Design(networks=2, subjects=6, images=10, conditions=3, classes=6),
    times=1,
    download="stimuli",
    experiment="edge",
    paper="modelzoo",
)
LARGE = Size(
    design=Design(networks=2, subjects=6, images=200, conditions=3, classes=30),
    times=10,
    download="modelzoo",
    experiment="cue-conflict",
    paper="gen",
)


def published(name):
    """The reference data's copy of a data set."""
    if name == "stimuli":
        return unpacked(name)
    return unpacked({"modelzoo": "model-vs-human"}.get(name, name)) / "raw-data"


@contextmanager
def mirrored(*names):
    """Have `fetch` download these data sets from a server of our own on loopback."""
    with Mirror() as server:
        for name in names:
            folder = published(name)
            paths = [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
            for archive in DATASETS[name].archives:
                files = filter(archive.wants, paths)
                server.publish(
                    archive, {f"{archive.folder}/{p}": (folder / p).read_bytes() for p in files}
                )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        with patch.dict(os.environ, ERRSHAPE_MIRROR=address, no_proxy="127.0.0.1"):
            yield
        server.shutdown()


class Inputs:
    """Simulated data of one size, in each of the forms that the functions take."""

    def __init__(self, size, folder):
        self.size, self.folder, self.rng = size, folder, np.random.default_rng(0)
        self.classes = size.design.classes
        self.table = size.design.trials()
        self.table.to_csv(file := folder / "trials.csv", index=False)
        self.file, self.trials = file, es.read_trials(file)
        self.nets = [self.table[self.table["system"] == name] for name in (NET, OTHER)]
        self.old, self.new = (
            (own["truth"].to_numpy(), own["response"].to_numpy()) for own in self.nets
        )
        self.thirds = {str(n): str(n % 3) for n in range(self.classes)}
        self.pools = np.arange(1, self.classes)
        self.side = round(100 * size.times**0.5)
        self.pixels = self.rng.random((self.side, self.side, 3))

    def new_path(self):
        return Path(tempfile.mkdtemp(dir=self.folder), "out")

    @cached_property
    def versions(self):
        files = [self.folder / f"{name}.csv" for name in (NET, OTHER)]
        for own, file in zip(self.nets, files, strict=True):
            own[["image", "truth", "response"]].to_csv(file, index=False)
        return files

    @cached_property
    def results(self):
        es.analyze(self.trials, out=self.folder / "results")
        return self.folder / "results"

    @cached_property
    def fit(self):
        return es.fit_cost(*self.old)

    @cached_property
    def scores(self):
        return self.rng.dirichlet(np.ones(self.classes), len(self.old[0]))

    @cached_property
    def groups(self):
        people = self.table[self.table["system"] == "humans"]
        halves = np.where(people["subject"] % 2, "1", "0")
        return es.read_trials(
            people.assign(system=halves, subject=people["subject"] // 2, condition="")
        )

    @cached_property
    def attributes(self):
        return self.nets[0][["image"]].assign(size=self.rng.random(len(self.old[0])))

    @cached_property
    def conflicts(self):
        truth, response = self.old
        words = np.array(
            [chr(97 + n // 26) + chr(97 + n % 26) for n in range(self.classes)], object
        )
        names = words[truth] + np.arange(len(truth)).astype(str) + "-" + words[truth - 1] + "1.png"
        columns = {"image": names, "truth": words[truth], "response": words[response]}
        return es.read_trials(pd.DataFrame(columns))

    @cached_property
    def blocks(self):
        """A table as ``blocks.csv`` is, for the tests of `errshape.stats`."""
        rows = np.arange(150 * self.size.times)
        names = ["auc", "asymmetry", "mean_diagonal"]
        table = pd.DataFrame(self.rng.random((len(rows), 3)), columns=names)
        groups = np.array(["humans", "a", "b"])[rows % 3]
        return table.assign(group=groups, experiment="", condition=rows // 6, dose=rows % 5)

    @cached_property
    def simulation(self):
        return es.simulate(classes=6, replicates=self.size.times)

    @cached_property
    def images(self):
        return self._random_images(SIXTEEN)

    @cached_property
    def few_images(self):
        return self._random_images(["cat", "dog"])

    def _random_images(self, classes):
        """Four or forty of each class, of 64 by 64 pixels."""
        root = self.new_path()
        for name in classes:
            (root / name).mkdir(parents=True)
            for number in range(4 * self.size.times):
                pixels = self.rng.integers(256, size=(64, 64, 3), dtype=np.uint8)
                Image.fromarray(pixels).save(root / name / f"{name}{number}.png")
        return root

    @cached_property
    def picture(self):
        Image.fromarray((255 * self.pixels).astype(np.uint8)).save(file := self.folder / "one.png")
        return file

    @cached_property
    def features(self):
        return es.networks.pixel_features(self.images, size=8)

    @cached_property
    def stimuli(self):
        """One-pixel stand-ins, under the names of the images that people saw."""
        from tests.test_benchmark import stand_ins

        return stand_ins(published("modelzoo"), self.folder / "stimuli", [self.size.experiment])

    @cached_property
    def model(self):
        """A tiny ResNet with random weights and an ImageNet head."""
        import timm
        import torch

        torch.manual_seed(0)
        model = timm.create_model("test_resnet").eval()
        model.pretrained_cfg.update(input_size=(3, 64, 64))
        timm.models.save_for_hf(model, self.folder / "model", safe_serialization=True)
        return str(self.folder / "model")
