"""``errshape perturb``: save perturbed images, to show to people."""

from collections.abc import Mapping
from pathlib import Path

from errshape.cli.terminal import echo, errors, working
from errshape.errors import InputError


def perturb_command(
    name: str,
    images: Path,
    /,
    *,
    out: Path,
    levels: str | None = None,
    stimulus_size: int = 224,
    seed: int = 0,
    experiment: str | None = None,
    jobs: int | None = None,
) -> None:
    """Save perturbed images to show to people: the pixels that classify --perturb shows a network.

    Parameters
    ----------
    name
        contrast, uniform-noise, salt-and-pepper, low-pass, high-pass, phase-scrambling,
        power-equalisation or rotation.
    images
        A folder with a subfolder of images for each class.
    out
        A new folder. It gets a subfolder for each level, and stimuli.csv, which lists the files.
    levels
        As 0,0.1,0.35; those of Geirhos et al. (2018) by default.
    stimulus_size
        Side in pixels of the square to which images are brought first.
    seed
        Seed of the noise.
    experiment
        The experiment's name in stimuli.csv; NAME by default.
    jobs
        Number of threads; every core by default.
    """
    from errshape.networks import Perturbation, save_perturbed

    perturbation = Perturbation(name, parsed_levels(levels), size=stimulus_size, seed=seed)
    with working(jobs) as workers:
        table, unreadable = save_perturbed(
            images, out, perturbation, experiment=experiment, workers=workers
        )
    name_unreadable(unreadable)
    echo(f"{len(table):,} images in the conditions {', '.join(perturbation.conditions)}: {out}")


def parsed_levels(levels: str | None) -> list[float] | None:
    try:
        return None if levels is None else [float(level) for level in levels.split(",")]
    except ValueError as error:
        raise InputError(f"--levels takes numbers such as 0,0.1,0.35, not '{levels}'.") from error


def name_unreadable(unreadable: Mapping[str, str]) -> None:
    for path, reason in unreadable.items():
        echo(f"Left out {path}: {reason}.", style="yellow", to=errors)
