"""The profile in words. The terminal, ``print`` and the report's first screen say only these.

Each claim has a kind in `KINDS`, and ``docs/calibration.md`` shows how often each kind is made
where its cause is absent. A new kind needs its row there.
"""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from errshape.likeness.measure import REASONS
from errshape.uncertainty import LEVEL

QUESTIONS = {
    "accuracy": "Are they wrong as often?",
    "class_likeness": "Are the same classes hard?",
    "bias_likeness": "Do the same answers collect their errors?",
    "similarity_likeness": "Are the same pairs confused?",
    "item_likeness": "Within a class, are the same {noun}s hard?",
    "same_wrong_answer": "Where both err, is it with the same answer?",
}
PROFILE_COLUMNS = [
    *["measure", "system", "other", "value", "low", "high", "p", "q", "verdict", "reason"],
    *["chance", "one_subject", "ceiling", "coarse_groups", "standing", "versus_subject"],
    *["items", "experiments", "accuracy_system", "accuracy_other"],
    *["observed", "expected", "guessing", "misleading", "without_misleading"],
]
BY_ITEM = ("item_likeness", "same_wrong_answer")
LIKENESS_KINDS = ("alike", "opposite", "ahead", "below_subject")
KINDS = {
    "accuracy": ("higher", "lower"),
    **dict.fromkeys(list(QUESTIONS)[1:4], LIKENESS_KINDS),
    "item_likeness": (*LIKENESS_KINDS, "misleading"),
    # In a race of evidence it moves a little with accuracy, so no system is said to be ahead.
    "same_wrong_answer": ("alike", "opposite", "below_subject", "misleading"),
    "positions": ("prefers",),
}
"""By measure, every claim that a sentence can make."""
MOST_NAMED = 3
DEPENDS = "misleading_items"

Name = Callable[[str], str]
Claims = tuple[str, list[str]]


@dataclass(frozen=True)
class Sentence:
    """The answer to one question. ``kinds`` are the claims that it makes, if any.

    ``tested`` is false where the data cannot answer the question, and ``text`` then says why.
    """

    measure: str
    question: str
    text: str
    kinds: tuple[str, ...] = ()
    tested: bool = True


def sentences(
    profile: pd.DataFrame,
    *,
    noun: str = "item",
    name: Name = str,
    focus: str | None = None,
    positions: pd.DataFrame | None = None,
    recurring: bool = False,
) -> list[Sentence]:
    """An answer to each question, from a profile's table.

    ``name`` gives the words for a system. With a ``focus``, they are about that system alone.
    ``recurring`` says that some stimuli were shown in several conditions.
    """
    if focus is not None:
        profile = profile[(profile["system"] == focus) | (profile["other"] == focus)]
    classes = not (profile["reason"] == "no_classes").any()
    found = []
    for measure in profile["measure"].unique():
        rows = profile[profile["measure"] == measure]
        question = QUESTIONS[measure].format(noun=noun)
        if not classes:
            question = question.replace("Within a class, are", "Are")
        tested = rows[rows["verdict"] != "untested"]
        if measure == "bias_likeness" and positions is not None and len(positions):
            own = positions if focus is None else positions[positions["system"] == focus]
            text, kinds = _positions(own, name)
            found.append(Sentence("positions", "Do they prefer some positions?", text, (*kinds,)))
        elif tested.empty:
            codes = rows["reason"].value_counts().index
            reason = "; or ".join(REASONS[code] for code in codes).replace(" item", f" {noun}")
            found.append(Sentence(measure, question, f"Not tested: {reason}.", tested=False))
        else:
            if measure == "accuracy":
                text, kinds = _accuracy(tested, what_is_counted(profile, noun, recurring), name)
            else:
                text, kinds = _likeness(tested, noun, name)
            if untested := len(rows) - len(tested):
                text += f" {untested:,} more could not be tested."
            found.append(Sentence(measure, question, text, tuple(kinds)))
    return found


def what_is_counted(profile: pd.DataFrame, noun: str, recurring: bool) -> str:
    """The noun for the column ``items``, which counts a stimulus in each of its conditions."""
    reasons = profile.loc[profile["measure"] == "bias_likeness", "reason"]
    two_choice = len(reasons) and (reasons == "two_choice").all()
    partner = "distractor" if two_choice else "condition"
    return f"{noun}\N{EN DASH}{partner} pair" if two_choice or recurring else noun


