"""A diff in words. The terminal, Markdown and the page all show these lines."""

import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from errshape.changes.gate import Status
from errshape.data import listed
from errshape.errors import as_flags
from errshape.uncertainty import LEVEL

if TYPE_CHECKING:
    from errshape.changes.result import Diff

MOST_NAMED = 3
VERDICTS = {
    Status.WITHIN: "passed",
    Status.BEYOND: "failed",
    Status.CANNOT_TELL: "cannot tell",
}
Line = tuple[str, str]


def as_text(diff: "Diff") -> str:
    found = summary_lines(diff)
    width = max(len(label) for label, _ in found)
    return "\n".join([diff_heading(diff), *(f"{label:<{width}}  {text}" for label, text in found)])


def as_markdown(diff: "Diff") -> str:
    found = (f"- **{_escaped(label)}:** {_escaped(text)}" for label, text in summary_lines(diff))
    return "\n".join([f"### {_escaped(diff_heading(diff))}", "", *found])


def diff_heading(diff: "Diff") -> str:
    clusters = f" in {_counted(diff.clusters, 'cluster')}" * bool(diff.clusters)
    return f"From {diff.old_name} to {diff.new_name}, on {_counted(diff.size, diff.noun)}{clusters}"


def summary_lines(diff: "Diff") -> list[Line]:
    """Each with its label: accuracy first, and the gates last."""
    kinds = diff.changes["kind"].to_numpy()
    found = [("Accuracy", _accuracy_line(diff)), *_answers(diff)]
    if len(classes := diff.changes[kinds == "class"]):
        found.append(("Classes", _parts(classes, "recall", "classes")))
        found += _confusion_lines(diff.changes[kinds == "confusion"])
    slices = diff.changes[kinds == "slice"]
    for column in dict.fromkeys(slices["column"]):
        found.append(
            (f"By {column}", _parts(slices[slices["column"] == column], "accuracy", "slices"))
        )
    return [*found, *_matching(diff), *(("Note", note) for note in diff.notes), *_gates(diff)]


def _accuracy_line(diff: "Diff") -> str:
    said = "no change shown" if diff.p >= LEVEL else "fell" if diff.change < 0 else "rose"
    rates = f"{diff.old_accuracy:.1%} to {diff.new_accuracy:.1%}"
    if diff.pairing != "none" and not _is_averaged(diff):
        old, new = (round(rate * diff.size) for rate in (diff.old_accuracy, diff.new_accuracy))
        rates += f" ({old:,} to {new:,} right)"
    change = _interval(diff.change, diff.low, diff.high)
    return f"{said}: {rates}, {change}, {_chance('p', diff.p)}"


def _answers(diff: "Diff") -> Iterator[Line]:
    if diff.broken is not None and diff.fixed is not None:
        digits = int(_is_averaged(diff))
        total = (
            f"{diff.differing * diff.size:,.{digits}f} differ{' on average' * _is_averaged(diff)}"
        )
        kinds = f"{diff.broken:,.{digits}f} broken, {diff.fixed:,.{digits}f} fixed"
        if diff.changed is not None:
            kinds += f", {diff.changed:,.{digits}f} from one wrong answer to another"
        yield "Answers", f"{total} ({_percent(diff.differing)}): {kinds}"
    if max(diff.seeds) > 1:
        text = f"{diff.seeds[0]:,} old and {diff.seeds[1]:,} new"
        shares = {"old": diff.differing_old, "new": diff.differing_new}
        for side in [side for side in shares if not math.isnan(shares[side])][:1]:
            text += f"; two {side} seeds differ in {_percent(shares[side])} of their answers"
        if diff.incomplete_seeds:
            text += f"; some {diff.noun}s are missing from {diff.incomplete_seeds:,} of them"
        yield "Seeds", text
    if diff.repeats > 1:
        yield (
            "Repeats",
            (
                f"{diff.noun}s have up to {diff.repeats:,} answers in one run. If these are "
                "seeds, name their column with `subject=`; if they are other models, choose one "
                "with `where=`."
            ),
        )


def _parts(rows: pd.DataFrame, measure: str, plural: str) -> str:
    shown = rows[rows["q"] < LEVEL]
    if shown.empty:
        return f"no change in {measure} shown in any of {len(rows):,} {plural}"
    clauses = []
    for verb, sign in (("fell", -1), ("rose", 1)):
        own = shown[shown["change"] * sign > 0].sort_values("change", ascending=sign < 0)
        if len(own):
            names = [f"{_name(row)} ({_rates(row)})" for row in own[:MOST_NAMED].to_dict("records")]
            clauses.append(f"{verb} in {len(own):,} of {len(rows):,}: {_some(names, len(own))}")
    return f"{measure} {'; '.join(clauses)}"


def _confusion_lines(rows: pd.DataFrame) -> Iterator[Line]:
    if len(grew := rows[rows["q"] < LEVEL]):
        names = [
            f"{_name(row)} answered as {listed([row['response']])} ({_rates(row)})"
            for row in grew[:MOST_NAMED].to_dict("records")
        ]
        yield "Confusions", f"{len(grew):,} grew: {_some(names, len(grew))}"


