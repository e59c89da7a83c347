"""The options that make roles: recode, extract, correct, several responses, votes and key."""

import pandas as pd
import pytest

from tests.reading.checks import cells, read, refusal, total, workbook

PAIRS = [("ash", "ash")] * 3 + [("ash", "elm"), ("elm", "elm"), ("elm", "elm"), ("elm", "ash")]
CLEAN = {("ash", "ash"): 3, ("ash", "elm"): 1, ("elm", "elm"): 2, ("elm", "ash"): 1}
KEYS = {"ash": "f", "elm": "j"}


def lines(header, row):
    return "\n".join([header, *(row(at, *pair) for at, pair in enumerate(PAIRS))]) + "\n"


LOG = lines("truth,response", lambda at, t, r: f"{t},{KEYS[r]}")
NAMED = lines("file,response", lambda at, t, r: f"v{at}_{t}_soft.wav,{r}")
MARKED = lines("choice,ok", lambda at, t, r: f"{r},{int(t == r)}")
WIDE = lines("clip,truth,pred_a,pred_b", lambda at, t, r: f"i{at},{t},{r},{t}")
VOTES = "clip,truth,ash,elm\nc1,ash,2,1\nc2,ash,1,\nc3,elm,0,2\nc4,elm,1,0\n"
ANSWERS = lines("image,response", lambda at, t, r: f"i{at},{r}")
KEY = lines("image,truth,condition", lambda at, t, r: f"i{at},{t},dim")
INSIDE = "truth=file:_([a-z]+)_"


@pytest.mark.parametrize(
    "codes", ["f=ash,j=elm", ["F=ash", "response:j=elm"], {"f": "ash", "j": "elm"}]
)
def test_keys_are_recoded(write, codes):
    assert cells(read(write(LOG), recode=codes)) == CLEAN


def test_codes_apply_to_truths_and_matrices_and_may_mean_no_answer(write):
    trials = read(write("truth,response\n1,1\n1,0\n2,2\n2,1\n"), recode="1=ash,2=elm,0=,9=")
    assert cells(trials) == dict.fromkeys([*PAIRS[2::2], ("ash", "")], 1)
    assert total(trials, "unanswered") == 1
    assert "'9'" in trials.notes[0]
    assert cells(read(write(",1,2\n1,3,1\n2,1,2\n"), recode={1: "ash", 2: "elm"})) == CLEAN


def test_one_side_is_recoded_without_chaining(write):
    trials = read(write("truth,response\n0,1\n1,2\n1,1\n"), recode="response:1=0,2=1")
    assert cells(trials) == {("0", "0"): 1, ("1", "1"): 1, ("1", "0"): 1}


def test_two_keys_may_stand_for_one_class(write):
    trials = read(write(LOG.replace("ash,f", "ash,left", 1)), recode="f=ash,left=ash,j=elm")
    assert cells(trials) == CLEAN


def test_a_class_inside_a_name_leaves_the_name_free_for_the_image(write):
    trials = read(write(NAMED.replace("file", "image")), extract="truth=image:_(ash|elm)_")
    assert cells(trials) == CLEAN
    assert trials.table["image"].nunique() == len(PAIRS)


def test_roles_come_from_the_paths_of_tables_and_matrices(write, tmp_path):
    write(ANSWERS, "logs/ash/p1_snr6.csv")
    write(ANSWERS, "logs/elm/p2_snr6.csv")
    rules = ["truth=path:logs/(\\w+)/", r"subject=path:(p\d)_", r"condition=path:snr(-?\d+)"]
    found = cells(read({"people": tmp_path / "logs"}, extract=rules), "subject", "condition")
    assert (found["p1", "6", "ash", "elm"], found["p2", "6", "elm", "elm"]) == (3, 3)
    files = [write(",ash,elm\nash,3,1\nelm,1,2\n", f"snr{level}.csv") for level in (-6, 12)]
    trials = read({"people": files}, extract=rules[2])
    assert set(trials.table["condition"]) == {"-6", "12"}


def test_a_response_that_lacks_the_pattern_is_unanswered(write):
    path = write("truth,text\nA,It is (A).\nB,(B)\nB,No idea\n")
    trials = read(path, extract=r"response=text:\((\w)\)")
    assert cells(trials) == {("A", "A"): 1, ("B", "B"): 1, ("B", ""): 1}
    assert "Line 4" in trials.notes[0]


