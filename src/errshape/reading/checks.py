"""The refusals that only the whole table can show: trials that were read, but make no sense."""

import re

import numpy as np

from errshape.data import BLOCK_KEYS, UNKNOWN, Confusion, listed
from errshape.data.codes import distinct_rows
from errshape.data.spelling import ONE_ANSWER, lists_of_answers
from errshape.errors import InputError, option
from errshape.reading.assembly import Assembly
from errshape.reading.options import Options

# Two-choice trials may hold a few slips of the finger; more means another design.
MOST_THIRD_CHOICES = 0.1
# Beside classes with this many trials each, one that occurs once and unanswered is a remark.
FEWEST_REPEATS = 5
# Fewer trials than this may all be wrong by chance.
FEWEST_TRIALS = 10

Fault = tuple[int, str] | None
"""The number of the first origin that is refused, and why."""


def check_trials(trials: Assembly, options: Options) -> None:
    checks = [_no_response, _mixed_weights, _lists_of_answers, _other_responses, _third_choices]
    checks += [_shifted_numbers, _remarks, _no_hits]
    for check in {
        "classes": checks,
        "options": [_no_response, _mixed_weights, _other_responses, _no_hits],
    }.get(trials.answers, [_no_response, _no_hits]):
        if fault := check(trials, options):
            raise InputError(f"{trials.origins[fault[0]].place}: {fault[1]}")


def _no_response(trials: Assembly, options: Options) -> Fault:
    if trials.count.any(where=trials.response != UNKNOWN):
        return None
    return 0, "No trial has a response. Name the column of responses with `response=`."


def _mixed_weights(trials: Assembly, options: Options) -> Fault:
    """Proportions that are added to counts would have next to no weight."""
    if (unweighted := trials.table["unweighted"].to_numpy()).any():
        block, _ = distinct_rows(*(trials.table[key].array.codes for key in BLOCK_KEYS))
        for at in trials.origin[unweighted & np.isin(block, block[~unweighted])]:
            return at, (
                "It holds proportions, but is pooled with counts of the same system. "
                "Give their weight with `trials_per_class=`."
            )
    return None


def _lists_of_answers(trials: Assembly, options: Options) -> Fault:
    classes, responses = (trials.table[role].cat.categories for role in ("truth", "response"))
    for name in lists_of_answers(classes.difference(options.labels), responses):
        return trials.origin[np.argmax(trials.truth == classes.get_loc(name))], ONE_ANSWER.format(
            name
        )
    return None


def _other_responses(trials: Assembly, options: Options) -> Fault:
    """Most responses of an input are no class of its experiment."""
    answered, experiment = trials.response != UNKNOWN, trials.table["experiment"].array.codes
    outside = trials.response >= trials.classes
    if experiment.any():
        cell, some = trials.cells
        shown, given = (
            trials.keys(experiment[some], c[some]) for c in (trials.truth, trials.response)
        )
        outside = answered & ~np.isin(given, shown)[cell]
    # Listing responses as classes excuses them, except in an input that is never right.
    if options.labels:
        outside &= ~(
            trials.labels.isin(options.labels)[trials.response] & (trials.hits > 0)[trials.origin]
        )
    shares = trials.trials(outside) / np.maximum(trials.trials(answered), 1e-300)
    for at in np.flatnonzero(shares > 0.5).tolist():
        if trials.origins[at].scored:
            continue
        own = trials.table[trials.origin == at]
        classes, responses = (
            own.groupby(role, observed=True)["count"].sum() for role in ("truth", "response")
        )
        remedy = (
            "If the other responses are classes that were not shown, list all classes with "
            "`labels=`. Leave out rows that are no trials with `where=`."
            if classes.index.isin(responses.index).mean() >= 0.5
            else "Check `truth=` and `response=`. Give `recode=` for responses that are keys or "
            "codes, or `extract=` for a class inside a name."
        )
        return at, (
            f"{shares[at]:.0%} of its responses are none of its true classes. The true classes are "
            f"{listed(classes.index)}; the responses are "
            f"{listed(responses.sort_values(ascending=False, kind='stable').index)}. {remedy}"
        )
    return None


