"""Each system over all its blocks: its sinks, its one-way pairs and its bias share."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from errshape.asymmetries.across_blocks import AcrossBlocks
from errshape.asymmetries.cells import Cells
from errshape.asymmetries.offlist import OffList, off_lists_of
from errshape.asymmetries.pairs import pair_table
from errshape.asymmetries.stack import Stack, has_matrix
from errshape.choice.responses import COLLECTS, response_means
from errshape.choice.share import pooled_share
from errshape.data import Block
from errshape.study.sampling_noise import GAPS, SHARE, SHARE_PARTS
from errshape.study.step import Findings, Study
from errshape.uncertainty import LEVEL, Estimate, Sample, simes, weighted_sum
from errshape.uncertainty.false_discovery import benjamini_bogomolov

COLUMNS: dict[str, Mapping[str, object]] = {
    "bias_shares": {
        "system": "str",
        **dict.fromkeys([*SHARE, "model_share"], float),
        "blocks": int,
    },
    "biases": {
        **{"system": "str", "response": "str", "off_list": bool},
        **dict.fromkeys(["excess", "low", "high", *COLLECTS, "p", "q"], float),
        "blocks": int,
    },
    "system_pairs": {
        **dict.fromkeys(["system", "truth", "response"], "str"),
        **dict.fromkeys(["forward_rate", "backward_rate", "p", "q"], float),
        "blocks": int,
    },
}

Columns = dict[str, NDArray]


def find_sinks(study: Study) -> Findings:
    """The tables of `COLUMNS` and ``system_sinks``. The shares need `sampling_noise` first."""
    by_system = defaultdict(list)
    for block in study.blocks:
        if block.has_classes and block.trials and not (block.two_choice or block.unweighted):
            by_system[block.system].append(block)
    found = study.workers.map(_test_system, list(by_system.values()), stage="Finding sinks")
    biases, pairs = (
        _corrected(name, {system: own[place] for system, own in zip(by_system, found, strict=True)})
        for place, name in enumerate(["biases", "system_pairs"])
    )
    shares = [
        {"system": system, **_bias_share(measured, study.found.estimates)}
        for system, own in by_system.items()
        if (measured := list(filter(has_matrix, own))) and GAPS[0] in study.found.estimates
    ]
    types = COLUMNS["bias_shares"]
    tables = {"bias_shares": pd.DataFrame(shares, columns=list(types)).astype(types)}
    return Findings(tables | {"biases": biases, **_strongest_first(biases, pairs)})


def _strongest_first(biases: pd.DataFrame, pairs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables ``system_sinks`` and ``system_pairs``: what is shown at a 5% rate."""
    sinks, pairs = biases[(biases["q"] < LEVEL) & (biases["excess"] > 0)], pairs[pairs["q"] < LEVEL]
    # The test concerns these subjects. The interval must bear it out for others like them.
    sinks = sinks[~(sinks["collects_low"] <= 1)]
    gaps = (pairs["backward_rate"] - pairs["forward_rate"]).to_numpy()
    return {
        "system_sinks": sinks.sort_values("excess", ascending=False, kind="stable"),
        "system_pairs": pairs.iloc[np.argsort(gaps, kind="stable")],
    }


def _corrected(name: str, by_system: Mapping[str, list[Columns]]) -> pd.DataFrame:
    """One table of all systems' tests, with q corrected for the tests and for the systems."""
    parts = [(system, part) for system, own in by_system.items() for part in own]
    rows = [len(part["p"]) for _, part in parts]
    columns = {
        column: np.concatenate(
            [np.empty(0, int)]
            + [part.get(column, np.full(len(part["p"]), np.nan)) for _, part in parts]
        )
        for column in COLUMNS[name]
    }
    columns["system"] = np.repeat(np.array([system for system, _ in parts], object), rows)
    columns["q"] = benjamini_bogomolov(columns["p"], pd.factorize(columns["system"])[0])
    return pd.DataFrame(columns).astype(COLUMNS[name])


def _test_system(blocks: list[Block]) -> tuple[list[Columns], list[Columns]]:
    """One system's rows of ``biases`` and of all its pairs."""
    sample, classes = Sample.of(*blocks), np.array([block.classes for block in blocks])
    off_list = _off_list_bias(list(off_lists_of(sample, classes).values()), len(blocks))
    if not (measured := list(filter(has_matrix, blocks))):
        return off_list, []
    if len(measured) < len(blocks):
        sample, classes = Sample.of(*measured), classes[classes >= 2]
    sample = sample.matrices(classes)
    stack = Stack.of(measured, sample)
    tests, labels = AcrossBlocks(stack), np.array(stack.layout.labels, object)
    means = response_means(stack)
    responses = {"response": labels, "off_list": np.zeros(len(labels), bool), "p": tests.sink_p()}
    if len(measured) > 1:
        pairs = tests.pairs()
    else:
        # A lone block has an exact test, which ``pairs`` shows too.
        pairs = pair_table(Cells(sample))
        pairs["blocks"] = np.ones(len(pairs["p"]), int)
    return [responses | means, *off_list], [pairs]


def _off_list_bias(off_lists: list[OffList], blocks: int) -> list[Columns]:
    """The off-list response that draws most, counted in the blocks where it is the commonest."""
    by_response = defaultdict(list)
    for each in off_lists:
        by_response[each.response].append(each)
    if not by_response:
        return []
    found = max(by_response.values(), key=lambda own: sum(each.excess.value for each in own))
    mean = weighted_sum([each.excess for each in found], [1 / blocks] * len(found))
    low, high = mean.interval
    row = {"off_list": True, "blocks": blocks, "p": simes([each.p for each in found], blocks)}
    row |= {"excess": mean.value, "low": max(low, 0), "high": high}
    columns = {name: np.array([value]) for name, value in row.items()}
    return [columns | {"response": np.array([found[0].response], object)}]


def _bias_share(blocks: list[Block], found: dict[str, dict[Block, Estimate]]) -> dict[str, Any]:
    tilts, wholes = ([found[n][b] for b in blocks if b in found[n]] for n in SHARE_PARTS)
    gaps, left, undetermined = (sum(found[name][block].value for block in blocks) for name in GAPS)
    return {
        **dict(zip(SHARE, pooled_share(tilts, wholes), strict=True)),
        "model_share": max(1 - left / gaps, 0) if undetermined < gaps / 2 else np.nan,
        "blocks": len(blocks),
    }
