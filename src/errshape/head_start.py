"""Starting a worker process before the inputs are read, where it will have enough to do."""

import os
from itertools import islice
from pathlib import Path

from errshape.parallel import Workers

MANY_FILES = 32
"""More files hold many blocks, as a rule."""


def start_for(inputs: object, workers: Workers) -> None:
    """The worker then imports while this process does, and is up when the first tasks are."""
    given = inputs if isinstance(inputs, list) else [inputs]
    paths = [each for each in given if isinstance(each, str | os.PathLike)]
    inside = (file for path in filter(os.path.isdir, paths) for file in Path(path).rglob("*"))
    if len(paths) + len(list(islice(inside, MANY_FILES))) > MANY_FILES:
        workers.expect("errshape.study.pipeline", start=True)
