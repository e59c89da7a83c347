"""``errshape analyze``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from errshape.cli.reading import File, Reading, Repeated, Text, given_options, suggesting
from errshape.cli.summary import show_results
from errshape.cli.terminal import working
from errshape.defaults import Defaults


@Parameter(name="*", group=Group("Analysis", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Analysis(Defaults):
    """What to compute.

    Parameters
    ----------
    seed
        Seed of every random draw.
    draws
        Draws from each block's symmetric null.
    by_subject
        Add the table subjects, with every measure of a block for each subject.
    debias
        Add NAME+debiased, with its response bias taken out, for each system with probabilities.
    leaderboard
        Leave out the conditions that the model-vs-human leaderboard does, and add its table.
    highlight
        A system that stands out in the report. Repeatable.
    class_map
        A table of two columns, class and coarser class: analyse at the coarser labels.
    grains
        A table of the classes and several groupings of them: add the measures at each.
    prior_sensitivity
        Refit every block with each prior rate ten times weaker and stronger.
    paper_tests
        Add the paper's group tests, correlations and regressions, which take blocks as independent.
    refits
        Resamples for an interval of each block's auc, which is then in the comparisons too.
    convention
        Whose definitions of the signatures and of consistency to use.
    correlation
        The correlation behind consistency.
    splits
        Random halvings of the trials behind each consistency. By default 20; Brain-Score's 2.
    zone
        A second reference pool, such as monkeys, that bounds the reference zone.
    margin
        The share of the zone's lower edge by which a system may fall short and still match.
    attributes
        A table with an image column and a numeric column for each attribute.
    images
        Folder of the images, to measure luminance, contrast and spatial frequency, and to
        show in the report those on which a system departs from the reference.
    levels
        A=1,B=4: each condition's level; or A,B: their order. By default, from their names.
    criterion
        The accuracy at which every system's threshold is read. By default halfway from chance to 1.
    curves
        A likeness to the reference, such as capa, to draw against the conditions. Repeatable.
    phases
        BEFORE,AFTER: two conditions, experiments or systems that hold the same subjects.
    covariates
        A column such as age, which tests of groups and phases allow for. Repeatable.
    """

    highlight: Repeated = ()
    class_map: File = None
    grains: File = None
    splits: Annotated[int | None, Parameter(show_default=False)] = None
    zone: Text = None
    attributes: File = None
    images: File = None
    levels: Text = None
    criterion: Annotated[float | None, Parameter(show_default=False)] = None
    curves: Repeated = ()
    phases: Text = None
    covariates: Repeated = ()


def analyze_command(
    inputs: Annotated[list[Path], Parameter(json_list=False)],
    /,
    *,
    out: Path,
    reference: Text = None,
    jobs: Annotated[int | None, Parameter(show_default=False)] = None,
    scheduler: Text = None,
    reading: Reading | None = None,
    analysis: Analysis | None = None,
    prior: Annotated[
        tuple[float, float, float] | None, Parameter(show_default=False, group="Analysis")
    ] = None,
) -> None:
    """Run every analysis that the data support, and write tables, figures and a report.

    Parameters
    ----------
    inputs
        Files or folders of trials, confusion matrices or probabilities.
    out
        Folder for the results: new, empty, or holding earlier results.
    reference
        The system that others are compared with. By default humans, where present.
    jobs
        Cores to use. By default all.
    scheduler
        Address of a dask scheduler to send the work to.
    prior
        Three rates of the prior on costs: symmetric, asymmetric and diagonal. By default 0.1
        (less above 20 classes), 10 and 10.
    """
    import errshape
    from errshape.head_start import start_for

    start_for(inputs, errshape.Workers(jobs=jobs, scheduler=scheduler))
    options = given_options(reading, analysis or Analysis())
    if prior is not None:
        options["prior"] = errshape.Prior(
            symmetric=prior[0], asymmetric=prior[1], diagonal=prior[2]
        )
    with working(jobs, scheduler) as workers, suggesting(inputs, reading):
        results = errshape.analyze(
            inputs,
            out=out,
            reference=reference,
            jobs=workers.jobs,
            scheduler=workers.scheduler,
            progress=workers.progress,
            **options,
        )
    show_results(results, out)
