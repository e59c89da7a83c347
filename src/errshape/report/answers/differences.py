"""How the groups differ from the reference, on matched conditions and trial counts."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from errshape.report.terms import term
from errshape.report.view import View
from errshape.report.wording import joined, paragraph, say
from errshape.stats.ranking import LEVEL

DIRECTIONS = {
    "accuracy": ("Accuracy is", "higher", "lower"),
    "sink_strength": ("Sinks are", "stronger", "weaker"),
    "asymmetry_corrected": ("Corrected asymmetry is", "higher", "lower"),
}


def differences(view: View) -> str:
    if (table := view.table("comparisons", "q")) is None:
        return ""
    table = table.assign(sign=np.sign(table["difference"]) * (table["q"] < LEVEL))
    parts = {name: rows for name in DIRECTIONS if len(rows := table[table["measure"] == name])}
    unshown = [term(name) for name, rows in parts.items() if not rows["sign"].any()]
    return paragraph(
        *(_direction(view, name, rows) for name, rows in parts.items() if rows["sign"].any()),
        say("No difference is shown in {}.", joined(unshown, word="or")) if unshown else "",
    )


def _direction(view: View, measure: str, rows: pd.DataFrame) -> Markup:
    subject, more, less = DIRECTIONS[measure]
    plain, adjusted = (
        rows[rows["adjusted"] == flag].set_index("group")["sign"] for flag in (False, True)
    )

    def sides(signs: pd.Series) -> Markup:
        groups = {more: signs.index[signs > 0], less: signs.index[signs < 0]}
        return Markup(", and ").join(
            say("{} in {}", word, _some(view, list(names), len(signs)))
            for word, names in groups.items()
            if len(names)
        )

    if not plain.any():
        return say("{} {}, but only at equal accuracy.", subject, sides(adjusted))
    differing = plain[plain != 0]
    kept = int((adjusted.reindex(differing.index) == differing).sum())
    if adjusted.empty:
        proviso = ""
    elif kept == len(differing):
        proviso = ", also at equal accuracy"
    elif kept:
        proviso = f"; for {kept} of them also at equal accuracy"
    else:
        proviso = ", but that is not shown at equal accuracy"
    return say("{} {}{}.", subject, sides(plain), proviso)


def _some(view: View, names: list[str], among: int) -> str:
    if len(names) <= 2:
        return view.names(names)
    return f"all {among}" if len(names) == among else f"{len(names)} of the {among}"
