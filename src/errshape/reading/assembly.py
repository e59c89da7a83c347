"""Join the parts of all inputs into one table whose labels match."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from errshape.data import (
    BLOCK_KEYS,
    UNKNOWN,
    Integers,
    Mask,
    Probabilities,
    label_order,
    listed,
    read_only,
)
from errshape.data.codes import distinct_rows, recoded
from errshape.data.spelling import NO_ANSWER, label_key
from errshape.data.trials import OWN, Answers
from errshape.errors import InputError
from errshape.reading import matching
from errshape.reading.coded import Coded, code_type
from errshape.reading.distinct import encode_sorted
from errshape.reading.options import Options
from errshape.reading.parsed_input import Origin, ParsedInput
from errshape.reading.refusals import check_classes
from errshape.reading.systems import assign_groups

TEXT_COLUMNS = ("condition", "subject", "image", "truth")


class Assembly:
    """The table of all inputs, with each row's origin, and its classes as codes of ``labels``."""

    def __init__(self, table: pd.DataFrame, origin: Integers, origins: list[Origin]) -> None:
        self.table, self.origin, self.origins = table, origin, origins
        self.probabilities: tuple[Probabilities, ...] = ()
        self.notes: list[str] = []
        self.answers: Answers = "classes"
        classes = table["truth"].cat.categories
        self.labels = classes.union(table["response"].cat.categories, sort=False)
        self.classes, self.count = len(classes), table["count"].to_numpy()
        self.truth, self.response = table["truth"].array.codes, self.codes("response")
        self.names_a_class = (self.response != UNKNOWN) & (self.response < self.classes)
        self.hits = self.trials(self.truth == self.response)

    def codes(self, role: str) -> Integers:
        return recoded(self.table[role].array, self.labels)

    @cached_property
    def cells(self) -> tuple[Integers, Integers]:
        """Each row's cell of its block's matrix, and a row of each cell. Checks need only those."""
        keys = (self.table[key].array.codes for key in BLOCK_KEYS)
        return distinct_rows(*keys, self.truth, self.response, (self.count > 0).view(np.int8))

    def trials(self, rows: Mask) -> np.ndarray:
        """The trials of each origin in these rows."""
        if len(self.origins) == 1:
            return np.array([self.count @ rows])
        return np.bincount(self.origin[rows], self.count[rows], len(self.origins)).astype(float)

    def keys(self, group: Integers, label: Integers) -> Integers:
        """A number for each pair of a group of rows, such as a block, and a label."""
        return group.astype(np.int64) * len(self.labels) + label


def assemble(parts: Sequence[ParsedInput], options: Options) -> Assembly:
    """The parts give up their columns as they are joined, to keep memory low."""
    origins = [origin for parsed in parts for origin in parsed.origins]
    firsts = np.cumsum([0, *(len(parsed.origins) for parsed in parts)]).tolist()
    kind = code_type(len(origins))
    origin = np.concatenate(
        [parsed.origin.astype(kind) + first for parsed, first in zip(parts, firsts, strict=False)]
    )

    def joined(role: str) -> Coded:
        given = [parsed.columns.pop(role, None) for parsed in parts]
        if not any(given):
            return Coded.constant("", len(origin))
        filled = zip(given, parts, strict=True)
        return Coded.joined([part or Coded.constant("", len(parsed)) for part, parsed in filled])

    def matched(role: str, column: Coded) -> Coded:
        return column.renamed(matching.common_spellings(column, role, origin, origins))

    # Names from a column match like other labels. Names from paths or options stay.
    system, fixed = joined("system"), {each.system for each in origins}
    to_system = matching.common_spellings(system, "system", origin, origins)
    system = system.renamed(lambda name: name if name in fixed else to_system(name))
    group, notes = assign_groups(system, joined("group"), options)
    condition = joined("condition").renamed(matching.condition_name)
    table = {
        "experiment": _categorical(matched("experiment", joined("experiment")), blank=True),
        "condition": _categorical(matched("condition", condition), blank=True),
        "system": _categorical(system),
        "group": _categorical(group),
        "subject": _categorical(matched("subject", joined("subject"))),
        "image": _images(joined("image")),
    }

    truth = joined("truth")
    answers = parts[0].answers or "classes"
    if answers != "text":
        check_classes(len(truth.names), "The input as a whole")
    to_class = matching.common_spellings(truth, "truth", origin, origins, options.labels)
    truth = truth.renamed(to_class)
    _check_listed(truth, options.labels, origin, origins)
    orders = [options.labels, *([to_class(name) for name in parsed.order] for parsed in parts)]
    classes = matching.class_order(truth.texts(), orders)
    table["truth"] = _categorical(truth, classes)
    if answers == "options":  # A position is one even if it is never the true answer.
        classes = list(parts[0].order)
    elif options.ordered or (options.ordered is None and any(part.ordered for part in parts)):
        # So is a step of a scale, and the distance between two others counts it.
        classes = next((list(order) for order in orders if {*classes} <= {*order}), classes)
    table["truth"] = table["truth"].set_categories(pd.Index(classes, dtype=str))

    response, distractor = joined("response"), joined("distractor")
    columns = [label for parsed in parts for label in parsed.labels]
    given = [*response.texts(), *distractor.texts(), *columns]
    to_response = matching.as_responses(given, options.labels or classes)
    for role, column in (("response", response), ("distractor", distractor)):
        column = _without_non_answers(column.renamed(to_response), table, options.labels)
        table[role] = _categorical(column, classes)

    table["count"] = np.concatenate(
        [np.ones(len(parsed)) if parsed.count is None else parsed.count for parsed in parts]
    )
    table["unweighted"] = np.repeat([p.unweighted for p in parts], [len(p) for p in parts])
    offered = joined("options")
    table["options"] = np.array([text or 0 for text in offered.texts()], np.int16)[offered.codes]
    kept = dict.fromkeys(role for p in parts for role in p.columns if role.startswith(OWN))
    table |= {role: _categorical(joined(role)) for role in kept}
    assembly = Assembly(pd.DataFrame(table, copy=False), origin, origins)
    assembly.probabilities = _probabilities(parts, assembly.table, to_response)
    assembly.notes, assembly.answers = notes, answers
    return assembly


