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
    "unanswered": "Unanswered: wrong in accuracy, and outside the matrix",
    "off_list": "Off-list response: wrong in accuracy, and outside the matrix",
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


def failed(view: View) -> pd.DataFrame:
    """Blocks whose fit or frontier was tried and did not come out."""
    return view.blocks[view.blocks["note"].str.contains("no cost fit: |no frontier: ")]


def _understood(sources: Sequence[Source]) -> list[Item]:
    """Files that were read alike share a line."""
    paths = [source["path"] for source in sources]
    first = re.findall(r"[^/\\]*[/\\]", paths[0])
    folders = ("".join(first[:depth]) for depth in range(len(first), -1, -1))
    folder = next(each for each in folders if all(path.startswith(each) for path in paths))
    every = pd.DataFrame(
        {
            "Input": [path.removeprefix(folder) for path in paths],
            "Read as": [source["layout"] for source in sources],
            "Rows": [round(source["rows"]) for source in sources],
            "Used": [round(source["used"]) for source in sources],
            "How": [sentence(source["understood"]) for source in sources],
        }
    )
    where = f"Paths are below {folder}" if folder else ""
    if len(every) <= MOST_LINES:
        return [Table(every, where)]

    kinds = [
        {
            "Files": len(files),
            "Read as": files["Read as"].iloc[0],
            "Rows": files["Rows"].sum(),
            "How": files["How"].iloc[0],
            "For example": files["Input"].iloc[0],
        }
        for _, files in every.groupby(
            ["Read as", every["How"].str.replace(_FIGURES, "", regex=True)]
        )
    ]
    commonest = pd.DataFrame(kinds).sort_values("Files", ascending=False, kind="stable")
    which = "Every file" if len(every) <= MOST_FILES else f"The first {MOST_FILES:,} files"
    return [
        Table(commonest.head(MOST_FILES), "Files that were read alike share a line."),
        Details(f"{which} (run.json has each one's hash)", [Table(every.head(MOST_FILES), where)]),
    ]


def _accounting(totals: Mapping[str, float]) -> Table:
    fates = {words: totals[name] for name, words in FATES.items() if totals[name] or name == "used"}
    fates["All"] = totals["rows"]
    frame = pd.DataFrame({"Fate": list(fates), "Rows": [round(rows) for rows in fates.values()]})
    frame["Share"] = [percent(rows / totals["rows"]) for rows in fates.values()]
    return Table(frame, "A matrix cell or a row with a count stands for that many rows.")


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
    lost, whole = len(failed(view)), counted(len(view.blocks), "block")
    lead = f"No cost fit or no frontier came out for {lost:,} of {whole}. " if lost else ""
    lead += "Every block keeps its row in blocks.csv, with its note."
    table = pd.DataFrame(rows, columns=["Blocks", "Note, as one of them has it"])
    return [Heading("Notes on blocks"), Paragraph(lead), Table(table)]


def _full_names(view: View) -> list[Item]:
    names = [name for name, look in view.looks.items() if look.label != name]
    table = Table({"In this report": list(map(view.name, names)), "In the tables": names})
    return [Heading("Names that were shortened"), table] if names else []
