"""The paper's Figure 4, and the refits against the truth."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from errshape.ratedistortion import frontier
from errshape.report.figures.confusions import confusion_maps, heat_maps
from errshape.report.figures.geometry import frontiers
from errshape.report.figures.sheet import ABOVE, BELOW, BESIDE, Sheet, marks
from errshape.report.style import GREY, INK, Look, palette, styled
from errshape.reproduce.claims import rows_of
from errshape.reproduce.simulation_claims import word
from errshape.simulation import STRUCTURES, Simulation
from errshape.simulation.tables import SLICE, beyond_accuracy, kept

# The run that the paper's Figure 4A shows, besides the largest antisymmetry.
EXAMPLE = {"inverse_temperature": 2.0, "trials_per_class": 200}
PANEL = 0.85
GAP = 0.16
MARGIN = 0.12
OUTCOMES = {"true_auc": "True auc", "residual": "Residual auc"}

LOOKS = {name: replace(look, label=word(name)) for name, look in palette(STRUCTURES).items()}


def example_runs(study: Simulation) -> pd.DataFrame:
    """The first replicates of the slice that is nearest to the paper's example."""
    runs = rows_of(study.runs, replicate=0)
    for name, wanted in EXAMPLE.items():
        distance = np.abs(np.log(runs[name] / wanted))
        runs = runs[runs[name] == runs[name][distance.idxmin()]]
    return runs.dropna(subset="true_auc")


def example_matrices(study: Simulation, examples: pd.DataFrame) -> Figure:
    largest = rows_of(examples, antisymmetry=examples["antisymmetry"].max())["structure"]
    counts = {structure: study.draw(row).counts for row, structure in largest.items()}
    labels = next(iter(counts.values())).labels
    proportions = {structure: each.proportions for structure, each in counts.items()}
    return heat_maps(confusion_maps(proportions, labels, LOOKS)[1])


def example_frontiers(study: Simulation, examples: pd.DataFrame) -> Figure:
    least, most = examples["antisymmetry"].agg(["min", "max"])
    shown = rows_of(examples, antisymmetry=most)["structure"]
    looks = {row: LOOKS[structure] for row, structure in shown.items()}
    if least == 0 < most:
        looks = {examples["antisymmetry"].idxmin(): Look(INK, "D", "symmetric")} | looks
    curves = {row: frontier(study.draw(row).cost) for row in looks}
    return frontiers([(looks[row], each.distortion, each.rate) for row, each in curves.items()])


@styled()
def auc_against_antisymmetry(study: Simulation) -> Figure:
    """A row per inverse temperature; for each structure, auc as it is and beyond accuracy."""
    grid, runs = study.grid, kept(study.runs)
    residuals = [beyond_accuracy(members, "true_auc") for _, members in runs.groupby(SLICE)]
    runs = runs.assign(residual=pd.concat(residuals))
    sizes = [f"{trials:,} trials a class" for trials in grid.trials_per_class]
    # The structures keep their colours to themselves.
    looks = list(palette([*STRUCTURES, *sizes]).values())[len(STRUCTURES) :]
    sheet = Sheet()
    half = (sheet.width - MARGIN) / 2
    step = (half - BESIDE) / len(grid.structures)
    for row, temperature in enumerate(grid.inverse_temperatures):
        top, last = ABOVE + row * (PANEL + GAP), temperature == grid.inverse_temperatures[-1]
        beside = (sheet.width - MARGIN, top + PANEL / 2)
        sheet.text(*beside, f"λ = {temperature:g}", rotation=-90, ha="center")
        for side, (outcome, label) in enumerate(OUTCOMES.items()):
            lefts = side * half + BESIDE + step * np.arange(len(grid.structures))
            axes = [sheet.axes(left, top, step - GAP, PANEL) for left in lefts]
            axes[0].set_ylabel(label)
            for ax, structure in zip(axes, grid.structures, strict=True):
                ax.sharey(axes[0])
                panel = rows_of(runs, inverse_temperature=temperature, structure=structure)
                _draw_means(
                    ax, panel, outcome, dict(zip(grid.trials_per_class, looks, strict=True))
                )
                ax.update_datalim([(each, 0) for each in grid.antisymmetries])
                ax.tick_params(labelbottom=last, labelleft=ax is axes[0])
                ax.set(title=word(structure) * (row == 0), xlabel="Antisymmetry" * last)
    sheet.cursor = top + PANEL + BELOW
    sheet.key(looks)
    return sheet.finish()


def _draw_means(ax: Axes, runs: pd.DataFrame, outcome: str, looks: Mapping[int, Look]) -> None:
    for trials, members in runs.groupby("trials_per_class"):
        means, look = members.groupby("antisymmetry")[outcome].mean(), looks[trials]
        ax.plot(means.index, means, color=look.colour, marker=look.marker, markersize=2.2)


@styled()
def fitted_against_true(study: Simulation) -> Figure:
    """A panel per number of trials."""
    runs, sheet = kept(study.runs), Sheet()
    sizes = study.grid.trials_per_class
    axes = sheet.panels(len(sizes), 1.8)
    for ax, trials in zip(axes, sizes, strict=True):
        for structure in study.grid.structures:
            shown = rows_of(runs, trials_per_class=trials, structure=structure)
            faint = marks(LOOKS[structure])
            faint.update(markersize=2.6, alpha=0.5, markeredgewidth=0)
            ax.plot(shown["true_auc"], shown["fitted_auc"], **faint)
        ax.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
        ax.set(title=f"{trials:,} trials a class", xlabel="True auc", ylabel="Fitted auc")
        ax.update_datalim([(runs["true_auc"].max(), runs["fitted_auc"].max())])
        ax.autoscale_view()
    sheet.key(LOOKS[structure] for structure in study.grid.structures)
    return sheet.finish()
