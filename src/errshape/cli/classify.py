"""``errshape classify``: run a network on a folder of images."""

from pathlib import Path
from typing import Literal

from errshape.cli.perturb import name_unreadable, parsed_levels
from errshape.cli.reading import Repeated
from errshape.cli.terminal import echo, show_table, working
from errshape.errors import InputError


def classify_command(
    model: str,
    images: Path,
    /,
    *,
    out: Path,
    experiment: str | None = None,
    condition: str | None = None,
    system: str | None = None,
    subject: str | None = None,
    classes: Path | None = None,
    pool: Literal["mean", "sum", "max"] = "mean",
    prompt: Repeated = (),
    decoder: bool = False,
    normalise: Literal["imagenet", "none"] | None = None,
    size: int | None = None,
    perturb: str | None = None,
    levels: str | None = None,
    stimulus_size: int | None = None,
    seed: int = 0,
    retina: bool = False,
    crop: float = 1.0,
    batch_size: int = 16,
    device: str | None = None,
    jobs: int | None = None,
) -> None:
    """Run a network on a folder of images, and write trials that analyze reads.

    Parameters
    ----------
    model
        A timm name such as resnet50.a1_in1k, a Hugging Face repository, a local folder, or
        MODULE:FUNCTION for your own code.
    images
        A folder with a subfolder of images for each class.
    out
        The CSV file of decisions and probabilities. The choices made are recorded beside it.
    experiment
        The experiment's name in the human trials, such as edge.
    condition
        The condition's name in the human trials, where they have several.
    system
        The network's name in the results; MODEL by default.
    subject
        A name for this run, where several (training seeds, say) make one system.
    classes
        A JSON file with the outputs of each class, or a class for each output. Not needed for
        the 16 classes, WordNet ids, or the model's own labels.
    pool
        How the probabilities of one class's outputs are combined.
    prompt
        For a zero-shot model: a sentence with {} for the class. Repeatable.
    decoder
        Answer by a cross-validated decoder of the features, as a model without a head does.
    normalise
        How your own code wants its input: as ImageNet models do, or from 0 to 1.
    size
        Side in pixels of the model's input; its own by default, or 224 for your own code.
    perturb
        A perturbation whose levels become the conditions; see errshape perturb --help.
    levels
        Its levels, as 0,0.1,0.35; the published ones by default.
    stimulus_size
        Side in pixels of the square to which images are brought before they are perturbed;
        224 by default.
    seed
        Seed of the perturbation's noise.
    retina
        Sample each image as a retina does.
    crop
        The share of each side of the image to keep.
    batch_size
        Images in one pass of the network.
    device
        A torch device; a GPU where there is one.
    jobs
        Number of threads; every core by default.
    """
    from errshape import networks
    from errshape.networks.predictions import check_destination, choices_file

    perturbation = None
    if perturb is not None:
        side = 224 if stimulus_size is None else stimulus_size
        perturbation = networks.Perturbation(perturb, parsed_levels(levels), size=side, seed=seed)
    elif levels is not None or stimulus_size is not None:
        raise InputError("--levels and --stimulus-size belong to a perturbation: add --perturb.")
    check_destination(out)
    with working(jobs) as workers:
        predictions = networks.classify(
            model,
            images,
            classes=classes,
            pool=pool,
            prompt=prompt,
            decoder=decoder,
            normalise=normalise,
            size=size,
            perturbation=perturbation,
            retina=retina,
            system=system,
            subject=subject,
            experiment=experiment,
            condition=condition,
            crop=crop,
            batch_size=batch_size,
            device=device,
            workers=workers,
        )
    predictions.save(out)
    choices = predictions.choices
    read = "Answers of a cross-validated decoder"
    if "class_map" in choices:
        read = f"Classes: {choices['class_map']}; pooled by {pool}"
    echo(f"{model} on {choices['device']}. {read}.")
    show_table(predictions.summary())
    name_unreadable(predictions.unreadable)
    echo(f"Trials: {out}\nChoices: {choices_file(out)}")
