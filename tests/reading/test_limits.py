import gzip
import pickle

import numpy as np
import pandas as pd
import pytest

from errshape.reading import formats, opening, refusals
from tests.reading.checks import read, refusal, workbook

IDS = pd.DataFrame({"truth": range(6000), "response": 0})


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_no_pickle_is_loaded(tmp_path, write):
    trap = Trap(tmp_path / "sprung")
    np.save(tmp_path / "m.npy", np.array([[trap, 1], [1, 1]], object), allow_pickle=True)
    assert "never loaded" in refusal(tmp_path / "m.npy")
    for name in ("m.pkl", "n.npy"):
        assert "never loaded" in refusal(write(pickle.dumps(trap), name))
    assert not trap.path.exists()


def test_ids_are_no_classes(write):
    for given in (IDS, write(IDS.to_csv()), [IDS[:3000], IDS[3000:]]):
        assert "over 5,000 classes" in refusal(given)
    assert "over 5,000 classes" in refusal(write("0," * 6000 + "0\n" + "0," * 6000 + "1\n"))
    assert "over 5,000 classes" in refusal(np.broadcast_to(1, (10**5, 10**5)))


def test_ids_are_refused_from_the_start_of_a_large_file(write, monkeypatch):
    monkeypatch.setattr(opening, "PREVIEW_BYTES", 60_000)
    packed = gzip.compress(IDS.to_csv(index=False).encode() * 20)
    assert "over 5,000 classes" in refusal(write(packed[:-100], "cut.csv.gz"))


def test_the_unpacked_size_is_limited(tmp_path, write, monkeypatch):
    monkeypatch.setattr(refusals, "MAX_BYTES", 20_000)
    monkeypatch.setattr(opening, "PREVIEW_BYTES", 1000)
    monkeypatch.setattr(formats, "MAX_BYTES", 20_000)
    frame = pd.DataFrame({"truth": ["a", "b"] * 5000, "response": "a"})
    frame.to_csv(tmp_path / "t.csv.gz", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    workbook(tmp_path / "t.xlsx", Sheet=[list(frame), *frame[:400].to_numpy().tolist()])
    for path in tmp_path.iterdir():
        assert path.stat().st_size < 20_000
        assert "unpacked" in refusal(path)


def test_a_file_over_4_gb_is_not_opened(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(4 * 10**9 + 1)
    assert "over 4 GB" in refusal(tmp_path / "t.csv")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.npy", "t.nc", "t.json", "t.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(write, name):
    assert name in refusal(write("truth,response\na,a\n", name))


def test_a_binary_file(write):
    assert "errshape reads CSV" in refusal(write(bytes(range(256)), "t.bin"))


@pytest.mark.parametrize("distinct", [3, 400, 10**6])
def test_names_are_coded_alike_by_sorting_and_by_hashing(write, monkeypatch, distinct):
    images = np.random.default_rng(0).integers(distinct, size=600)
    path = write("image,truth,response\n" + "".join(f"i{n},{n % 2},{n % 3 % 2}\n" for n in images))
    hashed = read(path).table
    monkeypatch.setattr("errshape.reading.distinct.MOST_HASHED", 20)
    monkeypatch.setattr("errshape.reading.formats.text.BLOCK_BYTES", 256)
    assert read(path).table.equals(hashed)
    assert hashed["image"].tolist() == [f"i{n}" for n in images]
