"""Every public function says what it takes and returns, has an example and is fully typed."""

import inspect
import re
from collections import defaultdict
from importlib import import_module

import pytest

import errshape
from benchmarks.functions import COMMANDS, FUNCTIONS
from errshape.cli import app
from errshape.ratedistortion.channel import Problem
from tests.reference_data import ROOT

PACKAGES = ["datasets", "networks", "reproduce", "signatures", "stats"]
MODULES = [errshape, *(import_module(f"errshape.{package}") for package in PACKAGES)]
NAMES = {name: module for module in reversed(MODULES) for name in module.__all__}
OF_A_TOPIC = {"_answers", "_items", "_methods"}
"""Every topic of the report names its functions after the fields of `Topic` that they fill."""


def public(name):
    try:
        return getattr(NAMES[name], name)
    except errshape.ErrshapeError as missing_extra:
        pytest.skip(str(missing_extra))


def faults_of(function):
    """What a reader of help(function) would miss."""
    text, signature = inspect.getdoc(function) or "", inspect.signature(function)
    if not re.search(r"^Returns\n-+\n.+\n    \S", text, re.MULTILINE):
        yield "has no section Returns, with a type and its meaning indented below"
    if not re.search(r"^Examples\n-+\n", text, re.MULTILINE):
        yield "has no section Examples"
    described = text.partition("\nExamples\n")[0]
    listed = ", ".join(re.findall(r"^[\w*, ]+(?=\n    \S)", described, re.MULTILINE))
    explained = {*re.findall(r"\w+", listed), *re.findall(r"`(\w+)=?`", described)}
    if missing := [name for name in signature.parameters if name not in explained]:
        yield f"does not explain {', '.join(missing)}"
    # The source is read, since aliases such as NumPy's ArrayLike hold Any inside.
    heading = inspect.getsource(function).partition('"""')[0]
    if re.search(r"\bAny\b", heading):
        yield "is typed with Any"
    for module, name in re.findall(r"(errshape[\w.]*)\.(\w+)", str(signature.return_annotation)):
        home = import_module("errshape.networks") if ".networks" in module else errshape
        if name not in home.__all__:
            yield f"returns a {name}, which {home.__name__} does not export"


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_is_documented(name):
    value = public(name)
    if inspect.isfunction(value):
        assert list(faults_of(value)) == []
    elif inspect.isclass(value):
        assert vars(value)["__doc__"] and not value.__doc__.startswith(f"{name}(")


def test_the_reference_has_every_public_name():
    pages = "".join(page.read_text() for page in (ROOT / "docs" / "reference").glob("*.md"))
    shown = re.findall(r"^::: [\w.]+\.(\w+)$", pages, re.MULTILINE)
    missing = set(NAMES) - {*shown, *PACKAGES, "__version__"}
    assert not missing, "Add a line '::: errshape.NAME' to a page in docs/reference/."


def test_no_two_functions_share_a_name():
    """A private helper's name need only be its own within its package."""
    homes = defaultdict(set)
    for path in (ROOT / "src" / "errshape").rglob("*.py"):
        package = path.relative_to(ROOT / "src" / "errshape").parent.parts[:1]
        for name in set(re.findall(r"^def (\w+)", path.read_text(), re.MULTILINE)) - OF_A_TOPIC:
            homes[name, package if name.startswith("_") else None].add(path)
    assert len(homes) > 100
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_faults_are_found():
    def careless(trials, seed: "Any") -> Problem:  # noqa: F821
        """Do something with ``trials``."""

    assert list(faults_of(careless)) == [
        "has no section Returns, with a type and its meaning indented below",
        "has no section Examples",
        "does not explain seed",
        "is typed with Any",
        "returns a Problem, which errshape does not export",
    ]


def test_every_public_function_is_timed():
    # By the name's form, so that this holds without the extras that some need for their import.
    functions = {
        f"{module.__name__}.{name}".removeprefix("errshape.")
        for name, module in NAMES.items()
        if re.fullmatch("[a-z][a-z0-9_]*", name) and name not in PACKAGES
    }
    assert functions == set(FUNCTIONS)


def test_every_command_is_timed():
    assert {name for name in app if not name.startswith("-")} == set(COMMANDS)
