"""``errshape reproduce``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from errshape.cli.terminal import echo, prepare_solver, show_table, working

if TYPE_CHECKING:
    from errshape.reproduce import Reproduction

Jobs = Annotated[int | None, Parameter(show_default=False)]
Scheduler = Annotated[str | None, Parameter(show_default=False)]

IN_THE_TERMINAL = {"gen": ["table-1", "table-2a"], "modelzoo": ["models", "leaderboard"]}


def reproduce_command(
    name: Literal["gen", "modelzoo"],
    /,
    *,
    out: Path,
    data: Annotated[Path | None, Parameter(show_default=False)] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Rerun an analysis of Caglar, Mediano and Lin (2026), and judge each of its claims.

    Parameters
    ----------
    name
        gen: the main analysis. modelzoo: the appendix on newer networks, and their leaderboard.
    out
        Folder for the results: new, empty, or holding earlier results.
    data
        The data set's raw-data folder. By default it is downloaded, as by errshape fetch.
    jobs
        Cores to use. By default all.
    scheduler
        Address of a dask scheduler to send the fits to.
    """
    from errshape.reproduce import reproduce_gen, reproduce_modelzoo
    from errshape.results.folder import check_target

    check_target(out, [data] if data else [])
    prepare_solver()
    with working(jobs, scheduler) as workers:
        found = (reproduce_gen if name == "gen" else reproduce_modelzoo)(data, workers=workers)
    publish(found, out, IN_THE_TERMINAL[name])


def publish(found: "Reproduction", out: Path, tables: list[str]) -> None:
    """Write the folder, and show some of its tables and the verdicts."""
    import pandas as pd

    page = found.save(out)
    for name in tables:
        echo(found.printed[name].caption)
        show_table(pd.DataFrame(found.printed[name].frame))
    for note in found.notes:
        echo(note)
    for row in found.conclusions().itertuples():
        echo(f"{row.outcome}: {row.conclusion}")
    echo(f"{found.tally()} See {out / 'claims.csv'}.")
    echo(f"Report: {page}", style="bold")
