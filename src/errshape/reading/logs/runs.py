"""A model's logs are one system, unless it ran a task twice: then each run is a system."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from os.path import commonpath
from pathlib import Path

from errshape.data import listed
from errshape.reading.coded import Coded
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput, Run


def tell_runs_apart(parts: Sequence[ParsedInput], options: Options) -> list[str]:
    """Two runs may differ in their prompt, precision or checkpoint, so they are never pooled."""
    by_system: dict[tuple[str, str], list[tuple[ParsedInput, Run]]] = defaultdict(list)
    for parsed in parts:
        origin, run = parsed.origins[0], parsed.run
        if run is None or not len(parsed):
            continue
        if origin.system:  # Named by the user. Its runs are subjects, but its tasks are not.
            parsed.columns["system"] = Coded.constant(origin.system, len(parsed))
            by_system["subject", origin.system].append((parsed, run))
            origin.system = ""
        elif "system" in parsed.columns and parsed.columns["system"].distinct() == [run.model]:
            by_system["system", run.model].append((parsed, run))
    notes = []
    for (role, system), logs in by_system.items():
        if not (labels := _run_names(logs)):
            continue
        for (parsed, _), label in zip(logs, labels, strict=True):
            names = parsed.columns.get(role) or Coded.constant("", len(parsed))
            parsed.columns[role] = names.renamed(partial(_with_run, label))
        if role == "system":
            notes.append(
                f"'{system}' ran a task more than once, so each run is a system "
                f"({listed(dict.fromkeys(labels), 3)}). To pool runs as the subjects of one "
                "system, give `name='NAME=GLOB'`."
            )
    return notes


def _with_run(label: str, name: str) -> str:
    return f"{name} ({label})" if name else label


def _run_names(logs: Sequence[tuple[ParsedInput, Run]]) -> list[str]:
    """A name for each log's run: its folder, or else its date. Nothing if no task recurs."""
    # Its first question stands for a task, since a file that was renamed hides the task's name.
    tasks = [
        min(parsed.columns["image"].distinct()) if "image" in parsed.columns else ""
        for parsed, _ in logs
    ]
    if len(set(tasks)) == len(tasks):
        return []
    folders = [Path(parsed.origins[0].path).absolute().parent.parts for parsed, _ in logs]
    start = len(Path(commonpath([Path(*folder) for folder in folders])).parts)
    while len({folder[-1] for folder in folders}) == 1 and min(map(len, folders)) > start:
        folders = [folder[:-1] for folder in folders]
    places = ["/".join(folder[start:]) or folder[-1] for folder in folders]
    if len(set(zip(tasks, places, strict=True))) == len(tasks):
        return places
    shown = places if len(set(places)) > 1 else [""] * len(places)
    return [f"{place} {run.date}".strip() for place, (_, run) in zip(shown, logs, strict=True)]
