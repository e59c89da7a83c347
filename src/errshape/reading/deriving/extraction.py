"""``extract``: a role from inside a cell, or from the input's path."""

from collections.abc import Callable, Sequence
from pathlib import Path

from errshape.data import Mask, listed
from errshape.errors import InputError, option
from errshape.reading.options import PATH, Extraction, Options
from errshape.reading.parsed_input import Origin, ParsedInput


def extract_from_cells(
    parsed: ParsedInput, role: str, rule: Extraction, trials: Mask, place: Callable[[int], str]
) -> None:
    """A response in which nothing is found is no answer. Any other cell of a trial must match."""
    cells = parsed.columns[role]
    missed = trials & cells.where(lambda text: bool(text) and rule.find(text) is None)
    if missed.any():
        row = int(missed.argmax())
        example = f"{place(row)} holds {listed([cells[row]])}"
        if (missed | ~trials | cells.holds("")).all():
            raise InputError(f"{rule} matches no cell. {example}.")
        if rule.role != "response":
            wider = f"{rule.role}={rule.column}:{rule.pattern.pattern}|$"
            raise InputError(
                f"{example}, which {rule} does not match ({missed.sum():,} rows in all). Widen the "
                f"pattern, or leave the rows out with `where=`. If they have no {role}, give "
                f"{option('extract', wider)}."
            )
        parsed.notes.append(
            f"{parsed.place}: {rule} finds nothing in {missed.sum():,} responses, so they are "
            f"unanswered. {example}."
        )
    parsed.columns[role] = cells.renamed(lambda text: rule.find(text) or "")
    parsed.applied.add(rule)


def extract_from_path(parsed: ParsedInput, options: Options) -> None:
    for rule in options.extractions:
        if rule.column != PATH or rule in parsed.applied:
            continue
        (origin,) = parsed.origins
        if not (value := rule.find(_path(origin))):
            continue
        if rule.role == "truth" and origin.layout == "matrix":
            continue
        parsed.columns[rule.role] = parsed.by_origin([value])
        parsed.applied.add(rule)
        parsed.describe(f"{rule.role} from its path")


def check_extractions(parts: Sequence[ParsedInput], options: Options) -> list[str]:
    notes = []
    for rule in options.extractions:
        without = [parsed for parsed in parts if rule not in parsed.applied]
        if len(without) == len(parts):
            has = f"It is compared with paths such as {_path(parts[0].origins[0])}"
            if rule.column != PATH:
                has = f"{parts[0].place} has no column '{rule.column}'"
                has += f", only {listed(parts[0].header, 40)}" * bool(parts[0].header)
            raise InputError(f"{rule} matches nothing. {has}.")
        if lacking := [parsed.place for parsed in without if rule.role not in parsed.columns]:
            notes.append(f"{rule} does not match {listed(lacking, 3)}.")
    return notes


def _path(origin: Origin) -> str:
    """With forward slashes everywhere, so that one pattern serves on every system."""
    return "/".join(filter(None, [Path(origin.path).as_posix(), origin.sheet]))
