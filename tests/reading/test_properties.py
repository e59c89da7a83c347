import contextlib
import gzip
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errshape.data.formula_guard import guard_formula, remove_guard
from errshape.data.margins import TOTALS
from errshape.data.roles import name_key
from errshape.data.spelling import label_key, tidy
from errshape.errors import InputError
from tests.reading.checks import cells, read, workbook
from tests.reading.test_matrices import LABELLED, UNLABELLED
from tests.reading.test_tables import PLAIN

AWKWARD = [
    "None",
    "true",
    "007",
    "1",
    "-6",
    "=A1",
    "@x",
    "'q",
    "a,b",
    'say "x"',
    "猫",
]
LABEL = st.sampled_from(AWKWARD) | st.text("abAB 12.;|ßé€_-", min_size=1, max_size=6).map(tidy)
CLASSES = st.lists(
    LABEL.filter(lambda label: name_key(label) not in {*TOTALS, ""}),
    min_size=2,
    max_size=6,
    unique_by=label_key,
)


@st.composite
def tables(draw):
    classes = draw(CLASSES)
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    truth = rng.permutation(classes * draw(st.integers(1, 12)))
    columns = {
        "system": rng.choice(["humans", "net 1"], len(truth)),
        "condition": rng.choice(["0.5", "10", "grey"], len(truth)),
        "truth": truth,
        # A file without any hit is refused.
        "response": [truth[0], *rng.choice([*classes, ""], len(truth) - 1)],
    }
    return pd.DataFrame(columns, dtype=str)


@st.composite
def matrices(draw):
    classes = draw(CLASSES)
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    counts = rng.poisson(draw(st.sampled_from([0.5, 3, 2000])), (len(classes), len(classes)))
    return pd.DataFrame(counts + np.eye(len(classes), dtype=int), classes, classes)


def as_text(frame, **options):
    def guard(cell):
        return guard_formula(cell) if isinstance(cell, str) else cell

    return frame.map(guard).rename(index=guard, columns=guard).to_csv(**options)


def saved(frame, folder, kind, index):
    path = folder / f"t.{kind.split()[0]}"
    if kind == "xlsx":
        frame = frame.reset_index(names="") if index else frame
        workbook(path, Sheet=[list(frame), *frame.to_numpy(object).tolist()])
    elif kind == "parquet":
        frame.to_parquet(path, index=index)
    elif kind == "json":
        (frame.reset_index(names="truth") if index else frame).to_json(path, orient="records")
    elif kind == "csv.gz":
        path.write_bytes(gzip.compress(as_text(frame, index=index).encode()))
    else:
        separator, encoding = {
            "csv": (",", "utf-8"),
            "csv with semicolons": (";", "utf-8-sig"),
            "tsv": ("\t", "utf-16"),
        }[kind]
        path.write_bytes(as_text(frame, sep=separator, index=index).encode(encoding))
    return path


FORMATS = ["csv", "csv with semicolons", "tsv", "csv.gz", "xlsx", "parquet", "json"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@pytest.mark.parametrize("kind", FORMATS)
@settings(max_examples=20)
@given(frame=tables())
def test_a_table_survives_every_format(folder, kind, frame):
    trials = read(saved(frame, folder, kind, index=False))
    assert cells(trials, "system", "condition") == Counter(frame.itertuples(index=False))


@pytest.mark.parametrize("kind", FORMATS)
@settings(max_examples=20)
@given(frame=matrices())
def test_a_matrix_survives_every_format(folder, kind, frame):
    trials = read(saved(frame, folder, kind, index=True), rows="truth")
    assert cells(trials) == {cell: count for cell, count in frame.stack().items() if count}
    assert list(trials.table["truth"].cat.categories) == list(frame.index)


@given(frame=tables() | matrices(), seed=st.integers(0, 99))
def test_shuffling_rows_and_columns_changes_nothing(folder, frame, seed):
    index = "truth" not in frame
    shuffled = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed + 1)
    before, after = (
        read(saved(one, folder, "csv", index), rows="truth") for one in (frame, shuffled)
    )
    assert cells(before, "system", "condition") == cells(after, "system", "condition")


@st.composite
def damaged(draw):
    data = draw(st.sampled_from([PLAIN, *LABELLED.values(), *UNLABELLED.values()])).encode()
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(data)))
        insert = draw(st.binary(max_size=2) | st.text('",;\n\r 0-.%', max_size=3).map(str.encode))
        data = data[:at] + insert + data[at + draw(st.integers(0, 12)) :]
    return data


@settings(max_examples=150)
@given(data=st.binary(max_size=200) | damaged(), kind=st.sampled_from(["csv"] * 4 + ["json"]))
def test_arbitrary_bytes_give_a_result_or_a_refusal(folder, data, kind):
    path = folder / f"bytes.{kind}"
    path.write_bytes(data)
    try:
        assert len(read(path).table)
    except InputError as error:
        assert path.name in str(error)


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "csv.gz"])
def test_damaged_binary_files_give_a_result_or_a_refusal(folder, kind):
    frame = pd.DataFrame({"truth": list("abab"), "response": list("aabb")})
    path = saved(frame, folder, kind, index=False)
    whole, rng, results = path.read_bytes(), np.random.default_rng(0), 0
    for at in rng.integers(0, len(whole), 40):
        path.write_bytes(whole[:at] + rng.bytes(2) + whole[at + 2 :])
        with contextlib.suppress(InputError):
            results += bool(read(path))
    assert results < 40


@given(st.text())
def test_the_formula_guard_is_undone_exactly(text):
    assert remove_guard(guard_formula(text)) == text
