"""The verdicts on why errors are one-way, on the frontier's area, and on taking a bias out.

Each function gives rows for the systems that it can judge, indexed by system.
"""

import numpy as np
import pandas as pd

from errshape.uncertainty import LEVEL, benjamini_hochberg
from errshape.uncertainty.false_discovery import benjamini_bogomolov

# From this rank correlation over so many blocks, the frontier's area is said to follow accuracy.
CLOSE, FEWEST_BLOCKS = 0.9, 10
# The model's share has no interval, so it must be well over a half.
WELL_FITTED = 0.8


def leading_sinks(sinks: pd.DataFrame) -> pd.DataFrame:
    rows = sinks.drop_duplicates("system").set_index("system")
    rows = rows.rename(columns={"excess": "value", "blocks": "tested"})
    return rows.assign(code="shown", measure="excess")


def leading_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    names = {"forward_rate": "value", "backward_rate": "reverse_rate", "blocks": "tested"}
    rows = pairs.drop_duplicates("system").set_index("system").rename(columns=names)
    return rows.assign(code="shown", measure="forward_rate")


def bias_or_similarity(
    shares: pd.DataFrame, one_way: pd.DataFrame, beyond: pd.DataFrame
) -> pd.DataFrame:
    """Whether over half of the asymmetry goes with single classes, for systems that have any.

    Those may be favoured or easy: a matrix cannot tell which. The bias share errs low, most of all
    for ordered classes. So a low one counts for particular pairs only if the models fail too.
    """
    names = {"bias_share": "value", "bias_share_low": "low", "bias_share_high": "high"}
    rows = shares.rename(columns=names | {"blocks": "tested"}).dropna(subset="value")
    rows = rows[rows["system"].isin(one_way.index[one_way["code"] == "shown"])].set_index("system")
    tilted, fitted = rows["low"] > 0.5, rows["model_share"] > WELL_FITTED
    fails = ~(rows["model_share"] >= 0.5) & rows.index.isin(beyond.index[beyond["code"] == "shown"])
    sides = {"mostly_classes": tilted | fitted, "mostly_pairs": fails & (rows["high"] < 0.5)}
    by_model = fitted & ~tilted
    return rows.assign(
        code=np.select(list(sides.values()), list(sides), "cannot_tell"),
        measure=np.where(by_model, "model_share", "bias_share"),
        value=rows["value"].mask(by_model, rows["model_share"]),
        **{end: rows[end].mask(by_model) for end in ("low", "high")},
    )


def beyond_bias_verdicts(blocks: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Which systems have a block that both models of bias fail, corrected for all of them."""
    keys = ["experiment", "condition", "system"]
    q = benjamini_bogomolov(blocks["beyond_bias_p"], pd.factorize(blocks["system"])[0])
    blocks = blocks[keys].assign(q=q).dropna(subset="q")
    blocks["found"] = blocks["q"] < LEVEL
    rows = blocks.groupby("system").agg(
        q=("q", "min"), found=("found", "sum"), tested=("q", "size")
    )
    behind = pairs.merge(blocks.loc[blocks["found"], keys]).sort_values("p", kind="stable")
    rows = rows.join(behind.drop_duplicates("system").set_index("system")[["truth", "response"]])
    return rows.assign(
        code=np.where(rows["found"] > 0, "shown", "not_shown"), measure="beyond_bias_p"
    )


def auc_against_accuracy(blocks: pd.DataFrame, adjusted: pd.DataFrame) -> pd.DataFrame:
    """Whether the area only follows accuracy. ``adjusted`` compares it at equal accuracy."""
    fitted = blocks.dropna(subset=["auc", "accuracy"])
    ranks = fitted[["auc", "accuracy"]].rank()
    rows = fitted.groupby("system")[["group"]].first()
    if len(fitted) < FEWEST_BLOCKS or ranks.nunique().min() < 2:
        return rows[:0].assign(code="")
    value = ranks["auc"].corr(ranks["accuracy"])
    q = rows["group"].map(adjusted.set_index("group")["q"]).astype(float)
    code = np.where(q < LEVEL, "differs", "follows_accuracy" if value >= CLOSE else "not_shown")
    return rows.assign(code=code, measure="auc", value=value, q=q, tested=len(fitted))


def debiasing_effects(changes: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A topic for each measure, at one false-discovery rate over all systems and measures."""
    rows = changes.assign(value=changes["difference"], q=benjamini_hochberg(changes["p"]))
    direction = np.where(rows["value"] > 0, "higher", "lower")
    rows = rows.assign(code=np.where(rows["q"] < LEVEL, direction, "not_shown")).set_index("system")
    return {f"debiased_{measure}": own for measure, own in rows.groupby("measure", sort=False)}