def _third_choices(trials: Assembly, options: Options) -> Fault:
    if not len(trials.table["distractor"].cat.categories):
        return None
    distractor, response = trials.codes("distractor"), trials.response
    offered = distractor != UNKNOWN
    third = offered & trials.names_a_class & (response != trials.truth) & (response != distractor)
    strays, all_trials = (
        np.bincount(trials.origin[rows], None, len(trials.origins)) for rows in (third, offered)
    )
    for at in np.flatnonzero(strays > MOST_THIRD_CHOICES * all_trials).tolist():
        return at, (
            f"It has a distractor column, but in {strays[at]:,} of {all_trials[at]:,} trials the "
            "response is a third class. If these are not two-choice trials, give `distractor=''`."
        )
    return None


def _shifted_numbers(trials: Assembly, options: Options) -> Fault:
    """An input numbers its true classes from 0 and its responses from 1, or the other way."""
    numbers = [int(name) if re.fullmatch("[0-9]{1,9}", name) else np.nan for name in trials.labels]
    if options.labels or np.isnan(numbers).all():
        return None
    values = np.array([*numbers, np.nan], np.float32)
    truth, response = values[trials.truth], values[trials.response]
    for shift in (1, -1):
        for at in np.flatnonzero(trials.trials(response - truth == shift) > trials.hits).tolist():
            own = trials.origin == at
            shown, given = (np.unique(side[own & ~np.isnan(side)]) for side in (truth, response))
            if len(shown) > 1 and np.array_equal(shown + shift, given):
                codes = ",".join(f"{number + shift:.0f}={number:.0f}" for number in shown)
                return at, (
                    f"Its true classes run from {shown[0]:g} to {shown[-1]:g}, and its responses "
                    f"from {given[0]:g} to {given[-1]:g}. Number both alike, or give "
                    + (option("recode", f"response:{codes}") if len(shown) <= 12 else "`recode=`")
                    + "."
                )
    return None


def _remarks(trials: Assembly, options: Options) -> Fault:
    """Lines such as ``block 2`` or ``session,001``, whose first word would be a class."""
    truth, origin, count, named = trials.truth, trials.origin, trials.count, trials.names_a_class
    if options.labels or named.all():
        return None
    real = np.zeros(trials.classes, bool)
    real[truth[named]] = real[trials.response[named]] = True
    if real.all() or not real.any():
        return None
    rows = np.flatnonzero(~real[truth] & (count == 1))
    group, example = distinct_rows(origin[rows], truth[rows])
    real[truth[rows[example[np.bincount(group) > 1]]]] = True
    rows = rows[~real[truth[rows]]]
    for at in origin[rows[:1]]:
        repeats = np.bincount(truth[origin == at], count[origin == at], len(real))[real]
        if repeats.any() and repeats[repeats > 0].min() >= FEWEST_REPEATS:
            words = trials.labels[truth[rows[origin[rows] == at]]]
            return at, (
                f"The true classes {listed(words)} occur once, with no class as the response, so "
                "their rows may be no trials. Leave them out, as with "
                f"{option('where', 'truth!=' + words[0])}. If they are classes, list all with "
                "`labels=`."
            )
    return None


def _no_hits(trials: Assembly, options: Options) -> Fault:
    """An input holds the errors alone. Among others, a log of trials may be all wrong."""
    for at in np.flatnonzero(trials.hits == 0).tolist():
        origin = trials.origins[at]
        if origin.layout == "matrix" and not isinstance(origin.value, Confusion):
            return at, (
                "Its diagonal is blank or zero, so the hits (the correct trials) are missing. "
                "Fill them in: every measure depends on them."
            )
        telling = options.labels or (origin.file and trials.count.sum() >= FEWEST_TRIALS)
        if origin.layout != "matrix" and not trials.hits.any() and telling and not origin.scored:
            return at, (
                "No response equals its true class, so the hits (the correct trials) are missing. "
                "Give all trials, with the responses coded as the truth is."
            )
    return None
