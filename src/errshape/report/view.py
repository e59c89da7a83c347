"""Results as every part of the report sees them: with a look and a name for each system."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
from markupsafe import Markup

from errshape.data import BLOCK_KEYS, label_order
from errshape.data.spelling import find_name
from errshape.likeness.sentences import what_is_counted
from errshape.registry import RUNGS
from errshape.report.labels import shortened, visible
from errshape.report.style import palette
from errshape.report.terms import title
from errshape.report.wording import joined, say
from errshape.results import Results

Names = str | Iterable[str]
NAMING = ("system", "other", "group", "name", "pool")
"""The columns in which tables name a system or a group."""
UNTESTED = ["reference", "untested"]
VERDICTS = ["q", "verdict", "tied_with_best", "against_reference", "trend_q", "flag"]
"""Columns that results of earlier formats are shown without."""
ORDERED_BY = ["item_likeness", "similarity_likeness", "class_likeness", "accuracy"]
"""Systems stand in the order of the first of these that the profile has."""
MOST_LISTED = 30
"""The rows of a table or figure that has one for each system."""
LONGEST_CLASS = 22
_OF_A_CLASS = re.compile(r" of (a|one) class\b")
_ITEM = re.compile(r"\b(?:([Aa])n )?([Ii])(?:tem|mage)(?=s?\b(?!\.csv|-))")


class View:
    """Systems and groups stand in the order of drawing, the reference first.

    With ``systems`` or ``experiment``, every table keeps only their rows and the reference's, and
    the looks stay those of the whole.
    """

    def __init__(
        self,
        results: Results,
        *,
        systems: Names | None = None,
        experiment: str | None = None,
        highlight: Names | None = None,
    ) -> None:
        results.require_analysis()
        self.run: dict[str, Any] = dict(results.run)
        self.options = self.run["options"]
        self.reference = results.reference
        self.current = results.format >= 3
        """Whether the results are of a format whose verdicts are repeated."""
        self.noun, self.answers = results.noun, results.answers
        self.ordered = bool(self.run.get("ordered"))
        """Whether the classes lie on a scale, whose order a figure must keep."""
        self.has_classes = self.answers == "classes"
        groups = dict(results.blocks[["system", "group"]].to_numpy())
        self._arrays = results.arrays
        self.looks = palette(sorted(groups, key=label_order), self.reference, groups=groups)
        self.highlight = self._known(
            self.options.get("highlight", ()) if highlight is None else highlight
        )
        if not self.current:
            results = _without_verdicts(results)
        self.chose_systems = systems is not None
        if systems is not None:
            chosen = {*self._known(systems), self.reference}
            results = _of_systems(results, {n for n in groups if {n, groups[n]} & chosen}, groups)
        if experiment is not None:
            known = list(results.blocks["experiment"].unique())
            results = _of_experiment(results, find_name(experiment, known, "experiment"))
        self.results = results
        self.blocks = results.blocks.reset_index(drop=True)
        self.group_of: dict[str, str] = dict(self.blocks[["system", "group"]].to_numpy())
        self.reference_label = self.looks[self.reference].label if self.reference else ""
        self.systems = [name for name in self.looks if name in self.group_of]
        self.others = [name for name in self.systems if name != self.reference]
        self.groups = [name for name in self.looks if name in self.group_of.values()]
        self.unit = "system" if len(self.groups) == len(self.systems) else "group"
        """What a colour stands for."""
        self.varying = [key for key in BLOCK_KEYS[:2] if self.blocks[key].nunique() > 1]
        """The keys besides the system that tell blocks apart."""
        self.profile = self.table("profile")

    def _known(self, names: Names) -> list[str]:
        each = [names] if isinstance(names, str) else names
        return [find_name(name, list(self.looks), "system") for name in each]

    def in_order(self, names: Iterable[str]) -> list[str]:
        """Systems or groups, once each: the reference, then those most like it."""
        present = set(names)
        order = (each for name in self.ranked for each in (self.group_of[name], name))
        return [name for name in dict.fromkeys(order) if name in present]

    def featured(self, names: Iterable[str], most: int) -> list[str]:
        """Who gets a panel: all, if they are few. Otherwise the reference and the highlighted."""
        every = self.in_order(names)
        if len(every) <= most or self.chose_systems:
            return every
        return [name for name in every if name in self._singled_out] or every[:most]

    def few(self, names: Iterable[str], most: int = MOST_LISTED) -> tuple[list[str], str]:
        """The first names, the reference and the highlighted, and a sentence if that is not all."""
        every = list(dict.fromkeys(names))
        if len(every) <= most or self.chose_systems:
            return every, ""
        first = set(every[: most // 2]) | self._singled_out
        kept = [name for name in every if name in first]
        shown, among = (len(set(each) - {self.reference}) for each in (kept, every))
        return kept, say("This shows {} of {:,}; <code>--highlight</code> adds any.", shown, among)

    @cached_property
    def _singled_out(self) -> set[str]:
        names = [*filter(None, [self.reference]), *self.highlight]
        return {each for name in names for each in (name, self.group_of.get(name, name))}

    def table(self, name: str, *defined: str) -> pd.DataFrame | None:
        """A table's rows in which some columns are defined, or None if there are no such rows."""
        table = self.results.tables.get(name)
        if table is None or not set(defined) <= set(table):
            return None
        table = table.dropna(subset=list(defined)) if defined else table
        return table if len(table) else None

    def means(self, measure: str) -> pd.Series:
        """Each system's mean of a column of ``blocks``, over conditions and then experiments."""
        if (blocks := self.table("blocks", measure)) is None:
            return pd.Series(dtype=float)
        return blocks.groupby(["system", "experiment"])[measure].mean().groupby("system").mean()

    @property
    def weighting(self) -> str:
        """What `means` are over, for a caption."""
        over = ", then ".join(f"{key}s" for key in reversed(self.varying))
        return f"Means over {over}." * (not self.one_block_each)

    def verdicts(self, topic: str) -> pd.DataFrame:
        """The verdicts on a topic, for the systems that were tested."""
        if (rows := self.table("verdicts")) is None:
            return pd.DataFrame(columns=["system", "code"])
        rows = rows[(rows["topic"] == topic) & ~rows["code"].isin(UNTESTED)]
        rows = rows[rows["system"].isin(self.systems)]
        return rows.iloc[pd.Index(self.ranked).get_indexer(rows["system"]).argsort(kind="stable")]

    def worded(self, text: str) -> str:
        """Our own text, with "item" and "image" in the data's word, and no class they lack."""

        def noun(found: re.Match[str]) -> str:
            article = f"{found[1]}{'n' * (self.noun[0] in 'aeiou')} " if found[1] else ""
            return article + (self.noun.capitalize() if found[2] == "I" else self.noun)

        text = text if self.has_classes else _OF_A_CLASS.sub("", text)
        return _ITEM.sub(noun, text)

    @property
    def counted(self) -> str:
        """The noun for what the profile's ``items`` count, such as image and condition together."""
        assert self.profile is not None
        return what_is_counted(self.profile, self.noun, self.run.get("recurring", False))

    def title(self, measure: str) -> str:
        return self.worded(title(measure))

    @cached_property
    def classes(self) -> dict[str, str]:
        """Each class' short name. It is found once, among all, and so is the same everywhere."""
        sets = {each.confusion.labels: None for each in self._arrays if each.confusion is not None}
        return shortened(dict.fromkeys(label for each in sets for label in each), LONGEST_CLASS)

    def short(self, answer: str) -> str:
        """A class, or an answer that is none of them."""
        return self.classes.get(answer) or shortened([answer], 40)[answer]

    def quoted(self, answer: str) -> str:
        return f"“{self.short(answer)}”"

    def name(self, system: str | None) -> Markup:
        """A system or group in a sentence, with its colour."""
        look = self.looks[str(system)]
        template = '<span class="system" style="--colour:{}" title="{}">{}</span>'
        return say(template, look.colour, visible(system), look.label)

    def names(self, systems: Iterable[str], most: int = 3) -> Markup:
        return joined(map(self.name, systems), most)

    def some(self, systems: Collection[str], named: int = 3) -> Markup:
        """A few of the compared systems by name, and more by their number: ``7 of the 9``."""
        among = len(self.others)
        if len(systems) == among > 2:
            return say("all {:,}", among)
        if len(systems) <= named:
            return self.names(systems)
        own = [name for name in systems if name in self.highlight]
        including = say(", including {},", self.names(own)) if own else ""
        return say("{:,} of the {:,}{}", len(systems), among, including)

    def block_columns(self, rows: pd.DataFrame) -> dict[str, Iterable[object]]:
        """For a table, the columns that say which block each row is of."""
        varying = [key for key in self.varying if key in rows]
        systems = {"System": list(map(self.name, rows["system"]))}
        return {**systems, **{key.capitalize(): rows[key] for key in varying}}

    def by_group(self, systems: Sequence[str]) -> list[str]:
        """The same systems, with a group's name for its members where they are all there."""
        absent = {group for name, group in self.group_of.items() if name not in systems}
        sizes = Counter(self.group_of.values())
        whole = {group for group, size in sizes.items() if size > 1} - absent
        names = (self.group_of[name] if self.group_of[name] in whole else name for name in systems)
        return list(dict.fromkeys(names))

    @cached_property
    def rungs(self) -> pd.DataFrame | None:
        """The consistencies that stand on the ladder, by experiment, if there are any."""
        if (tests := self.table("zone_tests", "value", "verdict")) is not None:
            return tests[tests["kind"] == "system"].rename(columns={"name": "system"})
        if self.current or (scores := self.table("consistency", "value")) is None:
            return None
        scores = scores[scores["metric"].isin(RUNGS) & (scores["system"] != self.reference)]
        return scores if len(scores) else None

    @cached_property
    def ranked(self) -> list[str]:
        """The reference, then the others from the most like it. Without one, by accuracy."""
        scores = self.means("accuracy")
        if self.profile is not None and self.reference is not None:
            known = self.profile.dropna(subset="value").set_index("system")
            found = (known["value"][known["measure"] == name] for name in ORDERED_BY)
            scores = next((each for each in found if len(each)), scores)
        order = scores.sort_values(ascending=False, kind="stable").index
        every = dict.fromkeys([self.reference, *order, *self.systems])
        return [name for name in every if name in self.group_of]

    @cached_property
    def failed_blocks(self) -> int:
        """Blocks that hold a K-way matrix of counts, and yet have no frontier."""
        fit_tried = self.blocks[["pairs", "trials"]].notna().all(axis=1)
        return sum(self.results.arrays[row].frontier is None for row in fit_tried.index[fit_tried])

    @cached_property
    def experiments(self) -> list[str]:
        return list(self.blocks["experiment"].unique())

    @cached_property
    def one_block_each(self) -> bool:
        return len(self.blocks) == len(self.systems)


