"""``errshape simulate``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from errshape.cli.reproduce import Jobs, Scheduler, publish
from errshape.cli.terminal import prepare_solver, working

AXIS = Parameter(consume_multiple=True, show_default=False, group="Grid")
COSTS = Parameter(group="Costs")


def simulate_command(
    *,
    out: Path,
    seed: int = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    structures: Annotated[list[Literal["broad_weak", "sink"]] | None, AXIS] = None,
    inverse_temperatures: Annotated[list[float] | None, AXIS] = None,
    trials_per_class: Annotated[list[int] | None, AXIS] = None,
    antisymmetries: Annotated[list[float] | None, AXIS] = None,
    replicates: Annotated[int, Parameter(group="Grid")] = 10,
    classes: Annotated[int, COSTS] = 16,
    repair: Annotated[Literal["shift", "clip", "none"], COSTS] = "shift",
    sinks: Annotated[int, COSTS] = 2,
    dimensions: Annotated[int, COSTS] = 4,
    scale: Annotated[float, COSTS] = 3.0,
) -> None:
    """Run the generative study of Caglar, Mediano and Lin (2026), and judge each of its claims.

    Parameters
    ----------
    out
        Folder for the results: new, empty, or holding earlier results.
    seed
        Seed of every random draw.
    jobs
        Cores to use. By default all.
    scheduler
        Address of a dask scheduler to send the runs to.
    structures
        Kinds of one-way cost. By default both.
    inverse_temperatures
        How sharply systems follow their costs. By default 0.2 0.5 1 2 5.
    trials_per_class
        Trials in each row of a matrix. By default 50 200 1000.
    antisymmetries
        Sizes of the costs' one-way part. By default 0 0.2 0.4 0.6 0.8 1.
    replicates
        Runs for each combination of those.
    classes
        Classes of each system.
    repair
        What to do about negative costs: raise all errors' costs, set them to 0, or leave them.
    sinks
        Classes that attract errors in the sink structure.
    dimensions
        Dimensions of the space whose distances are the symmetric costs.
    scale
        Mean cost of an error.
    """
    from errshape import simulation
    from errshape.reproduce import reproduce_simulation
    from errshape.results.folder import check_target

    check_target(out)
    prepare_solver()
    grid = simulation.Grid()
    with working(jobs, scheduler) as workers:
        study = simulation.simulate(
            structures=structures or grid.structures,
            inverse_temperatures=inverse_temperatures or grid.inverse_temperatures,
            trials_per_class=trials_per_class or grid.trials_per_class,
            antisymmetries=antisymmetries or grid.antisymmetries,
            replicates=replicates,
            classes=classes,
            repair=repair,
            sinks=sinks,
            dimensions=dimensions,
            scale=scale,
            seed=seed,
            workers=workers,
        )
    publish(reproduce_simulation(study), out, ["filters", "table-5"])
