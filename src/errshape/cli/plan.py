"""``errshape plan``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from errshape.cli.reading import Reading, Text, given_options, suggesting
from errshape.cli.terminal import say, working
from errshape.defaults import PlanDefaults
from errshape.errors import InputError


def plan(
    inputs: Annotated[list[Path] | None, Parameter(json_list=False, show_default=False)] = None,
    /,
    *,
    out: Path,
    subjects: str = ",".join(map(str, PlanDefaults.subjects)),
    images_per_class: str = ",".join(map(str, PlanDefaults.images_per_class)),
    difference: float = PlanDefaults.difference,
    reference: Text = None,
    reading: Reading | None = None,
) -> None:
    """Predict from a pilot how precise a study would be, with so many subjects and images.

    Parameters
    ----------
    inputs
        Files or folders of the pilot's trials. Without any, simulated observers stand in.
    out
        Folder for the plan: new, empty, or holding earlier results.
    subjects
        The numbers of subjects to try.
    images_per_class
        The numbers of images to try, for each subject, class and condition.
    difference
        The difference between two independent samples that the power is for.
    reference
        The system that error consistency is measured with. By default humans, where present.
    """
    import errshape

    options = given_options(reading)
    if options and not inputs:
        raise InputError(f"There is no pilot to read with `{next(iter(options))}=`.")
    people, images = _numbers(subjects, "subjects"), _numbers(images_per_class, "images_per_class")
    with working():
        with suggesting(inputs or [], reading):
            pilot = errshape.read_trials(inputs, **options) if inputs else None
        found = errshape.plan(
            pilot,
            subjects=people,
            images_per_class=images,
            difference=difference,
            reference=reference,
            out=out,
        )
    say(found)
    say(f"Report: {out / 'report.html'}", style="bold")


def _numbers(text: str, name: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError as error:
        raise InputError(
            f"`{name}=` takes whole numbers, such as 5,10,20, not '{text}'."
        ) from error
