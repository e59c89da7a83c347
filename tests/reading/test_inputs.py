import hashlib
import json

import pandas as pd
import pytest

from errshape.parallel import Workers
from errshape.reading import batches
from errshape.reading.geirhos import image_name
from tests.reading.checks import cells, read, refusal, total, workbook

ONE = "truth,response\na,a\nb,a\nb,b\na,a\n"
TWO = "truth,response\nb,b\na,b\na,a\nb,b\n"
GEIRHOS = "subj,session,trial,rt,object_response,category,condition,imagename\n"


def systems(inputs, **options):
    return read(inputs, **options).systems


def test_each_file_is_a_system_named_by_the_shortest_end_of_its_path(write, tmp_path):
    write(ONE, "x/a/preds.csv"), write(TWO, "x/b/preds.csv"), write(ONE + "a,b\n", "vgg.1.csv")
    write(ONE, "t.csv"), write(TWO, "t.tsv")
    trials = read(tmp_path)
    assert trials.systems == ("a/preds", "b/preds", "t.csv", "t.tsv", "vgg.1")
    assert "`name=" in trials.notes[0]


def test_names_from_paths_never_merge(write):
    assert len(systems([write(ONE, "x/Net.csv"), write(TWO, "y/net.csv")])) == 2
    named = write("system,truth,response\nnet,a,a\nnet,b,b\n", "all.csv")
    assert len(systems([write(ONE, "x/net.csv"), named])) == 2


def test_name_pools_files_as_subjects(write, tmp_path):
    write(ONE, "people/p1.csv"), write(TWO, "people/p2.csv"), write(ONE, "net.csv")
    write("subject,truth,response\nown,a,a\n", "people/p3.csv")
    for name in ("humans=people/*", "humans=p?.csv", {"humans": ["p1*", "p[23]*"]}):
        table = read(tmp_path, name=name).table
        assert set(table["system"]) == {"humans", "net"}
        assert set(table["subject"].dropna()) == {"p1", "p2", "own"}
    assert "matches no file" in refusal(tmp_path, name="humans=q*")
    assert "both 'x' and 'y'" in refusal(tmp_path, name=["x=p*", "y=p1*"])


def test_a_mapping_names_systems(write):
    path = write(ONE)
    trials = read({"x": path, "y": path, 3: [(["a", "b"], ["a", "a"])] * 2})
    assert trials.systems == ("3", "x", "y")
    assert trials.table["subject"].nunique() == 2
    assert "several systems" in refusal({"x": write("system,truth,response\np,a,a\nq,b,b\n")})


def test_groups(write):
    rows = "".join(f"{name},a,a\n{name},b,a\n" for name in ("net1", "net2", "humans"))
    path = write("system,truth,response\n" + rows)
    table = read(path, group="nets=net*").table
    assert dict(zip(table["system"], table["group"], strict=True)) == {
        "net1": "nets",
        "net2": "nets",
        "humans": "humans",
    }
    assert "'humans', 'net1', 'net2'" in refusal(path, group="nets=vgg*")
    assert "both" in refusal(path, group={"x": "net*", "y": "*1"})


def test_a_group_column_groups_systems_but_does_not_split_one(write):
    path = write("group,model,truth,response\ng,x,a,a\ng,y,b,b\nh,z,b,a\n")
    assert list(read(path).table["group"]) == ["g", "g", "h"]
    pooled = read(path, system="")
    assert set(pooled.table["group"]) == {"trials"}
    assert "`system='group'`" in pooled.notes[0]
    assert systems(path, system="group") == ("g", "h")


def test_files_with_different_columns_in_one_call(write):
    people = write("task,corrAns,key\ntest,a,a\nwarm-up,b,a\ntest,b,b\n", "people.csv")
    inputs = [people, write("y_true,y_pred\na,b\nb,b\n", "net.csv"), write(",a,b\na,2,1\nb,0,3\n")]
    trials = read(inputs, truth="corrAns", response="key", where="task=test")
    assert [source.used for source in trials.sources] == [2, 2, 6]
    assert "does not apply" in trials.sources[1].understood


