"""Accuracy, information and the profile at several *grains*: groupings of the classes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from errshape.data import BLOCK_KEYS, Block, split_blocks, sums_by
from errshape.errors import InputError
from errshape.likeness.sentences import QUESTIONS
from errshape.registry import MEASURES
from errshape.study.block_accuracy import measure_accuracy
from errshape.study.block_statistics import measure_statistics, statistic_estimates
from errshape.study.class_map import FINEST, merge_classes
from errshape.study.likenesses import compute_likenesses, draw_profile
from errshape.study.step import Findings, Study
from errshape.uncertainty import Estimate, mean_of, weighted_sum

ENDS = ["value", "low", "high"]
COLUMNS = {
    **{"grain": "str", "classes": int, "measure": "str"},
    **dict.fromkeys(["experiment", "condition", "system", "other"], "str"),
    "overall": bool,
    **dict.fromkeys([*ENDS, "q"], float),
    **dict.fromkeys(["verdict", "reason"], "str"),
}
Row = dict[str, object]


def compare_grains(study: Study) -> Findings:
    """With ``grains``, the table of that name: the classes as they are, and then each grouping."""
    if not study.settings.grains or study.trials is None:
        return Findings()
    studies = {FINEST: study}
    for name, class_map in study.settings.grains.items():
        try:
            merged = merge_classes(study.trials, class_map)
        except InputError as error:
            raise InputError(f"The grain '{name}': {error.message}") from error
        studies[name] = Study(split_blocks(merged), study.settings, study.workers, merged)
    parts = []
    for name, own in studies.items():
        assert own.trials is not None
        rows = pd.DataFrame([*_block_rows(own), *_profile_rows(own)], columns=list(COLUMNS))
        parts.append(rows.assign(grain=name, classes=own.trials.table["truth"].nunique()))
    table = pd.concat(parts, ignore_index=True)
    texts = {name: "" for name, kind in COLUMNS.items() if kind == "str"}
    return Findings(
        {"grains": table.astype(dict.fromkeys(texts, object)).fillna(texts).astype(COLUMNS)}
    )


def _block_rows(study: Study) -> Iterator[Row]:
    """Each block's values and, where a system has several blocks, their mean."""
    found = study.found
    if "blocks" not in found.tables:
        found = study.run(measure_accuracy, measure_statistics)
    noise = found.estimates | {"information": statistic_estimates("information", study.blocks)}
    systems = defaultdict(list)
    for block in found.tables["blocks"].index:
        systems[block.system].append(block)
    for measure in ("accuracy", "information", "relative_information"):
        source = measure.removeprefix("relative_")
        columns = found.tables["blocks"][[source, f"{source}_low", f"{source}_high"]]
        ends = dict(zip(columns.index, columns.to_numpy(float), strict=True))
        for system, every in systems.items():
            blocks = [block for block in every if np.isfinite(ends[block][0])]
            estimates = {}
            for block in blocks:
                scale = 1.0 if measure == source else 1 / _entropy(block)
                row = dict(
                    zip([*BLOCK_KEYS, *ENDS], [*block.key, *ends[block] * scale], strict=True)
                )
                yield row | {"measure": measure, "overall": len(blocks) == 1}
                estimate = noise[source].get(block, Estimate())
                estimates[block] = estimate.at(ends[block][0]) * scale
            if len(blocks) > 1:
                mean = _overall(estimates)
                clipped = np.clip([mean.value, *mean.interval], *MEASURES[measure].range)
                row = {"measure": measure, "system": system, "overall": True}
                yield row | dict(zip(ENDS, clipped, strict=True))


def _entropy(block: Block) -> float:
    """Of the true classes, in bits: the most information that any answers could carry."""
    return MEASURES["information"].ceiling(sums_by(block.truth, block.count))


def _overall(estimates: dict[Block, Estimate]) -> Estimate:
    """Conditions count by their trials, and experiments equally."""
    experiments = defaultdict(list)
    for block in estimates:
        experiments[block.experiment].append(block)
    means = []
    for blocks in experiments.values():
        trials = np.array([block.trials for block in blocks])
        means.append(weighted_sum([estimates[block] for block in blocks], trials / trials.sum()))
    return mean_of(means)


def _profile_rows(study: Study) -> Iterator[Row]:
    profile = study.found.tables.get("profile")
    if profile is None:
        likenesses = partial(compute_likenesses, measures=QUESTIONS, every_pair=False)
        profile = study.run(likenesses, draw_profile).tables.get("profile", pd.DataFrame())
    for row in profile.to_dict("records"):
        yield {str(name): value for name, value in row.items()} | {"overall": True}
