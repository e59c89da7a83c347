"""The few lines that sum up an analysis in the terminal."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from errshape.cli.terminal import echo

if TYPE_CHECKING:
    from errshape.results import Results

MOST_LINES = 20
MOST_INPUTS = 3
FATES = {
    "used": "used",
    "unanswered": "unanswered",
    "off_list": "off-list",
    "filtered": "left out by --where",
    "not_a_trial": "not trials",
    "duplicate": "in a file met twice",
}


def show_results(results: "Results", out: Path) -> None:
    """What was read and compared, the profile's sentences and the cautions, in 20 lines."""
    read = _inputs(results.run["inputs"], MOST_INPUTS, "The report says how {:,} more were read.")
    read += _accounts(results.run["accounting"])
    for line in [*read, "", *in_brief(results, MOST_LINES - len(read) - 2)]:
        echo(line)
    echo(f"Report: {out / 'report.html'}", style="bold")


def in_brief(results: "Results", most: int) -> list[str]:
    """The first screen as lines of plain text, with as many of its cautions as fit."""
    from errshape.report import first_screen
    from errshape.report.topics.data_read import cautions
    from errshape.report.view import View
    from errshape.report.wording import text_of

    view = View(results)
    lines = [text_of(first_screen.what_was_compared(view))]
    lines += [f"{question} {text_of(answer)}" for question, answer in first_screen.findings(view)]
    lines += filter(None, [first_screen.scale(view)])
    notes, room = [f"Note: {text_of(each)}" for each in cautions(view)], max(most - len(lines), 1)
    if len(notes) > room:
        notes[room - 1 :] = [f"The report has {len(notes) - room + 1} more notes."]
    return lines + notes


def show_inputs(inputs: Sequence[Mapping[str, Any]], most: int, others: str) -> None:
    for line in _inputs(inputs, most, others):
        echo(line)


def show_accounts(totals: Mapping[str, float]) -> None:
    for line in _accounts(totals):
        echo(line)


def _inputs(inputs: Sequence[Mapping[str, Any]], most: int, others: str) -> list[str]:
    """A line for each way in which files were understood. The notes name those without trials."""
    alike = defaultdict(list)
    for source in sorted(inputs, key=lambda source: source["layout"] in ("skipped", "duplicate")):
        if source["layout"] == "duplicate":
            alike["met before, counted once"].append(source["path"])
        elif source["layout"] != "skipped":
            alike[source["understood"]].append(source["path"])
        elif not (source["sha256"] or Path(source["path"]).name.startswith(".")):
            alike[f"skipped ({source['understood']})"].append(source["path"])
    lines = []
    for understood, paths in list(alike.items())[:most]:
        more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
        lines.append(f"{paths[0]}{more}: {understood}")
    rest = sum(len(paths) for paths in list(alike.values())[most:])
    return lines + [others.format(rest)] * bool(rest)


def _accounts(totals: Mapping[str, float]) -> list[str]:
    fates = {words: totals[name] for name, words in FATES.items() if totals[name]}
    noun = "row" if totals["filtered"] or totals["not_a_trial"] else "trial"
    noun += "s" * (totals["rows"] != 1)
    parts = ", ".join(f"{count:,.0f} {words}" for words, count in fates.items())
    whole = f"{totals['rows']:,.0f} {noun}: {'all used' if list(fates) == ['used'] else parts}."
    return [whole] * bool(fates)
