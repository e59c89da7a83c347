"""Tables as LaTeX that fit the paper at 8 points: text wraps, and a wide table comes in parts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from errshape.report.document import Table
from errshape.report.latex_text import escaped, printed_length, with_definitions
from errshape.report.wording import cell, reads_as_number, text_of

MOST_LINES, MOST_ACROSS = 45, 76
"""The lines that fit a page of LaTeX's article class, and the characters in one."""
GAP = 2
"""Characters between columns."""
NARROWEST_TEXT = 14


@dataclass(frozen=True)
class _Column:
    heading: str
    cells: list[str]
    numeric: bool
    lengths: list[int]

    @classmethod
    def of(cls, heading: object, values: Sequence[object]) -> "_Column":
        cells = list(map(cell, values))
        texts = list(map(text_of, cells))
        return cls(
            cell(heading), cells, all(map(reads_as_number, texts)), [*map(printed_length, texts)]
        )

    @property
    def whole(self) -> int:
        """Its width with every cell on one line."""
        words = (min(printed_length(word), NARROWEST_TEXT) for word in self.heading.split())
        return GAP + max(1, *self.lengths, *words)

    @property
    def least(self) -> int:
        return self.whole if self.numeric else min(self.whole, GAP + NARROWEST_TEXT)


def latex_table(table: Table) -> str:
    """A table for ``\\input``. Its first line names the packages that it needs."""
    columns = [_Column.of(heading, list(cells)) for heading, cells in table.frame.items()]
    body = "".join(
        _table_source(part, escaped(table.caption) if place == 0 else "")
        for place, part in enumerate(_parts(columns))
    )
    packages = "booktabs" + ",array" * ("p{" in body) + ",longtable" * ("{longtable}" in body)
    return with_definitions(f"% Needs \\usepackage{{{packages}}}.\n{body}")


def _parts(columns: Sequence[_Column]) -> Iterator[list[_Column]]:
    """As many columns as fit, each time after the first, which names the rows."""
    part = list(columns[:2])
    for column in columns[2:]:
        if sum(each.least for each in [*part, column]) > MOST_ACROSS:
            yield part
            part = [columns[0]]
        part.append(column)
    yield part


def _widths(columns: Sequence[_Column]) -> list[float]:
    """The room that is left goes to the columns that would wrap, by how much they lack."""
    spare = MOST_ACROSS - sum(each.least for each in columns)
    share = min(1, spare / max(1, sum(each.whole - each.least for each in columns)))
    return [each.least + share * (each.whole - each.least) for each in columns]


def _table_source(columns: Sequence[_Column], caption: str) -> str:
    widths = _widths(columns)
    wraps = (
        sum(max(each.whole, GAP + printed_length(each.heading)) for each in columns) > MOST_ACROSS
    )
    sides = "".join(
        rf">{{\ragged{'left' if each.numeric else 'right'}\arraybackslash}}"
        rf"p{{\dimexpr{math.floor(1000 * width / MOST_ACROSS) / 1000}\linewidth-2\tabcolsep}}"
        if wraps
        else "lr"[each.numeric]
        for each, width in zip(columns, widths, strict=True)
    )
    heading, *rows = (
        " & ".join(escaped(text, breakable=wraps) for text in row) + r" \\"
        for row in zip(*([each.heading, *each.cells] for each in columns), strict=True)
    )
    lines = sum(
        max(math.ceil(length / (width - GAP)) for length, width in zip(row, widths, strict=True))
        for row in zip(*(each.lengths for each in columns), strict=True)
    )
    top, size = [r"\toprule", heading, r"\midrule"], r"\footnotesize\setlength{\tabcolsep}{3pt}"
    captions = [rf"\caption{{{caption}}}"] * bool(caption)
    if lines > MOST_LINES:
        start = [rf"{{{size}\begin{{longtable}}{{{sides}}}", *(rf"{each} \\" for each in captions)]
        heads = [*top, r"\endfirsthead", *top, r"\endhead"]
        source = [*start, *heads, *rows, r"\bottomrule", r"\end{longtable}}"]
    else:
        start = [
            r"\begin{table}",
            rf"\centering{size}",
            *captions,
            rf"\begin{{tabular}}{{{sides}}}",
        ]
        source = [*start, *top, *rows, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(source) + "\n"
