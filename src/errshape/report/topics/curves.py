"""How each system changes over the conditions: its curves, its threshold and its trend."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from markupsafe import Markup

from errshape.registry import LIKENESSES
from errshape.report.document import Details, Item, Plot, Table
from errshape.report.figures.curves import (
    MOST_WITH_BARS,
    accuracy_curves,
    accuracy_matched,
    level_curves,
)
from errshape.report.topics import ACCURACY, Answers, Topic
from errshape.report.view import MOST_LISTED, View
from errshape.report.wording import (
    UNDEFINED,
    aside,
    chance,
    counted,
    estimate,
    number,
    paragraph,
    percent,
    quoted,
    say,
    sentence,
)

OF_ONE_SYSTEM = [
    "accuracy",
    "signed_error",
    "information",
    "sink_strength",
    "asymmetry_corrected",
    "bias_share",
]
MOST_SERIES = 12
SERIES = ["experiment", "series"]
NO_THRESHOLD = {
    "few_levels": "under three levels",
    "at_chance": "at chance throughout",
    "not_reached": "above it throughout",
    "below_criterion": "below it throughout",
    "not_monotonic": "rises and falls",
}
AGAINST = {"sooner": "sooner", "later": "later", "not_shown": "not shown to differ", "": UNDEFINED}


def _answers(view: View) -> Answers:
    if (table := view.table("thresholds")) is None:
        return
    several = len(table.drop_duplicates(SERIES)) > 1
    reached = table.dropna(subset="threshold").set_index("system")
    parts: list[str] = []
    if len(reached) and not several:
        first, *rest = (name for name in view.systems if name in reached.index)
        level = _level(reached.loc[first])
        criterion = reached["criterion"][first]
        text = "Accuracy passes {} at level {} for {}"
        parts.append(say(text, percent(criterion), level, view.name(first)))
        rest = [name for name in rest if reached["criterion"][name] == criterion]
        if len(rest) == 1:
            parts[0] += say(", and at {} for {}", _level(reached.loc[rest[0]]), view.name(rest[0]))
        elif rest:
            ends = (number(end, 2) for end in reached.loc[rest, "threshold"].agg(["min", "max"]))
            parts[0] += say(", and at {} to {} for {}", *ends, counted(len(rest), "other"))
        parts[0] += "."
        if never := list(table["system"][table["reason"] == "not_reached"]):
            names = view.names(view.by_group(never), 2)
            parts.append(say("At these levels it stays higher for {}.", names))
    if len(verdicts := view.verdicts("threshold")):
        parts.append(_against_reference(view, verdicts))
    if not parts:
        parts.append(_trends(view, several))
    yield "Where does accuracy give way?", paragraph(*parts)


def _level(row: pd.Series | pd.DataFrame) -> str:
    value, low, high = (
        number(end, 2).replace("inf", "∞") for end in row[["threshold", "low", "high"]]
    )
    return f"{value} [{low},\xa0{high}]"


def _against_reference(view: View, verdicts: pd.DataFrame) -> str:
    ways = {"sooner": "sooner", "later": "later", "mixed": "sooner in some series, later in others"}
    parts = [
        say("<b>{}</b> for {}", words, view.some(names))
        for code, words in ways.items()
        if (names := list(verdicts["system"][verdicts["code"] == code]))
    ]
    if not parts:
        text = "No system is shown to fall below the criterion sooner or later than {}."
        return say(text, view.name(view.reference))
    return paragraph(
        say("Compared with {}, accuracy falls below the criterion ", view.name(view.reference))
        + Markup("; ").join(parts)
        + ".",
        aside("The criterion is one accuracy for all systems in a series of conditions."),
    )


def _trends(view: View, several: bool) -> str:
    rows, parts = view.verdicts("trend"), []
    for code in ("rises", "falls", "mixed"):
        if names := list(rows["system"][rows["code"] == code]):
            how = "changes" if several else code.replace("mixed", "both rises and falls")
            parts.append(
                say("Accuracy {} with the level for {}.", how, view.names(view.by_group(names), 2))
            )
    return paragraph(*parts) or "No trend of accuracy over the levels is shown."


def _items(view: View) -> Iterator[Item]:
    if (table := view.table("curves", "value")) is None:
        return
    drawn = list(dict.fromkeys([*OF_ONE_SYSTEM, *LIKENESSES]))
    systems, left_out = view.few(view.in_order(table["system"]))
    table = table[table["system"].isin(systems)]
    table = table[table["measure"].isin(drawn)].assign(unordered=lambda rows: rows["level"].isna())
    keys = [*SERIES, "unordered"]
    series = table.assign(theirs=table["system"] == view.reference).groupby(keys, sort=False)
    series = series.agg(size=("condition", "nunique"), theirs=("theirs", "any")).reset_index()
    # A lone condition beside a series, such as a control without a number, is no curve.
    series = series[series["size"] > 1].sort_values(
        ["unordered", "theirs"], ascending=[True, False], kind="stable"
    )
    if series.empty:
        return
    names = series["experiment"] + " " + series["series"].str.replace("#", "x")
    series = series.assign(name=names.str.strip())
    main = series[keys].head(1).merge(table)
    main = main.iloc[main["measure"].map(drawn.index).argsort(kind="stable")]
    shown = series[series["unordered"] == series["unordered"].iloc[0]].head(MOST_SERIES)
    if len(rows := shown[[*keys, "name"]].merge(table[table["measure"] == "accuracy"])):
        caption = paragraph(
            "Bars are 95% intervals." * (len(systems) <= MOST_WITH_BARS),
            f"curves.csv has {len(series) - len(shown)} more." * (len(shown) < len(series)),
            left_out,
            *(
                sentence(f"No {each['analysis']}: {each['reason']}")
                for each in view.run["omitted"]
                if each["analysis"].startswith("curves through")
            ),
        )
        figure = partial(accuracy_curves, rows, view.looks)
        yield Plot("curves", figure, "Accuracy by condition", caption)
    if len(asked := main[main["measure"].isin(view.options.get("curves", ()))]):
        name = series["name"].iloc[0]
        caption = paragraph(
            "Each point rests on one condition. curves.csv has its 95% interval.",
            left_out,
            "The reference's own curve is among its subjects."
            * (view.reference in set(asked["system"])),
            f"This is {quoted(name)}; curves.csv has the other series."
            * bool(name and len(series) > 1),
        )
        figure = partial(level_curves, asked, view.looks)
        yield Plot("curves-of-likeness", figure, "Likeness to the reference by condition", caption)
    yield Plot.for_request("curves-by-measure", partial(level_curves, main, view.looks))
    accuracy = main[main["measure"] == "accuracy"]
    accuracy = accuracy[["condition", "system"]].assign(accuracy=accuracy["value"])
    if len(matched := main[main["measure"] != "accuracy"].merge(accuracy)):
        yield Plot.for_request("curves-by-accuracy", partial(accuracy_matched, matched, view.looks))
    if (thresholds := view.table("thresholds")) is not None and view.current:
        if len(thresholds) > MOST_LISTED:
            thresholds = thresholds[thresholds["system"].isin(view.featured(view.systems, 2))]
        yield Details(
            "Thresholds and trends", [_threshold_table(view, thresholds.head(MOST_LISTED))]
        )


def _threshold_table(view: View, table: pd.DataFrame) -> Table:
    rows = [row for _, row in table.iterrows()]
    columns = {name.capitalize(): list(table[name]) for name in SERIES if table[name].nunique() > 1}
    columns |= {
        "System": [view.name(name) for name in table["system"]],
        "Threshold": [NO_THRESHOLD.get(row["reason"]) or _level(row) for row in rows],
        "Criterion": [percent(v) if v > 0 else UNDEFINED for v in table["criterion"]],
        "Against the reference": [AGAINST[code] for code in table["against_reference"]],
        "Trend": [_trend(row) for row in rows],
    }
    if (table["against_reference"] == "").all():
        del columns["Against the reference"]
    caption = (
        "The threshold is the level at which accuracy passes the criterion. The trend is the "
        "change in accuracy from one level to the next, along a straight line. "
        "thresholds.csv has every system."
    )
    return Table(columns, caption)


def _trend(row: pd.Series) -> str:
    change = estimate(row["trend"], row["trend_low"], row["trend_high"])
    return f"{change}, {chance(row['trend_q'], 'q')}" if row["trend_q"] >= 0 else change


def _methods(view: View) -> Iterator[str]:
    if view.table("thresholds") is not None:
        yield "Trends of accuracy were tested by a linear contrast on the ranks of the levels."
    if view.table("thresholds", "threshold") is not None:
        yield (
            "A threshold is the level at which accuracy, made monotonic and interpolated between "
            "levels, passes one criterion for all systems."
        )


TOPIC = Topic(section=ACCURACY, answers=_answers, items=_items, methods=_methods)
