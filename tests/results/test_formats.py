"""Results stored in every format so far must still load, whole, and draw.

``formats/N.zip`` is an analysis of simulated trials in format N, less its report and figures.
Never write one again: a new format gets a new file.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errshape import asymmetry, frontier, load
from errshape.results.manifest import FORMAT


@pytest.fixture(params=range(1, FORMAT + 1))
def folder(request, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "formats" / f"{request.param}.zip", tmp_path)
    return tmp_path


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
