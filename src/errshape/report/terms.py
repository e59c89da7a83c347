"""What the tables' measures are called in the report."""

MEASURES = {
    "accuracy": "Accuracy",
    "asymmetry": "Asymmetry",
    "asymmetry_corrected": "Corrected asymmetry",
    "sink_strength": "Sink strength",
    "pairs": "Asymmetric pairs",
    "breadth": "Breadth",
    "strength": "Strength",
    "auc": "Frontier area",
    "slope": "Slope",
    "curvature": "Curvature",
    "slope_weighted": "Weighted slope",
    "curvature_weighted": "Weighted curvature",
    "confusion_likeness": "Likeness of confusions",
    "error_consistency": "Error consistency",
    "observed_consistency": "Observed consistency",
    "accuracy_difference": "Squared accuracy difference",
    "shape_bias": "Shape bias",
    "image_accuracy": "Image accuracy",
}

RUNGS = {
    "O1": "which objects are hard",
    "O2": "which objects are confused",
    "I1": "which images are hard",
    "I2": "what each image is mistaken for",
    "image_accuracy": "which images of an object are answered rightly",
    "I1c": "which images of an object are hard",
    "I2c": "what each image of an object is mistaken for",
}
"""The ladder, from the coarsest measure to the finest."""


def title(measure: str) -> str:
    return MEASURES.get(measure, measure)


def rung_name(rung: str) -> str:
    """A rung's name within a sentence."""
    return rung.replace("_", " ")


def term(measure: str) -> str:
    """A measure's name within a sentence."""
    return MEASURES[measure].lower() if measure in MEASURES else f"{measure} consistency"
