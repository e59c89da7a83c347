"""The conclusions of an analysis, as codes: a row for each topic and system.

They are drawn from the other tables alone. The report only puts them into words.
"""

import numpy as np
import pandas as pd

from errshape.registry import MEASURES
from errshape.results.model import VERDICT_COLUMNS
from errshape.signatures.method import LEVELS
from errshape.study import asymmetry_verdicts
from errshape.study.curve_and_pair_verdicts import curve_and_pair_verdicts
from errshape.study.step import Findings, Study
from errshape.uncertainty import LEVEL, benjamini_hochberg

TEXTS = ["topic", "system", "code", "measure", "reason", "group", "adjusted", "truth", "response"]
TEXTS += ["other"]
RANKED_BY = {
    "closest_by_image": "item_likeness",
    "closest_by_class": "similarity_likeness",
    "closest_by_bias": "bias_likeness",
}
MATCHED = {f"matched_{name}": name for name, measure in MEASURES.items() if measure.verdict}


def draw_verdicts(study: Study) -> Findings:
    """The table ``verdicts``."""
    tables, reference = study.found.tables, study.settings.reference
    blocks = tables["blocks"].reset_index(drop=True)
    systems = blocks.groupby("system", sort=False)[["group"]].first()

    reason = "one_system" if len(systems) == 1 else "no_score" if reference else "no_reference"
    uncompared = systems.assign(code="untested", reason=reason)
    if reference is not None and len(systems) > 1:
        uncompared.loc[reference, ["code", "reason"]] = "reference", ""
    compared = dict.fromkeys([*RANKED_BY, *LEVELS, *MATCHED], systems[:0])
    if "ranking" in tables:
        compared |= {topic: _closest(tables["ranking"], each) for topic, each in RANKED_BY.items()}
    if "ladder" in tables:
        compared |= {
            topic: level_verdicts(tables["ladder"], each) for topic, each in LEVELS.items()
        }
    if "comparisons" in tables:
        rivals = systems[systems.index != reference]
        for topic, name in MATCHED.items():
            compared[topic] = _matched_difference(tables["comparisons"], name, rivals)
    topics = {topic: _fill(rows, uncompared) for topic, rows in compared.items()}

    unscored = systems.assign(code="untested", reason="no_score")
    if "system_sinks" in tables:
        topics |= _of_one_system(blocks, tables, systems)
    if "debiasing" in tables:
        for topic, rows in asymmetry_verdicts.debiasing_effects(tables["debiasing"]).items():
            topics[topic] = _fill(rows, unscored)

    topics |= {
        topic: _fill(rows, unscored) for topic, rows in curve_and_pair_verdicts(tables).items()
    }

    parts = [rows.dropna(axis=1, how="all").assign(topic=topic) for topic, rows in topics.items()]
    rows = pd.concat(parts).reset_index().reindex(columns=VERDICT_COLUMNS)
    rows[TEXTS] = np.where(rows[TEXTS].isna(), "", rows[TEXTS].astype(object))
    types = dict.fromkeys(VERDICT_COLUMNS, "float64") | dict.fromkeys(TEXTS, "str")
    return Findings({"verdicts": rows.astype(types)})


