"""``errshape report``."""

from pathlib import Path

from errshape.cli.reading import Repeated
from errshape.cli.terminal import echo, working


def report_command(folder: Path, /, *, highlight: Repeated = ()) -> None:
    """Draw the report and the figures again from stored results.

    Parameters
    ----------
    folder
        A folder of results, from any command.
    highlight
        A system that stands out, in place of those that the analysis was given.
        Repeatable, or '' for none.
    """
    with working() as workers:
        from errshape.redrawing import redraw

        results = redraw(folder, list(filter(None, highlight)) if highlight else None, workers)
    if results.command == "analyze" and results.format < 3:
        echo("An earlier release stored these, so the page has no verdicts. Analyse them again.")
    echo(f"Report: {folder / 'report.html'}")
