"""`read_trials`: every input, in one table."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from os import PathLike
from typing import Literal

import pandas as pd

from errshape.data import Trials, TrialsLike, listed
from errshape.data.roles import name_key
from errshape.data.spelling import tidy
from errshape.data.trials import Answers
from errshape.errors import InputError
from errshape.parallel import Workers
from errshape.reading.accounting import account
from errshape.reading.answers import settle_answers
from errshape.reading.assembly import assemble
from errshape.reading.batches import batches, read_batch
from errshape.reading.checks import check_trials
from errshape.reading.coded import cell_text
from errshape.reading.deriving.extraction import check_extractions
from errshape.reading.deriving.recoding import check_recoding
from errshape.reading.filters import filter_by_role
from errshape.reading.formats import FORMATS, WORKBOOK, extension
from errshape.reading.guessing.unlabelled_matrices import without_other_tables
from errshape.reading.items import common_noun, repeated_questions
from errshape.reading.key_tables import read_key
from errshape.reading.listing import RESULTS, list_inputs
from errshape.reading.logs.runs import tell_runs_apart
from errshape.reading.notes import doubts, two_truths, unequal_matrices, unshared_classes
from errshape.reading.options import (
    Codes,
    Globs,
    Options,
    parse_codes,
    parse_extractions,
    parse_filters,
    parse_globs,
    parse_labels,
    parse_offered,
    several,
)
from errshape.reading.ordering import is_ordered
from errshape.reading.own_columns import check_kept
from errshape.reading.parsed_input import Origin, ParsedInput
from errshape.reading.systems import name_systems
from errshape.reading.truth_from_images import take_truth_from_images

ROLES = "truth response system subject experiment condition image distractor count".split()  # noqa: SIM905
MOST_NOTES = 3
TABLES = (".csv", ".xlsx")

STEPS = (
    check_extractions,
    check_recoding,
    take_truth_from_images,
    tell_runs_apart,
    name_systems,
    filter_by_role,
    check_kept,
    settle_answers,
)
"""In this order, each checks all parsed inputs or changes their columns, and returns its notes."""


def read_trials(
    inputs: TrialsLike,
    *,
    truth: str | None = None,
    response: str | Iterable[str] | None = None,
    system: str | None = None,
    subject: str | None = None,
    experiment: str | None = None,
    condition: str | None = None,
    image: str | None = None,
    item: str | None = None,
    distractor: str | None = None,
    count: str | None = None,
    keep: str | Iterable[str] = (),
    options: int | str | None = None,
    answers: Answers | None = None,
    ordered: bool | None = None,
    recode: Codes = (),
    extract: str | Iterable[str] = (),
    correct: str | None = None,
    true_class: object = None,
    votes: bool = False,
    key: str | PathLike[str] | pd.DataFrame | None = None,
    where: str | Iterable[str] = (),
    name: Globs = (),
    group: Globs = (),
    labels: str | Iterable[object] | None = None,
    rows: Literal["truth", "response"] | None = None,
    trials_per_class: float | None = None,
    no_header: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    workers: Workers | None = None,
) -> Trials:
    """Read trial tables, confusion matrices and probability tables into one table of trials.

    Parameters
    ----------
    inputs
        A path to a file or a folder, a pandas, polars or Arrow table (of trials, or a matrix with
        labels), a square array or tensor, a `Confusion`, a pair ``(y_true, y_pred)`` or `Trials`;
        a list of those; or a mapping from systems' names to any of them.
    truth, response, system, subject, experiment, condition, image, distractor, count
        The column for each role, in the inputs that have it; the others are searched for the
        usual names. Empty text says that there is no such column. ``response`` also takes several
        columns or a pattern such as ``pred_*``: each is then a system, or with ``NAME=rater_*`` a
        subject of that one.
    item
        The same as ``image``, for stimuli of any kind, such as questions.
    keep
        Your own columns to keep with the trials: names, or patterns such as ``*`` for all that
        have no role. A column ``category`` is always kept.
    options
        In multiple choice, the number of options, or a column of numbers or of lists of options.
    answers
        What a response is: one of the ``classes``, a position among ``options``, free ``text``,
        or only ``marks`` of right and wrong. By default the input decides.
    ordered
        Whether the classes are steps of a scale. Their order is that of ``labels``, or of numbers.
        By default they are if the truth is an ordered categorical.
    recode
        The classes that keys and codes stand for, in responses and truths: a mapping, or
        ``f=ash,g=elm,0=``, where ``0`` is no answer. After ``response:`` or ``truth:``, on that
        side only.
    extract
        ``ROLE=COLUMN:PATTERN``, or several: a role is what a regular expression, or its group,
        finds in a column. The COLUMN ``path`` is the input's path.
    correct
        The column that says whether a response was right, which the reading must agree with.
        Without ``truth``, and with two classes, it gives the truth. Columns called ``correct`` or
        the like are used by themselves, unless this is empty text.
    true_class
        The true class of every row of the tables, as where the first option is always right.
    votes
        Whether tables have a row for each stimulus, and a column of counts for each class.
    key
        A second table with the truth or other roles. It is joined on the image, or row by row
        where neither has one.
    where
        ``COL=VALUE`` or ``COL!=VALUE``, or several: the rows to keep.
    name
        ``NAME=GLOB``, several, or a mapping: files that are one system, each a subject.
    group
        The same for systems that form a group.
    labels
        The classes in order, as a sequence or ``A,B,C``. They name the classes of a matrix
        without labels, and settle classes that differ only by case.
    rows
        What the rows of a matrix are. By default its own labels decide, else the truth.
    trials_per_class
        Trials behind each row of a matrix of proportions.
    no_header
        Whether tables in files lack a header. Their columns are then named by number, from 1.
    sheet
        The one sheet to read of each workbook, or variable of a MATLAB or JSON file.
        By default all that hold trials.
    encoding
        Of text files, where it is not found by itself.
    workers
        Threads and progress reports. Files are always read on this machine.

    Returns
    -------
    Trials
        Its ``sources`` say how each input was understood, and where its rows went.

    Raises
    ------
    InputError
        Where an input is wrong or ambiguous. The message names the place and the remedy.

    Examples
    --------
    >>> trials = read_trials({"model": (["cat", "cat", "dog"], ["cat", "dog", None])})
    >>> trials
    Trials: 3 trials, 1 systems, 1 experiments, 2 classes
    >>> trials.sources[0].unanswered
    1.0
    """
    if item is not None and image not in (None, item):
        raise InputError("`item=` and `image=` both name the stimulus. Give one of them.")
    image = image if item is None else item
    offered = parse_offered(options)
    responses = tuple(several(response))
    first = responses[0] if responses else None
    named = (truth, first, system, subject, experiment, condition, image, distractor, count)
    given = Options(
        columns={
            role: str(column)
            for role, column in zip(ROLES, named, strict=True)
            if column is not None
        },
        responses=responses,
        codes=parse_codes(recode),
        extractions=parse_extractions(extract),
        correct=None if correct is None else str(correct),
        true_class=None if true_class is None else tidy(cell_text(true_class)),
        votes=votes,
        no_header=bool(no_header),
        filters=parse_filters(where),
        names=parse_globs("name", name),
        groups=parse_globs("group", group),
        labels=parse_labels(labels),
        rows=rows,
        trials_per_class=trials_per_class,
        sheet=None if sheet is None else str(sheet),
        encoding=encoding,
        noun="image" if item is None else "item",
        keep=tuple(several(keep)),
        offered=offered,
        answers=answers,
        ordered=ordered,
    )
    return _read(
        inputs, given if key is None else replace(given, key=read_key(key, given)), workers
    )


def _read(inputs: TrialsLike, options: Options, workers: Workers | None) -> Trials:
    origins, parts = _parse(list_inputs(inputs, options), options, workers)
    origins += [options.key.origin] if options.key else []
    parts = without_other_tables(parts, options)
    _check_options(origins, parts, options)
    advice = [step(parts, options) for step in STEPS]

    filled = [parsed for parsed in parts if len(parsed)]
    assembly = assemble(filled, options)
    check_trials(assembly, options)
    notes = list(dict.fromkeys(note for parsed in parts for note in parsed.notes))
    if len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [f"There are {len(notes) - MOST_NOTES:,} more notes of this kind."]
    notes += [*unshared_classes(assembly.table), *unequal_matrices(filled)]
    notes += [*chain(*reversed(advice)), *assembly.notes]
    notes += two_truths(assembly.table, common_noun(filled))
    notes += repeated_questions(assembly.table, common_noun(filled))
    notes += doubts(assembly.table, origins, options.labels)
    return Trials(
        assembly.table,
        assembly.probabilities,
        account(assembly, origins),
        tuple(notes),
        answers=assembly.answers,
        noun=common_noun(filled),
        ordered=is_ordered(list(assembly.table["truth"].cat.categories), filled, options),
    )


def _parse(
    inputs: Sequence[Origin], options: Options, workers: Workers | None
) -> tuple[list[Origin], list[ParsedInput]]:
    """Every origin, with a workbook replaced by its sheets, and what was read from them."""
    unread = [origin for origin in inputs if not origin.layout]
    work, tasks = partial(read_batch, options=options), list(batches(unread))
    if workers is None and len(tasks) == 1:  # Starting workers takes longer than a small file.
        read = [work(tasks[0])]
    else:
        read = (workers or Workers()).local().map(work, tasks, stage="Reading")
    if parts := list(chain(*read)):
        return [part for origin in inputs for part in origin.sheets or [origin]], parts
    if unread:
        tried = (part for origin in unread for part in origin.sheets or [origin])
        first = max(tried, key=lambda o: (bool(o.advice), o.path.lower().endswith(TABLES)))
        raise InputError(f"No input holds trials. {first.path}: {first.understood}", first.advice)
    if inputs[0].understood == RESULTS:
        raise InputError(
            f"{inputs[0].path} holds errshape's results, not trials. Use `errshape report` or "
            "errshape.load on it, or name a file of trials inside it."
        )
    raise InputError(
        f"There is no file to read: {inputs[0].path} is skipped ({inputs[0].understood}), like "
        f"any others. errshape reads {FORMATS}."
    )


def _check_options(
    origins: Sequence[Origin], parts: Sequence[ParsedInput], options: Options
) -> None:
    """An option that no input bears out is a slip, and ignoring it would change the results."""
    applied = set().union(*(parsed.applied for parsed in parts))
    if options.key is not None and options.key not in applied:
        parsed = max(parts, key=lambda parsed: bool(parsed.unjoined))
        raise InputError(f"{parsed.place}: {parsed.unjoined or '`key=` needs a table of trials.'}")
    if options.votes and "votes" not in applied:
        raise InputError(
            "`votes=True` is given, but no input has a row for each stimulus and columns of whole "
            "numbers that are named as the classes."
        )
    found = set().union(*(parsed.found for parsed in parts))
    given = [*options.columns.items(), ("correct", options.correct)]
    given += [("response", column) for column in options.responses]
    named = {column: f"`{role}=`" for role, column in given if column}
    for test in options.filters:
        roles = {"system"}.union(*(parsed.columns for parsed in parts))
        if name_key(test.column) not in roles:
            named[test.column] = str(test)
    for column, source in named.items():
        if column not in found:
            parsed = max(parts, key=lambda parsed: bool(parsed.header))
            has = f"has the columns {listed(parsed.header, 40)}" if parsed.header else "is a matrix"
            raise InputError(
                f"No input has the column '{column}' of {source}. {parsed.place} {has}."
            )
    if options.rows == "response" and not any(origin.layout == "matrix" for origin in origins):
        raise InputError(
            "`rows=` is given, but no input is a matrix. In a table, name the columns with "
            "`truth=` and `response=`."
        )
    if options.sheet is not None and not any(
        f"'{options.sheet}'".casefold() in origin.understood.casefold()
        or (origin.file and extension(origin.file) in WORKBOOK)
        for origin in origins
    ):
        raise InputError(
            "`sheet=` is given, but no input is a workbook, or holds a variable of that name."
        )