def _of_one_system(
    blocks: pd.DataFrame, tables: dict[str, pd.DataFrame], systems: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The topics on one-way errors and the frontier, which need a list of classes."""
    topics = {}
    reasons = blocks.groupby("system")["reason"].max().replace("", "no_errors")
    unshown = systems.assign(code="untested", reason=reasons)
    topics["one_way"] = _fill(beyond := _beyond_noise(blocks), unshown)
    untested = unshown.copy()
    unshown.loc[beyond.index, ["code", "reason"]] = "not_shown", ""
    # With two classes a favoured answer cannot be told from an easy class.
    two = blocks.groupby("system")["classes"].max()[beyond.index].loc[lambda most: most == 2].index
    sinkless = _fill(systems.loc[two].assign(code="untested", reason="two_classes"), unshown)
    topics["sink"] = _fill(asymmetry_verdicts.leading_sinks(tables["system_sinks"]), sinkless)
    topics["one_way_pair"] = _fill(
        asymmetry_verdicts.leading_pairs(tables["system_pairs"]), unshown
    )

    untested.loc[beyond.index, "reason"] = "not_one_way"
    found = asymmetry_verdicts.beyond_bias_verdicts(blocks, tables["beyond_bias"])
    shares = asymmetry_verdicts.bias_or_similarity(tables["bias_shares"], beyond, found)
    topics["bias_or_similarity"] = _fill(shares, untested)
    topics["beyond_bias"] = _fill(found, untested)

    unscored = systems.assign(code="untested", reason="no_score")
    adjusted = tables["comparisons"].query("measure == 'auc' and adjusted")
    topics["auc"] = _fill(asymmetry_verdicts.auc_against_accuracy(blocks, adjusted), unscored)
    return topics


def _fill(rows: pd.DataFrame, defaults: pd.DataFrame) -> pd.DataFrame:
    """A row for every system: its own where it has one, and otherwise the default."""
    rows = pd.concat([rows, defaults.drop(rows.index)]).reindex(defaults.index)
    return rows.assign(group=defaults["group"])


def _closest(ranking: pd.DataFrame, measure: str) -> pd.DataFrame:
    rows = ranking[ranking["measure"] == measure].dropna(subset="value").set_index("system")
    tied, q = rows["tied_with_best"], rows["p_against_best"]
    first = "only_one" if len(rows) == 1 else "closest" if tied.sum() == 1 else "tied"
    return rows.assign(
        code=np.where(tied, first, "behind"),
        q=q.mask(tied & (first == "closest"), q.max()),
        reason=np.where(rows["low"] <= 0, "not_above_zero", ""),
    )


def level_verdicts(ladder: pd.DataFrame, metrics: tuple[str, ...]) -> pd.DataFrame:
    """For each system, the row of the ladder that decides its verdict at one level.

    That is the coarsest metric on which it falls short. Failing that, it is the finest on which it
    matches or may be outside the margin, and failing that the finest that has a value. Metrics
    with a zone come before all others, whose edge of 1 even a subject may fall short of.
    """
    names = {"name": "system", "verdict": "code", "metric": "measure", "experiments": "tested"}
    rows = ladder[(ladder["kind"] == "system") & ladder["metric"].isin(metrics)]
    short, place = rows["verdict"] == "falls_short", pd.Index(metrics).get_indexer(rows["metric"])
    telling = rows["reaches"] | (rows["shortfall"] > rows["margin"])
    known = rows["value"].notna()
    zoned = known & rows["zone_low"].notna()
    order = np.lexsort((np.where(short, -place, place), known, telling, short, zoned))
    rows = rows.iloc[order].rename(columns=names).drop_duplicates("system", keep="last")
    rows = rows.set_index("system")
    return rows.assign(q=rows["q"].mask(rows["code"] == "matches", rows["q_match"]))


def _matched_difference(
    comparisons: pd.DataFrame, measure: str, systems: pd.DataFrame
) -> pd.DataFrame:
    """Each system gets the verdict of its group. That on a shape is the one at equal accuracy."""
    shape = MEASURES[measure].family == "shape"
    rows = comparisons[(comparisons["measure"] == measure) & (comparisons["adjusted"] == shape)]
    rows = rows.dropna(subset="q").set_index("group")
    direction = np.where(rows["difference"] > 0, "higher", "lower")
    code = np.where(rows["q"] < LEVEL, direction, "not_shown")
    rows = rows.assign(code=code, value=rows["difference"], adjusted=code if shape else "")
    return systems.join(rows, on="group", how="inner")


def _beyond_noise(blocks: pd.DataFrame) -> pd.DataFrame:
    """Which systems have an asymmetric block, at one false-discovery rate over all blocks."""
    blocks = blocks.assign(q=benjamini_hochberg(blocks["asymmetry_p"])).dropna(subset="q")
    rows = (blocks.assign(found=blocks["q"] < LEVEL).groupby("system")).agg(
        value=("asymmetry_corrected", "mean"),
        low=("asymmetry_corrected_low", "min"),
        high=("asymmetry_corrected_high", "max"),
        q=("q", "min"),
        found=("found", "sum"),
        tested=("found", "size"),
    )
    # The intervals of several blocks give none for their mean.
    rows.loc[rows["tested"] > 1, ["low", "high"]] = np.nan
    code = np.where(rows["found"] > 0, "shown", "not_shown")
    return rows.assign(code=code, measure="asymmetry_corrected")
