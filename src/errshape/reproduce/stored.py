"""A reproduction, from the tables and the record that its folder holds."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from errshape.reproduce import gen, modelzoo, simulation
from errshape.reproduce.reproduction import Reproduction

REOPEN: dict[str, Callable[[Mapping[str, pd.DataFrame], Mapping[str, Any]], Reproduction]] = {
    "reproduce gen": gen.gen_report,
    "reproduce modelzoo": modelzoo.modelzoo_report,
    "simulate": simulation.reopened,
}
"""By the command that wrote the folder."""
