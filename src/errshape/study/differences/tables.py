"""The tables ``differences`` and ``comparisons``: two views of the same estimates."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

from errshape.data import Block, Floats, Integers, label_order, listed
from errshape.ratedistortion import prepare
from errshape.registry import MEASURES
from errshape.study.block_measures import NOTABLE_OFF_LIST
from errshape.study.differences.accuracy import accuracy_rows
from errshape.study.differences.conditions import (
    MOST_DESIGNS,
    PLAIN,
    DrawPlan,
    Kind,
    Links,
    measure_condition,
)
from errshape.study.differences.noise import Contrasts, Sums
from errshape.study.differences.shape_sums import (
    FORMULAS,
    OF_ALL_PAIRS,
    with_even_guesses,
    with_fewer_errors,
)
from errshape.study.sampling_noise import UNWEIGHTED
from errshape.study.step import Findings, Omission, Study, joined_notes
from errshape.uncertainty import LEVEL, benjamini_hochberg

ANALYSIS = "comparisons with the reference"
OF_MATRICES = "differences in information and shape"
DIFFERENCES = ["measure", "system", "other", "value", "low", "high", "p", "items", "matched"]
COMPARISONS = {
    **dict.fromkeys(["group", "reference", "measure"], "str"),
    "adjusted": "bool",
    **dict.fromkeys(["difference", "low", "high", "p", "q", "value", "reference_value"], "float"),
    **dict.fromkeys(["blocks", "conditions", "items"], "int"),
    "trials_per_class": "float",
    **dict.fromkeys(["matched", "method", "note"], "str"),
}
DRAWS, FEWEST_DRAWS, MOST_DRAWS = 2048, 4, 256
"""Subsamples for a whole study, and the limits of one block's share of them."""
MOST_CLASSES = 2000
"""The fewest draws of a larger matrix would take gigabytes."""
PAIRS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Paired:
    """One kind of sums over all conditions. A *link* is a pair of systems in one condition."""

    sums: Sums
    systems: Integers
    """(links, 2): the two systems' numbers."""
    rows: Integers
    """(links, 2): their rows of ``sums``."""
    condition: Integers
    experiment: Integers

    @classmethod
    def of(cls, by_condition: dict[int, Links], experiments: Integers) -> "Paired":
        starts = np.cumsum([0, *(links.rows for links in by_condition.values())])
        parts = [np.concatenate(links.pairs) for links in by_condition.values()]
        sizes, pairs = list(map(len, parts)), np.concatenate(parts)
        sums = Sums.stacked([part for links in by_condition.values() for part in links.sums])
        condition, rows = np.repeat(list(by_condition), sizes), pairs[..., 1]
        rows = rows + starts[:-1].repeat(sizes)[:, None]
        every = cls(sums, pairs[..., 0], rows, condition, experiments[condition])
        return every.where(~np.isnan(sums.value[rows]).any(axis=(1, 2)))

    def where(self, chosen: np.ndarray) -> "Paired":
        links = (self.systems, self.rows, self.condition, self.experiment)
        return Paired(self.sums, *(each[chosen] for each in links))

    def at_equal_accuracy(self) -> list["Paired"]:
        """`corrected_sums` at the lower error rate of each link, and at the higher.

        A drop in sensitivity spreads errors more evenly as it adds to them. Making errors right at
        random keeps their pattern, and adding even guesses flattens it most: the two bracket it.
        """
        sums, error = self.sums[self.rows.ravel()], self.sums.value[self.rows, 0]
        rows = np.arange(self.rows.size).reshape(-1, 2)
        both = (
            with_fewer_errors(sums, error.min(axis=1).repeat(2)),
            with_even_guesses(sums, error.max(axis=1).repeat(2)),
        )
        return [Paired(each, self.systems, rows, self.condition, self.experiment) for each in both]

    def means(self) -> tuple[Integers, list[Sums]]:
        """The pairs, and each side's mean: over an experiment's conditions, then over those."""
        size = self.systems.max() + 1
        codes, pair = np.unique(self.systems @ [size, 1], return_inverse=True)
        width = self.experiment.max() + 1
        cells, cell = np.unique(pair * width + self.experiment, return_inverse=True)
        weight = 1 / (np.bincount(cell)[cell] * np.bincount(cells // width)[pair])
        shape = len(codes), len(self.sums)
        sides = [csr_array((weight, (pair, rows)), shape) for rows in self.rows.T]
        return np.column_stack(np.divmod(codes, size)), [self.sums.averaged(w) for w in sides]


@dataclass(frozen=True, eq=False)
class Matched:
    """All that comes of the matrices. ``systems`` has the reference last."""

    systems: list[str]
    paired: dict[Kind, Paired]
    differences: list[pd.DataFrame]
    comparisons: list[pd.DataFrame]
    omitted: list[Omission]


def match_trials(study: Study) -> Findings:
    """The slow part of `compare_systems`, which needs no other step and so can be done ahead."""
    _matched_systems(study)
    return Findings()


def compare_systems(study: Study) -> Findings:
    """``differences`` has every two systems, and ``comparisons`` each group with the reference."""
    matched = _matched_systems(study)
    tables, omitted = {"differences": matched.differences}, list(matched.omitted)
    if reason := why_no_reference(study.blocks, study.settings.reference):
        omitted.append(Omission(ANALYSIS, reason))
    else:
        tables["comparisons"] = list(filter(len, [accuracy_rows(study), *matched.comparisons]))
    found = {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items() if parts}
    if "comparisons" in found:
        found["comparisons"] = _with_q_and_notes(found["comparisons"], study)
    else:
        found["comparisons"] = pd.DataFrame(columns=list(COMPARISONS)).astype(COMPARISONS)
    if not reason and study.blocks[0].has_classes:
        omitted += _not_compared(study, found["comparisons"])
    return Findings(found, omitted)


def shape_difference(study: Study, measure: str, system: str, other: str) -> pd.Series | None:
    """One of the differences that `compare_systems` has tested, with both systems' values.

    It has ``value``, ``reference_value``, ``difference``, ``low``, ``high`` and ``p``.
    """
    matched, (kind, formula) = _matched_systems(study), FORMULAS[measure]
    if (every := matched.paired.get((kind, PLAIN))) is None:
        return None
    pair = [matched.systems.index(system), matched.systems.index(other)]
    if not len((own := every.where(np.isin(every.systems, pair).min(axis=1))).rows):
        return None
    pairs, sides = own.means()
    return _tested(
        Contrasts.of(sides[:: 1 if pairs[0, 0] == pair[0] else -1], formula), measure
    ).iloc[0]


def why_no_reference(blocks: list[Block], reference: str | None) -> str:
    """Why no system can be set against a reference; empty if one can."""
    if len({block.system for block in blocks}) < 2:
        return "there is only one system"
    if reference is None:
        return "no system is the reference: name one with `reference=`"
    if all(block.unweighted for block in blocks if block.system == reference):
        return UNWEIGHTED
    return ""


def _why_no_matrix(block: Block) -> str:
    if block.unweighted:
        return UNWEIGHTED
    if not block.has_classes:
        return "the answers are not classes"
    if block.two_choice:
        return "two-choice trials have no confusion matrix"
    if block.classes > MOST_CLASSES:
        return f"subsampling takes too much memory beyond {MOST_CLASSES:,} classes"
    return "" if block.trials else "it has no trials"


def _matched_systems(study: Study) -> Matched:
    return study.kept((Matched, *study.blocks), partial(_from_matrices, study))


def _from_matrices(study: Study) -> Matched:
    reference = study.settings.reference
    groups = {block.system: block.group for block in study.blocks}
    systems = sorted(groups, key=lambda name: (name == reference, label_order(name)))
    paired, omitted = _paired(study, systems)
    differences, comparisons = [*_differences(paired, np.array(systems, object))], []
    if not why_no_reference(study.blocks, reference):
        names, group = np.unique([groups[name] for name in systems[:-1]], return_inverse=True)
        comparisons = [*_comparisons(paired, group, names)]
    return Matched(systems, paired, differences, comparisons, omitted)


def _paired(study: Study, systems: list[str]) -> tuple[dict[Kind, Paired], list[Omission]]:
    settings, by_condition = study.settings, defaultdict(list)
    for block in study.blocks:
        if not _why_no_matrix(block):
            by_condition[block.key[:2]].append(block)
    conditions = [blocks for blocks in by_condition.values() if len(blocks) > 1]
    if not conditions:
        return {}, []
    experiments, names = pd.factorize(np.array([own[0].experiment for own in conditions], object))
    plan = DrawPlan(
        order={name: number for number, name in enumerate(systems)},
        reference=settings.reference,
        experiments=list(names),
        draws=min(max(DRAWS // sum(map(len, conditions)), FEWEST_DRAWS), MOST_DRAWS),
        fits=settings.refits and max(settings.refits // len(conditions), 2),
        seed=settings.seed,
        prior=settings.prior,
    )
    if plan.fits:
        prepare()
    measure = partial(measure_condition, plan=plan)
    measured = study.workers.map(measure, conditions, stage="Matching trials")
    by_kind: dict[Kind, dict[int, Links]] = defaultdict(dict)
    for condition, (found, _) in enumerate(measured):
        for kind, links in found.items():
            by_kind[kind][condition] = links
    omitted = []
    if partly := sum(not complete for _, complete in measured):
        reason = (
            f"in {partly} of {len(conditions)} conditions the systems saw more than {MOST_DESIGNS} "
            "different sets of trials, so there each is set against the reference alone, and "
            "against systems that saw what it saw"
        )
        omitted = [Omission(OF_MATRICES, reason)]
    paired = {kind: Paired.of(each, experiments) for kind, each in by_kind.items()}
    return {kind: each for kind, each in paired.items() if len(each.rows)}, omitted


def _measures(kind: str) -> list[str]:
    return [measure for measure, (sums, _) in FORMULAS.items() if sums == kind]


def _differences(paired: dict[Kind, Paired], systems: np.ndarray) -> Iterator[pd.DataFrame]:
    for kind in OF_ALL_PAIRS:
        if (every := paired.get((kind, PLAIN))) is None:
            continue
        batch = every.systems[:, 0] // max(PAIRS_AT_ONCE // len(systems), 1)
        for number in np.unique(batch):
            pairs, sides = every.where(batch == number).means()
            for measure in _measures(kind):
                table = _tested(Contrasts.of(sides, FORMULAS[measure][1]), measure)
                table = table.assign(system=systems[pairs[:, 0]], other=systems[pairs[:, 1]])
                table = table.assign(value=table["difference"]).dropna(subset="value")
                yield from [table[DIFFERENCES]] if len(table) else []


def _comparisons(
    paired: dict[Kind, Paired], group: Integers, names: np.ndarray
) -> Iterator[pd.DataFrame]:
    """``group`` is that of each system but the reference, whose number follows theirs."""
    ways: dict[tuple[str, bool], list[Paired]] = defaultdict(list)
    for (kind, way), every in paired.items():
        if len((against := every.where(every.systems[:, 1] == len(group))).rows):
            ways[kind, way != PLAIN].append(against)
            if kind == "corrected":
                ways[kind, True] = against.at_equal_accuracy()
    effect: Floats | float = 1.0
    for (kind, adjusted), each in ways.items():
        means = [way.means() for way in each]
        links = pd.Series(each[0].condition).groupby(names[group[each[0].systems[:, 0]]])
        for measure in _measures(kind):
            gaps = [
                Contrasts.of(sides, FORMULAS[measure][1]).by_group(group[pairs[:, 0]], len(names))
                for pairs, sides in means
            ]
            if measure == "asymmetry":
                effect = gaps[0].design_effect()
                if adjusted:
                    # Its sampling noise grows as errors spread, which matching cannot undo.
                    continue
            # The noise of auc is that of independent trials, so it borrows a design effect.
            tests = [_tested(gap, measure, effect if measure == "auc" else 1) for gap in gaps]
            table = _spanning(tests).assign(group=names, adjusted=adjusted)
            table["matched"] += ", accuracy" * adjusted
            counts = links.agg(blocks="size", conditions="nunique")
            yield table.join(counts, on="group", how="inner")


def _tested(gaps: Contrasts, measure: str, effect: Floats | float = 1.0) -> pd.DataFrame:
    """Each difference with its t interval and test, and what was matched for it."""
    variance, dof = gaps.noise()
    error, first, second = np.sqrt(variance * effect), gaps.first, gaps.second
    reach, most = stdtrit(dof, 1 - LEVEL / 2) * error, np.ptp(MEASURES[measure].range)
    matched = np.where(first.items > 0, "items, trials", "trials").astype(object)
    matched[first.singly + second.singly > 0] += ", single subjects"
    method = np.where(first.singly + second.singly > 0, "items, subjects", "items").astype(object)
    method[np.broadcast_to(gaps.group_size, len(method)) > 1] += ", the group's systems"
    return pd.DataFrame(
        {
            "measure": measure,
            "difference": gaps.value,
            "low": np.maximum(gaps.value - reach, -most),
            "high": np.minimum(gaps.value + reach, most),
            "p": 2 * stdtr(dof, -np.abs(gaps.value) / error),
            "value": first.value[:, 0],
            "reference_value": second.value[:, 0],
            "items": first.items.round(),
            "trials_per_class": first.per_class,
            "matched": pd.Series(matched, dtype="str"),
            "method": pd.Series(method, dtype="str"),
            "pooled": first.pooled + second.pooled > 0,
        }
    )


def _spanning(tests: list[pd.DataFrame]) -> pd.DataFrame:
    """The first, with an interval that spans all and the p of an intersection-union test."""
    low, high, p, difference = (
        np.array([test[column] for test in tests]) for column in ("low", "high", "p", "difference")
    )
    p = np.where((difference * difference[0] < 0).any(axis=0), 1, p.max(axis=0))
    return tests[0].assign(low=low.min(axis=0), high=high.max(axis=0), p=p)


def _with_q_and_notes(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    groups = sorted(set(table["group"]), key=label_order)
    order = {"measure": list(MEASURES).index, "group": groups.index, "adjusted": int}
    keys = ["group", "adjusted", "measure"]
    table = table.sort_values(keys, key=lambda column: column.map(order[str(column.name)]))
    # Families answer different questions, such as how often and how, so none dilutes another.
    families = [MEASURES[name].family for name in table["measure"]]
    q = table["p"].groupby([families, table["adjusted"]]).transform(benjamini_hochberg)
    caveats = _caveats(study.blocks, str(study.settings.reference))
    notes = [
        joined_notes(
            "too few errors" if np.isnan(row.difference) else "",
            "subjects have under a trial a class, so they are pooled" * row.pooled,
            caveats[row.group] * (row.measure != "accuracy"),
        )
        for row in table.itertuples()
    ]
    undefined = table["difference"].isna()
    table.loc[undefined, ["reference_value", "trials_per_class"]] = np.nan
    table.loc[undefined, ["matched", "method"]] = ""
    table = table.assign(q=q, note=notes, reference=study.settings.reference)
    return table.reindex(columns=list(COMPARISONS)).astype(COMPARISONS).reset_index(drop=True)


def _caveats(blocks: list[Block], reference: str) -> dict[str, str]:
    """For each group, what its matrices leave out."""
    theirs = {block.key[:2]: block for block in blocks if block.system == reference}
    pairs = defaultdict(list)
    for block in blocks:
        if block.system != reference and block.key[:2] in theirs:
            pairs[block.group].append((block, theirs[block.key[:2]]))
    off_list = {block: sum(block.off_list.values()) / (block.trials or 1) for block in blocks}
    caveats = defaultdict(str)
    for group, own in pairs.items():
        shares = np.mean([[off_list[block] for block in pair] for pair in own], axis=0)
        notes = [
            f"{share:.0%} of the {side}'s responses are off-list, which only accuracy, "
            "information and sink_strength see"
            for side, share in zip(("group", "reference"), shares, strict=True)
            if share > NOTABLE_OFF_LIST
        ]
        if any({*a.labels[: a.classes]} != {*b.labels[: b.classes]} for a, b in own):
            notes.append("on the classes that both sides have")
        caveats[group] = joined_notes(*notes)
    return caveats


def _not_compared(study: Study, table: pd.DataFrame) -> list[Omission]:
    """The groups without a comparison of matrices, by their commonest reason."""
    reference = study.settings.reference
    theirs = {block.key[:2]: block for block in study.blocks if block.system == reference}
    compared = set(table["group"][table["measure"] != "accuracy"])
    reasons: dict[str, Counter[str]] = defaultdict(Counter)
    for block in study.blocks:
        if block.system != reference and block.group not in compared:
            own = reasons[block.group]
            if other := theirs.get(block.key[:2]):
                reason = _why_no_matrix(block) or _why_no_matrix(other)
                own[reason or "the two sides have fewer than two classes in common"] += 1
    lacking = defaultdict(list)
    for group, own in reasons.items():
        reason = max(own, key=own.__getitem__, default="")
        lacking[reason or "no condition was also seen by the reference"].append(group)
    return [Omission(OF_MATRICES, f"{listed(names)}: {why}") for why, names in lacking.items()]
