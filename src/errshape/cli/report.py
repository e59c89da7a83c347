"""``errshape report``."""

from pathlib import Path

from errshape.cli.terminal import say


def report(folder: Path, /) -> None:
    """Draw the report and the figures again from stored results.

    Parameters
    ----------
    folder
        A folder that analyze or demo wrote.
    """
    from errshape.analysis import redraw

    redraw(folder)
    say(f"Report: {folder / 'report.html'}")
