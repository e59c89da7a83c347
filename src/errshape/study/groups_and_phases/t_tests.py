"""From the subjects' scores to the tables ``subject_tests`` and ``subject_scores``."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from errshape.data import Floats, Integers, listed, sums_by
from errshape.stats.welch_regression import WelchRegression
from errshape.study.curve_and_pair_verdicts import direction
from errshape.study.groups_and_phases.scores import FOLDS, MEASURES, SHAPES, Scores
from errshape.study.groups_and_phases.sentences import paper_sentence
from errshape.study.groups_and_phases.sides import covariate_columns
from errshape.uncertainty import IMAGES, Deviations, Estimate, Source, benjamini_hochberg
from errshape.uncertainty.estimate import OVERLAP

KEYS = dict.fromkeys(["design", "system", "first", "second", "measure"], "str")
TEST_COLUMNS = {
    **KEYS,
    **dict.fromkeys(["difference", "low", "high", "p", "q", "t", "dof", "effect_size"], float),
    **dict.fromkeys(["first_mean", "second_mean", "first_sd", "second_sd"], float),
    **{"first_subjects": int, "second_subjects": int, "other_images": bool},
    **dict.fromkeys(["adjusted_for", "method", "note", "verdict", "sentence"], "str"),
}
SCORE_COLUMNS = {**KEYS, "side": "str", "subject": "str", "value": float}
Tables = tuple[pd.DataFrame, pd.DataFrame]
"""Rows of ``subject_tests`` and of ``subject_scores``."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two sides' scores, the first less the second.

    ``design`` is ``paired``, ``unpaired``, or ``change`` where each score is a subject's change
    between phases. ``covariates`` has a table for each side, indexed by subject.
    """

    design: str
    system: str
    names: Sequence[str]
    scores: Sequence[Scores]
    covariates: Sequence[pd.DataFrame]
    note: str = ""

    def tables(self) -> Tables:
        """A test for each measure that both sides have."""
        tests, scores = [], [pd.DataFrame(columns=list(SCORE_COLUMNS))]
        complete = [
            texts.loc[each.subjects].notna().all(axis=1).to_numpy()
            for each, texts in zip(self.scores, self.covariates, strict=True)
        ]
        for at, measure in enumerate(MEASURES):
            needed = [at, MEASURES.index("accuracy")]
            defined = [np.isfinite(each.values[:, needed]).all(axis=1) for each in self.scores]
            sides = [
                each.of(each.subjects[a & b])
                for each, a, b in zip(self.scores, defined, complete, strict=True)
            ]
            if not all(len(each.subjects) for each in sides):
                continue
            keys = dict(zip(KEYS, (self.design, self.system, *self.names, measure), strict=True))
            row = keys | self._tested(sides, at)
            notes = [
                self.note,
                row["note"],
                self._naming("too few trials or errors for a value in", defined),
                self._naming("a covariate is missing for", complete),
            ]
            tests.append(row | {"note": "; ".join(str(note) for note in notes if note)})
            scores += [
                pd.DataFrame(keys | {"side": n, "subject": s.subjects, "value": s.values[:, at]})
                for n, s in zip(self.names, sides, strict=True)
            ]
        return (
            pd.DataFrame(tests, columns=list(TEST_COLUMNS)),
            pd.concat(scores[1:] or scores, ignore_index=True).astype(SCORE_COLUMNS),
        )

    def _naming(self, words: str, kept: Sequence[Any]) -> str:
        lost = [n for each, own in zip(self.scores, kept, strict=True) for n in each.subjects[~own]]
        return f"{words} {listed(dict.fromkeys(lost))}" if lost else ""

    def _tested(self, sides: list[Scores], at: int) -> dict[str, object]:
        """The columns of one measure's test."""
        paired = self.design == "paired"
        samples = [sides[0] - sides[1]] if paired else sides
        group = np.repeat(np.arange(len(samples)), [len(each.subjects) for each in samples])
        values = np.concatenate([each.values for each in samples])
        by_fold = np.concatenate([each.by_fold for each in samples], axis=1)
        texts = [t.loc[s.subjects] for s, t in zip(samples, self.covariates, strict=False)]
        covariates = covariate_columns(pd.concat(texts))
        terms = [group == 0, *[np.ones(len(group))] * (not paired)]
        terms += list((covariates - covariates.mean(axis=0)).T)
        adjusted_for, outcome, moves = list(texts[0].columns), values[:, at], by_fold[..., at]
        if shape := MEASURES[at] in SHAPES:
            # Whoever is only less sensitive has stronger sinks, so shape is compared at equal
            # accuracy. In pairs the covariate is the change in accuracy, and the test is at none.
            terms.append(values[:, MEASURES.index("accuracy")])
            adjusted_for.append("accuracy")
        fit = WelchRegression.of(np.column_stack(terms).astype(float))
        if shape:
            moves = moves - (fit.solver[-1] @ outcome) * by_fold[..., MEASURES.index("accuracy")]

        gap, note = Estimate(float(fit.weights @ outcome)), ""
        if not fit.is_determined:
            gap, note = Estimate(), f"the sides cannot be told apart from {listed(adjusted_for)}"
        elif not fit.is_testable or np.abs(fit.deviations(outcome)).max() < 1e-12:
            note = "the subjects are too few, or all alike, to test the difference by"
        else:
            least = np.concatenate([each.least[:, at] for each in samples])
            gap = Estimate(gap.value, _noise(fit, outcome, moves, group))
            floored = gap.at_least(_least_variance(fit, outcome, least, group), np.zeros(1, int))
            # A known variance adds degrees of freedom, which must not narrow the interval.
            gap = max(gap, floored, key=lambda each: each.interval[1])
            accuracies = [each.values[:, MEASURES.index("accuracy")] for each in sides]
            if shape and max(map(np.min, accuracies)) > min(map(np.max, accuracies)):
                note = "the sides' accuracies do not overlap, so equal accuracy is extrapolated"
        # Hedges' g between groups, and Cohen's d_z in pairs.
        dof = len(group) - len(samples)
        squares = sum(np.var(each.values[:, at]) * len(each.subjects) for each in samples)
        effect = gap.value / math.sqrt(squares / dof) if gap.deviations else math.nan
        row = {"difference": gap.value, "p": gap.p, "t": gap.value / gap.error, "dof": gap.dof}
        row |= dict(zip(("low", "high"), gap.interval, strict=True))
        row["effect_size"] = effect if paired else effect * (1 - 3 / (4 * dof - 1))
        for name, each in zip(("first", "second"), sides, strict=True):
            own = pd.Series(each.values[:, at])
            row |= {f"{name}_mean": own.mean(), f"{name}_sd": own.std()}
            row[f"{name}_subjects"] = len(own)
        words = {"adjusted_for": ", ".join(adjusted_for), "note": note}
        # The other tables weigh items equally, and so can give a measure another value.
        words["method"] = "mean over subjects"
        return {**row, **words, "other_images": IMAGES in gap.deviations}