def test_a_file_met_twice_counts_once(write, tmp_path):
    first = write(ONE, "a/t.csv")
    write(ONE, "b/t.csv")
    trials = read([tmp_path, first])
    assert [source.layout for source in trials.sources] == ["trials", "duplicate", "duplicate"]
    assert (len(trials.table), total(trials, "duplicate")) == (4, 8)
    assert {source.sha256 for source in trials.sources} == {
        hashlib.sha256(ONE.encode()).hexdigest()
    }
    assert "same bytes" in read([first, write(ONE, "copy.csv")]).notes[-1]


def test_what_a_folder_holds_besides_trials_is_listed(write, tmp_path):
    write(ONE, "t.csv")
    others = [".hidden.csv", "~$t.xlsx", ".git/t2.csv", "out/trials.csv", "t.pkl"]
    for name in others:
        write(TWO, name)
    write(json.dumps({"errshape_format": 1}), "out/run.json")
    write("We ran 12 people, in 2 rooms.\nAsk in room 4.\n", "README.txt")
    write("image,corrAns\n1.png,a\n2.png,b\n", "conditions.csv")
    write('{"seed": 1}', "settings.json"), write("", "empty.csv")
    (tmp_path / "loop").symlink_to(tmp_path)
    for number in range(20):
        write(b"\x89PNG", f"stimuli/{number}.png")

    trials = read(tmp_path)
    assert len(trials.table) == 4
    skipped = {s.path.rpartition("/")[2]: s.understood for s in trials.sources if not s.rows}
    assert len(skipped) == 11
    assert "results" in skipped["out"]
    assert "20 files" in skipped["stimuli"]
    assert "`response=`" in skipped["conditions.csv"]
    assert "holds errshape's results" in refusal(tmp_path / "out")
    assert systems(tmp_path / "out/trials.csv") == ("trials",)


def test_a_damaged_file_in_a_folder_is_not_passed_over(write, tmp_path):
    write(ONE, "a.csv"), write(ONE + "a,b,c\n", "b.csv"), write(ONE + "b,b\n", "c.csv")
    assert "b.csv: Line 6" in refusal(tmp_path)


def test_nothing_to_read(write, tmp_path):
    assert "empty" in refusal(tmp_path)
    assert "no such file" in refusal(tmp_path / "t.csv")
    assert "no input" in refusal([])
    write("x", "a.png")
    assert "errshape reads CSV" in refusal(tmp_path)
    write("item,key\na,a\n", "t.csv")
    assert "'item', 'key'" in refusal(tmp_path)


def test_sheets(tmp_path, write):
    one, two = ([line.split(",") for line in text.splitlines()] for text in (ONE, TWO))
    path = workbook(tmp_path / "book.xlsx", Notes=[["Run in May"]], people=one, net=two, Empty=[])
    trials = read(path)
    assert trials.systems == ("net", "people")
    assert [s.layout for s in trials.sources] == ["skipped", "trials", "trials", "skipped"]
    assert "sheet 'people'" in trials.sources[1].understood
    assert systems([path, write(ONE)]) == ("book/net", "book/people", "trials")
    assert total(read([path, path]), "duplicate") == 8
    assert cells(read(path, sheet="NET")) == cells(read(write(TWO)))
    assert "'Notes', 'people', 'net'" in refusal(path, sheet="other")
    assert "--sheet" in refusal(write(ONE), sheet="net")


def test_geirhos_files_need_no_options(write, tmp_path):
    person = "subject-01,1,1,0.8,na,oven,0,0001_edg_s01_0_oven_00_oven10.png\n"
    person += "subject-01,1,2,0.8,oven,cat,0,0002_edg_s01_0_cat_10_n02124075_29.png\n"
    network = "net_a,1,1,NaN,oven,oven,NaN,oven10.png\nnet_a,1,2,NaN,cat,cat,NaN,n02124075_29.png\n"
    write(GEIRHOS + person, "edge-experiment_subject-01_session_1.csv")
    write(GEIRHOS.replace("session", "Session") + network, "edge_net-a_session-1.csv")
    assert set(cells(read(tmp_path), "experiment", "condition", "system", "image")) == {
        ("edge", "0", "humans", "oven/oven10.png", "oven", ""),
        ("edge", "0", "humans", "cat/n02124075_29.png", "cat", "oven"),
        ("edge", "0", "net_a", "oven/oven10.png", "oven", "oven"),
        ("edge", "0", "net_a", "cat/n02124075_29.png", "cat", "cat"),
    }
    assert systems(tmp_path, where="system!=humans") == ("net_a",)
    assert systems(tmp_path, system="subj") == ("net_a", "subject-01")
    assert read(tmp_path, subject="subj", image="imagename").table.equals(read(tmp_path).table)
    assert image_name("x_n1_2.png", "cat") == "cat/2.png"


