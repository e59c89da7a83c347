"""The paper's Figure 4, and the refits against the truth."""

from dataclasses import replace

import numpy as np
import pandas as pd

from errshape.ratedistortion import frontier
from errshape.report.figures.confusions import confusion_maps
from errshape.report.figures.geometry import cloud, frontiers
from errshape.report.figures.heat import heat_maps
from errshape.report.figures.panels import AnyFigure, legend, members, panels
from errshape.report.style import GREY, INK, Look, palette
from errshape.reproduce.claims import rows_of
from errshape.reproduce.simulation_claims import word
from errshape.simulation import STRUCTURES, Simulation
from errshape.simulation.tables import SLICE, beyond_accuracy, kept

# The run that the paper's Figure 4A shows, besides the largest antisymmetry.
EXAMPLE = {"inverse_temperature": 2.0, "trials_per_class": 200}
OUTCOMES = {"true_auc": "True auc", "residual": "Residual auc"}

LOOKS = {name: replace(look, label=word(name)) for name, look in palette(STRUCTURES).items()}


def example_runs(study: Simulation) -> pd.DataFrame:
    """The first replicates of the slice that is nearest to the paper's example."""
    runs = rows_of(study.runs, replicate=0)
    for name, wanted in EXAMPLE.items():
        distance = np.abs(np.log(runs[name] / wanted))
        runs = runs[runs[name] == runs[name][distance.idxmin()]]
    return runs.dropna(subset="true_auc")


def example_matrices(study: Simulation, examples: pd.DataFrame, figure: AnyFigure) -> float:
    largest = rows_of(examples, antisymmetry=examples["antisymmetry"].max())["structure"]
    counts = {structure: study.draw(row).counts for row, structure in largest.items()}
    labels = next(iter(counts.values())).labels
    proportions = {word(structure): each.proportions for structure, each in counts.items()}
    return heat_maps(confusion_maps(proportions, labels)[1:], figure)


def example_frontiers(study: Simulation, examples: pd.DataFrame, figure: AnyFigure) -> float:
    least, most = examples["antisymmetry"].agg(["min", "max"])
    shown = rows_of(examples, antisymmetry=most)["structure"]
    looks = {row: LOOKS[structure] for row, structure in shown.items()}
    if least == 0 < most:
        looks = {examples["antisymmetry"].idxmin(): Look(INK, "D", "symmetric")} | looks
    curves = {look: frontier(study.draw(row).cost) for row, look in looks.items()}
    return frontiers([(look, each.distortion, each.rate) for look, each in curves.items()], figure)


def auc_against_antisymmetry(study: Simulation, figure: AnyFigure) -> float:
    """A row per inverse temperature; for each structure, auc as it is and beyond accuracy."""
    grid, runs = study.grid, kept(study.runs)
    residuals = [beyond_accuracy(each, "true_auc") for _, each in runs.groupby(SLICE)]
    runs = runs.assign(residual=pd.concat(residuals))
    sizes = {trials: f"{trials:,} trials a class" for trials in grid.trials_per_class}
    # The structures keep their colours to themselves.
    looks = palette([*STRUCTURES, *sizes.values()])
    columns = [(outcome, structure) for outcome in OUTCOMES for structure in grid.structures]
    axes, rows = panels(figure, len(grid.inverse_temperatures) * len(columns), len(columns))
    for index, ax in enumerate(axes):
        row, column = divmod(index, len(columns))
        temperature, (outcome, structure) = grid.inverse_temperatures[row], columns[column]
        first, last = axes[index - column % len(grid.structures)], row == rows - 1
        ax.sharey(first)
        panel = rows_of(runs, inverse_temperature=temperature, structure=structure)
        for trials, each in panel.groupby("trials_per_class"):
            means = each.groupby("antisymmetry")[outcome].mean()
            ax.plot(means.index, means, **looks[sizes[trials]].curve(0.5, 1.1))
        ax.update_datalim([(each, 0) for each in grid.antisymmetries])
        ax.tick_params(labelbottom=last, labelleft=ax is first)
        ax.set(title=word(structure) * (row == 0), xlabel="Antisymmetry" * last)
        first.set_ylabel(
            f"λ = {temperature:g}\n" * (first is axes[index - column]) + OUTCOMES[outcome]
        )
    return 0.45 + rows + legend(figure, (looks[size] for size in sizes.values()))


def fitted_against_true(study: Simulation, figure: AnyFigure) -> float:
    """A panel per number of trials."""
    runs, sizes = kept(study.runs), study.grid.trials_per_class
    axes, rows = panels(figure, len(sizes))
    for ax, trials in zip(axes, sizes, strict=True):
        for look, shown in members(rows_of(runs, trials_per_class=trials), LOOKS, "structure"):
            ax.plot(shown["true_auc"], shown["fitted_auc"], **cloud(look, len(runs)))
        ax.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
        ax.set(title=f"{trials:,} trials a class", xlabel="True auc", ylabel="Fitted auc")
        ax.update_datalim([(runs["true_auc"].max(), runs["fitted_auc"].max())])
        ax.autoscale_view()
    return 2.4 * rows + legend(figure, (LOOKS[structure] for structure in study.grid.structures))
