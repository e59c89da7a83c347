"""Tell a confusion matrix from a table of numbers that only happens to be square."""

from collections.abc import Sequence

import numpy as np

from errshape.data import listed
from errshape.data.spelling import label_key
from errshape.errors import InputError
from errshape.reading.options import Options
from errshape.reading.piece import Piece


def without_strangers(pieces: Sequence[Piece], options: Options) -> list[Piece]:
    """Skip what nothing but its shape makes a matrix, if it has no class of the other inputs.

    Where all inputs are such squares, the one with the heaviest diagonal gives the classes.
    """
    squares = [piece for piece in pieces if piece.only_square]
    if not squares:
        return list(pieces)
    others = [piece for piece in pieces if not piece.only_square and "truth" in piece.columns]
    known = set().union(*map(_classes, others or [max(squares, key=_diagonal_lead)]))
    for piece in squares:
        if _classes(piece) & known:
            continue
        (origin,) = piece.origins
        reason = (
            f"Its numbers form a square, but its labels ({listed(piece.order)}) are no classes "
            "of the other inputs. If it is a confusion matrix, label both its rows and its columns."
        )
        if origin.walked:
            origin.skip(reason)
        elif not (options.rows or all(map(str.isdigit, piece.order))):
            raise InputError(f"{origin.place}: {reason} If not, leave it out.")
    return [piece for piece in pieces if piece.origins[0].layout != "skipped"]


def _classes(piece: Piece) -> set[str]:
    return set(map(label_key, piece.columns["truth"].distinct()))


def _diagonal_lead(piece: Piece) -> float:
    """The share of its counts on the diagonal, beyond chance."""
    truth, response = (
        np.array(column.texts())[column.codes]
        for column in (piece.columns["truth"], piece.columns["response"])
    )
    return float(np.average(truth == response, weights=piece.count)) - 1 / len(piece.order)
