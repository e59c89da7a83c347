"""The paper's appendix A3 and Figure 5, and the public leaderboard, on the model zoo's data."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from errshape.data import split_blocks
from errshape.parallel import Workers
from errshape.report.document import Paragraph, Plot, Section, Table
from errshape.report.style import palette
from errshape.report.wording import fixed
from errshape.reproduce.claims import claims_table, rows_of
from errshape.reproduce.group_figure import READING, groups_against_people
from errshape.reproduce.modelzoo_claims import (
    FAMILIES,
    FAMILY,
    MODELS,
    leaderboard_claims,
    model_of,
    modelzoo_claims,
)
from errshape.reproduce.people_and_networks import (
    HUMANS,
    MEASURES,
    NETWORKS,
    Folder,
    against_humans,
    check_systems,
    pooled_as,
    printed_tests,
    read_folder,
    record,
)
from errshape.reproduce.reproduction import Reproduction
from errshape.study.block_measures import block_table
from errshape.study.leaderboard import COLUMNS, leaderboard

OTHER = "not in the paper"


def reproduce_modelzoo(
    data: Folder | None = None, *, workers: Workers | None = None
) -> Reproduction:
    """Rerun appendix A3 of Caglar, Mediano and Lin (2026) for the models that a folder holds.

    Other models in the folder are tested one by one, and stay out of the paper's families.

    Parameters
    ----------
    data, workers
        The ``raw-data`` folder of model-vs-human (Geirhos et al. 2021), and the cores to use. By
        default `fetch` provides a folder with 8 of the paper's 15 models.

    Returns
    -------
    Reproduction
        The paper's ``claims`` with their verdicts, and the tables behind them.

    Examples
    --------
    >>> reproduce_modelzoo().save("zoo")  # doctest: +SKIP
    """
    workers = workers or Workers()
    folder, trials = read_folder("modelzoo", data, workers)
    models = {system: model_of(system) for system in trials.systems}
    check_systems("model zoo", folder, trials, bool(MODELS.keys() & models.values()))
    groups = {system: FAMILY.get(model, OTHER) for system, model in models.items()}
    groups[HUMANS] = HUMANS

    blocks = block_table(split_blocks(trials), workers)
    blocks["group"] = blocks["system"].map(groups)
    ordered, papers = _in_order(blocks)
    tables = {
        "blocks": blocks,
        "pooled_tests": against_humans(pooled_as(NETWORKS, papers)),
        "family_tests": against_humans(papers),
        "model_tests": against_humans(ordered, by="system"),
        "leaderboard": leaderboard(trials, HUMANS),
    }
    claims = {
        "Appendix A3": modelzoo_claims(papers, tables),
        "Public leaderboard": leaderboard_claims(tables["leaderboard"]),
    }
    absent = [label for model, label in MODELS.items() if model not in models.values()]
    note = f"The folder holds {len(MODELS) - len(absent)} of the paper's {len(MODELS)} models."
    run = record(folder, trials) | {
        "notes": [f"{note} Absent: {', '.join(absent)}." if absent else note]
    }
    return replace(
        modelzoo_report({"claims": claims_table(claims.items()), **tables}, run), inputs=[folder]
    )


def _in_order(blocks: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The blocks by family, and those of the paper's own models."""
    order = [HUMANS, *FAMILIES, OTHER]
    ordered = blocks.sort_values("group", key=lambda names: names.map(order.index), kind="stable")
    return ordered, ordered[ordered["group"] != OTHER]


def modelzoo_report(stored: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> Reproduction:
    """The report, from the tables and the record that are stored."""
    tables = {name: table for name, table in stored.items() if name != "claims"}
    ordered, papers = _in_order(tables["blocks"])
    labels = {system: MODELS.get(model_of(system), system) for system in ordered["system"].unique()}
    printed = {
        "models": _models(ordered, tables["model_tests"], labels),
        "family-tests": printed_tests(
            tables["family_tests"], {}, "Each family less the humans, over all of their blocks."
        ),
        "leaderboard": _leaderboard(tables["leaderboard"], labels),
    }
    return Reproduction(
        command="reproduce modelzoo",
        title="Reproduction: people and newer networks in the model zoo",
        claims=stored["claims"],
        tables=tables,
        printed=printed,
        sections=[
            _section(papers, tables, printed),
            Section("Leaderboard", [printed["leaderboard"]]),
        ],
        run=run,
        notes=run["notes"],
    )


def _models(blocks: pd.DataFrame, tests: pd.DataFrame, labels: Mapping[str, str]) -> Table:
    members = blocks.groupby("system", sort=False)
    shown = members[["mean_diagonal", "asymmetry", "pairs"]].mean()
    shown = shown.rename(columns=MEASURES | {"pairs": "Pairs"})
    shown.insert(0, "Blocks", members.size())
    shown.insert(0, "System", shown.index.map(labels))
    shown["q"] = rows_of(tests, measure="asymmetry").set_index("group")["q"]
    caption = "Means over blocks, and the rank-sum test of asymmetry against the humans'."
    return Table(shown.reset_index(drop=True), caption)


def _leaderboard(board: pd.DataFrame, labels: Mapping[str, str]) -> Table:
    shown = board[COLUMNS].map(fixed, decimals=3)
    shown.insert(0, "system", board["system"].map(labels))
    return Table(
        shown.rename(columns=lambda name: name.replace("_", " ").capitalize()),
        "The columns of the model-vs-human leaderboard (Geirhos et al. 2021), over the conditions "
        "that it counts, and shape bias. The accuracy difference is squared. The humans' row "
        "compares them with one another.",
    )


def _section(
    blocks: pd.DataFrame, tables: Mapping[str, pd.DataFrame], printed: Mapping[str, Table]
) -> Section:
    looks = palette([HUMANS, *FAMILIES, NETWORKS], HUMANS)
    top = partial(
        groups_against_people,
        pooled_as(NETWORKS, blocks),
        tables["pooled_tests"],
        looks,
        ["breadth", "asymmetry"],
    )
    bottom = partial(
        groups_against_people, blocks, tables["family_tests"], looks, ["asymmetry", "mean_diagonal"]
    )
    return Section(
        "Asymmetry",
        [
            printed["models"],
            Plot("figure-5-top", top, "The paper's models together (its Figure 5, top)", READING),
            Plot("figure-5-bottom", bottom, "By family (the paper's Figure 5, bottom)", READING),
            printed["family-tests"],
            Paragraph(
                "These are the paper's tests. A block of people holds several times the trials of "
                "a network's, and fewer trials alone raise asymmetry and lower breadth. errshape "
                "analyze compares at equal trial counts. A block without errors has no asymmetry."
            ),
        ],
    )