def test_the_truth_of_two_classes_comes_from_the_marks(write):
    trials = read(write(MARKED + "choice,ok\nNA,0\n"), correct="ok")
    assert cells(trials) == CLEAN
    assert total(trials, "not_a_trial") == 2
    keyed = MARKED.replace("ash", "f").replace("elm", "j").replace(",1", ",TRUE")
    assert cells(read(write(keyed), correct="ok", recode="f=ash,j=elm")) == CLEAN


@pytest.mark.parametrize("response", ["pred_*", ["pred_a", "Pred B"]])
def test_each_column_of_responses_is_a_system(write, response):
    trials = read(write(WIDE + ",,,\n"), response=response, where="clip!=i0")
    found = cells(trials, "system")
    assert (found["pred_a", "ash", "ash"], found["pred_b", "ash", "ash"]) == (2, 3)
    assert [total(trials, fate) for fate in ("used", "filtered", "not_a_trial")] == [12, 2, 2]
    assert set(trials.table.groupby("image", observed=True).size()) == {2}


def test_columns_of_raters_are_pooled(write):
    path = write(WIDE)
    for trials in (read({"we": path}, response="pred_*"), read(path, response="we=pred_*")):
        assert trials.systems == ("we",)
        assert set(trials.table["subject"]) == {"pred_a", "pred_b"}
    assert read(path, response=["we=pred_a", "pred_b"]).systems == ("pred_b", "we")


def test_empty_cells_of_a_wide_table_are_pointed_out_and_can_be_left_out(write):
    path = write(WIDE + "i9,elm,,elm\n")
    assert "`where='response!='`" in read(path, response="pred_*").notes[0]
    assert total(read(path, response="pred_*", where="response!="), "filtered") == 1


def test_votes(write):
    trials = read(write(VOTES + "Total,,4,3\n"), votes=True, image="clip")
    assert cells(trials) == CLEAN
    assert trials.table["image"].nunique() == 4
    frame = pd.read_csv(write(VOTES)).fillna(0).rename(columns={"ash": "n_ash", "elm": "n_elm"})
    assert cells(read(frame.assign(n_all=[3, 1, 2, 1]), votes=True)) == CLEAN


def test_other_columns_of_votes_are_counted_only_where_that_is_certain(write):
    frame = pd.read_csv(write(VOTES)).fillna(0)
    assert total(read(frame.assign(unsure=[0, 2, 1, 2]), votes=True), "off_list") == 5
    assert "'age'" in refusal(frame.assign(age=[30, 41, 30, 25]), votes=True)
    assert cells(read(frame.assign(age=[30, 41, 30, 25]), votes=True, labels="ash,elm")) == CLEAN


def test_votes_take_their_truth_from_a_name_or_a_key(write):
    frame = pd.read_csv(write(VOTES))
    named = frame.assign(clip=frame["clip"] + "_" + frame["truth"].str[0]).drop(columns="truth")
    options = {"extract": "truth=clip:_(.)", "recode": "a=ash,e=elm"}
    assert cells(read(named, votes=True, **options)) == CLEAN
    key = frame[["clip", "truth"]][::-1]
    assert cells(read(frame.drop(columns="truth"), votes=True, image="clip", key=key)) == CLEAN


def test_a_key_is_joined_on_the_image_and_is_no_system(write, tmp_path):
    header, *rows = KEY.splitlines()
    key = write("\n".join([header, *rows[::-1]]), "key.csv")
    write(ANSWERS, "ann.csv")
    trials = read(tmp_path, key=key)
    assert trials.systems == ("ann",)
    assert cells(trials, "condition") == {("dim", *pair): n for pair, n in CLEAN.items()}
    assert [source.layout for source in trials.sources] == ["trials", "key"]


@pytest.mark.parametrize(("header", "red"), [("leaf\n", "red "), ("truth\n", ""), ("", "")])
def test_a_key_is_joined_row_by_row(write, header, red):
    key = write(header + "".join(f"{red}{truth}\n" for truth, _ in PAIRS), "key.csv")
    path = write(lines("leaf", lambda at, t, r: red + r))
    trials = read(path, response="leaf", key=key)
    assert cells(trials) == {(red + t, red + r): n for (t, r), n in CLEAN.items()}


