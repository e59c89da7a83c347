"""``python -m benchmarks [NAME...]``: run benchmarks, and print each figure beside its target."""

import importlib
import platform
import subprocess
import sys
from collections.abc import Iterable, Iterator

from benchmarks.harness import Measurement
from errshape import Workers, __version__

NAMES = [
    "solver",
    "choice",
    "analysis",
    "functions",
    "page",
    "scale",
    "workers",
    "growth",
    "reading",
    "diff",
    "many_models",
    "large_designs",
    "signatures",
    "reproduce",
    "classify",
    "benchmark",
]


def verdict(found: Measurement) -> str:
    if found.at_most is not None:
        target, met = f"at most {found.at_most:g}", found.value <= found.at_most
    elif found.at_least is not None:
        target, met = f"at least {found.at_least:g}", found.value >= found.at_least
    else:
        return ""
    return f"{target}: {'met' if met else 'MISSED'}"


def run_one(name: str) -> None:
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"\n## {name}\n")
    for line in module.markdown() if name == "functions" else beside_targets(module.run()):
        print(line, flush=True)


def beside_targets(measurements: Iterable[Measurement]) -> Iterator[str]:
    yield "| measure | value | target |\n|---|---|---|"
    for found in measurements:
        value = f"{found.value:,.0f}" if found.value >= 100 else f"{found.value:.3g}"
        yield f"| {found.name} | {value} {found.unit} | {verdict(found)} |"


if __name__ == "__main__":
    chosen = sys.argv[1:] or NAMES
    if unknown := set(chosen) - set(NAMES):
        sys.exit(f"No benchmark is called {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    if len(chosen) == 1:
        run_one(chosen[0])
    else:
        print(
            f"errshape {__version__}, Python {platform.python_version()}, {Workers().threads} cores"
        )
        # A process each, so that one's imports and thread settings cannot touch the next.
        runs = [subprocess.run([sys.executable, "-u", "-m", "benchmarks", name]) for name in chosen]
        sys.exit(max(run.returncode for run in runs))
