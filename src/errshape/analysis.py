"""The main job in one call: read, analyse, store and draw."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from errshape.data import Trials, TrialsLike, listed
from errshape.data.arrays import as_frame
from errshape.errors import InputError
from errshape.head_start import start_for
from errshape.memory import release_memory
from errshape.parallel import Progress, Workers
from errshape.ratedistortion import Prior
from errshape.reading import read_trials
from errshape.reading.options import several
from errshape.reading.side_tables import read_attributes, read_class_map, read_grains
from errshape.results import Results, read_stored, save
from errshape.results.folder import Location, check_inputs, check_target, publishing
from errshape.study.pipeline import run_study
from errshape.study.settings import Settings

_KINDS: dict[str, tuple[Any, str]] = {
    "class_map": (Mapping | pd.Series, "a file, or a mapping from each class to its coarser class"),
    "attributes": (pd.DataFrame, "a file or a data frame"),
    "prior": (Prior, "an errshape.Prior"),
    "progress": (Callable, "a function of the stage, the tasks done and all its tasks"),
}


def analyze(
    inputs: TrialsLike,
    y_pred: ArrayLike | None = None,
    *,
    out: Location | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: object,
) -> Results:
    """Run every analysis that the data support.

    Parameters
    ----------
    inputs
        `Trials`, or anything that `read_trials` takes: files, folders, frames, matrices, or a
        mapping from system names to those. Or the true labels, with ``y_pred``.
    y_pred
        The predicted labels.
    out
        A folder for the tables, figures and report. Nothing is written without it.
    jobs, scheduler, progress
        Where the work runs and how it reports; see `Workers`. They never change an answer.
    **options
        Those of `read_trials`, such as ``truth=`` and ``where=``, and those of `Settings`, such
        as ``reference=`` and ``seed=``. ``class_map``, ``grains`` and ``attributes`` may be files.

    Returns
    -------
    Results
        The tables, each block's arrays, and the record of the run.

    Examples
    --------
    >>> import numpy as np
    >>> results = analyze({"net": np.array([[40, 9, 1], [2, 45, 3], [0, 12, 38]])})
    >>> round(float(results.blocks["asymmetry"][0]), 2)
    1.05
    """
    if y_pred is not None:
        if isinstance(inputs, str | os.PathLike):
            raise InputError("Give several inputs as one list, and the results' folder as out=.")
        inputs = (inputs, y_pred)
    names = {field.name for field in fields(Settings)}
    _check_keywords(options, names | set(signature(read_trials).parameters) - {"inputs", "workers"})
    given: dict[str, Any] = {name: as_frame(value) for name, value in options.items()}
    side_files = []
    readers = {"class_map": read_class_map, "grains": read_grains, "attributes": read_attributes}
    for name, read in readers.items():
        if isinstance(given.get(name), str | os.PathLike):
            side_files.append(given[name])
            given[name] = read(given[name])
    for name, (kind, words) in _KINDS.items():
        if not isinstance(value := (given | {"progress": progress}).get(name), kind | None):
            raise InputError(f"{name} must be {words}, not this {type(value).__name__}.")
    settings = Settings(**{name: value for name, value in given.items() if name in names})
    reading = {name: value for name, value in given.items() if name not in names}
    workers = Workers(jobs=jobs, scheduler=scheduler, progress=progress)

    if isinstance(inputs, Trials) and reading:
        raise InputError(f"These trials are already read, so {', '.join(reading)} cannot apply.")
    if settings.covariates and not isinstance(inputs, Trials):
        reading["keep"] = [*several(reading.get("keep")), *settings.covariates]
    if out is not None:
        check_target(out)
    start_for(inputs, workers)
    trials = (
        inputs
        if isinstance(inputs, Trials)
        else read_trials(inputs, workers=workers.local(), **reading)
    )
    files = side_files + [source.path for source in trials.sources if source.sha256]
    if out is not None:
        check_inputs(out, files)

    release_memory()
    next_module = run_study.__module__ if out is None else "errshape.report"
    results = run_study(trials, settings, workers, next_module=next_module)
    results.run["options"].update(json.loads(json.dumps(reading, default=_plain)))
    if out is not None:
        with publishing(out, files) as staging:
            write_results(results, staging, workers)
    return results


def load(folder: Location) -> Results:
    """Read back what `analyze` or any other command stored, in this or any earlier release.

    Parameters
    ----------
    folder
        The folder that was given as ``out``.

    Returns
    -------
    Results
        With the exact labels and numbers that were stored. The folder is not changed.
        Those of ``reproduce``, ``simulate`` and ``plan`` have only ``tables`` and ``run``.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = analyze(["a", "a", "b", "b"], ["a", "b", "b", "b"], out=f"{folder}/results")
    ...     load(f"{folder}/results").blocks["accuracy"].tolist()
    [0.75]
    """
    return read_stored(folder)


def write_results(results: Results, folder: Path, workers: Workers) -> None:
    """Fill a folder with the tables, the stored arrays, the figures and the report."""
    from errshape.report import write_report

    workers.report("Writing the report", 0, 1)
    release_memory()
    workers.beside(partial(write_report, results, folder, workers), partial(save, results, folder))
    workers.report("Writing the report", 1, 1)


def _check_keywords(given: Iterable[str], known: set[str]) -> None:
    for name in given:
        if name not in known:
            close = get_close_matches(name, [*sorted(known), "out", "jobs", "y_pred"], 1)
            remedy = (
                f"Did you mean '{close[0]}'?" if close else f"It has {listed(sorted(known), 40)}."
            )
            raise InputError(f"analyze has no option '{name}'. {remedy}")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
