"""Networks against people on the data sets of model-vs-human, in one call."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from errshape.analysis import write_results
from errshape.data import CONDITION_KEYS, Trials, listed
from errshape.data.spelling import find_name
from errshape.datasets import fetch
from errshape.datasets.download import cache_folder
from errshape.errors import InputError
from errshape.networks.classes import SIXTEEN, Classes, Pool
from errshape.networks.predictions import Predictions
from errshape.networks.stimuli import Stimuli
from errshape.parallel import Progress, Workers
from errshape.reading import read_trials
from errshape.reading.geirhos import PEOPLE
from errshape.results import Results
from errshape.results.folder import Location, check_target, publishing
from errshape.study.debiasing import with_debiased
from errshape.study.leaderboard import LEFT_OUT
from errshape.study.pipeline import run_study
from errshape.study.settings import Settings

if TYPE_CHECKING:
    from errshape.networks.network import Model, Normalise

FETCHED = {
    "edge": ("stimuli", "edges"),
    "silhouette": ("stimuli", "filled-silhouettes"),
    "cue-conflict": ("cue-conflict", "style-transfer-preprocessed-512"),
}
"""For the data sets whose images can be downloaded: what `fetch` calls them, and their folder."""
ITEM = [*CONDITION_KEYS, "image"]


def benchmark(
    models: "Model | Sequence[Model] | Mapping[str, Model]",
    *,
    out: Location | None = None,
    stimuli: Location | None = None,
    data: Location | None = None,
    experiments: str | Iterable[str] = (),
    classes: Classes | None = None,
    pool: Pool = "mean",
    prompt: str | Iterable[str] = (),
    decoder: bool = False,
    normalise: "Normalise | None" = None,
    size: int | tuple[int, int] | None = None,
    batch_size: int = 16,
    device: str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Results:
    """Run models on the images that people saw, and score them beside the published networks.

    Every model is checked before any is run. The runs of named models are kept in the cache, so
    that a later call pays only for what is new; your own code always runs again. It needs the
    ``networks`` extra.

    Parameters
    ----------
    models
        One model as `errshape.networks.classify` takes it, a list, or a mapping from names to them.
    out
        A folder for the report, the tables and the models' trials. Nothing is written without it.
    stimuli
        A folder with a subfolder for each data set, as the archives of model-vs-human unpack. By
        default the edges, silhouettes and cue-conflict images are downloaded.
    data
        The ``raw-data`` folder of model-vs-human, with people's and other networks' trials. By
        default it is downloaded.
    experiments
        The data sets to use, such as ``edge``. By default all that there are images of.
    classes, pool, prompt, decoder, batch_size, device
        As in `errshape.networks.classify`, for each model that they apply to.
    normalise, size
        Likewise, but only for your own code: a named model brings its own.
    jobs, progress
        As in `analyze`.

    Returns
    -------
    Results
        An analysis with the leaderboard's exclusions, whose ``tables["leaderboard"]`` has a row for
        each system.

    Examples
    --------
    >>> results = benchmark("microsoft/resnet-50", out="results")  # doctest: +SKIP
    >>> results.tables["leaderboard"][["system", "error_consistency"]]  # doctest: +SKIP
    """
    from errshape.networks.classification import check_prompt
    from errshape.networks.runs import Runner

    workers = Workers(jobs=jobs, progress=progress)
    if not (named := _named(models)):
        raise InputError("Give at least one model.")
    inputs = [path for path in (stimuli, data) if path is not None]
    if out is not None:
        check_target(out, inputs)
    sets = _stimuli(stimuli, experiments, workers)
    published = _published(data, sets, workers)

    runners = []
    prompt = prompt if isinstance(prompt, str) else list(prompt)
    for _, model in named:
        runner = Runner(
            model,
            sets,
            cache_folder() / "runs",
            classes=classes,
            pool=pool,
            prompt=prompt,
            decoder=decoder,
            normalise=normalise,
            size=size,
            batch_size=batch_size,
            device=device,
            workers=workers,
        )
        runners.append(runner)
        if len(named) > 1:
            runner.release()
    check_prompt(prompt, [runner.description for runner in runners])
    given = [name or runner.name for (name, _), runner in zip(named, runners, strict=True)]
    answers = {}
    for name, runner in zip(_distinct(given, published.systems), runners, strict=True):
        answers[name] = runner.run(name)
        runner.release()

    trials = _on_equal_footing(published, answers, workers)
    settings = Settings(leaderboard=True, debias=True, highlight=tuple(answers))
    try:
        with_debiased(trials)
    except InputError as error:
        note = f"No model is debiased here. {str(error).replace('`debias=True`', 'Debiasing')}"
        trials, settings = (
            replace(trials, notes=(*trials.notes, note)),
            replace(settings, debias=False),
        )
    results = run_study(trials, settings, workers)
    results.run["models"] = {name: dict(each.choices) for name, each in answers.items()}
    if out is not None:
        with publishing(out, inputs) as staging:
            write_results(results, staging, workers)
            for name, predictions in answers.items():
                predictions.save(staging / "trials" / f"{_file_name(name)}.csv")
    return results


def _named(models: "Model | Sequence[Model] | Mapping[str, Model]") -> list[tuple[str, "Model"]]:
    if isinstance(models, Mapping):
        return [(str(name), model) for name, model in models.items()]
    if isinstance(models, str) or not isinstance(models, Sequence):
        return [("", models)]
    return [("", model) for model in models]


def _file_name(system: str) -> str:
    """The end of a name tells models apart: it holds a path's last folder, and any changes."""
    return re.sub(r"[^\w.+-]+", "_", system)[-60:].strip("._") or "model"