def _noise(
    fit: WelchRegression, outcome: Floats, by_fold: Floats, group: np.ndarray
) -> dict[Source, Deviations]:
    """The variance between subjects, and that of the images which only one side saw.

    All of a side share the luck of its images, so their spread does not show it. As in Clark's
    (1973) quasi-F, the noise of single trials is in both variances, and is counted once.
    """
    deviations, noise = fit.deviations(outcome), {}
    for side in np.unique(group):
        rows = np.flatnonzero(group == side)
        noise["subjects", str(side)] = Deviations(rows, deviations[rows], fit.dof(rows))
    if by_fold.any():
        noise[IMAGES] = Deviations(np.arange(FOLDS), by_fold @ fit.weights, FOLDS - 1)
        by_trial = float(np.square(fit.deviations(by_fold)).sum())
        noise[OVERLAP, IMAGES[0]] = Deviations.of_variance(by_trial)
    return noise


def _least_variance(fit: WelchRegression, outcome: Floats, least: Floats, group: Integers) -> float:
    """Each side's variance between subjects, or `Scores.least` where that is more.

    With few trials, all of a side's subjects may score 0 on a shape, and show no spread at all.
    """
    shown, known = (
        sums_by(group, each) for each in (fit.deviations(outcome) ** 2, fit.weights**2 * least)
    )
    return float(np.maximum(shown, known).sum())


def with_verdicts(comparisons: Sequence[Comparison]) -> Tables:
    """The tables of several comparisons, with one false-discovery rate over all their tests."""
    found = [each.tables() for each in comparisons]
    found = [each for each in found if len(each[0])] or found[:1]
    tests, scores = (pd.concat(each, ignore_index=True) for each in zip(*found, strict=True))
    tests = tests.assign(q=benjamini_hochberg(tests["p"]))
    tests = tests.assign(verdict=direction(tests))
    sentences = [paper_sentence(row) for _, row in tests.iterrows()]
    return tests.assign(sentence=sentences).astype(TEST_COLUMNS), scores
