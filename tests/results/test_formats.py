"""Results stored in every format so far must still load, whole, and draw.

``formats/N.zip`` is an analysis of simulated trials in format N, less its report and figures.
``1-awkward.zip`` has two-choice trials, proportions and a single class too, and no CSV files.
``python -m tests.results.store_example`` writes that of today's format. Once a format is released,
never write its file again.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errshape import asymmetry, frontier, load
from errshape.results.manifest import FORMAT, file_hashes

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture(params=range(1, FORMAT + 1))
def folder(request, tmp_path):
    return unpack(request.param, tmp_path)


def test_every_table_holds_what_its_csv_file_says(folder):
    tables = load(folder).tables
    files = list(folder.glob("*.csv"))
    assert len(files) > 15
    for file in files:
        written = pd.read_csv(file)
        table = tables[file.stem][written.columns]
        assert len(table) == len(written)
        for name, column in table.select_dtypes("number").items():
            np.testing.assert_allclose(column, written[name].astype(float), err_msg=name)


def test_arrays_belong_to_their_rows(folder):
    results = load(folder)
    for row, block in zip(results.blocks.itertuples(), results.arrays, strict=True):
        assert block.confusion.labels == block.fit.labels == ("007", "=1+1", "Bär", "None")
        assert asymmetry(block.confusion).asymmetry == pytest.approx(row.asymmetry)
        assert frontier(block.fit).auc == pytest.approx(row.auc) == block.frontier.auc


def test_the_report_is_drawn_again(folder, errshape_cli):
    assert errshape_cli("report", folder)[0] == 0
    assert "sinking" in (folder / "report.html").read_text(encoding="utf-8")


def unpack(name, folder):
    shutil.unpack_archive(FORMATS / f"{name}.zip", folder)
    return folder


@pytest.mark.parametrize("name", ["1", "1-awkward", "2"])
def test_loading_changes_nothing_that_was_stored(name, tmp_path):
    before = file_hashes(unpack(name, tmp_path))
    results = load(tmp_path)
    for file in set(tmp_path.glob("data/*.parquet")) - {tmp_path / "data" / "arrays.parquet"}:
        stored = pd.read_parquet(file)
        pd.testing.assert_frame_equal(results.tables[file.stem], stored)
    assert file_hashes(tmp_path) == before


@pytest.mark.parametrize("name", ["1", "1-awkward", "2"])
def test_an_earlier_format_has_no_profile_and_its_report_says_so(name, tmp_path, errshape_cli):
    results = load(unpack(name, tmp_path))
    assert results.format < 3 and results.profile.empty and results.sentences() == []
    assert "Results of" in str(results)
    status, printed = errshape_cli("report", tmp_path)
    assert status == 0
    assert "again" in printed and "again" in (tmp_path / "report.html").read_text(encoding="utf-8")
