"""What lies under the ladder: signatures, pool sizes and image attributes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from errshape.registry import RUNGS
from errshape.report.document import Details, Item, Plot, Table
from errshape.report.figures.behaviour import (
    attribute_bins,
    pool_curves,
    signature_maps,
)
from errshape.report.figures.heat import heat_maps
from errshape.report.figures.panels import AnyFigure
from errshape.report.terms import title
from errshape.report.topics import PAPERS, Topic
from errshape.report.view import View
from errshape.report.wording import paragraph, quoted
from errshape.signatures.method import OBJECT_LEVEL

MOST_STRIPS = 40
MOST_MAPS = 3
MOST_ATTRIBUTES = 9


def _items(view: View) -> list[Item]:
    return [*_signatures(view), *_pools(view), *_attributes(view)]


def _one_experiment(view: View, table: pd.DataFrame, name: str) -> tuple[pd.DataFrame, str]:
    """The rows of the experiment that has the most, and a sentence that says so."""
    sizes = table.groupby("experiment").size()
    if len(view.experiments) == 1:
        return table, ""
    note = f"This is the experiment {quoted(sizes.idxmax())}"
    note += f"; {name}.csv has the rest too." if len(sizes) > 1 else "."
    return table[table["experiment"] == sizes.idxmax()], note


def _signatures(view: View) -> list[Item]:
    if (table := view.table("signatures")) is None:
        return []
    table, _ = _one_experiment(view, table, "signatures")
    levels = {"object": OBJECT_LEVEL, "image": [rung for rung in RUNGS if rung not in OBJECT_LEVEL]}
    return [
        Plot.for_request(f"{level}-signatures", partial(_draw_signatures, view, cells))
        for level, metrics in levels.items()
        if len(cells := table[table["metric"].isin(metrics)])
    ]


def _draw_signatures(view: View, table: pd.DataFrame, figure: AnyFigure) -> float:
    bands = []
    for metric in (rung for rung in RUNGS if rung in set(table["metric"])):
        cells = table[table["metric"] == metric]
        most = MOST_STRIPS if (cells["column"] == "").all() else MOST_MAPS
        shown = view.in_order(cells["system"].unique())[: None if view.chose_systems else most]
        looks = {name: view.looks[name] for name in shown}
        maps = signature_maps(cells[cells["system"].isin(looks)], metric, looks)
        bands.append(replace(maps, short=view.classes))
    return heat_maps(bands, figure)


def _pools(view: View) -> list[Item]:
    curves = view.table("pool_curves")
    if curves is None or curves["subjects"].max() < 2:
        return []
    curves, _ = _one_experiment(view, curves, "pool_curves")
    return [Plot.for_request("pool-curves", partial(pool_curves, curves, view.looks))]


def _attributes(view: View) -> list[Item]:
    bins = view.table("attribute_bins")
    if bins is None or bins["value"].isna().all():
        return []
    defined, where = _one_experiment(view, bins.dropna(subset="value"), "attribute_bins")
    metric = defined.groupby("metric", sort=False)["system"].nunique().idxmax()
    chosen = {"experiment": defined["experiment"].iloc[0], "metric": metric}
    bins = bins.merge(pd.DataFrame([chosen]))
    bins = bins[bins["attribute"].isin(bins["attribute"].unique()[:MOST_ATTRIBUTES])]
    caption = paragraph(
        f"Consistency ({title(metric)}) within quantile bins of each attribute. A flat line means "
        "that the attribute does not mark the images on which a system departs.",
        where,
    )
    figure = partial(attribute_bins, bins, view.looks)
    items: list[Item] = [Plot("attribute-bins", figure, "Consistency by image attribute", caption)]
    if (shares := view.table("attribute_shares", "alone")) is not None:
        shares = shares.merge(pd.DataFrame([chosen]))
        frame = {
            "System": [view.name(name) for name in shares["system"]],
            "Attribute": shares["attribute"],
            "Alone": shares["alone"],
            "Lost without it": shares["unique"],
        }
        items.append(Details("The share of the gap that attributes explain", [Table(frame)]))
    return items


def _methods(view: View) -> Iterator[str]:
    if view.table("attribute_bins", "value") is not None:
        yield "Image-level consistency was also computed within quantile bins of image attributes."


TOPIC = Topic(section=PAPERS, items=_items, methods=_methods)
