"""What was read, how it was understood, what was left out, and what to bear in mind."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from errshape.report.document import Bullets, Details, Heading, Item, Paragraph, Table
from errshape.report.labels import visible
from errshape.report.topics import Topic
from errshape.report.view import View
from errshape.report.wording import counted, joined, paragraph, percent, say, sentence

FATES = {
    "used": "Used",
    "unanswered": "Unanswered",
    "off_list": "Off-list response",
    "filtered": "Filtered out",
    "not_a_trial": "Not a trial",
    "duplicate": "In a file met twice",
}
MOST_LINES = 12
MOST_FILES = 300
MOST_FLAGGED = 200
FLAGS = {"at_chance": "at chance", "unlike_rest": "unlike the rest"}
# What differs between two notes that say the same thing.
_FIGURES = re.compile(r"\S*[/\\]\S+|\d[\d,.]*")
_LABELS = re.compile(r"'[^']*'(, | and [\d,]+ more)?")
NOTABLE_SHARE = 0.02
# An option, with the table and the column that it fills.
REQUESTS = {
    "by_subject": ("subjects", "system"),
    "prior_sensitivity": ("sensitivity", "auc"),
    "refits": ("blocks", "auc_low"),
    "zone": ("zones", "low"),
    "attributes": ("attribute_bins", "value"),
    "images": ("thumbnails", "jpeg"),
    "phases": ("subject_tests", "difference"),
}
# Of a long path in quotes, a file's folder and name are enough on the first screen.
_DIRECTORIES = re.compile(r"(?<=')/?(?:[^'/ ]+/){2,}(?=[^'/ ]+/[^'/ ]+')")
_FORMAT = re.compile(r"^.*?; (?=a matrix)")

Source = Mapping[str, Any]


def bear_in_mind(view: View) -> list[Item]:
    """For the first screen, under the findings."""
    doubts = paragraph(*_axes_read(view), *cautions(view))
    text = (
        '<b>Bear in mind.</b> {} See <a href="#read-and-left-out">what was read and left out</a>.'
    )
    return [Paragraph(say(text, doubts))] if doubts else []


def cautions(view: View) -> list[str]:
    """Trials outside the matrices, what did not come out, and the reader's advice."""
    parts: list[str] = []
    totals = view.blocks.groupby("system")[["trials", "unanswered", "off_list"]].sum()
    outside = (totals["unanswered"] + totals["off_list"]) / totals["trials"]
    if outside.max() > NOTABLE_SHARE:
        text = "{} of the trials of {} are unanswered or off-list."
        parts.append(say(text, percent(outside.max()), view.name(outside.idxmax())))
    if 2 * (view.blocks["classes"] < 2).sum() > len(view.blocks) > len(view.systems):
        parts.append(
            "Most blocks hold fewer than two classes. To pool the conditions, give --condition ''."
        )
    parts += _unlike_designs(view)
    if len(flagged := _flagged(view).drop_duplicates(["system", "subject", "flag"])):
        counts = flagged["flag"].value_counts().sort_index().items()
        kinds = joined(f"{counted(count, 'subject')} {FLAGS[str(flag)]}" for flag, count in counts)
        parts.append(say("Flagged in accuracy, and kept in every analysis: {}.", kinds))
    if view.failed_blocks:
        lost = counted(view.failed_blocks, "block")
        parts.append(f"No cost fit or no frontier came out for {lost}.")
    parts += (
        f"These data give no result for --{option.replace('_', '-')}."
        for option, filled in REQUESTS.items()
        if view.options.get(option) and view.table(*filled) is None
    )
    return parts + [sentence(_DIRECTORIES.sub("", note)) for note in view.run["notes"]]


def _flagged(view: View) -> pd.DataFrame:
    checks = view.table("subject_checks")
    if checks is None:
        return pd.DataFrame(columns=["system", "subject", "flag"])
    return checks[checks["flag"] != ""]


def _unlike_designs(view: View) -> list[str]:
    blocks, parts = view.blocks, []
    conditions = len(blocks.drop_duplicates(["experiment", "condition"]))
    if view.reference is not None and len(blocks) < conditions * len(view.systems):
        parts.append(
            "Not every system saw every condition. Rankings and matched comparisons use those in "
            "common; other numbers are of each system's own."
        )
    two_choice = blocks["reason"] == "two_choice"
    if two_choice.any() and (blocks["classes"][~two_choice] > 2).any():
        names = view.names(view.by_group(list(blocks["system"][two_choice].unique())))
        text = "The trials of {} offer two choices, so chance is 50% there and lower for the rest."
        parts.append(say(text, names))
    return parts


def _axes_read(view: View) -> list[str]:
    matrices = [source for source in view.run["inputs"] if source["layout"] == "matrix"]
    if not matrices:
        return []
    return [
        say("The input was read as {}.", _FORMAT.sub("", matrices[0]["understood"]))
        if len(matrices) == 1
        else f"{len(matrices):,} inputs are matrices: check which axis was read as the truth.",
        "A transposed matrix reverses every one-way claim.",
    ]


def _items(view: View) -> list[Item]:
    run = view.run
    items: list[Item] = [*(Paragraph(sentence(note)) for note in run["notes"])]
    if run["inputs"]:
        items += [Heading("How the input was understood"), *_how_read(run["inputs"])]
    if run["accounting"]["rows"]:
        items += [Heading("Where its rows went"), _accounting(run["accounting"])]
    if run["omitted"]:
        items += [Heading("Analyses that these data do not support"), _omissions(run["omitted"])]
    return [*items, *_flagged_subjects(view), *_block_notes(view), *_full_names(view)]


def _how_read(sources: Sequence[Source]) -> list[Item]:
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


def _omissions(omissions: Sequence[Mapping[str, str]]) -> Bullets:
    analyses = defaultdict(list)
    for omission in omissions:
        analyses[omission["reason"]].append(visible(omission["analysis"]))
    return Bullets(
        [
            say("<b>{}</b> {}", sentence("; ".join(dict.fromkeys(names))), sentence(reason))
            for reason, names in analyses.items()
        ]
    )


def _flagged_subjects(view: View) -> list[Item]:
    if (flagged := _flagged(view).head(MOST_FLAGGED)).empty:
        return []
    columns = view.block_columns(flagged) | {
        "Subject": flagged["subject"],
        "Flag": [FLAGS[flag] for flag in flagged["flag"]],
        "Trials": flagged["trials"].round().astype(int),
        "Accuracy": map(percent, flagged["accuracy"]),
        "The others'": map(percent, flagged["others_accuracy"]),
        "Chance": map(percent, flagged["chance"]),
    }
    caption = (
        "Nobody was left out. To analyse without a subject, give --where 'COLUMN!=NAME'. "
        "subject_checks.csv has everyone."
    )
    return [Heading("Subjects who stand out"), Table(columns, caption)]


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


TOPIC = Topic(section="Read and left out", items=_items)