def test_probabilities_take_their_truth_from_a_key(write, tmp_path):
    rows = [line.split(",") for line in KEY.splitlines()]
    path = write(
        lines("image,ash,elm", lambda at, t, r: f"i{at},{'.8,.2' if r < 'b' else '.3,.7'}")
    )
    trials = read(path, key=workbook(tmp_path / "key.xlsx", key=[["Answers"], *rows]))
    assert cells(trials) == CLEAN
    assert trials.probabilities[0].labels == ("ash", "elm")


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (LOG, {"recode": "f"}, "CODE=CLASS"),
        (LOG, {"recode": "f=ash,f=elm"}, "both 'ash' and 'elm'"),
        (LOG, {"recode": "x=ash,y=elm"}, "matches nothing"),
        (LOG, {"recode": "f=ash,j=ash"}, "merges 'f', 'j' into 'ash'"),
        (LOG, {"recode": "f=ash,j=ash,elm=ash"}, "merge the true classes 'ash', 'elm'"),
        (LOG, {"recode": "f=ash,j=elk"}, "no response is 'elm', and the responses 'elk'"),
        (LOG, {"recode": "f=ash,k=elm"}, "no response is 'elm', and the responses 'j'"),
        (NAMED, {"extract": "truth=file"}, "ROLE=COLUMN:PATTERN"),
        (NAMED, {"extract": "colour=file:x"}, "The roles are"),
        (NAMED, {"extract": "truth=file:*_(ash"}, "no regular expression"),
        (NAMED, {"extract": "truth=file:(v)(.)"}, "2 groups"),
        (NAMED, {"extract": "truth=file:-(.+)-"}, "matches no cell. Line 2, column 'file'"),
        (NAMED, {"extract": "truth=file:_(ash)_"}, "Line 6, column 'file' holds 'v4_elm_soft.wav'"),
        (NAMED, {"extract": "truth=name:_(.+)_"}, "no column 'name' for --extract"),
        (NAMED, {"extract": [INSIDE, "subject=path:sub-(.+)"]}, "matches nothing"),
        (MARKED + "oak,1\n", {"correct": "ok"}, "exactly two classes"),
        (MARKED + "ash,2\n", {"correct": "ok"}, "Line 9, column 'ok' holds '2'"),
        (MARKED, {"correct": "hit"}, "no column 'hit' for --correct"),
        (WIDE, {"response": ["pred_a", "pred_c"]}, "No input has the column 'pred_c'"),
        (WIDE, {"response": "*"}, "the column 'clip', which holds no true class"),
        (VOTES.replace("truth", "speaker"), {"votes": True}, "--extract, or from a second table"),
        (VOTES.replace("2,1", "2,1.5"), {"votes": True}, "Line 2, column 'elm' holds 1.5"),
        (VOTES + "c5,oak,1,1\n", {"votes": True}, "'oak' have no column of votes"),
        (LOG, {"votes": True}, "no input has a row for each stimulus"),
    ],
)
def test_a_wrong_option_is_refused_with_its_cause(write, table, options, cause):
    assert cause in refusal(write(table), **options)


@pytest.mark.parametrize(
    ("table", "key", "cause"),
    [
        (ANSWERS, KEY.replace("\ni", "\nx"), "None of its images ('i0'"),
        ("image,truth,response\na,x,x\nb,y,y\n", "image,condition\na,dim\n", "Line 3: The key"),
        (ANSWERS, KEY + "i0,elm,dim\n", "gives 'i0' more than one truth"),
        (ANSWERS, "truth\n" + "ash\n" * 7, "It has an image column and the key has none"),
        ("response\nash\nelm\n", "truth\nash\nelm\nash\n", "It has 2 rows and the key"),
        ("id,response\n1,a\n2,b\n", "id,truth\n2,b\n1,a\n", "give --image id"),
        (WIDE.replace("pred_a", "response"), KEY, "The key has an image column and it has none"),
    ],
)
def test_a_key_that_does_not_join_is_refused(write, table, key, cause):
    assert cause in refusal(write(table), key=write(key, "key.csv"))
