"""What an input holds: a table of trials or of probabilities, or a confusion matrix."""

from collections.abc import Callable
from typing import Any

from errshape.reading.deriving.extraction import extract_from_path
from errshape.reading.deriving.recoding import recode
from errshape.reading.formats.sheets import Array, Contents, Scores, Sheet
from errshape.reading.layouts.item_columns import read_item_columns
from errshape.reading.layouts.marked_tables import read_marked_table
from errshape.reading.layouts.matrices import read_array, read_matrix
from errshape.reading.layouts.probabilities import read_scores
from errshape.reading.layouts.trial_tables import read_table
from errshape.reading.options import Options
from errshape.reading.parsed_input import Origin, ParsedInput
from errshape.reading.refusals import NoTrialsError

LAYOUTS: list[tuple[type, Callable[[Any, list[Origin], Options], ParsedInput | None]]] = [
    (Array, read_array),
    (Scores, read_scores),
    (Sheet, read_marked_table),
    (Sheet, read_table),
    (Sheet, read_item_columns),
    (Sheet, read_matrix),
]
"""What each layout is read from, in the order of trying. It gives None where it does not fit."""


def read_layout(contents: Contents, origins: list[Origin], options: Options) -> ParsedInput:
    """Raises `NoTrialsError` where no layout fits. Only joined files are several origins."""
    for origin in origins:
        origin.understood = contents.format + f", sheet '{origin.sheet}'" * bool(origin.sheet)
    if options.no_header and isinstance(contents, Sheet):
        contents = contents.with_numbered_columns()
    for kind, read in LAYOUTS:
        if isinstance(contents, kind) and (parsed := read(contents, origins, options)) is not None:
            if read is not read_table:  # A table needs these before it can tell its trials.
                _derive(parsed, options)
            return parsed
    raise NoTrialsError("It is empty.")


def _derive(parsed: ParsedInput, options: Options) -> None:
    extract_from_path(parsed, options)
    recode(parsed, options)
    parsed.labels = tuple(options.recoded(label, "response") for label in parsed.labels)
    if options.codes and "truth" in parsed.columns:
        parsed.drop(parsed.columns["truth"].holds(""), "not_a_trial")
