"""The words for the tables' measures and the codes of reasons, and what other terms mean."""

from errshape.registry import MEASURES, RUNGS
from errshape.study.support import NO_FIT

REASONS = NO_FIT | {
    "two_classes": "with two classes, a favoured answer cannot be told from an easy class",
    "no_errors": "there are no errors between the classes",
    "too_wide": "the interval is too wide",
    "single_answers": "a shortfall could be the noise of single answers to an image; "
    "for a deterministic network it is real",
    "no_zone": "single subjects have too few errors to set a yardstick",
    "few_errors": "errors are too few",
    "no_value": "the data give no consistency",
    "noise_unknown": "the sampling noise is unknown",
    "reference_at_chance": "the reference is at or near chance",
    "reference_no_errors": "the reference makes no errors",
}
WORDS = {
    "system": "Whoever answers: a model, or a pool of people or animals.",
    "reference": "The system that the others are compared with.",
    "subject": "One person, animal or instance of a model, within a system.",
    "block": "One system's trials in one condition of one experiment.",
    "ceiling": "What a noise-free copy of the reference would score.",
    "tied": "A paired test cannot tell the scores apart. That does not show them to be equal.",
    "off-list": "An answer that is none of those on offer.",
    "false-discovery rate": "The share of findings that are expected to be false. A q value is a "
    "p value corrected to control it.",
}
"""The terms that are no measure."""
CLASS_WORDS = {
    "one-way": "Commoner than the reverse, as when cats are called dogs more than dogs cats.",
    "sink": "An answer that collects errors: more than its share, and more than its class loses.",
    "zone": "How consistent the reference's own subjects, or a second pool, are with the "
    "reference, on one of the signatures O1 to I2c.",
    "frontier": "The least information about the class that keeps errors' cost at each level.",
}
"""Those that need answers to be classes."""
ALIKE_IN = {
    "accuracy": "Accuracy gap",
    "class_likeness": "Hard classes",
    "bias_likeness": "Where errors go",
    "similarity_likeness": "Confused pairs",
    "item_likeness": "Hard {noun}s",
    "same_wrong_answer": "Wrong answers",
}
"""The profile's measures in the plainest words, for its figure."""


def title(measure: str) -> str:
    return (
        MEASURES[measure].title if measure in MEASURES else measure.replace("_", " ").capitalize()
    )


def term(measure: str) -> str:
    """A measure's name within a sentence."""
    signature = measure in RUNGS and title(measure) == measure
    return f"{measure} consistency" if signature else title(measure).lower()
