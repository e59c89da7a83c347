"""The paper's main analysis: Tables 1 and 2 and Figures 2 and 3, on the GEN data."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from errshape.data import Trials, split_blocks
from errshape.parallel import Workers
from errshape.reading import read_trials
from errshape.reading.geirhos import SUMMED, TWO_RESPONSES
from errshape.report.document import Item, Paragraph, Plot, Section, Table
from errshape.report.figures.geometry import breadth_against_strength, signatures_against_asymmetry
from errshape.report.style import palette
from errshape.report.wording import UNDEFINED, fixed, number
from errshape.reproduce.claims import row_of
from errshape.reproduce.gen_claims import (
    BASELINE,
    BASELINES,
    DISTORTION_TRAINED,
    GROUPS,
    OUTCOMES,
    TABLE_1,
    gen_claims,
)
from errshape.reproduce.group_figure import READING, groups_against_people
from errshape.reproduce.people_and_networks import (
    HUMANS,
    MEASURES,
    NETWORKS,
    Folder,
    against_humans,
    check_systems,
    mean_and_error,
    pooled_as,
    printed_tests,
    read_folder,
    record,
)
from errshape.reproduce.reproduction import Reproduction
from errshape.stats import spearman_by_group
from errshape.study.block_measures import block_table
from errshape.study.paper_tests import SIGNATURES, all_regressions, with_frontiers

POOLED = "pooled"
PAPERS_BLOCKS = 1650
WITHOUT = "-without-pooled"
JUDGED = ["computed", "verdict"]


def reproduce_gen(data: Folder | None = None, *, workers: Workers | None = None) -> Reproduction:
    """Rerun sections 4.1 and 4.2 of Caglar, Mediano and Lin (2026).

    The paper's figures count, for each distortion-trained network and experiment, one more block
    that pools all conditions. Every table is given with and without those blocks, as its column
    ``with_pooled`` says; the claims are judged with them.

    The baseline networks have two response columns. The paper's figures come from
    ``object_response``. The claims' columns that end in ``_summed`` are from the other.

    Parameters
    ----------
    data, workers
        The ``raw-data`` folder of Geirhos et al. (2018), by default from `fetch`; the cores to use.

    Returns
    -------
    Reproduction
        The paper's ``claims`` with their verdicts, and the tables behind them.

    Examples
    --------
    >>> reproduce_gen().save("gen")  # doctest: +SKIP
    """
    workers = workers or Workers()
    folder, trials = read_folder("gen", data, workers)
    groups = {name: _group(name) for name in trials.systems if _group(name) in GROUPS}
    check_systems("GEN", folder, trials, len(groups) > 1)
    blocks = _measured(trials, groups, workers)

    unpooled = blocks[blocks["condition"] != POOLED]
    tables, others = _statistics(blocks), _statistics(unpooled)
    claims = gen_claims(blocks, tables).join(
        gen_claims(unpooled, others)[JUDGED].add_suffix("_without_pooled")
    )
    notes = [
        f"{len(blocks):,} blocks, of which {len(blocks) - len(unpooled):,} pool all conditions of "
        "one distortion-trained network and experiment. The paper does not mention such blocks, "
        "but its counts and means come out only with them, so its claims are judged with them."
    ]
    extra = {}
    if TWO_RESPONSES in trials.notes:
        baselines = {name: name for name in BASELINES}
        again = _measured(read_trials(folder, response=SUMMED, workers=workers), baselines, workers)
        summed = pd.concat([blocks[~blocks["group"].isin(BASELINES)], again], ignore_index=True)
        statistics = _statistics(summed)
        claims = claims.join(gen_claims(summed, statistics)[JUDGED].add_suffix("_summed"))
        changed = (claims["verdict"] != claims["verdict_summed"]).sum()
        notes.append(
            "The baseline networks' responses are those of 'object_response', which gives the "
            f"paper's numbers. The data's authors used '{SUMMED}'; with that, {changed} of "
            f"{len(claims)} verdicts change."
        )
        extra["summed_tests"] = statistics["pooled_tests"]
    if len(blocks) != PAPERS_BLOCKS:
        notes.append(f"The paper has {PAPERS_BLOCKS:,} blocks, so these are not its whole data.")
    if absent := [label for name, label in GROUPS.items() if name not in groups.values()]:
        notes.append(f"Absent from the folder: {', '.join(absent)}.")
    if strangers := [name for name in trials.systems if name not in groups]:
        notes.append(f"Not in the paper, and left out: {', '.join(strangers)}.")
    stacked = {
        name: pd.concat(
            [table.assign(with_pooled=True), others[name].assign(with_pooled=False)],
            ignore_index=True,
        )
        for name, table in tables.items()
    }
    stored = {"claims": claims, "blocks": blocks} | stacked | extra
    return replace(gen_report(stored, record(folder, trials) | {"notes": notes}), inputs=[folder])


def gen_report(stored: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> Reproduction:
    """The report, from the tables and the record that are stored."""
    claims, blocks = stored["claims"], stored["blocks"]
    tables, others = (
        {
            name: rows[rows["with_pooled"] == pooled]
            for name, rows in stored.items()
            if "with_pooled" in rows
        }
        for pooled in (True, False)
    )
    printed, rest = _printed(tables), _printed(others, " Without the pooled blocks.")
    unpooled = _items(blocks[blocks["condition"] != POOLED], others, rest, WITHOUT)
    sections = [
        Section("As in the paper", _items(blocks, tables, printed, "")),
        Section("Without the pooled blocks", [*_changed(claims, "without_pooled"), *unpooled]),
    ]
    if "verdict_summed" in claims:
        items = _changed(claims, "summed")
        if "summed_tests" in stored:
            table = _table_1(stored["summed_tests"])
            items.append(replace(table, caption=f"{table.caption} With {SUMMED}."))
        sections.append(Section("With the summed responses", items))
    return Reproduction(
        command="reproduce gen",
        title="Reproduction: people and networks on the GEN data",
        claims=claims,
        tables={name: table for name, table in stored.items() if name != "claims"},
        printed=printed | {name + WITHOUT: table for name, table in rest.items()},
        sections=sections,
        run=run,
        notes=run["notes"],
    )


def _group(system: str) -> str:
    return DISTORTION_TRAINED if system.startswith("sixteen") else system


def _measured(trials: Trials, groups: Mapping[str, str], workers: Workers) -> pd.DataFrame:
    """The blocks table of the paper's systems, pooled blocks included."""
    blocks = [block for block in split_blocks(trials) if block.system in groups]
    trained = [name for name, group in groups.items() if group == DISTORTION_TRAINED]
    if trained:
        rows = trials.table[trials.table["system"].isin(trained)]
        cells = rows.groupby(
            ["experiment", "system", "truth", "response"], observed=True, dropna=False
        )
        blocks += split_blocks(Trials(cells["count"].sum().reset_index().assign(condition=POOLED)))
    blocks = [replace(block, group=groups[block.system]) for block in blocks]
    return block_table(blocks, workers)


