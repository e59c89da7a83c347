"""Each group's difference in accuracy from the reference, from the profile's own estimates."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from errshape.likeness.path import Comparison
from errshape.study.step import Study
from errshape.uncertainty import mean_of

Row = dict[str, Any]


def accuracy_rows(study: Study) -> pd.DataFrame:
    """Rows of ``comparisons``. A group's difference is the mean of its members'."""
    found, reference = study.found.comparisons.get("accuracy"), str(study.settings.reference)
    if found is None:
        return pd.DataFrame()
    theirs = {block.key[:2] for block in study.blocks if block.system == reference}
    groups = defaultdict(list)
    for block in study.blocks:
        gap = found.value[found.place(block.system), found.place(reference)]
        if block.key[:2] in theirs and not np.isnan(gap):
            groups[block.group].append(block)
    rows = []
    for group, blocks in groups.items():
        members = list(dict.fromkeys(block.system for block in blocks))
        counts = {"blocks": len(blocks), "conditions": len({block.key[:2] for block in blocks})}
        rows.append({"group": group, **counts, **_difference(found, members, reference)})
    return pd.DataFrame(rows).assign(measure="accuracy", adjusted=False, pooled=False)


def _difference(found: Comparison, members: list[str], reference: str) -> Row:
    pairs = [found.place(name) for name in members], found.place(reference)
    mean = {name: values[pairs].mean() for name, values in found.numbers.items()}
    subjects = found.coded.observers[[*pairs[0], pairs[1]]].max() > 1
    row = {
        "difference": mean["value"],
        **{name: mean[name] for name in ("low", "high", "p")},
        "value": mean["accuracy_system"],
        "reference_value": mean["accuracy_other"],
        "items": round(mean["items"]),
        "matched": "items" if mean["items"] else "",
        "method": "items, subjects" if subjects else "items",
    }
    if (size := len(members)) == 1:
        return row
    each = [found.estimate(name, reference) for name in members]
    gap = mean_of(each)
    # Members would differ by their sampling noise alone, which is counted already.
    spread = sum((own - gap).value ** 2 - (own - gap).variance for own in each) / (size**2 - size)
    gap = gap.allowing(("members", ""), np.sqrt(max(spread, 0)), size - 1)
    low, high = np.clip(gap.interval, -1, 1)
    method = f"{row['method']}, the group's systems"
    return row | {"low": low, "high": high, "p": gap.p, "method": method}
