import shlex

import pytest

from errshape.cli.terminal import echo
from errshape.errors import as_flags, option


@pytest.mark.parametrize(
    "value", ["", "rt", "Zone Type=a b", "it's", "`x=`", "$(ls)", 'a"\\b', "é"]
)
def test_a_value_reaches_the_shell_as_it_was(value):
    assert shlex.split(as_flags(option("where", value))) == ["--where", value]


@pytest.mark.parametrize("text", ["a=1", "`errshape report`", "--labels", "`a='\\x'`", "`a=..`"])
def test_other_text_stays(text):
    assert as_flags(text) == text


def test_the_terminal_names_flags(capsys):
    echo("Give `trials_per_class=100` or `labels=`.")
    assert capsys.readouterr().out == "Give --trials-per-class 100 or --labels.\n"
