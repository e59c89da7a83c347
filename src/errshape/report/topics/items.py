"""Single items: those that nearly all get wrong in one way, and those where a system departs."""

from collections.abc import Iterable, Iterator
from functools import partial

import pandas as pd

from errshape.designs.departures import leading
from errshape.report.document import Details, Gallery, Heading, Item, Plot, Table
from errshape.report.figures.behaviour import departure_accuracies
from errshape.report.labels import visible
from errshape.report.topics import HARD_ITEMS, Topic
from errshape.report.view import MOST_LISTED, View
from errshape.report.wording import counted, estimate, fixed, lines, paragraph, percent, say
from errshape.study.single_images import SHOWN

MOST_PANELS, MOST_SUSPECTS = 6, 10
PICKED = "They were picked for their large gaps, so on new trials the gaps would be smaller."


def _items(view: View) -> Iterator[Item]:
    yield from _suspects(view)
    yield from _categories(view)
    if (table := view.table("departures")) is not None:
        yield from _departures(view, table)


def _suspects(view: View) -> Iterator[Item]:
    table = view.table("items", "suspect")
    if table is None or (rows := table[table["suspect"]]).empty:
        return
    shown = rows.head(MOST_SUSPECTS)
    own = [name for name in ["category"] if name in shown]
    columns: dict[str, Iterable[object]] = {
        view.noun.capitalize(): shown["item"],
        **{key.capitalize(): shown[key] for key in [*view.varying, *own]},
        "Key": map(view.short, shown["truth"]),
        "Most answered": map(view.short, shown["wrong_answer"]),
        "Share of answers": map(percent, shown["wrong_answer_share"]),
        "Answers": [fixed(count, 0) for count in shown["answers"]],
    }
    caption = paragraph(
        f"On {counted(len(rows), view.noun)}, four in five answers or more are wrong in the "
        "same way. Their keys may be wrong, or they may be truly deceptive.",
        f"These are the {len(shown)} with the most agreement; items.csv has all."
        * (len(shown) < len(rows)),
    )
    # Beside a reference they are a check, and without one a finding.
    heading, listing = f"Suspect {view.noun}s", Table(columns, caption)
    if view.reference is None:
        yield Heading(heading)
    yield listing if view.reference is None else Details(heading, [listing])


def _categories(view: View) -> Iterator[Item]:
    if (table := view.table("likeness_by_category")) is None:
        return
    caption = "Means over all pairs of systems."
    if view.reference is not None:
        system = next(name for name in [*view.highlight, *view.ranked] if name in view.others)
        table = table[table["system"] == system]
        caption = say("For {}; likeness_by_category.csv has every system.", view.name(system))
    cells = table.assign(text=list(map(estimate, table["value"], table["low"], table["high"])))
    wide = cells.pivot(index="category", columns="measure", values="text").head(MOST_LISTED)
    columns = {"Category": wide.index, **{view.title(str(name)): wide[name] for name in wide}}
    if len(wide):
        yield Details("Likeness by category", [Table(columns, caption)])


def _departures(view: View, table: pd.DataFrame) -> Iterator[Item]:
    top = leading(table, SHOWN)
    systems = view.in_order(top["system"])
    top = top.sort_values("system", key=lambda names: names.map(systems.index), kind="stable")
    drawn = view.featured(systems, MOST_PANELS) or systems[:1]
    labels = [_item_label(row, view.varying) for row in top.to_dict("records")]
    looks, reference = {name: view.looks[name] for name in drawn}, view.looks[str(view.reference)]
    yield Plot.for_request(
        "departures", partial(departure_accuracies, top.assign(label=labels), looks, reference)
    )
    heading = f"The {view.noun}s on which a system departs most from the reference"
    if (pictures := view.table("thumbnails")) is not None:
        pictured = top[top["system"].isin(drawn)].merge(pictures)
        for name, rows in pictured.groupby("system", sort=False):
            yield Heading(say("Where {} departs most", view.name(str(name))))
            yield Gallery([_card(view, row) for row in rows.to_dict("records")])
    # Of many systems, those that are not highlighted get one row.
    whole = top["system"].isin(systems if len(systems) <= 2 else view.highlight)
    listed = top[(whole | ~top.duplicated("system")) & top["system"].isin(view.few(systems)[0])]
    caption = paragraph(PICKED, "Others may tie with them; departures.csv has more.")
    yield Details(heading, [Table(_listing(view, listed), caption)])


def _card(view: View, row: dict) -> tuple[bytes, str, str]:
    words = lines(
        say("<b>{}</b>: {} for the system", visible(row["truth"]), row["direction"]),
        visible(" ".join(row[key] for key in view.varying).strip()),
        say("Its answers: {}", visible(row["system_answers"])),
        say("{}: {}", view.reference_label, visible(row["reference_answers"])),
    )
    return row["jpeg"], row["image"], words


def _listing(view: View, rows: pd.DataFrame) -> dict[str, Iterable[object]]:
    return view.block_columns(rows) | {
        view.noun.capitalize(): rows["image"],
        "Key": map(view.short, rows["truth"]),
        "Its accuracy": map(percent, rows["system_accuracy"]),
        "The reference's": map(percent, rows["reference_accuracy"]),
    }


def _item_label(row: dict, keys: list[str]) -> str:
    """As in ``noise 0.4: cat/7.png → dog``."""
    place = " ".join(row[key] for key in keys).strip()
    image = f"{row['truth']}/{row['image'].rsplit('/')[-1]}"
    error = f" → {row['top_response']}" if row["departure"] < 0 and row["top_response"] else ""
    return f"{place}: {image}{error}" if place else image + error


TOPIC = Topic(section=HARD_ITEMS, items=_items)
