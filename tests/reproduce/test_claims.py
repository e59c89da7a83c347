import math

import pandas as pd
import pytest

from errshape.report.document import Table
from errshape.report.latex import latex_table
from errshape.reproduce.claims import effect, near, ordering, to_the_digit
from errshape.reproduce.conclusions import outcome


def ranks(sign, q):
    return pd.Series({"rank_biserial": sign, "q": q, "mean": 1, "reference_mean": 2})


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (to_the_digit("", "1,569 ± 0.10", 1569, 0.104), "reproduced"),
        (to_the_digit("", "1,569 ± 0.10", 1569, 0.106), "not reproduced"),
        (to_the_digit("", "6.55e-5", 6.552e-5), "reproduced"),
        (to_the_digit("", "6.55e-5", 6.55e-6), "not reproduced"),
        (to_the_digit("", "1.2", -1.2), "not reproduced"),
        (to_the_digit("", "1.2", math.nan), "not tested"),
        (near("", "-0.40", -0.415, 0.02, signed=True), "reproduced"),
        (near("", "-0.40", -0.425, 0.02, signed=True), "same direction"),
        (near("", "-0.40", 0.4, 0.02, signed=True), "not reproduced"),
        (near("", "76", 70, 0.5), "not reproduced"),
        (effect("", (-8, 0.001), -7.5, 0.04), "reproduced"),
        (effect("", (-8, 0.001), -7, 0.04), "same direction"),
        (effect("", (-8, 0.001), -8, 0.06), "not reproduced"),
        (effect("", (-8, 0.001), 8, 0.001), "not reproduced"),
        (effect("", (1, 0.3), -2, 0.06), "reproduced"),
        (effect("", (1, 0.3), 1, 0.04), "not reproduced"),
        (effect("", (1, 0.3), math.nan, math.nan), "not tested"),
        (ordering("", "higher", ranks(1, 0.01)), "reproduced"),
        (ordering("", "higher", ranks(1, 0.01), level=0.001), "not reproduced"),
        (ordering("", "higher", ranks(-1, 0.01)), "not reproduced"),
        (ordering("", "no different", ranks(1, math.nan)), "not tested"),
    ],
)
def test_verdicts_follow_from_tolerances(claim, verdict):
    assert claim.verdict == verdict
    assert (claim.because("why").cause == "why") == (
        verdict in ("same direction", "not reproduced")
    )


def test_latex_keeps_text_as_text():
    frame = pd.DataFrame({"a_b": [r"\input{x} $1 & #~^", "[x]*--\n"], "n": [-0.5, math.nan]})
    lines = latex_table(Table(frame, "} 100%")).splitlines()
    assert r"\caption{\} 100\%}" in lines
    assert lines[lines.index(r"\toprule") - 1 : lines.index(r"\bottomrule")] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"a\_b & n \\",
        r"\midrule",
        r"\textbackslash{}input\{x\} \$1 \& \#\textasciitilde{}\textasciicircum{} & $-$0.500 \\",
        r"{[}x{]}{*}-{}-\textbackslash{}n & \textendash{} \\",
    ]


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["reproduced", "not tested"], "Holds"),
        (["reproduced", "same direction"], "Holds in direction, not in size"),
        (["reproduced", "not reproduced"], "Holds in part"),
        (["not reproduced", "not tested"], "Does not hold"),
        (["not tested"], "Not tested"),
    ],
)
def test_a_conclusion_holds_as_far_as_its_claims_do(verdicts, expected):
    assert outcome(pd.Series(verdicts)) == expected
