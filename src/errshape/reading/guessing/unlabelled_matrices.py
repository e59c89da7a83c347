"""Tell a confusion matrix from a table of numbers that only happens to be square."""

from collections.abc import Sequence

from errshape.data import listed
from errshape.data.spelling import label_key
from errshape.errors import InputError
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput


def without_other_tables(parts: Sequence[ParsedInput], options: Options) -> list[ParsedInput]:
    """Leave out what nothing but its shape makes a matrix: skip it in a folder, or else refuse it.

    Three subjects' ids, ages and scores are a square too. The evidence for a matrix is that its
    labels are classes of the other inputs, or of ``labels``. Where there are none, it is ``rows``,
    a diagonal that is the largest cell of every row, or a square of nothing but numbers.
    """
    squares = [parsed for parsed in parts if parsed.only_square]
    if not squares:
        return list(parts)
    sure = [parsed for parsed in parts if not parsed.only_square and "truth" in parsed.columns]
    sure = sure or [parsed for parsed in squares if parsed.peaks_on_diagonal]
    sure = sure or [parsed for parsed in squares if options.rows or _is_bare(parsed)]
    known = set(map(label_key, options.labels)).union(*map(_classes, sure))
    for parsed in squares:
        if _classes(parsed) & known:
            continue
        (origin,) = parsed.origins
        reason = (
            f"Its numbers form a square, but nothing shows that its labels ({listed(parsed.order)})"
            " are classes. If it is a confusion matrix, label both its rows and its columns, or "
            "give `rows=`. If it is a table of trials, name its columns with `truth=` and "
            "`response=`."
        )
        if origin.walked and known:
            origin.skip(reason)
        elif not (options.rows or _is_bare(parsed)):
            raise InputError(f"{origin.place}: {reason} If it is neither, leave it out.")
    return [parsed for parsed in parts if parsed.origins[0].layout != "skipped"]


def _classes(parsed: ParsedInput) -> set[str]:
    return set(map(label_key, parsed.columns["truth"].distinct()))


def _is_bare(parsed: ParsedInput) -> bool:
    return all(map(str.isdigit, parsed.order))