def _categorical(
    column: Coded, first: Sequence[str] = (), *, blank: bool = False
) -> pd.Categorical:
    """In the order of ``first``, then by name. Empty text is missing unless ``blank``."""
    texts = column.texts()
    present = set(texts) if blank else set(texts) - {""}
    names = pd.Index(matching.class_order(present, [first]), dtype=str)
    recode = names.get_indexer(pd.Index(texts, dtype=str)).astype(code_type(len(names)))
    return pd.Categorical.from_codes(recode.take(column.codes), names, validate=False)


def _images(column: Coded) -> pd.Categorical:
    """Like `_categorical`, for millions of names."""
    places, names = encode_sorted(column.names)
    blanks = int(names[0].as_py() == "")
    codes = (places - blanks).astype(code_type(len(names)), copy=False).take(column.codes)
    categories = pd.Index(names[blanks:].to_pandas(), dtype=str)
    # The public constructor makes a Python string of every name, to see that they differ.
    kind = pd.CategoricalDtype._from_fastpath(categories, ordered=False)
    return pd.Categorical.from_codes(codes, dtype=kind, validate=False)


def _check_listed(
    truth: Coded, labels: Sequence[str], origin: Integers, origins: Sequence[Origin]
) -> None:
    if labels and (strays := set(truth.texts()) - set(labels)):
        first = origins[origin[truth.where(strays.__contains__).argmax()]]
        raise InputError(
            f"{first.place}: The true classes {listed(sorted(strays, key=label_order))} are not "
            f"among `labels=` ({listed(labels)}). List them, or leave their rows out with `where=`."
        )


def _without_non_answers(
    column: Coded, table: dict[str, pd.Categorical], labels: Sequence[str]
) -> Coded:
    """Make ``na`` and the like empty, except in the experiments that have such a class."""
    truth, experiment = table["truth"], table["experiment"].codes
    texts = [*column.texts(), ""]
    codes = column.codes
    for code, name in enumerate(texts[:-1]):
        if not name or label_key(name) not in NO_ANSWER or name in labels:
            continue
        if name not in truth.categories:
            texts[code] = ""
            continue
        has_class = np.zeros(int(experiment.max()) + 1, bool)
        has_class[experiment[truth.codes == truth.categories.get_loc(name)]] = True
        codes = np.where((codes == code) & ~has_class[experiment], np.int32(len(texts) - 1), codes)
    return Coded.of(codes, texts)


def _probabilities(
    parts: Sequence[ParsedInput], table: pd.DataFrame, rename: matching.Rename
) -> tuple[Probabilities, ...]:
    """One entry for each experiment and system, however many inputs hold its rows."""
    by_system: dict[tuple[str, str], list[tuple[ParsedInput, pd.DataFrame, pd.DataFrame]]] = {}
    stop = 0
    for parsed in parts:
        stop += len(parsed)
        if parsed.probabilities is None:
            continue
        labels = pd.Index([rename(label) for label in parsed.labels])
        if labels.has_duplicates:
            raise InputError(
                f"{parsed.place}: The classes {listed(labels[labels.duplicated()])} "
                "have two columns. If they differ by case, list the classes with `labels=`."
            )
        rows = table.iloc[stop - len(parsed) : stop]
        values = pd.DataFrame(parsed.probabilities, columns=labels, copy=False)
        group, example = distinct_rows(*(rows[key].array.codes for key in ("experiment", "system")))
        for number, row in enumerate(example):
            key = (rows["experiment"].iloc[row], rows["system"].iloc[row])
            by_system.setdefault(key, []).append(
                (parsed, rows[group == number], values[group == number])
            )

    entries = []
    for (experiment, system), members in sorted(by_system.items(), key=lambda item: item[0]):
        first, _, first_values = members[0]
        for parsed, _, values in members:
            if set(values.columns) != set(first_values.columns):
                raise InputError(
                    f"{first.origins[0].place} and {parsed.place} give the system "
                    f"'{system}' probabilities of different classes. Give both the same columns."
                )
        order = matching.class_order(first_values.columns, [table["truth"].cat.categories])
        rows = pd.concat([rows[list(TEXT_COLUMNS)] for _, rows, _ in members], ignore_index=True)
        entries.append(
            Probabilities(
                experiment=experiment,
                system=system,
                rows=rows.astype(object).where(rows.notna(), "").astype(str),
                labels=tuple(order),
                values=read_only(np.vstack([values[order] for _, _, values in members])),
            )
        )
    return tuple(entries)
