"""The command line. A command is a function in the module of its name; it imports lazily."""

import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from errshape.cli.analyze import analyze
from errshape.cli.benchmark import benchmark
from errshape.cli.classify import classify
from errshape.cli.demo import demo
from errshape.cli.diff import diff
from errshape.cli.fetch import fetch
from errshape.cli.inspect import inspect
from errshape.cli.perturb import perturb
from errshape.cli.plan import plan
from errshape.cli.reading import RefusalError
from errshape.cli.report import report
from errshape.cli.reproduce import reproduce
from errshape.cli.simulate import simulate
from errshape.cli.terminal import errors, plain, say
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
    analyze,
    diff,
    inspect,
    demo,
    report,
    benchmark,
    plan,
    classify,
    perturb,
    reproduce,
    simulate,
    fetch,
]
for position, command in enumerate(COMMANDS):
    app.command(command, sort_key=position)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. The exit status is 2 when the input or the call is wrong."""
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except RefusalError as error:
        say(f"errshape: {error}", style="red", to=errors)
        say("By the file's own column names or marks, this reads it:", to=errors)
        command = error.command(sys.argv[1:] if arguments is None else arguments)
        errors.print(plain(f"  {command}", "bold"), soft_wrap=True)
        sys.exit(2)
    except (ErrshapeError, CycloptsError) as error:
        say(f"errshape: {error}", style="red", to=errors)
        sys.exit(2)
