"""What a sheet holds: a table of trials or of probabilities, or a confusion matrix."""

from errshape.data import listed
from errshape.reading.formats.sheets import Sheet
from errshape.reading.layouts.columns import find_header, missing_columns
from errshape.reading.layouts.matrices import read_matrix
from errshape.reading.layouts.tables import read_table
from errshape.reading.options import Options
from errshape.reading.piece import Origin, Piece
from errshape.reading.refusals import NoTrialsError


def read_sheet(sheet: Sheet, origin: Origin, options: Options) -> Piece:
    """A sheet's rows in long form. Raises `NoTrialsError` where it has none of the layouts."""
    origin.understood = f"{sheet.format}, sheet '{origin.sheet}'" if origin.sheet else sheet.format
    if (header := find_header(sheet, options)) is not None:
        return read_table(sheet, header, origin, options)
    try:
        return read_matrix(sheet, origin, options)
    except NoTrialsError as error:
        if not any(map(any, sheet.top)):
            raise NoTrialsError("It is empty.") from error
        names, missing = missing_columns(sheet, options)
        raise NoTrialsError(
            f"It has {missing} (read as {sheet.format}, its columns are {listed(names, 40)}). "
            f"{error}"
        ) from error
