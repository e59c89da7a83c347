"""``errshape inspect``."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from errshape.cli.reading import Reading, Text, given_options, suggesting
from errshape.cli.summary import FATES, show_accounts, show_inputs
from errshape.cli.terminal import echo, show_table, working

if TYPE_CHECKING:
    from errshape.data import Trials
    from errshape.study.support import Support

FIRST_TRIALS, MOST_SYSTEMS, MOST_NAMES, MOST_INPUTS = 5, 20, 20, 30


def inspect_command(
    inputs: Annotated[list[Path], Parameter(json_list=False)],
    /,
    *,
    reference: Text = None,
    reading: Reading | None = None,
) -> None:
    """Show how the input is understood and which analyses it supports, without running any.

    Parameters
    ----------
    inputs
        Files or folders of trials, confusion matrices or probabilities.
    reference
        The system that others are compared with. By default humans, where present.
    """
    from errshape.data import split_blocks
    from errshape.data.bins import binned
    from errshape.reading import read_trials
    from errshape.study.support import reference_of, supported

    with working(), suggesting(inputs, reading):
        trials = read_trials(inputs, **given_options(reading))
    sources = [vars(source) for source in trials.sources]
    show_inputs(sources, MOST_INPUTS, "{:,} more were understood in other ways.")
    show_accounts({name: sum(source[name] for source in sources) for name in ["rows", *FATES]})
    _show_design(trials)
    _show_first_trials(trials)
    narrow = binned(trials)
    _show_support(supported(narrow, split_blocks(trials), reference_of(trials, reference)))
    for note in narrow.notes:
        echo(f"\nNote: {note}")


def _show_design(trials: "Trials") -> None:
    from errshape.data import label_order, listed

    table = trials.table
    classes = table["truth"].cat.categories
    titles = {
        "classes": "Classes, as steps of a scale" if trials.ordered else "Classes",
        "options": "Multiple choice, with the positions",
        "text": "Free text, with the true answers",
        "marks": "Only right and wrong, so the truth is always",
    }
    names = {
        titles[trials.answers]: list(classes),
        "Other responses": list(table["response"].cat.categories.difference(classes)),
        "Columns kept": list(trials.own_columns),
        "Experiments": sorted(filter(None, table["experiment"].unique()), key=label_order),
        "Conditions": sorted(filter(None, table["condition"].unique()), key=label_order),
    }
    echo("")
    for title, found in names.items():
        if found or title == "Conditions":
            echo(f"{title} ({len(found):,}): {listed(found, MOST_NAMES) or 'none'}")
    hits = table["count"] * (table["response"].cat.set_categories(classes) == table["truth"])
    by_system = table.assign(hits=hits).groupby("system", observed=True)
    sums = by_system[["count", "hits", "unweighted"]].sum()
    systems = (
        by_system[["subject", "image"]].nunique().set_axis(["subjects", f"{trials.noun}s"], axis=1)
    )
    systems["trials"] = sums["count"].round().where(sums["unweighted"] == 0, 0).astype(int)
    systems = systems.loc[:, systems.any()].assign(accuracy=sums["hits"] / sums["count"])
    echo("")
    show_table(systems.head(MOST_SYSTEMS).reset_index())
    if len(systems) > MOST_SYSTEMS:
        echo(f"and {len(systems) - MOST_SYSTEMS:,} more systems")


def _show_first_trials(trials: "Trials") -> None:
    table = trials.table.drop(columns=["group", "unweighted"])
    table = table.drop(columns=[] if table["options"].any() else ["options"])
    is_counted = (table["count"] != 1).any()
    first = table.head(FIRST_TRIALS).astype(object)
    first["count"] = [f"{count:g}" if is_counted else "" for count in first["count"]]
    filled = (first.notna() & (first != "")).any() | (first.columns == "response")
    echo("\nFirst rows, as read:")
    show_table(first.loc[:, filled].rename(columns={"image": trials.noun}))


def _show_support(support: "Support") -> None:
    from errshape.data import listed

    lines: dict[bool, list[str]] = defaultdict(list)
    for analysis, reasons in support.items():
        systems = defaultdict(list)
        for system, reason in reasons.items():
            systems[reason].append(system)
        for reason, names in systems.items():
            whom = f" for {listed(names, 3)}" * (len(systems) > 1)
            lines[bool(reason)].append(f"  {analysis}{whom}" + f": {reason}" * bool(reason))
    for lacking, title in ((False, "The data support:"), (True, "They do not support:")):
        if lines[lacking]:
            echo("\n".join(["", title, *lines[lacking]]))
