"""What the commands print. Text from users' files is never taken as markup or control codes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from errshape.defaults import COMPILING
from errshape.errors import as_flags

if TYPE_CHECKING:
    import pandas as pd

    from errshape.parallel import Workers

console = Console(markup=False, emoji=False, highlight=False)
errors = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NUMBER = re.compile(r"[-+\d.,e\u2212\u2013]*")


def printable(text: object, style: str = "") -> Text:
    """Text that shows its control characters instead of obeying them."""
    visible = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))
    return Text(
        visible.encode(console.encoding, "backslashreplace").decode(console.encoding), style
    )


def echo(text: object, *, style: str = "", to: Console = console) -> None:
    to.print(printable(as_flags(str(text)), style), soft_wrap=True)


def show_table(table: "pd.DataFrame") -> None:
    """Print a table without its index. Undefined values are blank."""
    import pandas as pd
    from rich.table import Table

    shown = Table(box=None, pad_edge=False, collapse_padding=True)
    columns = []
    for name, column in table.items():
        cells = ["" if pd.isna(value) else _cell(value) for value in column.tolist()]
        if all(map(_NUMBER.fullmatch, cells)):
            # The heading wraps, so that names keep the room.
            width = max(map(len, [*cells, *str(name).split()]))
            shown.add_column(printable(name), justify="right", width=width)
        else:
            shown.add_column(printable(name), overflow="fold")
        columns.append(cells)
    for row in zip(*columns, strict=True):
        shown.add_row(*map(printable, row))
    console.print(shown)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if value == 0 or 0.01 <= abs(value) < 1e4 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)


@contextmanager
def working(jobs: int | None = None, scheduler: str | None = None) -> Iterator["Workers"]:
    """Workers that draw a bar for each running stage, where there is a terminal to draw on.

    A clock runs above the bars, so work that reports no stage is not silent either.
    """
    from rich import progress

    from errshape.parallel import Workers

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[count]}"),
        progress.TimeElapsedColumn(),
        console=errors,
        transient=True,
        redirect_stdout=False,
        disable=not errors.is_terminal,
    )
    bars.add_task("Working", total=None, count="")
    stages: dict[str, progress.TaskID] = {}

    def advance(stage: str, done: int, total: int) -> None:
        if stage == COMPILING and not done:
            echo(f"{COMPILING}. This happens once, and takes seconds.", to=errors)
        if stage not in stages:
            stages[stage] = bars.add_task(stage, count="")
        count = f"{done:,}/{total:,}"
        bars.update(stages[stage], completed=done, total=total, count=count, visible=done != total)

    with bars:
        yield Workers(jobs=jobs, scheduler=scheduler, progress=advance)


def prepare_solver() -> None:
    """Load the solver, and explain the wait if it must be compiled first."""
    with working() as workers:
        from errshape.ratedistortion import prepare

        prepare(workers)
