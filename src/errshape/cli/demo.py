"""``errshape demo``."""

from pathlib import Path

from errshape.cli.summary import show_results
from errshape.cli.terminal import echo, working


def demo_command(
    *, out: Path = Path("demo-results"), seed: int = 0, jobs: int | None = None
) -> None:
    """Train a few classifiers on handwritten digits, and analyse their errors. Works offline.

    Parameters
    ----------
    out
        Folder for the results.
    seed
        Seed of every random draw.
    jobs
        Cores to use. By default all.
    """
    from errshape.demo import run_demo

    with working(jobs) as workers:
        results = run_demo(out, seed=seed, workers=workers)
    show_results(results, out)
    echo(f"The trials, as an example of the format: {out / 'trials.csv'}")
