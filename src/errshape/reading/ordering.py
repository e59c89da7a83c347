"""``ordered``: classes that are the steps of a scale."""

from collections.abc import Sequence

from errshape.data import listed
from errshape.data.numbers import plain_number
from errshape.data.spelling import label_key
from errshape.errors import InputError
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput


def is_ordered(classes: Sequence[str], parts: Sequence[ParsedInput], options: Options) -> bool:
    """The order is that of ``labels``, a matrix, an ordered categorical, or else of numbers."""
    if options.ordered is False or not (options.ordered or any(part.ordered for part in parts)):
        return False
    keys = list(map(label_key, classes))
    orders = [options.labels, *(parsed.order for parsed in parts)]
    stated = any([key for key in map(label_key, order) if key in keys] == keys for order in orders)
    if stated or (not any(orders) and all(map(plain_number, classes))):
        return True
    if options.ordered:
        raise InputError(
            f"`ordered=True` needs the order of the classes {listed(classes)}. List them from "
            "lowest to highest with `labels=`."
        )
    return False
