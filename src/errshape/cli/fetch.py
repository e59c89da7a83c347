"""``errshape fetch``."""

from typing import Literal

from errshape.cli.terminal import echo, errors, working


def fetch_command(name: Literal["gen", "modelzoo", "stimuli", "cue-conflict"], /) -> None:
    """Download a public data set into your cache, check it, and print its folder.

    ERRSHAPE_CACHE names another cache, and ERRSHAPE_MIRROR a server to use in place of GitHub.

    Parameters
    ----------
    name
        Trials (gen, modelzoo), edge and silhouette images (stimuli) or cue-conflict images, all
        of Geirhos et al.
    """
    from errshape import datasets

    with working() as workers:
        folder = datasets.fetch(name, progress=workers.progress)
    echo(f"Credit: {datasets.DATASETS[name].credit}.", to=errors)
    echo(folder)
