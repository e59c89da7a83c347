"""Confusion matrices, from a sheet or an array, into a row for each cell."""

from dataclasses import replace

import numpy as np

from errshape.data import Floats, listed
from errshape.data.confusion import check_counts
from errshape.data.margins import RepeatedLabelsError
from errshape.errors import InputError
from errshape.reading.advice import advise_columns
from errshape.reading.coded import Coded
from errshape.reading.formats.sheets import Array, Sheet
from errshape.reading.guessing.axes import row_role
from errshape.reading.guessing.locating import counts_up
from errshape.reading.guessing.typed_matrices import Matrix, find_matrix
from errshape.reading.layouts.columns import likeliest_header, missing_columns, other_sources
from errshape.reading.layouts.prefixes import with_prefix_as_title
from errshape.reading.layouts.weights import weigh
from errshape.reading.options import Options
from errshape.reading.parsed_input import Origin, ParsedInput
from errshape.reading.refusals import NoTrialsError, check_classes

_LABELS = ("no labels", "only one axis is labelled, and the other is taken to be in the same order")


def read_matrix(sheet: Sheet, origins: list[Origin], options: Options) -> ParsedInput | None:
    """The last layout to be tried, so its refusal also says why the sheet is no table."""
    if sheet.sizes or not any(map(any, sheet.top)):
        return None
    if sheet.added_rows:
        raise NoTrialsError(missing_columns(sheet, options), advise_columns(sheet, options))
    try:
        return _long_form(
            find_matrix(with_prefix_as_title(sheet), options.labels), origins[0], options
        )
    except (NoTrialsError, RepeatedLabelsError) as error:
        if isinstance(error, RepeatedLabelsError) and (second := _second_header(sheet)):
            raise InputError(second) from error
        message, advice = missing_columns(sheet, options), advise_columns(sheet, options)
        if not advice and _is_printout(sheet):
            message = (
                f"It is neither a table nor a matrix: read as {sheet.format}, most of its lines "
                "have one cell. If a program printed it, save the trials or the matrix alone as "
                "CSV, as R's write.csv does."
            )
        elif not (advice or options.votes):
            reason = error.message[0].lower() + error.message[1:]
            message += f"{other_sources(sheet, options)} Nor is it a confusion matrix: {reason}"
        raise type(error)(message, advice) from error
    except InputError as error:
        raise InputError(_second_header(sheet) or error.message) from error


def _is_printout(sheet: Sheet) -> bool:
    widths = [len(row) for row in sheet.top]
    return max(widths) > 1 and 2 * widths.count(1) > len(widths)


def _second_header(sheet: Sheet) -> str:
    row = likeliest_header(sheet)
    labels = sheet.top[row][1:]
    for at in range(row + 2, len(sheet.top)):
        if sheet.top[at][1:] == labels:
            return (
                f"{sheet.row_name(at)} repeats the header, so a second matrix starts there. Keep "
                "one matrix in a file or sheet: remove that row and those below it."
            )
    return ""


def read_array(array: Array, origins: list[Origin], options: Options) -> ParsedInput:
    shape = array.values.shape
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] < 2:
        raise NoTrialsError(
            f"An array must be a square matrix of two or more classes, not of shape {shape}. "
            "Give true and predicted labels as a pair (y_true, y_pred), or in a table. For a row "
            "of scores or votes for each item, give the true classes with `key=`."
        )
    check_classes(shape[0], "The matrix")
    if array.values.dtype.kind not in "iuf":
        raise NoTrialsError(f"A matrix must hold numbers, not {array.values.dtype}.")
    values, labels = np.array(array.values, float), list(array.labels or map(str, range(shape[0])))
    values[np.isnan(values).all(axis=1)] = 0  # The proportions of a class without trials.
    check_counts(values, labels)
    if not array.labels:
        return _long_form(Matrix(values, labels, labels, [], 0), origins[0], options)
    matrix = Matrix(values, labels, labels, [("truth", "Confusion")], 2)
    return _long_form(matrix, origins[0], replace(options, rows=None))


def _against_rows(values: Floats, down: list[str], across: list[str]) -> str:
    """What the totals have against the true classes being the rows, if anything.

    A design shows every class, often equally. Responses are uneven, and may leave a class out.
    """
    rows, columns = values.sum(axis=1), values.sum(axis=0)
    if _is_even(rows[rows > 0]):
        return ""
    if _is_even(columns[columns > 0]):
        return "every column has the same sum and the rows do not"
    given = {label for label, total in zip(across, columns, strict=True) if total}
    unshown = [label for label, total in zip(down, rows, strict=True) if not total]
    if (
        columns.all()
        and given <= set(down)
        and (unshown := [label for label in unshown if label in given])
    ):
        return f"the row {listed(unshown[:1])} is empty while no column is"
    return ""


def _is_even(sums: Floats) -> bool:
    return len(sums) > 1 and bool(np.allclose(sums, sums[0]))


def _long_form(matrix: Matrix, origin: Origin, options: Options) -> ParsedInput:
    """A row for each cell that is not zero, and one for each class without trials."""
    values, down, across, stated = matrix.values, matrix.rows, matrix.columns, list(options.labels)
    rows, reason = row_role(matrix.clues, options.rows)
    if rows == "response":
        values, down, across = values.T, across, down
    check_classes(len(down), "The matrix")
    if not values.any():
        raise NoTrialsError("every count is zero.")
    numbered = down == across and counts_up(down) and not set(stated) & set(down)
    if stated and (numbered or not matrix.labelled_axes):
        if len(stated) != len(down):
            raise InputError(
                f"The matrix has {len(down)} classes, but `labels=` names {len(stated)}."
            )
        down = across = stated

    truth, response = np.nonzero(values)
    empty = np.flatnonzero(~values.any(axis=1))
    columns = {
        "truth": Coded.of(np.append(truth, empty), down),
        "response": Coded.of(np.append(response, len(across) + empty), [*across, *down]),
    }
    parsed = ParsedInput.of(origin, "matrix", columns)
    parsed.count = np.append(values[truth, response], np.zeros(len(empty)))
    parsed.order, parsed.only_square = tuple(down), matrix.labelled_axes < 2 and not matrix.clues
    axis = "rows" if rows == "truth" else "columns"
    parsed.describe(f"a matrix with the true classes in its {axis}, {reason or 'by default'}")
    if matrix.labelled_axes < 2:
        parsed.describe(_LABELS[matrix.labelled_axes])
    if matrix.left_out:
        parsed.describe(f"not classes: {listed(matrix.left_out)}")

    turn = "" if reason else " If the true classes are the columns, give `rows='response'`."
    if matrix.labelled_axes < 2:
        parsed.peaks_on_diagonal = bool(
            (values.argmax(axis=1) == np.arange(len(down)))[values.any(axis=1)].all()
        )
    # Whole percentages come from papers and spreadsheets, not from programs.
    weigh(parsed, options, matrix.unit or ("unknown" if origin.file else ""), turn)
    if not (reason or parsed.unweighted) and (doubt := _against_rows(values, down, across)):
        doubt = (
            f"Nothing names the axes of the matrix, and {doubt}, as if the true classes were its "
            "columns. Give `rows='response'` if they are, or else `rows='truth'`."
        )
        # Files come from programs of either kind. An array in memory follows scikit-learn's rule.
        if origin.file:
            raise InputError(doubt)
        parsed.notes.append(f"{origin.place}: {doubt}")
    return parsed
