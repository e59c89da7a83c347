"""What was read, how it was understood, what was left out, and what to bear in mind."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from errshape.data import CONDITION_KEYS
from errshape.errors import as_flags
from errshape.likeness.measure import REASONS
from errshape.likeness.sentences import QUESTIONS
from errshape.report.document import Bullets, Details, Heading, Item, Paragraph, Table
from errshape.report.labels import visible
from errshape.report.terms import title
from errshape.report.topics import Topic
from errshape.report.view import MOST_LISTED, View
from errshape.report.wording import counted, joined, paragraph, percent, say, sentence

FATES = {
    "used": "Used",
    "unanswered": "Unanswered",
    "off_list": "Off-list response",
    "filtered": "Filtered out",
    "not_a_trial": "Not a trial",
    "duplicate": "In a file met twice",
}
MOST_LINES, MOST_NOTES = 12, 5
FLAGS = {"at_chance": "at chance", "unlike_rest": "unlike the rest"}
# What differs between two notes that say the same thing.
_FIGURES = re.compile(r"\S*[/\\]\S+|\d[\d,.]*")
_LABELS = re.compile(r"'[^']*'(, | and [\d,]+ more)?")
NOTABLE_SHARE = 0.02
# An option, with the table and the column that it fills.
REQUESTS = {
    "by_subject": ("subjects", "system"),
    "prior_sensitivity": ("sensitivity", "auc"),
    "leaderboard": ("leaderboard", "system"),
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


def cautions(view: View) -> list[str]:
    """Trials outside the matrices, what did not come out, and the reader's advice."""
    parts: list[str] = []
    totals = view.blocks.groupby("system")[["trials", "unanswered", "off_list"]].sum()
    outside = (totals["unanswered"] + totals["off_list"]) / totals["trials"]
    if outside.max() > NOTABLE_SHARE:
        text = "{} of the trials of {} are unanswered or off-list."
        parts.append(say(text, percent(outside.max()), view.name(outside.idxmax())))
    thin = 2 * (view.blocks["classes"] < 2).sum() > len(view.blocks) > len(view.systems)
    if thin and view.has_classes:
        parts.append(
            "Most blocks hold fewer than two classes. To pool the conditions, give --condition ''."
        )
    parts += _unlike_designs(view)
    if len(flagged := _flagged(view).drop_duplicates(["system", "subject", "flag"])):
        counts = flagged["flag"].value_counts().sort_index().items()
        kinds = joined(f"{FLAGS[str(flag)]} for {counted(n, 'subject')}" for flag, n in counts)
        parts.append(say("Accuracy is {}, but nobody was left out.", kinds))
    if view.has_classes and view.failed_blocks:
        lost = counted(view.failed_blocks, "block")
        parts.append(f"No cost fit or no frontier came out for {lost}.")
    parts += (
        f"These data give no result for --{option.replace('_', '-')}."
        for option, filled in REQUESTS.items()
        if view.options.get(option) and view.table(*filled) is None
    )
    return parts + [sentence(_DIRECTORIES.sub("", note)) for note in view.run["notes"]]


def _flagged(view: View) -> pd.DataFrame:
    checks = view.table("subject_checks", "flag")
    if checks is None:
        return pd.DataFrame(columns=["system", "subject", "flag"])
    return checks[checks["flag"] != ""]


def _unlike_designs(view: View) -> list[str]:
    blocks, parts = view.blocks, []
    conditions = len(blocks.drop_duplicates(CONDITION_KEYS))
    if view.reference is not None and len(blocks) < conditions * len(view.systems):
        parts.append(
            "Not every system saw every condition. Two are compared on those that both saw."
        )
    two_choice = blocks.reindex(columns=["reason"])["reason"] == "two_choice"
    if two_choice.any() and (blocks["classes"][~two_choice] > 2).any():
        names = view.names(view.by_group(list(blocks["system"][two_choice].unique())))
        text = "The trials of {} offer two choices, so chance is 50% there and lower for the rest."
        parts.append(say(text, names))
    return parts


def axes_read(view: View) -> list[str]:
    matrices = [source for source in view.run["inputs"] if source["layout"] == "matrix"]
    if not matrices:
        return []
    return [
        say("The input was read as {}.", as_flags(_FORMAT.sub("", matrices[0]["understood"])))
        if len(matrices) == 1
        else f"{len(matrices):,} inputs are matrices: check which axis was read as the truth.",
        "If that is the wrong way round, so is every error below.",
    ]


def _items(view: View) -> list[Item]:
    run = view.run
    items: list[Item] = []
    if run["inputs"]:
        items += [Heading("How the input was understood"), *_how_read(run["inputs"])]
    if run["accounting"]["rows"]:
        items += [Heading("Where its rows went"), _accounting(run["accounting"])]
    asked = {title(measure) for measure in QUESTIONS} if view.profile is not None else set()
    others = [each for each in run["omitted"] if each["analysis"] not in asked]
    if omitted := [*_untested(view), *others]:
        items += [Heading("What could not be tested"), _omissions(omitted)]
    return [*items, *_flagged_subjects(view), *_block_notes(view), *_full_names(view)]


def _untested(view: View) -> list[dict[str, str]]:
    """The questions of the profile that have no answer for some systems."""
    if view.profile is None:
        return []
    rows, found = view.profile[view.profile["verdict"] == "untested"], []
    for (measure, reason), own in rows.groupby(["measure", "reason"], sort=False):
        whole, what = (
            (view.profile["measure"] == measure).sum(),
            "system" if view.reference else "pair",
        )
        some = f" for {counted(len(own), what)}" * bool(len(own) < whole)
        found.append(
            {"analysis": view.title(str(measure)) + some, "reason": view.worded(REASONS[reason])}
        )
    return found


def _how_read(sources: Sequence[Source]) -> list[Item]:
    """A line for each way in which some files were read."""
    folder = _common_folder([source["path"] for source in sources]) if len(sources) > 1 else ""
    alike = defaultdict(list)
    for source in sources:
        alike[source["layout"], _FIGURES.sub("", source["understood"])].append(source)
    kinds = sorted(alike.values(), key=len, reverse=True)
    rest = sum(map(len, kinds[MOST_LINES:]))
    more = paragraph(
        f"{rest:,} more were read in other ways." * bool(rest),
        "run.json lists every file, with its hash." * (len(kinds) < len(sources) or rest > 0),
        f"Paths are below {folder}" * bool(folder),
    )
    lines = Bullets([_line(kind, folder) for kind in kinds[:MOST_LINES]])
    return [lines, Paragraph(more)] if more else [lines]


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
    if (flagged := _flagged(view).head(MOST_LISTED)).empty:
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
    rows = [(count, sentence(example[kind])) for kind, count in blocks.most_common(MOST_NOTES)]
    lost, whole = view.failed_blocks, counted(len(view.blocks), "block")
    lead = f"No cost fit or no frontier came out for {lost:,} of {whole}. " if lost else ""
    lead += "These are the commonest; blocks.csv has each block's."
    table = pd.DataFrame(rows, columns=["Blocks", "Note, as one of them has it"])
    return [Heading("Notes on blocks"), Paragraph(lead), Table(table)]


def _full_names(view: View) -> list[Item]:
    systems = {view.name(n): n for n, look in view.looks.items() if look.label != n}
    classes = {short: n for n, short in view.classes.items() if short != n and view.has_classes}
    names = dict(islice((systems | classes).items(), 2 * MOST_LISTED))
    table = Table({"In this report": names.keys(), "In the tables": names.values()})
    return [Details("Names that were shortened", [table])] if names else []


TOPIC = Topic(section="Read and left out", items=_items)