def _statistics(blocks: pd.DataFrame) -> dict[str, pd.DataFrame]:
    blocks = blocks.sort_values("group", key=lambda names: names.map(list(GROUPS).index))
    baseline = blocks[blocks["group"].isin([HUMANS, *BASELINES])]
    pooled = [pooled_as(NETWORKS, blocks), pooled_as(BASELINE, baseline)]
    fitted, members = with_frontiers(blocks), blocks.groupby("group", sort=False)
    counts = pd.DataFrame({"blocks": members.size()}).assign(
        kept=fitted.groupby("group").size(),
        percent_collapsed=100 * members["collapsed"].mean().astype(float),
    )
    return {
        "groups": counts.fillna({"kept": 0}).astype({"kept": int}).reset_index(),
        "pooled_tests": pd.concat(map(against_humans, pooled), ignore_index=True),
        "group_tests": against_humans(blocks),
        "correlations": spearman_by_group(fitted, SIGNATURES),
        "regressions": all_regressions(fitted, HUMANS),
    }


def _printed(tables: Mapping[str, pd.DataFrame], remark: str = "") -> dict[str, Table]:
    printed = {
        "table-1": _table_1(tables["pooled_tests"]),
        "group-tests": printed_tests(
            tables["group_tests"], GROUPS, "Each group less the humans, over all of their blocks."
        ),
        "table-2a": _table_2a(tables["groups"], tables["correlations"]),
        "table-2b": _slopes(
            tables["regressions"].query("model == 'demeaned' and term == 'difference'"),
            "Each group's slope on asymmetry less the humans' (the paper's Table 2B).",
        ),
        "accuracy-controlled": _slopes(
            tables["regressions"].query("model == 'accuracy_controlled' and term == 'slope'"),
            "Each group's slope on asymmetry, within conditions and at equal accuracy.",
        ),
    }
    return {name: Table(table.frame, table.caption + remark) for name, table in printed.items()}


