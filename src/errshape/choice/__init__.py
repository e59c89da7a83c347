"""Response bias and the similarity of classes: tell them apart, and take the bias out."""

from errshape.choice.detection import signal_detection
from errshape.choice.model import ChoiceModel, choice_model
from errshape.choice.offsets import Debiasing, debias

__all__ = [
    "ChoiceModel",
    "Debiasing",
    "choice_model",
    "debias",
    "signal_detection",
]