ODD_FILES = [
    ONE,
    ONE.rstrip(),
    ONE + "\n\n",
    ONE + ",\n",
    ONE + "Total,\n",
    ONE + "End of data\n",
    ONE + ONE,
    ONE + "a\n",
    ONE + '"a","b"\n',
    ONE.replace("\n", "\n(name),(name)\n", 1),
    "truth,response\n",
    ONE + "ä,a\nä,ä\n",
    (ONE + "ä,a\nä,ä\n").encode("cp1252"),
]


@pytest.mark.parametrize("odd", ODD_FILES)
@pytest.mark.parametrize("place", [0, 1, 2])
def test_files_read_together_give_what_they_give_alone(write, tmp_path, monkeypatch, odd, place):
    for number in range(3):
        write(odd if number == place else TWO + "a,b\n" * number, f"{number}.csv")
    together = read(tmp_path, where="response!=b", workers=Workers(jobs=2))
    monkeypatch.setattr(batches, "SMALL_BYTES", 0)
    alone = read(tmp_path, where="response!=b")
    pd.testing.assert_frame_equal(together.table, alone.table)
    assert (together.sources, together.notes) == (alone.sources, alone.notes)


def test_plain_files_of_one_shape_are_parsed_once(write, tmp_path, monkeypatch):
    monkeypatch.delattr(batches, "read_origin")
    write(ONE, "1.csv"), write(TWO, "2.csv")
    assert systems(tmp_path) == ("1", "2")


INFO = "id,age,score\n1,23,4\n2,31,5\n3,28,9\n"


@pytest.mark.parametrize("real", [ONE, ",a,b\n a,5,1\nb,2,7\n", "a,b\n5,1\n2,7\n", "5 1\n2 7\n"])
def test_a_square_table_of_something_else_in_a_folder_is_no_system(write, tmp_path, real):
    write(real, "net.csv"), write(INFO, "info.csv")
    trials = read(tmp_path)
    assert trials.systems == ("net",)
    assert "info.csv" in trials.notes[0]


def test_a_square_table_is_a_matrix_if_its_labels_are_classes_and_else_refused_when_named(write):
    trials, matrix, info = (
        write(ONE, "t.csv"),
        write("a,b\n1,5\n6,3\n", "m.csv"),
        write(INFO, "i.csv"),
    )
    assert systems([trials, matrix]) == ("m", "t")
    assert "label both its rows and its columns" in refusal([trials, info])
    assert systems([trials, info], rows="truth") == ("i", "t")


def test_what_a_shell_names_along_with_the_trials_is_skipped(write, tmp_path):
    write(ONE, "trials.csv"), write('{"model": "x"}', "trials.choices")
    write('{"errshape_format": 1}', "out/run.json")
    trials = read(sorted(tmp_path.iterdir()))
    assert [source.layout for source in trials.sources] == ["skipped", "skipped", "trials"]


def test_systems_without_a_class_in_common_are_pointed_out(write):
    paths = [write(ONE, "people.csv"), write("5 1\n2 7\n", "bare.txt")]
    assert "('0', '1') are those of no other system" in read(paths).notes[0]
    assert not any("no other system" in note for note in read(paths, labels="a,b").notes)


def test_bare_matrices_of_different_sizes_are_pointed_out(write):
    paths = [write("5 1\n2 7\n", "small.txt"), write("5 1 0\n2 7 1\n0 1 9\n", "large.txt")]
    assert "the first 2 are taken to be the same" in read(paths).notes[0]
