"""``recode``: the classes that keys, button numbers and codes stand for."""

from collections import defaultdict
from collections.abc import Sequence

from errshape.data import Mask, listed
from errshape.data.spelling import NO_ANSWER, label_key
from errshape.errors import InputError, option
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput

SIDES = {"truth": "truth", "distractor": "truth", "response": "response"}
"""The roles that hold classes, each with the side whose codes it shares."""


def recode(parsed: ParsedInput, options: Options, trials: Mask | slice = slice(None)) -> None:
    """Rename the classes in every column and list of them. Only ``trials`` count as matches."""
    if not options.codes:
        return
    for role, cells in parsed.columns.items():
        if (side := SIDES.get(role.partition(" ")[0])) is None:
            continue
        merged: dict[str, dict[str, str]] = defaultdict(dict)
        for name in cells.take(trials).distinct():
            merged[label_key(options.recoded(name, side))][label_key(name)] = name
            if code := options.code_of(name, side):
                parsed.applied.add(code)
        if (blank := options.code_of("", side)) and cells.take(trials).holds("").any():
            parsed.applied.add(blank)
        for new, names in merged.items():
            if role == "truth" and new and len(names) > 1:
                raise InputError(
                    f"`recode=` would merge the true classes {listed(names.values())}. Give each "
                    "a name of its own. To analyse coarser classes, give `class_map=`."
                )
        parsed.columns[role] = cells.renamed(lambda name, side=side: options.recoded(name, side))  # type: ignore[misc]
    parsed.order = tuple(options.recoded(name, "truth") for name in parsed.order)
    if parsed.applied.intersection(options.codes):
        parsed.describe("recoded")


def check_recoding(parts: Sequence[ParsedInput], options: Options) -> list[str]:
    """A slip in a code or a name shows as a true class that is never the response."""
    if not options.codes:
        return []
    recoded = [parsed for parsed in parts if parsed.applied.intersection(options.codes)]
    classes, responses = (_labels_by_key(recoded or parts, role) for role in ("truth", "response"))
    if not recoded:
        raise InputError(
            f"`recode=` matches nothing: no true class and no response is "
            f"{listed(code.code for code in options.codes)}. The true classes are "
            f"{listed(classes.values())}; the responses are {listed(responses.values())}."
        )
    used = [code for code in options.codes if any(code in parsed.applied for parsed in recoded)]
    never = [name for key, name in classes.items() if key not in responses]
    strays = [name for key, name in responses.items() if key not in {*classes, *NO_ANSWER}]
    if never and not options.labels:
        for name in dict.fromkeys(code.name for code in used if code.name):
            if len(codes := [code.code for code in used if code.name == name]) > 1:
                raise InputError(
                    f"`recode=` merges {listed(codes)} into '{name}', and no response is left for "
                    f"{listed(never)}. Give each code its own class. If this is meant, list the "
                    "classes with `labels=`."
                )
        if strays:
            raise InputError(
                f"After `recode=`, no response is {listed(never)}, and the responses "
                f"{listed(strays)} are no class. Check the codes and their names. If this is "
                f"meant, give {option('labels', ','.join(classes.values()))}."
            )
    unused = [code.code for code in options.codes if code not in used]
    return [f"`recode=` names {listed(unused)}, which no trial has."] if unused else []


def _labels_by_key(parts: Sequence[ParsedInput], role: str) -> dict[str, str]:
    columns = (parsed.columns[role] for parsed in parts if role in parsed.columns)
    return {label_key(name): name for column in columns for name in column.distinct()}