def _distinct(names: list[str], published: Iterable[str]) -> list[str]:
    """Trials under one name would merge into one system."""
    taken = {name.casefold() for name in published}
    names = [f"{name} (yours)" if name.casefold() in taken else name for name in names]
    files = [_file_name(name).casefold() for name in names]
    if same := [name for name, file in zip(names, files, strict=True) if files.count(file) > 1]:
        raise InputError(
            f"The models {listed(same)} have the same name, or nearly. Give each model once; in "
            "Python, a mapping from names to models tells them apart."
        )
    return names


def _stimuli(
    folder: Location | None, experiments: str | Iterable[str], workers: Workers
) -> dict[str, Stimuli]:
    asked = experiments.split(",") if isinstance(experiments, str) else experiments
    wanted = [find_name(name.strip(), list(LEFT_OUT), "experiment") for name in asked]
    if folder is None:
        if absent := [name for name in wanted if name not in FETCHED]:
            raise InputError(
                f"The images of {listed(absent)} are not downloaded by errshape. Unpack the "
                "archives of model-vs-human into one folder, and give it as `stimuli=`."
            )
        places = {
            name: fetch(FETCHED[name][0], progress=workers.progress) / FETCHED[name][1]
            for name in wanted or FETCHED
        }
    else:
        spellings = {name: [name, *FETCHED.get(name, ())[1:]] for name in wanted or LEFT_OUT}
        every = ((name, Path(folder, each)) for name, own in spellings.items() for each in own)
        places = {name: path for name, path in every if path.is_dir()}
        if (absent := [name for name in wanted if name not in places]) or not places:
            raise InputError(
                f"{folder} has no folder for {listed(absent or LEFT_OUT, 17)}. `stimuli=` is the "
                "folder that holds a subfolder for each data set."
            )
    sets = {name: Stimuli(path, experiment=name) for name, path in places.items()}
    for name, images in sets.items():
        if strays := sorted(set(images.classes) - set(SIXTEEN)):
            raise InputError(
                f"{places[name]} has {listed(strays)}, which are not of the 16 classes."
            )
    return sets


def _published(folder: Location | None, sets: Mapping[str, Stimuli], workers: Workers) -> Trials:
    root = fetch("modelzoo", progress=workers.progress) if folder is None else Path(folder)
    if absent := [name for name in sets if not (root / name).is_dir()]:
        raise InputError(
            f"{root} has no folder for {listed(absent)}. `data=` is the raw-data folder of "
            "model-vs-human, and `experiments=` chooses among the data sets."
        )
    trials = read_trials([root / name for name in sets], workers=workers.local())
    people = trials.table[trials.table["system"] == PEOPLE]
    for name, images in sets.items():
        seen = people["image"][people["experiment"] == name]
        if not seen.isin([file.name for file in images.files]).any():
            raise InputError(
                f"No person in {root / name} saw any image of {images.folder}. The images must "
                "keep their published names, and the trials include the subject-NN files."
            )
    return trials


def _on_equal_footing(
    published: Trials, answers: Mapping[str, Predictions], workers: Workers
) -> Trials:
    """All the trials of the images that both people and the models saw."""
    tables = [each.table for each in answers.values()]
    trials = read_trials([published, *tables], workers=workers.local())
    table = trials.table
    people, models = (
        pd.MultiIndex.from_frame(table.loc[table["system"].isin(names), ITEM]).unique()
        for names in ([PEOPLE], list(answers))
    )
    shared = people.intersection(models)
    trials = trials.select(lambda rows: pd.MultiIndex.from_frame(rows[ITEM]).isin(shared))
    seen = trials.table.groupby("system", observed=True)[ITEM].apply(
        lambda rows: len(rows.drop_duplicates())
    )
    partial = sorted(seen.index[seen < len(shared)])
    trials = trials.select(lambda rows: ~rows["system"].isin(partial).to_numpy())
    unreadable = sorted({path for each in answers.values() for path in each.unreadable})
    notes = {
        f"The models were shown {len(shared):,} of the {len(people):,} images that people saw, "
        "and every system is scored on those alone.": len(shared) < len(people),
        f"{len(models) - len(shared):,} images that no person saw are left out.": len(shared)
        < len(models),
        f"Left out for lack of trials of some images: {listed(partial)}.": bool(partial),
        f"These files could not be read as images: {listed(unreadable)}.": bool(unreadable),
    }
    return replace(trials, notes=(*trials.notes, *(note for note, holds in notes.items() if holds)))