def _table_1(tests: pd.DataFrame) -> Table:
    tests = tests.set_index(["measure", "group"])
    rows = [
        {
            "Measure": MEASURES[measure] + ", baseline" * (group == BASELINE),
            "Blocks": f"{test.n:,} / {test.reference_n:,}",
            "Networks": mean_and_error(test["mean"], test.se),
            "Humans": mean_and_error(test.reference_mean, test.reference_se),
            "Rank-sum p": f"{test.p:.2e}",
        }
        for (measure, group), test in tests.loc[
            [key for key in TABLE_1 if key in tests.index]
        ].iterrows()
    ]
    return Table(pd.DataFrame(rows), "Mean and standard error over blocks (the paper's Table 1).")


def _table_2a(groups: pd.DataFrame, correlations: pd.DataFrame) -> Table:
    shown = {
        "Group": groups["group"].map(GROUPS),
        "Blocks": groups["kept"],
        "Collapsed": groups["percent_collapsed"].map("{:.2f}%".format),
    }
    for outcome, word in OUTCOMES.items():
        found = (row_of(correlations, outcome=outcome, group=name) for name in groups["group"])
        shown[word] = [fixed(row["rho"]) for row in found]
    caption = "Spearman correlation of asymmetry with each signature (the paper's Table 2A)."
    return Table(pd.DataFrame(shown), caption)


def _slopes(fits: pd.DataFrame, caption: str) -> Table:
    names = fits["group"].unique()
    shown = {"Group": [GROUPS[name] for name in names]}
    for outcome, word in OUTCOMES.items():
        found = (row_of(fits, outcome=outcome, group=name) for name in names)
        shown[word] = [
            UNDEFINED if pd.isna(row.p) else f"{fixed(row.estimate)} (p = {number(row.p, 2)})"
            for row in found
        ]
    return Table(pd.DataFrame(shown), f"{caption} Curvature is log10(1 + kappa).")


def _changed(claims: pd.DataFrame, variant: str) -> list[Item]:
    changed = claims[claims["verdict"] != claims[f"verdict_{variant}"]]
    headings = {
        "claim": "Claim",
        "published": "Published",
        "computed": "As in the paper",
        f"computed_{variant}": "Here",
        f"verdict_{variant}": "Verdict here",
    }
    shown = changed[list(headings)].rename(columns=headings)
    return [Table(shown, "Claims whose verdict changes.")] if len(shown) else []


def _items(
    blocks: pd.DataFrame,
    tables: Mapping[str, pd.DataFrame],
    printed: Mapping[str, Table],
    suffix: str,
) -> list[Item]:
    looks = palette(GROUPS, HUMANS)
    looks = {name: replace(look, label=GROUPS[name]) for name, look in looks.items()}
    measures = ["asymmetry", "mean_diagonal"]
    return [
        printed["table-1"],
        Plot(
            f"figure-2-top{suffix}",
            partial(breadth_against_strength, blocks, looks),
            "Breadth and strength (the paper's Figure 2, top)",
            "The table above tests all networks together against the humans.",
        ),
        Plot(
            f"figure-2-bottom{suffix}",
            partial(groups_against_people, blocks, tables["group_tests"], looks, measures),
            "Asymmetry and accuracy by group (the paper's Figure 2, bottom)",
            READING,
        ),
        printed["group-tests"],
        Paragraph(
            "These are the paper's tests. They take blocks as independent, although groups "
            "saw different conditions with different numbers of trials. errshape analyze "
            "compares on shared conditions at equal trial counts."
        ),
        Plot(
            f"figure-3{suffix}",
            partial(signatures_against_asymmetry, blocks, looks),
            "The frontier's signatures against asymmetry (the paper's Figure 3)",
            "A point is a block that did not collapse, and a line is a group's linear trend.",
        ),
        *(printed[name] for name in ["table-2a", "table-2b", "accuracy-controlled"]),
    ]
