"""The few lines that sum up an analysis in the terminal."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from errshape.cli.terminal import say, show_table

if TYPE_CHECKING:
    from errshape.results import Results

MOST_LINES = 6
MOST_GROUPS = 12
LONGEST_NAME = 21


def show_results(results: "Results", out: Path) -> None:
    run = results.run
    _show_inputs(run["inputs"])
    accounts = dict(run["accounting"])
    rows = accounts.pop("rows")
    fates = (f"{count:,.0f} {name.replace('_', ' ')}" for name, count in accounts.items() if count)
    if rows:
        say(f"{rows:,.0f} rows: {', '.join(fates)}.")

    summary = results.summary().drop(columns="sink_strength").dropna(axis=1, how="all")
    summary = summary.rename(columns={"asymmetry_corrected": "corrected"})
    summary.index = summary.index.map(_shortened)
    blocks = len(results.blocks)
    if blocks > 1:
        say(f"{blocks:,} blocks. Means by group:")
    show_table(summary.head(MOST_GROUPS).reset_index())
    if len(summary) > MOST_GROUPS:
        say(f"{len(summary) - MOST_GROUPS} more groups are in the report; --group merges systems.")

    noted = results.blocks["note"][results.blocks["note"] != ""]
    if blocks == 1 and len(noted):
        say(f"Note: {noted.iloc[0]}.")
    elif len(noted):
        say(f"Notes on {len(noted):,} of the blocks are in blocks.csv.")
    for note in run["notes"]:
        say(note)
    if omitted := dict.fromkeys(omission["analysis"] for omission in run["omitted"]):
        say(f"Not supported by all of these data (the report says why): {'; '.join(omitted)}.")
    say(f"Report: {out / 'report.html'}", style="bold")


def _show_inputs(inputs: Sequence[Mapping[str, Any]]) -> None:
    """A line for each way in which files were understood."""
    alike = defaultdict(list)
    for source in inputs:
        words = "met before, counted once" if source["layout"] == "duplicate" else None
        alike[words or source["understood"]].append(source["path"])
    for understood, paths in list(alike.items())[:MOST_LINES]:
        say(f"{paths[0] if len(paths) == 1 else f'{len(paths):,} files'}: {understood}")
    if rest := sum(len(paths) for paths in list(alike.values())[MOST_LINES:]):
        say(f"The report says how {rest:,} more files were understood.")


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 3]}..."
