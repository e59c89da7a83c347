"""Where every row of every input went."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from errshape.data import BLOCK_KEYS, UNKNOWN, Mask, Source, Trials, split_blocks
from errshape.data.codes import distinct_rows
from errshape.reading.assembly import Assembly
from errshape.reading.parsed_input import Origin


def account(assembly: Assembly, origins: Sequence[Origin]) -> tuple[Source, ...]:
    """A source for each origin, in order."""
    unanswered, off_list = assembly.response == UNKNOWN, _off_list(assembly)
    fates = {"used": ~unanswered & ~off_list, "unanswered": unanswered, "off_list": off_list}
    accounts = {origin: dict(origin.dropped) for origin in origins}
    for fate, rows in fates.items():
        for origin, trials in zip(assembly.origins, assembly.trials(rows).tolist(), strict=True):
            accounts[origin][fate] = trials
    for at in np.unique(assembly.origin[assembly.table["unweighted"].to_numpy()]):
        accounts[assembly.origins[at]] = {}  # Proportions are no number of trials.
    rows_in: dict[str, float] = defaultdict(float)
    for origin, counts in accounts.items():
        rows_in[origin.path] += sum(counts.values())
    for origin in origins:
        if origin.original is not None:
            accounts[origin] = {"duplicate": rows_in[origin.original.path]}
    return tuple(
        Source(
            path=origin.path,
            sha256=origin.sha256,
            layout=origin.layout,
            understood=origin.understood,
            rows=sum(accounts[origin].values()),
            **accounts[origin],
        )
        for origin in origins
    )


def _off_list(assembly: Assembly) -> Mask:
    """Which responses are off-list in their block, as `split_blocks` has it."""
    table, truth, response = assembly.table, assembly.truth, assembly.response
    off_list = response >= assembly.classes
    if assembly.answers != "classes":  # Free text and marks have no list to be off.
        return off_list & (assembly.answers == "options")
    # Blocks are slow to make, and needed only if a class lacks its row in one of them.
    _, examples = assembly.cells
    some = examples[assembly.names_a_class[examples]]
    block, _ = distinct_rows(*(table[key].array.codes[some] for key in BLOCK_KEYS))
    with_row = assembly.keys(block, truth[some])[assembly.count[some] > 0]
    if not np.isin(assembly.keys(block, response[some]), with_row).all():
        for each in split_blocks(Trials(table)):
            off_list[each.rows] = (each.response >= each.classes) & ~each.is_missed
    return off_list
