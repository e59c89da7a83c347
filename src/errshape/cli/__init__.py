"""The command line. The command NAME is `NAME_command` in the module NAME; it imports lazily."""

import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from errshape.cli.analyze import analyze_command
from errshape.cli.benchmark import benchmark_command
from errshape.cli.classify import classify_command
from errshape.cli.demo import demo_command
from errshape.cli.diff import diff_command
from errshape.cli.fetch import fetch_command
from errshape.cli.inspect import inspect_command
from errshape.cli.perturb import perturb_command
from errshape.cli.plan import plan_command
from errshape.cli.reading import RefusalError
from errshape.cli.report import report_command
from errshape.cli.reproduce import reproduce_command
from errshape.cli.simulate import simulate_command
from errshape.cli.terminal import echo, errors, printable
from errshape.errors import ErrshapeError
from errshape.version import __version__

app = App(
    name="errshape",
    help="How people, animals and classifiers differ in the shape of their errors.",
    help_format="plaintext",
    version=__version__,
    default_parameter=Parameter(negative=(), show_default=True),
    result_action="return_value",
)
COMMANDS: list[Callable[..., None]] = [
    analyze_command,
    diff_command,
    inspect_command,
    demo_command,
    report_command,
    benchmark_command,
    plan_command,
    classify_command,
    perturb_command,
    reproduce_command,
    simulate_command,
    fetch_command,
]
for position, command in enumerate(COMMANDS):
    app.command(command, name=command.__name__.removesuffix("_command"), sort_key=position)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. The exit status is 2 when the input or the call is wrong."""
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except RefusalError as error:
        echo(f"errshape: {error}", style="red", to=errors)
        echo("By the file's own column names or marks, this reads it:", to=errors)
        command = error.command(sys.argv[1:] if arguments is None else arguments)
        errors.print(printable(f"  {command}", "bold"), soft_wrap=True)
        sys.exit(2)
    except (ErrshapeError, CycloptsError) as error:
        echo(f"errshape: {error}", style="red", to=errors)
        sys.exit(2)
