"""``errshape benchmark``: networks against people, beside the published ones."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from errshape.cli.reading import Repeated
from errshape.cli.summary import MOST_LINES, in_brief
from errshape.cli.terminal import echo, working

if TYPE_CHECKING:
    import pandas as pd

SHOWN = ["error_consistency", "observed_consistency", "accuracy", "shape_bias"]


def benchmark_command(
    models: Annotated[list[str], Parameter(json_list=False)],
    /,
    *,
    out: Path,
    stimuli: Path | None = None,
    data: Path | None = None,
    experiments: str | None = None,
    classes: Path | None = None,
    pool: Literal["mean", "sum", "max"] = "mean",
    prompt: Repeated = (),
    decoder: bool = False,
    normalise: Literal["imagenet", "none"] | None = None,
    size: int | None = None,
    batch_size: int = 16,
    device: str | None = None,
    jobs: int | None = None,
) -> None:
    """Run networks on the images that people saw, and score them beside the published ones.

    Named models' runs are kept in your cache. Your own code runs again on every call.

    Parameters
    ----------
    models
        Timm names, Hugging Face repositories, local folders, or MODULE:FUNCTION for your own code.
    out
        Folder for the report, leaderboard.csv and the models' trials.
    stimuli
        A folder with a subfolder for each data set, as the archives of model-vs-human unpack. By
        default the edges, silhouettes and cue-conflict images are downloaded.
    data
        The raw-data folder of model-vs-human. By default it is downloaded.
    experiments
        The data sets to use, as edge,silhouette. By default all that there are images of.
    classes
        A JSON file with the outputs of each of the 16 classes, for a head that is not ImageNet's.
    pool
        How the probabilities of one class's outputs are combined.
    prompt
        For zero-shot models: a sentence with {} for the class. Repeatable.
    decoder
        Answer by a cross-validated decoder of the features, as a model without a head does.
    normalise
        How your own code wants its input: as ImageNet models do, or from 0 to 1.
    size
        Side in pixels of the input to your own code; 224 by default.
    batch_size
        Images in one pass of a network.
    device
        A torch device; a GPU where there is one.
    jobs
        Cores to use. By default all.
    """
    import errshape
    from errshape.report.topics import debiasing, leaderboard
    from errshape.report.view import View
    from errshape.report.wording import text_of

    with working(jobs) as workers:
        results = errshape.benchmark(
            models,
            out=out,
            stimuli=stimuli,
            data=data,
            experiments=experiments or (),
            classes=classes,
            pool=pool,
            prompt=prompt,
            decoder=decoder,
            normalise=normalise,
            size=size,
            batch_size=batch_size,
            device=device,
            jobs=jobs,
            progress=workers.progress,
        )
    view = View(results)
    answers = [*leaderboard.standing(view), *debiasing.debiased(view)]
    scores = _scores(results.tables.get("leaderboard"), [*view.highlight, view.reference])
    lines = [*scores, *(f"{question}: {text_of(answer)}" for question, answer in answers)]
    for line in [*in_brief(results, MOST_LINES - len(lines) - 2), "", *lines]:
        echo(line)
    echo(f"Report: {out / 'report.html'}", style="bold")


def _scores(board: "pd.DataFrame | None", systems: Collection[str | None]) -> list[str]:
    """The leaderboard's own columns for some systems, a line for each."""
    if board is None:
        return []
    lines = []
    for system, row in board[board["system"].isin(systems)].set_index("system").iterrows():
        scores = (f"{name} {value:.3f}" for name, value in row[SHOWN].dropna().items())
        lines.append(f"{system}: {', '.join(scores).replace('_', ' ')}.")
    return lines
