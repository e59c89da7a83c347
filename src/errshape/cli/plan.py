"""``errshape plan``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from errshape.cli.reading import Reading, Repeated, Text, given_options, suggesting
from errshape.cli.terminal import echo, working
from errshape.defaults import PlanDefaults
from errshape.errors import InputError


def plan_command(
    inputs: Annotated[list[Path] | None, Parameter(json_list=False, show_default=False)] = None,
    /,
    *,
    out: Path | None = None,
    measure: Text = None,
    difference: float = PlanDefaults.difference,
    test: Literal["groups", "profile"] | None = None,
    items: Literal["shared", "separate"] = "shared",
    plan_for: Repeated = (),
    reference: Text = None,
    phases: Text = None,
    max_drop: float | None = None,
    subjects: str = ",".join(map(str, PlanDefaults.subjects)),
    images_per_class: str = ",".join(map(str, PlanDefaults.images_per_class)),
    jobs: Annotated[int | None, Parameter(show_default=False)] = None,
    reading: Reading | None = None,
) -> None:
    """Find the smallest study that has 80% power, from the variances in a pilot.

    Parameters
    ----------
    inputs
        Files or folders of the pilot's trials. Without any, simulated observers stand in.
    out
        Folder for the plan: new, empty, or holding earlier results.
    measure
        The one to plan for. By default accuracy comes first.
    difference
        The true difference that the study should show.
    test
        Two groups like the pilot's subjects, or a system against the reference.
    items
        Whether the two groups see the same items.
    plan_for
        The system to plan for; by default the least favourable. Give two for their difference.
    reference
        The system that others are compared with. By default humans, where present.
    phases
        BEFORE,AFTER: plan for the change between these, or with --test groups for two groups'.
    max_drop
        Plan for this gate of errshape diff. The pilot holds two versions of a model.
    subjects
        The numbers of subjects to try first.
    images_per_class
        The numbers of images to try first, for each subject, class and condition.
    jobs
        Cores to use. By default all.
    """
    import errshape
    from errshape.diffing import read_versions

    options = given_options(reading)
    if options and not inputs:
        raise InputError(f"There is no pilot to read with `{next(iter(options))}=`.")
    people, images = _numbers(subjects, "subjects"), _numbers(images_per_class, "images_per_class")
    with working(jobs) as workers:
        with suggesting(inputs or [], reading):
            pilot = None
            if inputs and max_drop is not None:
                pilot = read_versions(inputs, [], options)
            elif inputs:
                pilot = errshape.read_trials(inputs, **options)
        found = errshape.plan(
            pilot,
            measure=measure,
            test=test,
            items=items,
            system=plan_for,
            phases=phases,
            max_drop=max_drop,
            subjects=people,
            images_per_class=images,
            difference=difference,
            reference=reference,
            out=out,
            jobs=jobs,
            progress=workers.progress,
        )
    echo(found)
    if out is not None:
        echo(f"Report: {out / 'report.html'}", style="bold")


def _numbers(text: str, name: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError as error:
        raise InputError(
            f"`{name}=` takes whole numbers, such as 5,10,20, not '{text}'."
        ) from error
