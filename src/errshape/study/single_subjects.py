"""The ``by_subject`` option: each subject's own confusions instead of the pool's."""

from dataclasses import replace

import numpy as np
import pandas as pd

from errshape.data import BLOCK_KEYS, UNKNOWN, Block
from errshape.data.block import classes_with_rows
from errshape.study.block_measures import measure_blocks
from errshape.study.block_statistics import measure_statistics
from errshape.study.sampling_noise import sampling_noise
from errshape.study.step import Findings, Omission, Study


def measure_subjects(study: Study) -> Findings:
    """With ``by_subject``, the table ``subjects``: the columns of ``blocks`` for each subject."""
    if not study.settings.by_subject or study.trials is None:
        return Findings()
    names = study.trials.table["subject"].cat.categories
    subjects = {
        part: names[code]
        for block in study.blocks
        for code, part in subject_blocks(block).items()
        if code != UNKNOWN
    }
    if not subjects:
        reason = "the trials name no subjects: give their column with `subject=`"
        return Findings(omitted=[Omission("comparison of single subjects", reason)])
    single = Study(list(subjects), study.settings, study.workers)
    table = single.run(measure_blocks, sampling_noise, measure_statistics).tables["blocks"]
    table.insert(len(BLOCK_KEYS), "subject", pd.Series(subjects, dtype="str"))
    return Findings({"subjects": table.reset_index(drop=True)})


def subject_blocks(block: Block) -> dict[int, Block]:
    """A block for each subject with a trial, by the subject's code."""
    order = np.argsort(block.subject, kind="stable")
    codes, starts = np.unique(block.subject[order], return_index=True)
    parts = {}
    for code, chosen in zip(codes.tolist(), np.split(order, starts[1:]), strict=True):
        truth, response, count = block.truth[chosen], block.response[chosen], block.count[chosen]
        if not count.any():
            continue
        kept = classes_with_rows(truth, response, count, len(block.labels))
        ranked, labels = np.argsort(~kept, kind="stable"), np.array(block.labels, object)
        recode = np.append(np.argsort(ranked), UNKNOWN)
        lost = labels[: block.classes][~kept[: block.classes]]
        parts[code] = replace(
            block,
            labels=tuple(labels[ranked]),
            classes=int(kept.sum()),
            absent=(*block.absent, *lost),
            missed=(*block.missed, *lost),
            truth=recode[truth],
            response=recode[response],
            image=block.image[chosen],
            subject=block.subject[chosen],
            count=count,
            rows=block.rows[chosen],
        )
    return parts
