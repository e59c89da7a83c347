"""The report of a simulation: the paper's Tables 3 to 6 and Figure 4."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import partial
from typing import Any

import pandas as pd

from errshape.ratedistortion import Prior
from errshape.report.document import Item, Plot, Section, Table
from errshape.reproduce import simulation_figures as figures
from errshape.reproduce.reproduction import Reproduction
from errshape.reproduce.simulation_claims import ANOVA_TERMS, simulation_claims, word
from errshape.simulation import CostGenerator, Grid, Simulation
from errshape.simulation.grid import Run
from errshape.simulation.runs import RECOVERED_ABOVE
from errshape.simulation.tables import kept

HEADINGS = {
    "inverse_temperature": "Lambda",
    "trials_per_class": "Trials",
    "broad_weak": "Broad-weak",
    "operating_slope_error": "Operating error",
    "symmetric_recovery": "Sym. r",
    "antisymmetric_recovery": "Antisym. r",
    "F": "F",
    "p": "p",
    "q": "q",
}
REPAIRS = {
    "shift": "all errors' costs are raised until the least is 0",
    "clip": "it is set to 0",
    "none": "it stays negative",
}


def reproduce_simulation(study: Simulation) -> Reproduction:
    """Judge the claims of section 4.3 of Caglar, Mediano and Lin (2026) by a simulated ``study``.

    Returns
    -------
    Reproduction
        The paper's ``claims`` with their verdicts, and the tables behind them.

    Examples
    --------
    >>> reproduce_simulation(errshape.simulate()).save("simulation")  # doctest: +SKIP
    """
    generator, printed = study.generator, _printed_tables(study)
    notes = [
        f"{len(study.runs):,} simulated systems of {generator.classes} classes, from seed "
        f"{study.seed}. Where antisymmetry makes a cost negative, {REPAIRS[generator.repair]} "
        f"(repair '{generator.repair}'). The paper does not give its generator, and the repair "
        "decides several verdicts."
    ]
    if study.grid != Grid() or generator.classes != CostGenerator.classes:
        notes.append("This is not the paper's grid, so its counts of slices are read as shares.")
    if failed := study.tables["filters"]["failed"].sum():
        notes.append(f"The solver failed in {failed:,} runs; runs.csv gives the reasons.")
    geometry, refits = _plots(study)
    return Reproduction(
        command="simulate",
        title="Reproduction: the generative simulation",
        claims=simulation_claims(study),
        tables={"runs": study.runs, **study.tables},
        printed=printed,
        sections=[
            Section("Antisymmetry and the frontier", [*geometry, printed["table-5"]]),
            Section("Beyond accuracy", [printed["table-6"], printed["table-4"]]),
            Section(
                "Recovery", [printed["filters"], printed["table-3"], *refits, printed["fit-errors"]]
            ),
            Section("Sampled asymmetry", [printed["knees"], printed["smoothing"]]),
        ],
        run={
            "options": asdict(study.grid)
            | asdict(generator)
            | {"prior": asdict(study.prior), "seed": study.seed}
        },
        notes=notes,
    )


def reopened(stored: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> Reproduction:
    """The same, from the tables and the record that are stored."""
    options = run["options"]
    grid, generator = (
        {each.name: options[each.name] for each in fields(kind)} for kind in (Grid, CostGenerator)
    )
    tables = {name: table for name, table in stored.items() if name not in ("claims", "runs")}
    study = Simulation(
        runs=stored["runs"],
        tables=tables,
        grid=Grid(**grid),
        generator=CostGenerator(**generator),
        prior=Prior(**options["prior"]),
        seed=options["seed"],
    )
    return reproduce_simulation(study)


def _plots(study: Simulation) -> tuple[list[Item], list[Item]]:
    geometry: list[Item] = []
    refits: list[Item] = []
    if len(examples := figures.example_runs(study)):
        run = examples.loc[examples["antisymmetry"].idxmax()]
        geometry += [
            Plot(
                "figure-4a-matrices",
                partial(figures.example_matrices, study, examples),
                "One simulated system of each structure (the paper's Figure 4A)",
                f"The first replicate at antisymmetry {run.antisymmetry:g}, inverse temperature "
                f"{run.inverse_temperature:g} and {run.trials_per_class:,} trials a class.",
            ),
            Plot(
                "figure-4a-frontiers",
                partial(figures.example_frontiers, study, examples),
                "The frontiers of those systems' true costs",
                "The paper's panel is a sketch; these are computed.",
            ),
        ]
    shown = kept(study.runs)[[*Run._fields, "mean_diagonal", "true_auc", "fitted_auc"]]
    if shown["fitted_auc"].notna().any():
        geometry.append(
            Plot(
                "figure-4b",
                partial(figures.auc_against_antisymmetry, study),
                "The true frontier's area against antisymmetry (the paper's Figure 4B)",
                "Means over the runs that did not collapse. On the right, a straight line on "
                "accuracy has been removed within each slice.",
                shown,
            )
        )
        refits.append(
            Plot(
                "fitted-against-true",
                partial(figures.fitted_against_true, study),
                "The area from refitted costs against the true area",
                "A point is a run that did not collapse. Refitted costs are divided by the "
                "inverse temperature that generated the trials. On the line the two agree.",
                shown,
            )
        )
    return geometry, refits


def _printed_tables(study: Simulation) -> dict[str, Table]:
    tables = study.tables
    errors = tables["fit_errors"].drop(columns=["slope_spread", "operating_slope_spread"])
    return {
        "filters": _shown(
            tables["filters"],
            "Runs that did not collapse (kept), and those of them that were recovered (strict).",
        ),
        "table-3": _shown(
            tables["recovery"].drop(columns="p"),
            "Share of runs in which the symmetric parts of the refitted and the true costs "
            f"correlate above {RECOVERED_ABOVE} (the paper's Table 3).",
        ),
        "table-4": _shown(
            tables["residual_summary"].drop(columns="negative"),
            "Coefficients on the true signatures less what accuracy explains, over slices (the "
            "paper's Table 4). The term sink is the offset of the sink structure.",
        ),
        "table-5": _shown(
            tables["anova"][tables["anova"]["term"].isin(ANOVA_TERMS)].drop(columns="dof"),
            "Mixed-effects tests on the true signatures (the paper's Table 5).",
        ),
        "table-6": _shown(
            tables["signs"],
            "Slope on antisymmetry of the true auc less what accuracy explains, over the runs "
            "that did not collapse and under strict recovery (the paper's Table 6).",
        ),
        "fit-errors": _shown(
            errors.round(6),
            "Refits against the truth. An error is the median of fitted / true - 1, a spread is "
            "its interquartile range, and r is the median correlation of the costs' parts.",
        ),
        "smoothing": _shown(
            tables["smoothing"],
            "Mean asymmetry of the true channel, of its sampled counts, and of those counts plus "
            "one in every cell (Laplace smoothing).",
        ),
        "knees": _shown(
            tables["knees"].query("structure == 'sink'").drop(columns=["structure", "points"]),
            "Sinks: each measure's mean at the least and the largest antisymmetry, and the "
            "antisymmetry at which it levels off.",
        ),
    }


def _shown(table: pd.DataFrame, caption: str) -> Table:
    table = table.drop(columns="note", errors="ignore")
    named = {
        name: table[name].map(word) for name in ["structure", "outcome", "term"] if name in table
    }
    if "inverse_temperature" in table:
        named["inverse_temperature"] = table["inverse_temperature"].map("{:g}".format)
    headings = {name: HEADINGS.get(name, name.replace("_", " ").capitalize()) for name in table}
    return Table(table.assign(**named).rename(columns=headings), caption)
