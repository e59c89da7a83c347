"""Tables with a row for each stimulus, and a column of responses for each model or rater."""

import numpy as np

from errshape.data import listed
from errshape.data.spelling import NO_ANSWER, label_key
from errshape.errors import InputError, option
from errshape.reading.coded import Coded
from errshape.reading.layouts.columns import Header
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput


def response_role(at: int) -> str:
    """Where a column of responses waits among the roles, until `stack_responses`."""
    return f"response {at}"


def stack_responses(parsed: ParsedInput, header: Header, options: Options) -> None:
    """A trial for each cell. A column is a system or, where that is settled, a subject."""
    (origin,) = parsed.origins
    names = [header.names[at] for at in header.responses]
    columns = [parsed.columns.pop(response_role(at)) for at in header.responses]
    _check_columns(parsed, names, columns)
    pools = list(header.responses.values())
    settled = origin.system or "system" in parsed.columns or options.columns.get("system") == ""
    if (settled or any(pools)) and "subject" in parsed.columns:
        raise InputError(
            "Its columns of responses would be subjects, but another column names the subject. "
            "Give `subject=''` to do without that one."
        )

    size = len(parsed)
    if parsed.count is None:
        parsed.name_images_by_row()
    parsed.repeat(len(names))
    column = np.arange(len(names)).repeat(size)
    parsed.columns["response"] = Coded.joined(columns)
    if any(pools) or not settled:
        systems = [pool or name for pool, name in zip(pools, names, strict=True)]
        parsed.columns["system"] = Coded.of(column, systems)
    if any(pools) or settled:
        parsed.columns["subject"] = Coded.of(column, names)
    parsed.describe(f"responses in {listed(names, 4)}, each a {'subject' if settled else 'system'}")
    if pooled := list(dict.fromkeys(filter(None, pools))):
        parsed.describe(f"some or all pooled as {listed(pooled)}")
    note_empty_responses(parsed, options)


def note_empty_responses(parsed: ParsedInput, options: Options) -> None:
    response = parsed.columns["response"]
    empty = int(response.where(lambda text: label_key(text) in NO_ANSWER).sum())
    if empty and not any(test.column == "response" for test in options.filters):
        parsed.notes.append(
            f"{parsed.place}: {empty:,} of its {len(parsed):,} responses are empty, and count as "
            f"wrong. If those stimuli were not shown, give {option('where', 'response!=')}."
        )


def _check_columns(parsed: ParsedInput, names: list[str], columns: list[Coded]) -> None:
    if twice := [name for at, name in enumerate(names) if name in names[:at]]:
        raise InputError(f"Two columns of responses are called {listed(twice)}. Rename one.")
    classes = set(map(label_key, parsed.columns["truth"].distinct()))
    foreign = [
        (name, given)
        for name, column in zip(names, columns, strict=True)
        if (given := column.distinct()) and classes.isdisjoint(map(label_key, given))
    ]
    if 0 < len(foreign) < len(names):
        raise InputError(
            f"`response=` takes in the column '{foreign[0][0]}', which holds no true class "
            f"({listed(foreign[0][1], 3)}). Narrow the pattern, or give `recode=` for its codes."
        )
