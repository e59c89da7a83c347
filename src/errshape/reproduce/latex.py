"""Tables as LaTeX, in which every cell is text."""

import re

import pandas as pd

from errshape.report.document import Table
from errshape.report.wording import MINUS, UNDEFINED, cell

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # After a row's end, a bracket or a star would be read as its argument.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
        MINUS: "$-$",
        UNDEFINED: r"\textendash{}",
    }
)


def escaped(value: object) -> str:
    r"""Any cell as LaTeX that prints it.

    Examples
    --------
    >>> print(escaped("vit_l & 5%"))
    vit\_l \& 5\%
    """
    return re.sub("-(?=-)", "-{}", str(cell(value)).translate(_ESCAPES))


def latex_table(table: Table) -> str:
    """A ``table`` environment for a document that loads booktabs."""
    frame = pd.DataFrame(table.frame)
    numeric = frame.dtypes.map(pd.api.types.is_any_real_numeric_dtype)
    heading, *rows = (
        " & ".join(map(escaped, row)) + r" \\"
        for row in [frame.columns, *frame.itertuples(index=False, name=None)]
    )
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering\footnotesize",
        rf"\caption{{{escaped(table.caption)}}}",
        rf"\begin{{tabular}}{{{''.join('r' if number else 'l' for number in numeric)}}}",
        *[r"\toprule", heading, r"\midrule", *rows, r"\bottomrule"],
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
