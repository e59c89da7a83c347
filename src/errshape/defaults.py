"""The options of an analysis that have a default. Light to import, so that ``--help`` is quick."""

from dataclasses import dataclass
from typing import Literal

Convention = Literal["author", "brainscore"]
Correlation = Literal["pearson", "spearman"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Defaults:
    """The base of `errshape.Settings` and of the command line's options, which describe them."""

    seed: int = 0
    draws: int = 999
    by_subject: bool = False
    debias: bool = False
    leaderboard: bool = False
    prior_sensitivity: bool = False
    paper_tests: bool = False
    refits: int = 0
    convention: Convention = "author"
    correlation: Correlation = "pearson"
    margin: float = 0.1


class PlanDefaults:
    """Those of `errshape.plan` and of its command."""

    subjects = (5, 10, 20)
    images_per_class = (10, 20, 40)
    difference = 0.05


COMPILING = "Compiling the solver"
"""The stage of progress that only a first run has."""
