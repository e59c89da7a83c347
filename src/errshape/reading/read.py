"""Read trial tables and confusion matrices."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from errshape.data import Confusion, Source, Trials
from errshape.data.trials import LABEL_COLUMNS
from errshape.reading.geirhos import image_name

_SPELLINGS = {"sample": "truth", "choice": "response", "Freq": "count"}


def read_trials(inputs: Any, **options: Any) -> Trials:
    """Trials from paths, frames, matrices or a mapping from system names to those."""
    named = inputs.items() if isinstance(inputs, Mapping) else [(None, inputs)]
    tables, sources, seen = [], [], set()
    for name, given in named:
        for item in _items(given):
            if isinstance(item, Path):
                if (mark := (item.name, hash(item.read_bytes()))) in seen:
                    continue
                seen.add(mark)
            if (table := _table(item, options)) is None:
                continue
            label = item.name.split(".")[0] if isinstance(item, Path) else "system"
            if name or "system" not in table:
                table["system"] = name or label
            tables.append(table)
            size = float(table["count"].sum()) if "count" in table else len(table)
            sources.append(Source(path=label, layout="trials", understood="", rows=size, used=size))
    table = pd.concat(tables, ignore_index=True)
    table = table.fillna({"count": 1, "unweighted": False, "experiment": "", "condition": ""})
    groups = options.get("group") or {}
    if not isinstance(groups, Mapping):
        groups = dict(text.split("=", 1) for text in groups)
    for group, glob in groups.items():
        members = [name for name in table["system"].unique() if fnmatchcase(name, glob)]
        table["group"] = table.get("group", table["system"]).mask(
            table["system"].isin(members), group
        )
    return Trials(table, sources=tuple(sources))


def _items(given: Any) -> list[Any]:
    if isinstance(given, str | Path):
        path = Path(given)
        return sorted(path.rglob("*.csv")) if path.is_dir() else [path]
    return [x for item in given for x in _items(item)] if isinstance(given, list) else [given]


def _table(item: Any, options: dict[str, Any]) -> pd.DataFrame | None:
    if isinstance(item, tuple):
        return pd.DataFrame({"truth": item[0], "response": item[1]})
    if isinstance(item, np.ndarray | Confusion):
        return _cells((item if isinstance(item, Confusion) else Confusion(item)).to_frame())
    on_disk = isinstance(item, Path)
    table = pd.read_csv(item, dtype=str, keep_default_na=False) if on_disk else item
    if "object_response" in table:
        return _geirhos(table, item)
    roles = [*LABEL_COLUMNS, "count"]
    table = table.rename(columns=_SPELLINGS | {options[r]: r for r in roles if options.get(r)})
    if "response" in table:
        table = table[[role for role in roles if role in table]]
        return table.assign(response=table["response"].mask(table["response"] == ""))
    if table.shape[1] < 2:
        return None
    if not on_disk:
        return _cells(table)
    if table.columns[0][0].isdigit():
        return _cells(pd.read_csv(item, header=None))
    return _cells(table.set_index(table.columns[0]).astype(float))


def _cells(matrix: pd.DataFrame) -> pd.DataFrame:
    counts = matrix.to_numpy(float)
    row, column = np.nonzero(counts)
    classes = pd.Index(matrix.index.astype(str))
    return pd.DataFrame(
        {
            "truth": pd.Categorical.from_codes(row, classes),
            "response": matrix.columns[column],
            "count": counts[row, column],
            "unweighted": bool((counts % 1).any()),
        }
    )


def _geirhos(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    def condition(text: str) -> str:
        try:
            return f"{float(text):g}".replace("nan", "0")
        except ValueError:
            return text

    subject, given = table["subj"].iloc[0], table["object_response"]
    return pd.DataFrame(
        {
            "experiment": path.name.split("_")[0].removesuffix("-experiment"),
            "condition": table["condition"].map({c: condition(c) for c in set(table["condition"])}),
            "system": "humans" if subject.startswith("subject-") else subject,
            "subject": subject,
            "image": list(map(image_name, table["imagename"].tolist(), table["category"].tolist())),
            "truth": table["category"],
            "response": given.mask(given == "na"),
        }
    )
