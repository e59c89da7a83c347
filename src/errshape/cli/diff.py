"""``errshape diff``."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from errshape.cli.reading import File, Reading, Repeated, Text, given_options, suggesting
from errshape.cli.terminal import echo, working
from errshape.errors import InputError

Limit = Annotated[float | None, Parameter(show_default=False)]
Switch = Annotated[bool, Parameter(show_default=False)]


@Parameter(name="*", group=Group("Gate", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Gate:
    """Limits on the change.

    Parameters
    ----------
    max_drop
        The most that accuracy may fall. 0.01 is one point.
    max_class_drop
        The same for the recall of any class.
    max_slice_drop
        The same for any slice of --by.
    max_changed
        The largest share of answers that may differ.
    shared_only
        Let a version pass although some items could not be compared.
    """

    max_drop: Limit = None
    max_class_drop: Limit = None
    max_slice_drop: Limit = None
    max_changed: Limit = None
    shared_only: Switch = False


def diff_command(
    old: str,
    new: str,
    /,
    *,
    table: File = None,
    by: Repeated = (),
    cluster: Text = None,
    out: File = None,
    json: Switch = False,
    markdown: Switch = False,
    gate: Gate | None = None,
    reading: Reading | None = None,
) -> None:
    """Show what changed between two versions of a model, and whether that is within a limit.

    With a limit, the exit status is 0 if the new version is shown to be within it, 1 if it is shown
    to be beyond it, and 3 if the data cannot tell. It is 2 for bad input.

    Parameters
    ----------
    old
        The old version's answers: a file, or a folder with a file for each seed.
    new
        The same for the new version.
    table
        One file or folder that holds both versions. OLD and NEW are then two of its systems.
    by
        Column whose values are slices, such as a topic or a language. Repeatable.
    cluster
        Column that says which items belong together, such as the questions on one passage.
    out
        Folder for items.csv, changes.csv and a page: new, empty, or holding earlier results.
    json
        Print JSON, for a program.
    markdown
        Print Markdown, for a pull request.
    """
    import errshape

    if json and markdown:
        raise InputError("Choose one of --json and --markdown.")
    with working(), suggesting([table] if table else [Path(old), Path(new)], reading):
        found = errshape.diff(
            old, new, table=table, by=by, cluster=cluster, out=out, **given_options(gate, reading)
        )
    if json:
        print(found.to_json())
    else:
        for line in (found.to_markdown() if markdown else repr(found)).split("\n"):
            echo(line)
        if out is not None and not markdown:
            echo(f"Report: {out / 'report.html'}", style="bold")
    if found.status:
        sys.exit(found.status)