def in_lines(said: Sequence[Sentence], width: int = 100) -> str:
    """Each question with its answer, wrapped for a terminal."""
    wrap = textwrap.TextWrapper(width, subsequent_indent="  ", break_on_hyphens=False).fill
    lines = (f"{each.question} {each.text}" for each in said)
    return "\n".join(wrap(line) for line in lines)


def compared_accuracies(rows: pd.DataFrame) -> pd.Series:
    """Each system's accuracy on what it shares with another: the median over its pairs' rows."""
    names = pd.concat([rows["system"], rows["other"]], ignore_index=True)
    own = pd.concat([rows["accuracy_system"], rows["accuracy_other"]], ignore_index=True)
    return own.groupby(names).median()


def _accuracy(rows: pd.DataFrame, noun: str, name: Name) -> Claims:
    kinds = [kind for kind in KINDS["accuracy"] if (rows["verdict"] == kind).any()]
    higher, lower = (int((rows["verdict"] == kind).sum()) for kind in KINDS["accuracy"])
    if len(rows) == 1:
        row = rows.iloc[0]
        start = {
            "higher": "No: {} is more accurate than {}",
            "lower": "No: {} is less accurate than {}",
            "unclear": "No difference is shown between {} and {}",
        }[row["verdict"]].format(name(row["system"]), name(row["other"]))
        ground = f" on {row['items']:,.0f} shared {noun}s"
        if not row["items"]:
            ground = ", each on its own trials"
        value, low, high = (_number(100 * row[end], "+z.1f") for end in ("value", "low", "high"))
        both = f"{row['accuracy_system']:.1%} against {row['accuracy_other']:.1%}"
        return f"{start}, {both}{ground} ({value} points, 95% interval {low} to {high}).", kinds
    each = compared_accuracies(rows)
    if _one_other(rows):
        other = rows["other"].iloc[0]
        each = each.drop(other)
        least, most = (f"{end:.1%}" for end in rows["accuracy_other"].agg(["min", "max"]))
        theirs = least if least == most else f"{least} to {most}, on what each has in common"
        against = f"{name(other)} ({theirs})"
        start = f"Of {len(rows):,} systems, {_are(higher)} more accurate than {against}"
        start += f" and {_are(lower)} less"
        if not kinds:
            start = f"None of the {len(rows):,} systems is shown to differ from {against}"
    else:
        start = f"A difference is shown in {higher + lower:,} of {len(rows):,} pairs"
    if f"{each.min():.1%}" == f"{each.max():.1%}":
        return f"{start}. Each is right in {each.min():.1%} of trials.", kinds
    ends = [f"{each[system]:.1%} ({name(system)})" for system in (each.idxmin(), each.idxmax())]
    return f"{start}. Accuracies range from {ends[0]} to {ends[1]}.", kinds


def _likeness(rows: pd.DataFrame, noun: str, name: Name) -> Claims:
    rows = rows.sort_values("value", ascending=False, kind="stable")
    alike, opposite = (int((rows["verdict"] == kind).sum()) for kind in ("alike", "opposite"))
    kinds = ["alike"] * bool(alike) + ["opposite"] * bool(opposite)
    if len(rows) == 1:
        row = rows.iloc[0]
        start = "Yes, beyond chance" if alike else "No, the reverse" if opposite else "Not shown"
        if row["p"] < LEVEL and not alike + opposite:
            start += ", once the number of systems is allowed for"
        both = f"{name(row['system'])} and {name(row['other'])}"
        if row["system"] == row["other"]:
            both = f"two subjects of {name(row['other'])}"
        parts = [f"{start}: {both} score {_score(row)}."]
    else:
        what = "systems" if _one_other(rows) else "pairs"
        start = f"Yes, beyond chance, for {alike:,} of {len(rows):,} {what}"
        if not alike:
            start = f"Not shown for any of the {len(rows):,} {what}"
        parts = [start + f", and the reverse for {opposite:,}" * bool(opposite) + "."]
        if alike:
            text, ahead = _highest(rows, name)
            parts, kinds = [*parts, text], kinds + ahead
    if _one_other(rows):
        text, against = _yardsticks(rows, name)
        parts, kinds = [*parts, text], kinds + against
    if rows["guessing"].notna().all() and alike:
        observed, expected, even = rows[["observed", "expected", "guessing"]].mean()
        who = "They" if len(rows) == 1 else "On average, two"
        parts.append(
            f"{who} agree on {observed:.0%} of their joint errors, where even guessing would give "
            f"{even:.0%} and their preferences for positions {expected:.0%}."
        )
    if depending := int((rows["reason"] == DEPENDS).sum()):
        kinds.append("misleading")
        start = "This rests" if len(rows) == 1 else f"For {depending:,}, this rests"
        number = int(rows["misleading"].max())
        items = f"{number:,} {noun}s" if number > 1 else f"one {noun}"
        parts.append(f"{start} on the {items} to which most give one wrong answer.")
    return " ".join(filter(None, parts)), kinds


