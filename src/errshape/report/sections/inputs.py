"""What was read, how it was understood, and what was left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from errshape.report.document import Bullets, Details, Heading, Item, Paragraph, Section, Table
from errshape.report.style import visible
from errshape.report.view import View
from errshape.report.wording import counted, percent, say, sentence

FATES = {
    "used": "Used",
    "unanswered": "Unanswered",
    "off_list": "Off-list response",
    "filtered": "Filtered out",
    "not_a_trial": "Not a trial",
    "duplicate": "In a file met twice",
}
MOST_LINES = 12
MOST_FILES = 3000
# What differs between two notes that say the same thing.
_FIGURES = re.compile(r"\S*[/\\]\S+|\d[\d,.]*")
_LABELS = re.compile(r"'[^']*'(, | and [\d,]+ more)?")

Source = Mapping[str, Any]


def inputs(view: View) -> Section:
    run = view.results.run
    items: list[Item] = [*(Paragraph(sentence(note)) for note in run["notes"])]
    if run["inputs"]:
        items += [Heading("How the input was understood"), *_understood(run["inputs"])]
    if run["accounting"]["rows"]:
        items += [Heading("Where its rows went"), _accounting(run["accounting"])]
    if run["omitted"]:
        items += [Heading("Analyses that these data do not support"), _omitted(run["omitted"])]
    return Section("Read and left out", [*items, *_block_notes(view), *_full_names(view)])


def _understood(sources: Sequence[Source]) -> list[Item]:
    """A line for each input, or where they are many, for each way in which some were read."""
    folder = _common_folder([source["path"] for source in sources]) if len(sources) > 1 else ""
    where = f"Paths are below {folder}" if folder else ""
    if len(sources) <= MOST_LINES:
        lines = Bullets([_line([source], folder) for source in sources])
        return [lines, Paragraph(where)] if where else [lines]

    alike = defaultdict(list)
    for source in sources:
        alike[source["layout"], _FIGURES.sub("", source["understood"])].append(source)
    kinds = sorted(alike.values(), key=len, reverse=True)
    lines = Bullets([_line(kind, folder) for kind in kinds[:MOST_LINES]])
    listed = sources[:MOST_FILES]
    every = {
        "Input": [source["path"].removeprefix(folder) for source in listed],
        "Read as": [source["layout"] for source in listed],
        "Rows": [round(source["rows"]) for source in listed],
        "Used": [round(source["used"]) for source in listed],
        "How": [source["understood"] for source in listed],
    }
    which = "Every file" if len(listed) == len(sources) else f"The first {MOST_FILES:,} files"
    if rest := sum(map(len, kinds[MOST_LINES:])):
        which += f", with {rest:,} that were read in other ways"
    return [lines, Details(f"{which} (run.json has all, with hashes)", [Table(every, where)])]


def _common_folder(paths: Sequence[str]) -> str:
    first = re.findall(r"[^/\\]*[/\\]", paths[0])
    folders = ("".join(first[:depth]) for depth in range(len(first), -1, -1))
    return next(each for each in folders if all(path.startswith(each) for path in paths))


def _line(sources: Sequence[Source], folder: str) -> str:
    first = sources[0]
    path, rows = visible(first["path"].removeprefix(folder)), sum(each["rows"] for each in sources)
    who = say("<b>{}</b>", path)
    if len(sources) > 1:
        who = say("<b>{:,} files</b> like {}", len(sources), path)
    size = f", {counted(rows, 'trial' if first['layout'] == 'matrix' else 'row')}" if rows else ""
    how = sentence(first["understood"])
    return say("{} ({}{}). {}", who, first["layout"], size, how)


def _accounting(totals: Mapping[str, float]) -> Table:
    fates = {words: totals[name] for name, words in FATES.items() if totals[name] or name == "used"}
    fates["All"] = totals["rows"]
    frame = pd.DataFrame({"Fate": list(fates), "Rows": [round(rows) for rows in fates.values()]})
    frame["Share"] = [percent(rows / totals["rows"]) for rows in fates.values()]
    note = "A matrix cell or a row with a count stands for that many rows."
    if totals["unanswered"] or totals["off_list"]:
        note += " Unanswered and off-list trials are wrong in accuracy, and outside the matrices."
    return Table(frame, note)


def _omitted(omissions: Sequence[Mapping[str, str]]) -> Bullets:
    analyses = defaultdict(list)
    for omission in omissions:
        analyses[omission["reason"]].append(visible(omission["analysis"]))
    return Bullets(
        [
            say("<b>{}</b> {}", sentence("; ".join(dict.fromkeys(names))), sentence(reason))
            for reason, names in analyses.items()
        ]
    )


def _block_notes(view: View) -> list[Item]:
    """How many blocks carry each kind of note."""
    blocks = Counter[str]()
    example: dict[str, str] = {}
    for note in view.blocks["note"]:
        kinds = {_FIGURES.sub("", _LABELS.sub("", part)): part for part in note.split("; ") if part}
        blocks.update(kinds.keys())
        example = kinds | example
    if not blocks:
        return []
    rows = [(count, sentence(example[kind])) for kind, count in blocks.most_common()]
    lost, whole = view.failed_blocks, counted(len(view.blocks), "block")
    lead = f"No cost fit or no frontier came out for {lost:,} of {whole}. " if lost else ""
    lead += "Every block keeps its row in blocks.csv, with its note."
    table = pd.DataFrame(rows, columns=["Blocks", "Note, as one of them has it"])
    return [Heading("Notes on blocks"), Paragraph(lead), Table(table)]


def _full_names(view: View) -> list[Item]:
    names = [name for name, look in view.looks.items() if look.label != name]
    table = Table({"In this report": list(map(view.name, names)), "In the tables": names})
    return [Details("Names that were shortened", [table])] if names else []
