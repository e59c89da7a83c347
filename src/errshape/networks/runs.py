"""One model on the benchmark's sets of images: checked first, and its runs kept where safe."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from errshape.data import listed
from errshape.errors import InputError, first_line
from errshape.hashing import json_hash
from errshape.networks.classes import SIXTEEN, Classes, Pool, check_pool, read_classes
from errshape.networks.classification import Head, Readout, predict, system_name
from errshape.networks.network import Model, Network, Normalise, is_checkpoint
from errshape.networks.predictions import KEY_COLUMNS, Predictions, staging
from errshape.networks.stimuli import Stimuli
from errshape.parallel import Workers

CHECK_IMAGES = 8


class Runner:
    """A model that has passed its check. Its finished runs are kept as files in ``cache``.

    A run is filed under all that made it: the checkpoint's weights, configuration and tokens, the
    options, the images, the device and the libraries' versions. Runs of the user's own code are
    never kept, since it can read any module, file or setting, and no hash would cover them all.
    """

    def __init__(
        self,
        model: Model,
        sets: Mapping[str, Stimuli],
        cache: Path,
        *,
        classes: Classes | None,
        pool: Pool,
        prompt: str | Iterable[str],
        decoder: bool,
        normalise: Normalise | None,
        size: int | tuple[int, int] | None,
        batch_size: int,
        device: str | None,
        workers: Workers,
    ) -> None:
        check_pool(pool)
        self.sets, self.cache, self.batch_size, self.workers = sets, cache, batch_size, workers
        own: dict[str, Any] = {} if is_checkpoint(model) else {"normalise": normalise, "size": size}
        self._load = partial(Network, model, prompt=prompt, device=device, **own)
        network = self.network
        self.description, self.choices = network.description, network.choices()
        classes = None if "prompts" in self.description else read_classes(classes)
        self.readout = Readout(classes, pool, decoder or not network.has_head)
        self.name = system_name(network, self.readout) or self.choices["model"]
        self.is_kept = network.is_checkpoint
        recorded = {key: value for key, value in self.choices.items() if key != "model"}
        self._identity = [recorded, pool, self.readout.decoder, _plain(classes)]
        if not self.is_kept or not all(self._file(each).exists() for each in sets.values()):
            self._check()

    @cached_property
    def network(self) -> Network:
        return self._load()

    def release(self) -> None:
        """Free a checkpoint's memory until it is needed again."""
        if "network" in vars(self) and self.network.is_checkpoint:
            del self.network

    def run(self, system: str) -> Predictions:
        """The answers to all the sets, among the 16 classes."""
        runs = {name: self._answers(stimuli) for name, stimuli in self.sets.items()}
        table = pd.concat([_among_sixteen(run.table) for run in runs.values()], ignore_index=True)
        table.insert(0, "system", system)
        choices = {
            **next(iter(runs.values())).choices,
            "model": self.choices["model"],
            "images": {name: str(stimuli.folder) for name, stimuli in self.sets.items()},
        }
        unreadable = {path: why for run in runs.values() for path, why in run.unreadable.items()}
        return Predictions(table, choices, unreadable)

    def _answers(self, stimuli: Stimuli) -> Predictions:
        if not self.is_kept:
            return self._predicted(stimuli)
        file = self._file(stimuli)
        with suppress(OSError, ValueError, KeyError):  # not run yet, or damaged since
            table = pd.read_parquet(file)
            return Predictions(table, table.attrs.pop("choices"), table.attrs.pop("unreadable"))
        made = self._predicted(stimuli)
        table = made.to_frame()
        table.attrs = {"choices": dict(made.choices), "unreadable": dict(made.unreadable)}
        with staging(file) as staged:
            table.to_parquet(staged)
            staged.replace(file)
        return made

    def _predicted(self, stimuli: Stimuli) -> Predictions:
        workers = _named(self.workers, f"{self.name}, {stimuli.experiment}")
        return predict(self.network, stimuli, self.readout, {}, self.batch_size, workers)

    def _file(self, stimuli: Stimuli) -> Path:
        key = json_hash([self._identity, stimuli.experiment, stimuli.digest])
        return self.cache / f"{key[:32]}.parquet"

    def _check(self) -> None:
        """Show the model a few images, as the runs will."""
        network, few = self.network, next(iter(self.sets.values())).sample(CHECK_IMAGES)
        forward = network.features if self.readout.decoder else network.model
        head = Head(network, few, self.readout)
        quiet = replace(self.workers, progress=None)
        try:
            with network.evaluating(quiet):
                for batch, values in network.batches(few, forward, self.batch_size, quiet, ""):
                    if not self.readout.decoder:
                        head.add(batch, values)
                    elif not np.isfinite(values).all():
                        raise InputError("Its features are not finite. Check its weights.")
            for stimuli in self.sets.values():
                _columns(stimuli.classes if self.readout.decoder else head.mapping.outputs)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error
        except Exception as error:  # a model can raise anything
            raise InputError(
                f"{self.name} fails on images of {network.shape[0]} by {network.shape[1]} pixels "
                f"({first_line(error)}). For your own code, check `size=`."
            ) from error


def _columns(labels: Iterable[str]) -> dict[str, str]:
    """Each of the 16 classes, by the model's own spelling."""
    spelt = {label.casefold(): label for label in labels}
    if absent := [name for name in SIXTEEN if name not in spelt]:
        raise InputError(f"People chose among 16 classes, and it cannot answer {listed(absent)}.")
    return {spelt[name]: name for name in SIXTEEN}


def _among_sixteen(table: pd.DataFrame) -> pd.DataFrame:
    """People could give no other answer, so neither may a model that knows more classes."""
    columns = _columns(table.columns.difference(KEY_COLUMNS))
    probabilities = table[list(columns)].rename(columns=columns)
    probabilities = probabilities.div(probabilities.sum(axis=1), axis=0)
    keys = table[["experiment", "condition", "image"]].assign(
        truth=table["truth"].str.casefold(), response=probabilities.idxmax(axis=1)
    )
    return pd.concat([keys, probabilities], axis=1)


def _plain(classes: object) -> str:
    return json.dumps(
        list(classes.items()) if isinstance(classes, Mapping) else classes, default=_listed
    )


def _listed(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _named(workers: Workers, stage: str) -> Workers:
    return replace(workers, progress=lambda _, done, total: workers.report(stage, done, total))
