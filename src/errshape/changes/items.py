"""The table of the items whose answer changed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from errshape.changes.paired import Paired
from errshape.data import Trials


def items_table(counts: Paired, trials: Trials, by: Mapping[str, pd.Series]) -> pd.DataFrame:
    """The user's columns follow ours. One that differs between the sides is given for both."""
    versions, table = counts.versions, trials.table
    item, old, new, old_right, new_right = counts.changed_items()
    truth, rows = versions.truth[item], versions.rows[:, item]
    kinds = np.select([old == truth, new == truth], [0, 1], 2)
    order = np.argsort(kinds * len(table) + rows[0], kind="stable")
    columns: dict[str, Any] = {
        role: table[role].array[rows[0]]
        for role in ("experiment", "condition")
        if len(table[role].cat.categories) > 1
    }
    columns["item"] = item + 1 if versions.by_row else np.asarray(table["image"].array[rows[0]])
    columns["change"] = pd.Categorical.from_codes(kinds, ["broken", "fixed", "changed"])
    labels = pd.CategoricalDtype(versions.labels)
    for name, codes in {"truth": truth, "old": old, "new": new}.items():
        columns[name] = pd.Categorical.from_codes(codes, dtype=labels)
    if any(len(side.answers) > 1 for side in counts.sides):
        columns |= {"old_right": old_right, "new_right": new_right}
    for name, column in (
        {name: trials.column(name) for name in trials.own_columns} | dict(by)
    ).items():
        if name in ("experiment", "condition", "truth") and name in columns:
            continue
        first, second = (column.array[side] for side in rows)
        if ((first.codes != second.codes) & (first.codes >= 0) & (second.codes >= 0)).any():
            columns |= {f"{name} (old)": first, f"{name} (new)": second}
        else:
            columns[f"{name} (own)" if name in columns else name] = versions.column(column)[item]
    return pd.DataFrame({name: values[order] for name, values in columns.items()})