def _matching(diff: "Diff") -> Iterator[Line]:
    remedy = f"Name the {diff.noun}s' column with `item=`"
    if diff.pairing == "row":
        yield "Paired", f"by their order, since the {diff.noun}s have no names. {remedy}."
    elif diff.pairing == "none":
        yield "Unpaired", f"the {diff.noun}s cannot be matched, so only totals count. {remedy}."
    counts = {
        "only in the old version": diff.only_old,
        "only in the new version": diff.only_new,
        "with another truth in each": diff.other_truth,
    }
    parts = [f"{_counted(count, diff.noun)} {kind}" for kind, count in counts.items() if count]
    if diff.other_truth and diff.pairing == "none":
        yield "Unlike", f"the truths differ in {_counted(diff.other_truth, 'row')}"
    elif parts and diff.pairing == "none":
        yield "Unlike", f"by the classes' sizes, at least {', and '.join(parts)}"
    elif parts:
        yield "Left out", ", ".join(parts)


def _gates(diff: "Diff") -> Iterator[Line]:
    gates = diff.gates.to_dict("records")
    for gate in gates:
        yield "Limit", _gate(gate, diff.changes.loc[gate["row"]].to_dict(), diff)
    if gates:
        text = f"{VERDICTS[Status(diff.status)]} (status {diff.status})"
        unmatched = diff.only_old + diff.only_new + diff.other_truth
        if diff.status == Status.CANNOT_TELL and unmatched and not diff.shared_only:
            text += (
                f". The versions' {diff.noun}s differ. Run both on the same ones, or accept that "
                "with `shared_only=True`."
            )
        yield "Gate", text


def _gate(gate: dict[str, Any], row: dict[str, Any], diff: "Diff") -> str:
    limit, kind = f"{100 * gate['limit']:g}", row["kind"]
    if kind == "answers":
        rule = f"at most {limit}% of answers differ"
        seen = f"{_percent(row['change'])} [{_percent(row['low'])}, {_percent(row['high'])}]"
    else:
        what = "accuracy drops" if kind == "accuracy" else f"each {kind} drops"
        rule = f"{what} by at most {limit} point{'s' * (limit != '1')}"
        seen = _interval(row["change"], row["low"], row["high"])
    several = kind in ("class", "slice")
    if gate["status"] == Status.WITHIN:
        return f"{rule}: shown to hold" + f", {seen}" * (not several)
    if several:
        count = gate["beyond"] if gate["status"] == Status.BEYOND else gate["undecided"]
        which = f"{row['column']} {_name(row)}".strip()
        seen = (
            f"in {count:,} of {gate['parts']:,}{', such as' if count > 1 else ':'} {which}, {seen}"
        )
    lead = " " if several else ", "
    if gate["status"] == Status.BEYOND:
        return f"{rule}: shown not to hold{lead}{seen}"
    return f"{rule}: cannot tell{lead}{seen}. {_remedy(gate['items_needed'], diff)}"


def _remedy(items: float, diff: "Diff") -> str:
    if math.isfinite(items):
        about = round(items, 1 - math.floor(math.log10(items)))
        return f"About {about:,.0f} {diff.noun}s in all would settle it, at these rates."
    if max(diff.seeds) > 1:
        return f"At these rates it takes more seeds, and no number of {diff.noun}s would do."
    return f"That is so near the limit that no number of {diff.noun}s would settle it."


def _is_averaged(diff: "Diff") -> bool:
    return max(*diff.seeds, diff.repeats) > 1


def _interval(change: float, low: float, high: float) -> str:
    digits = 1 if high - low >= 0.01 else 2 if high - low >= 0.001 else 3
    value, least, most = (f"{100 * each:+z.{digits}f}" for each in (change, low, high))
    return f"{value} points [{least}, {most}]"


def _rates(row: dict[str, Any]) -> str:
    return f"{row['old']:.1%} to {row['new']:.1%}, {_chance('q', row['q'])}"


def _percent(share: float) -> str:
    return f"{share:.1%}" if share == 0 or share >= 0.001 else f"{share:.4%}"


def _chance(symbol: str, value: float) -> str:
    return f"{symbol} = {value:.3g}" if value >= 1e-4 else f"{symbol} < 0.0001"


def _name(row: dict[str, Any]) -> str:
    return listed([row["name"]])


def _some(names: list[str], total: int) -> str:
    return ", ".join(names) + f" and {total - len(names):,} more" * (total > len(names))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _escaped(text: str) -> str:
    """Users' labels stay text: no markup, link, mention of a person or new line."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&$!#]", r"\\\g<0>", " ".join(as_flags(text).split()))
    return re.sub(r"@|(?<=www)\.|:(?=//)", "\\g<0>\N{WORD JOINER}", escaped)
