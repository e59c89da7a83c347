"""From the trials of two versions to a `Diff`."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from errshape.changes.gate import Limits, judge, overall
from errshape.changes.items import items_table
from errshape.changes.paired import Paired
from errshape.changes.rates import Change, Rate
from errshape.changes.result import Diff
from errshape.changes.unpaired import Unpaired
from errshape.changes.versions import ABSENT, Unmatched, Versions, match
from errshape.data import Integers, Mask, Trials
from errshape.errors import InputError
from errshape.uncertainty import benjamini_hochberg

NO_VALUE, NO_ANSWER = "(empty)", "(no answer)"
TEXTS = ("kind", "column", "name", "response")
NUMBERS = ("items", "old", "new", "change", "low", "high", "p", "q", "broken", "fixed")
Rows = dict[str, Any]


def compare_versions(
    trials: Trials,
    is_new: Mask,
    *,
    names: tuple[str, str],
    by: Mapping[str, pd.Series],
    cluster: pd.Series | None,
    limits: Limits,
    shared_only: bool,
) -> Diff:
    """``by`` and ``cluster`` are categorical columns, with an entry for each row of the trials."""
    matched = match(trials, is_new)
    versions = matched if isinstance(matched, Versions) else None
    _check_limits(limits, trials, versions, by, cluster)
    if versions is None:
        counts: Paired | Unpaired = Unpaired(trials, is_new)
    else:
        counts = Paired(versions, _clusters(versions, cluster))

    def of_items(column: pd.Series) -> pd.Categorical:
        return column.array if versions is None else versions.column(column)

    rates: dict[str, Rate] = {}
    rates["accuracy"], accuracy = _accuracy(counts, None, 1)
    parts = [accuracy | {"kind": "accuracy", "q": accuracy["p"]}]
    if isinstance(counts, Paired):
        rates["answers"] = share = counts.differing()
        low, high = share.limits()
        found = {"items": share.items, "change": share.value, "low": low, "high": high}
        parts.append({"kind": "answers", **found})
    if trials.answers == "classes":
        rates["class"], rows = _slices(counts, {"": of_items(trials.table["truth"])})
        parts += [rows | {"kind": "class"}, _confusions(counts)]
    if by:
        rates["slice"], rows = _slices(counts, {name: of_items(by[name]) for name in by})
        parts.append(rows | {"kind": "slice"})
    changes = _stacked(parts)
    gates = judge(limits, rates, changes)

    if isinstance(counts, Paired):
        facts = _paired_facts(counts, trials, accuracy, rates["answers"].value[0])
        unmatched, items = counts.versions.unmatched, items_table(counts, trials, by)
    else:
        facts = {"pairing": "none", "seeds": tuple(counts.seeds)}
        unmatched, items = counts.unmatched(), pd.DataFrame()
        if isinstance(matched, Unmatched) and not unmatched.total:
            unmatched = matched
    return Diff(
        old_name=names[0],
        new_name=names[1],
        noun="question" if trials.noun == "question" else "item",
        size=round(accuracy["items"][0]),
        old_accuracy=float(accuracy["old"][0]),
        new_accuracy=float(accuracy["new"][0]),
        change=float(accuracy["change"][0]),
        low=float(accuracy["low"][0]),
        high=float(accuracy["high"][0]),
        p=float(accuracy["p"][0]),
        **facts,
        **asdict(unmatched),
        shared_only=shared_only,
        status=int(overall(gates, unmatched.total > 0 and not shared_only)),
        notes=trials.notes,
        changes=changes,
        gates=gates,
        items=items,
    )


def _check_limits(
    limits: Limits,
    trials: Trials,
    versions: Versions | None,
    by: Mapping[str, pd.Series],
    cluster: pd.Series | None,
) -> None:
    if limits.max_class_drop is not None and trials.answers != "classes":
        raise InputError(
            f"These answers are {trials.answers}, so `max_class_drop=` has no classes to watch. "
            "Give `by=` and `max_slice_drop=`."
        )
    if limits.max_slice_drop is not None and not by:
        raise InputError("`max_slice_drop=` needs a column of slices. Name it with `by=`.")
    for name, value in {"max_changed": limits.max_changed, "cluster": cluster}.items():
        if versions is None and value is not None:
            raise InputError(
                f"`{name}=` needs both answers to each item, and these cannot be matched. Give "
                "tables with a row an item, and name the items' column with `item=`."
            )


def _clusters(versions: Versions, cluster: pd.Series | None) -> Integers | None:
    """An image in several conditions is a cluster by itself. So is an item with an empty cell."""
    if cluster is None:
        return versions.image
    codes = versions.column(cluster).codes.astype(np.int64)
    alone = np.arange(len(codes)) if versions.image is None else versions.image
    return pd.factorize(np.where(codes < 0, -1 - alone, codes))[0]


def _accuracy(counts: Paired | Unpaired, part: Integers | None, parts: int) -> tuple[Change, Rows]:
    change = counts.accuracy(part, parts)
    rows = _rows(change)
    if isinstance(counts, Paired):
        rows["broken"], rows["fixed"] = counts.broken_and_fixed(part, parts)
    return change, rows


def _slices(counts: Paired | Unpaired, columns: Mapping[str, pd.Categorical]) -> tuple[Rate, Rows]:
    """The change for each value of each column. Together they are one family of tests."""
    changes, tables = [], []
    for column, values in columns.items():
        part, names = values.codes + np.intp(1), np.array([NO_VALUE, *values.categories], object)
        if isinstance(counts, Paired):
            present = np.bincount(part, None, len(names)) > 0
        else:
            present = counts.shared(part, len(names))
        if not present.any():
            raise InputError(f"The versions have no {column or 'true class'} in common.")
        renumbered = np.where(present, np.cumsum(present) - 1, -1)
        change, rows = _accuracy(counts, renumbered[part], int(present.sum()))
        changes.append(change)
        tables.append(rows | {"name": names[present], "column": [column] * len(change.items)})
    rows = {key: np.concatenate([each[key] for each in tables]) for key in tables[0]}
    return _joined(changes), rows | {"q": benjamini_hochberg(rows["p"])}


def _joined(changes: list[Change]) -> Change:
    counts = [each.name for each in fields(changes[0]) if each.name != "seeds"]
    arrays = {name: np.concatenate([getattr(each, name) for each in changes]) for name in counts}
    seeds = {
        source: (np.concatenate([each.seeds[source][0] for each in changes]), dof)
        for source, (_, dof) in changes[0].seeds.items()
    }
    return replace(changes[0], seeds=seeds, **arrays)


def _confusions(counts: Paired | Unpaired) -> Rows:
    """Those that grew. The correction is for all that were tested, whichever way they went."""
    truth, response, change = counts.confusions()
    known = counts.versions.labels if isinstance(counts, Paired) else counts.labels
    labels = np.array([*known, NO_ANSWER], object)
    rows = _rows(change) | {"name": labels[truth], "response": labels[response]}
    rows["q"] = benjamini_hochberg(rows["p"])
    order = np.lexsort((response, truth, rows["p"]))
    grew = order[rows["change"][order] > 0]
    return {name: values[grew] for name, values in rows.items()} | {"kind": "confusion"}


def _rows(change: Change) -> Rows:
    (old, new), (low, high) = change.rates, change.limits()
    found = (change.items, old, new, change.value, low, high, change.p)
    return dict(zip(NUMBERS, found, strict=False))


def _stacked(parts: list[Rows]) -> pd.DataFrame:
    def column(name: str, missing: object, kind: type) -> np.ndarray:
        filled: list[np.ndarray] = [
            np.full(len(rows["items"]), rows.get(name, missing), kind) for rows in parts
        ]
        return np.concatenate(filled)

    texts = {name: column(name, "", object) for name in TEXTS}
    return pd.DataFrame(texts | {name: column(name, np.nan, float) for name in NUMBERS})


def _paired_facts(counts: Paired, trials: Trials, accuracy: Rows, differing: float) -> Rows:
    """The fields of a `Diff` that need both answers to each item."""
    broken, fixed = accuracy["broken"][0], accuracy["fixed"][0]
    changed = max(differing * counts.size - broken - fixed, 0)
    repeated = any(len(side.answers) > 1 for side in counts.sides)
    number = float if repeated else round
    seen = [
        (side.answers[side.seed == seed] != ABSENT).any(axis=0).all()
        for side in counts.sides
        for seed in range(side.seeds)
        if side.seeds > 1
    ]
    return {
        "pairing": "row" if counts.versions.by_row else "name",
        "broken": number(broken),
        "fixed": number(fixed),
        "changed": None if trials.answers == "marks" else number(changed),
        "differing": float(differing),
        "differing_old": counts.differing_between_seeds(0),
        "differing_new": counts.differing_between_seeds(1),
        "seeds": tuple(side.seeds for side in counts.sides),
        "incomplete_seeds": seen.count(False),
        "repeats": max(int(np.bincount(side.seed).max()) for side in counts.sides),
        "clusters": 0
        if counts.cluster is None
        else int(np.count_nonzero(np.bincount(counts.cluster))),
    }