def _highest(tested: pd.DataFrame, name: Name) -> Claims:
    """Of the rows that are alike beyond chance. ``tested`` has the highest value first."""
    rows = tested[tested["verdict"] == "alike"]
    if not _one_other(tested):
        top = rows.head(MOST_NAMED)[["system", "other", "value"]].to_numpy()
        return f"Highest: {'; '.join(f'{name(a)} with {name(b)}, {v:.2f}' for a, b, v in top)}.", []
    if "ahead" not in KINDS[rows["measure"].iloc[0]]:
        return f"Their scores reach {_score(rows.iloc[0])}.", []
    leaders = tested[tested["standing"].isin(["ahead", "tied"])]
    shown = leaders[leaders["verdict"] == "alike"]
    row = (shown if len(shown) else rows).iloc[0]
    top = " highest," * (row["system"] == tested["system"].iloc[0])
    start = f"{name(row['system'])} scores{top} {_score(row)}"
    if row["standing"] == "ahead":
        # A system that lacks some of the conditions is not ranked.
        ranked = " that saw the same conditions" * bool((tested["standing"] == "").any())
        return f"{start}, ahead of all others{ranked}.", ["ahead"]
    tied = [name(each) for each in leaders["system"] if len(shown) and each != row["system"]]
    rivals = _joined(tied) if len(tied) < MOST_NAMED else f"{len(tied):,} others"
    return f"{start}{f', tied with {rivals}' * bool(tied)}.", []


def _yardsticks(rows: pd.DataFrame, name: Name) -> Claims:
    row, parts, kinds = rows.iloc[0], [], []
    if row["system"] == row["other"]:
        return f"No system can expect more than {row['ceiling']:.2f}." * bool(row["low"] > 0), []
    if np.isfinite(row["one_subject"]):
        part = f"one subject of {name(row['other'])} scores {_number(row['one_subject'])}"
        if below := int((rows["versus_subject"] == "below").sum()):
            kinds.append("below_subject")
            whom = "all of them" if below == len(rows) else f"{below:,} of them"
            part += f", more than {name(row['system']) if len(rows) == 1 else whom}"
        parts.append(part)
    if np.isfinite(row["coarse_groups"]):
        parts.append(
            f"three coarse groups of classes alone would score {_number(row['coarse_groups'])}"
        )
    text = "; ".join(parts)
    return f"{text[:1].upper()}{text[1:]}." * bool(text), kinds


def _positions(rows: pd.DataFrame, name: Name) -> Claims:
    shown = rows[(rows["q"] < LEVEL) & (rows["errors"] > rows["expected"])]
    if shown.empty:
        return "No preference is shown, given the options that were on offer.", []
    row, systems = shown.loc[shown["share"].idxmax()], rows["system"].nunique()
    start = f"Yes, {shown['system'].nunique():,} of {systems:,} do" if systems > 1 else "Yes"
    return (
        f"{start}. With every option on offer, {name(row['system'])} would answer "
        f"{row['position']} in {row['share']:.0%} of its errors."
    ), ["prefers"]


def _one_other(rows: pd.DataFrame) -> bool:
    return rows["other"].nunique() == 1


def _score(row: pd.Series) -> str:
    return "{} (95% interval {} to {})".format(*map(_number, row[["value", "low", "high"]]))


def _number(value: float, form: str = "z.2f") -> str:
    return format(value, form).replace("-", "\N{MINUS SIGN}")


def _are(count: int) -> str:
    return {0: "none is", 1: "1 is"}.get(count, f"{count:,} are")


def _joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