def _without_verdicts(results: Results) -> Results:
    tables = {
        name: table.drop(columns=VERDICTS, errors="ignore")
        for name, table in results.tables.items()
        if name != "verdicts"
    }
    return replace(results, tables=tables)


def _of_systems(results: Results, kept: set[str], groups: Mapping[str, str]) -> Results:
    """A group that loses a member goes, and its other members stand for themselves."""
    dropped = {name for system in groups.keys() - kept for name in (system, groups[system])} - kept
    tables = {}
    for name, whole in results.tables.items():
        table = whole
        if {"system", "group"} <= set(table):
            table = table.assign(
                group=table["group"].mask(table["group"].isin(dropped), table["system"])
            )
        naming = [column for column in NAMING if column in table]
        tables[name] = table[~table[naming].isin(dropped).any(axis=1)]
    return _with_tables(results, tables)


def _of_experiment(results: Results, experiment: str) -> Results:
    """A table that pools experiments has no row of any one."""
    tables = {
        name: table[table["experiment"] == experiment] if "experiment" in table else table.iloc[:0]
        for name, table in results.tables.items()
    }
    return _with_tables(results, tables)


def _with_tables(results: Results, tables: Mapping[str, pd.DataFrame]) -> Results:
    kept = results.blocks.index.get_indexer(tables["blocks"].index)
    return replace(results, tables=tables, arrays=tuple(results.arrays[row] for row in kept))
