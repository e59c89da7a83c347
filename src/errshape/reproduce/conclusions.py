"""The paper's conclusions and claims in plain words, and whether a conclusion's claims hold."""

import re

import pandas as pd

from errshape.reproduce.claims import NOT_REPRODUCED, NOT_TESTED, REPRODUCED, SAME_DIRECTION

CONCLUSIONS = {
    "reproduce gen": {
        "Networks' errors have more asymmetry than people's.": "Asymmetry, all networks against",
        "People's asymmetry has more breadth, and networks' has more strength.": (
            "(Breadth|Strength), (all networks|humans)"
        ),
        "Asymmetry and accuracy come apart: networks differ from people in one or the other.": (
            "(Asymmetry|Accuracy), (?!all networks).* against humans"
        ),
        "In most networks, more asymmetry goes with a smaller area under the frontier.": (
            "Correlation of asymmetry with auc, (GoogLeNet|ResNet|VGG|Distortion)"
        ),
        "At equal accuracy, asymmetry is linked to that area in distortion-trained networks.": (
            "Effect of asymmetry on auc at equal accuracy, Distortion"
        ),
        "It is not so linked in people or in the baseline networks.": (
            "(Effect|No effect) of asymmetry on auc at equal accuracy, (Humans|the baseline)"
        ),
        "The frontier's slope and curvature go with asymmetry, mostly by way of accuracy.": (
            "(Correlation|Effect|No effect) of .* (with|on) (slope|curvature)"
        ),
    },
    "reproduce modelzoo": {
        "Newer networks' errors also have more asymmetry than people's.": "Asymmetry, ",
        "Their asymmetry has less breadth.": "Breadth, ",
        "Some families are more accurate than people, and some less.": "Accuracy, .* against",
    },
    "simulate": {
        "Broad-weak antisymmetry enlarges the frontier.": "Antisymmetry raises",
        "Sinks shrink it, almost to nothing.": "Antisymmetry lowers|Sinks collapse",
        "Both effects remain at equal accuracy.": "At equal accuracy",
        "Broad-weak costs are easier to recover than sink costs.": "Broad-weak costs are recovered",
        "Breadth and strength predict the area where total asymmetry does not.": "Residual auc",
    },
}
"""By command: each conclusion, and a pattern for the start of its claims' names."""

_AREA = r"\bauc\b", "area"
_PLAIN = {
    r"Correlation of asymmetry with (\w+), (.+)": (
        r"\2: the rank correlation, over blocks, of asymmetry with the frontier's \1."
    ),
    r"Effect of asymmetry on (\w+), (.+) less humans": (
        r"\2: how much faster than in people the frontier's \1 changes with asymmetry."
    ),
    r"Effect of asymmetry on (\w+) at equal accuracy, (.+)": (
        r"\2: how fast the frontier's \1 changes with asymmetry, at equal accuracy."
    ),
    r"No effect of asymmetry on (\w+) at equal accuracy, (.+)": (
        r"At equal accuracy, the frontier's \1 is not shown to change with asymmetry (\2)."
    ),
    r"Effect of accuracy on curvature": "How fast the frontier's curvature changes with accuracy.",
    r"Blocks with a positive slope": "How many frontiers rise, which no exact one can.",
    r"Range of the curvature": "The least and the greatest curvature of any frontier.",
    r"Residual (.+) on sink \((\w+)\)": (
        r"At equal accuracy, how the frontier's \1 differs with sink costs (model of \2)."
    ),
    r"Residual (.+) on (.+) \(\w+\)": r"At equal accuracy, how the frontier's \1 changes with \2.",
    r"Effect of (.+) on (.+)": r"Whether the true frontier's \2 depends on \1.",
}
TERMS = {
    "block": "One system's trials in one condition of one experiment.",
    "asymmetry": "How far confusions are commoner than their reverse, as when cats are called dogs "
    "more often than dogs are called cats. It is 0 if none is.",
    "breadth": "The share of pairs of classes whose two directions of confusion differ.",
    "strength": "The mean gap between the two directions, in those pairs.",
    "frontier": "The least information about the class that keeps the mean cost of errors at each "
    "level. The costs are fitted to a system's confusions.",
    "area": "The area under the frontier; auc in the tables.",
    "slope": "The median steepness of the frontier.",
    "curvature": "How much the frontier's steepness varies along it.",
    "collapse": "To give nearly the same answer to every class.",
    "baseline networks": "GoogLeNet, ResNet-152 and VGG-19, trained on undistorted images.",
    "distortion-trained": "ResNet-50 networks that were trained on distorted images.",
    "specialised": "The paper's group of networks trained on one kind of distortion.",
    "all-noise": "The paper's group of networks trained on mixtures of noise.",
    "antisymmetry": "How far the simulated cost of an error differs from that of its reverse.",
    "broad-weak": "Simulated costs whose antisymmetry is spread thinly over all pairs of classes.",
    "sink": "An answer that is cheap from every class, and so collects errors.",
    "slice": "The simulated runs that share an inverse temperature and a number of trials.",
    "recovery": "That the costs fitted to a run's trials correlate with the true ones.",
}


def plainly(claim: str) -> str:
    """What a claim is about.

    Examples
    --------
    >>> plainly("Effect of asymmetry on auc at equal accuracy, Humans")
    "Humans: how fast the frontier's area changes with asymmetry, at equal accuracy."
    """
    named = re.sub(*_AREA, claim)
    found = ((re.fullmatch(pattern, named), words) for pattern, words in _PLAIN.items())
    return next((match.expand(words) for match, words in found if match), f"{named}.")


def outcome(verdicts: pd.Series) -> str:
    """What the verdicts on a conclusion's claims come to."""
    found = set(verdicts) - {NOT_TESTED}
    if not found:
        return "Not tested"
    if found == {REPRODUCED}:
        return "Holds"
    if NOT_REPRODUCED not in found:
        return "Holds in direction, not in size"
    return "Holds in part" if found & {REPRODUCED, SAME_DIRECTION} else "Does not hold"
