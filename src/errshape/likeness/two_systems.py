"""The coded trials of a public function that compares one system with a reference."""

from errshape.data import TrialsLike
from errshape.data.bins import binned
from errshape.data.spelling import find_name
from errshape.errors import InputError
from errshape.inputs import as_trials, select, side_by_side
from errshape.likeness.coded import Coded


def coded_pair(
    trials: TrialsLike,
    reference: TrialsLike | None,
    system: str | None,
    **chosen: str | float | None,
) -> tuple[Coded, str, str]:
    """The trials, the system and the reference, which is a name in them or a second input.

    Without a reference, it is the system itself. ``chosen`` names an experiment or a condition.
    """
    if not isinstance(reference, str | None):
        trials, system, reference = side_by_side(trials, reference, system), "system", "reference"
    read = as_trials(trials, by_position=True)
    if "experiment" in chosen:
        read = select(read, "experiment", chosen["experiment"])
    read = binned(read)
    if chosen.get("condition") is not None:
        read = select(read, "condition", chosen["condition"])
    coded = Coded.of(read)
    if not coded.experiments:
        raise InputError("There are no trials.")
    other = None if reference is None else find_name(reference, coded.systems, "system")
    system = find_name(system, [name for name in coded.systems if name != other], "system")
    return coded, system, system if other is None else other
