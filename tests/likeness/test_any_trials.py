import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from errshape import Trials, profile
from errshape.likeness.measure import REASONS

ENTRY = st.tuples(
    st.sampled_from(["one", "two"]),
    st.integers(0, 1),
    st.sampled_from("abc"),
    st.sampled_from([None, "s1", "s2", "s3"]),
    st.sampled_from([None, "i1", "i2", "i3", "i4"]),
    st.sampled_from("wxyz"),
    st.sampled_from([None, *"wxyz?"]),
    st.sampled_from([1, 1, 1, 2, 30, 0.3, 2.5, 1e10]),
)
COLUMNS = ["experiment", "condition", "system", "subject", "image", "truth", "response", "count"]


@given(
    st.lists(ENTRY, min_size=2, max_size=80).filter(lambda rows: len({r[2] for r in rows}) > 1),
    st.sampled_from(["classes", "options", "text"]),
    st.booleans(),
)
def test_any_trials_give_a_value_or_a_reason(entries, answers, with_reference):
    trials = Trials(pd.DataFrame(entries, columns=COLUMNS), answers=answers)
    found = profile(trials, entries[0][2] if with_reference else None)
    table = found.table
    tested = table[table["verdict"] != "untested"]
    ends = tested[["low", "value", "high"]].to_numpy()
    assert (np.abs(ends) <= 1).all() and (np.diff(ends) >= 0).all()
    assert table.query("verdict == 'untested'")["reason"].isin(REASONS).all()
    assert "nan" not in str(found)
