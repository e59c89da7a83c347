"""At which resolution each system stops behaving like the reference."""

import pandas as pd
from markupsafe import Markup

from errshape.report.terms import LEVEL, OBJECT_LEVEL, RUNGS, rung_name
from errshape.report.view import View
from errshape.report.wording import joined, paragraph, say
from errshape.stats.fdr import benjamini_hochberg


def shortfalls(view: View, *, families: bool = False) -> pd.DataFrame:
    """By ``name`` and ``metric``: the experiments ``tested``, and those ``short`` of the zone.

    The tests of all systems, rungs and experiments share one false-discovery rate. With
    ``families`` a group of several systems stands for its members.
    """
    tests = view.table("zone_tests", "p")
    if tests is None:
        return pd.DataFrame(columns=["name", "metric", "tested", "short"])
    single = tests["kind"] == "system"
    grouped = tests["name"].map(view.group_of).isin(tests["name"][~single])
    tests = tests[~single | ~grouped] if families else tests[single]
    return _tallied(tests.assign(short=benjamini_hochberg(tests["p"]) < LEVEL))


def first_shortfall(tallies: pd.DataFrame) -> dict[str, str]:
    """The coarsest rung at which each name is short in half its experiments or more, if any."""
    short = tallies[2 * tallies["short"] >= tallies["tested"]]
    firsts = dict.fromkeys(tallies["name"], "")
    for rung in reversed(RUNGS):
        firsts |= dict.fromkeys(short["name"][short["metric"] == rung], rung)
    return firsts


def divergence(view: View) -> str:
    tallies, yardstick = shortfalls(view, families=True), "lying reliably below the reference zone"
    if tallies.empty:
        if view.rungs is None or (scores := view.rungs.dropna(subset="high")).empty:
            return ""
        tallies = _tallied(scores.assign(name=scores["system"], short=scores["high"] < 1))
        yardstick = "a consistency whose 95% interval lies below 1"
    firsts = first_shortfall(tallies)
    levels: dict[str, list[str]] = {"object": [], "image": [], "": []}
    for name in (name for name in view.looks if name in firsts):
        levels[firsts[name] and ("object" if firsts[name] in OBJECT_LEVEL else "image")].append(
            name
        )

    def verdict(level: str, names: list[str]) -> Markup:
        who = f"All {len(names)}" if len(names) == len(firsts) > 2 else view.names(names)
        if not level:
            text = "{} {} not shown to diverge at any resolution tested."
            return say(text, who, "is" if len(names) == 1 else "are")
        rungs = [rung for rung in RUNGS if rung in map(firsts.get, names)]
        which = joined(map(rung_name, rungs), word="or")
        if len(rungs) == 1:
            which += f": {RUNGS[rungs[0]]}"
        where = "already at object level" if level == "object" else "at image level"
        return say("{} diverge{} <b>{}</b> ({}).", who, "s" * (len(names) == 1), where, which)

    tested = set(tallies["metric"])
    often = " in half or more of the experiments" if tallies["tested"].max() > 1 else ""
    return paragraph(
        *(verdict(level, names) for level, names in levels.items() if names),
        "Image level could not be tested." if tested <= set(OBJECT_LEVEL) else "",
        "Object level could not be tested." if tested.isdisjoint(OBJECT_LEVEL) else "",
        say('<span class="aside">Diverging means {}{}.</span>', yardstick, often),
    )


def _tallied(tests: pd.DataFrame) -> pd.DataFrame:
    grouped = tests.groupby(["name", "metric"], as_index=False)
    return grouped.agg(tested=("short", "size"), short=("short", "sum"))
