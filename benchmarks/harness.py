"""Timing and memory measurement shared by the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ERRSHAPE = str(Path(sys.executable).with_name("errshape"))


@dataclass(frozen=True)
class Measurement:
    """One line of the benchmark's output."""

    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None


@dataclass(frozen=True)
class Usage:
    seconds: float
    gigabytes: float
    output: str


def timed(function: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least wall time of some calls, and the last answer."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = function()
        times.append(time.perf_counter() - start)
    return min(times), answer


def run_process(*command: object, status: int = 0, **environment: str) -> Usage:
    """Wall time and peak resident memory of a command, which must end with ``status``."""
    # A child inherits its parent's peak, so a small process in between does the waiting.
    waiter = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "code = subprocess.call(sys.argv[2:]); seconds = time.perf_counter() - start;"
        "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss;"
        "open(sys.argv[1], 'w').write(f'{seconds} {peak}'); sys.exit(code)"
    )
    with tempfile.NamedTemporaryFile("r") as figures:
        done = subprocess.run(
            [sys.executable, "-c", waiter, figures.name, *map(str, command)],
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode != status:
            raise RuntimeError(f"{command} ended with {done.returncode}:\n{done.stdout}")
        seconds, peak = map(float, figures.read().split())
    return Usage(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9, done.stdout)
