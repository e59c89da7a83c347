"""How far answers lie from the truth, where the classes are the steps of a scale."""

from collections.abc import Iterator

from errshape.report.document import Item, Table
from errshape.report.terms import title
from errshape.report.topics import ACCURACY, Topic
from errshape.report.view import MOST_LISTED, View
from errshape.report.wording import estimate
from errshape.study.ordered_errors import NAMES


def _items(view: View) -> Iterator[Item]:
    if (blocks := view.table("blocks", *NAMES)) is None:
        return
    rows = blocks.head(MOST_LISTED)
    columns = view.block_columns(rows)
    for name in NAMES:
        ends = (rows[name + end] for end in ("", "_low", "_high"))
        columns[title(name)] = list(map(estimate, *ends))
    caption = "In steps of the scale, with 95% intervals. Below 0, the answers are too low."
    yield Table(columns, caption + " blocks.csv has the rest." * (len(rows) < len(blocks)))


TOPIC = Topic(section=ACCURACY, items=_items)
