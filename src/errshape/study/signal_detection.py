"""Sensitivity and criterion, for trials with two possible answers."""

from errshape.choice.detection import detection_table
from errshape.study.step import Findings, Study


def measure_detection(study: Study) -> Findings:
    """The table ``signal_detection``, where some block offers two answers."""
    if study.trials is None or (table := detection_table(study.trials, study.blocks)).empty:
        return Findings()
    return Findings({"signal_detection": table})
