import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest

from errshape.data import Confusion, split_blocks
from tests.reading.checks import cells, read, refusal, total, workbook

CLASSES = ["ant", "bee", "cow"]
COUNTS = np.array([[14, 4, 0], [7, 11, 2], [1, 5, 19]])
FRAME = pd.DataFrame(COUNTS, CLASSES, CLASSES)
PLAIN = ",ant,bee,cow\nant,14,4,0\nbee,7,11,2\ncow,1,5,19\n"
BODY = PLAIN.partition("\n")[2]
TURNED = "ant,14,7,1\nbee,4,11,5\ncow,0,2,19\n"


def expected(labels=CLASSES, counts=COUNTS):
    return {(labels[i], labels[j]): counts[i, j] for i, j in np.argwhere(counts)}


def indented(body, first=""):
    return first + "".join(f",{line}\n" for line in body.splitlines())


LABELLED = {
    "plain": PLAIN,
    "shuffled": ",cow,ant,bee\nbee,2,7,11\nant,0,14,4\ncow,19,1,5\n",
    "case and spaces": ", ANT ,Bee,cow \nant,14, 4,0\nbee,7,11,2\n cow,1,5,19\n",
    "labels last": FRAME.reset_index(names="true").iloc[:, ::-1].to_csv(index=False),
    "blank for zero": PLAIN.replace(",0\n", ",\n"),
    "dash for zero": PLAIN.replace(",0\n", ",-\n"),
    "short row": PLAIN.replace(",0\n", "\n"),
    "floats": FRAME.astype(float).to_csv(),
    "title": "Session 3, all subjects\nSubjects,12\n\n" + PLAIN,
    "title that names both": "Predicted vs actual\n" + PLAIN,
    "footnote": PLAIN + "\nCounted by the second author\n",
    "empty rows": PLAIN.replace("\nbee", "\n,,,\n\nbee") + ",,,\n",
    "offset": ",,,,\n" + indented(PLAIN),
    "units": ",ant,bee,cow\n,(n),(n),(n)\n" + BODY,
    "totals": FRAME.assign(Total=FRAME.sum(axis=1)).pipe(
        lambda frame: pd.concat([frame, frame.sum().to_frame("Total").T]).to_csv()
    ),
    "totals in another language": ",ant,bee,cow,Razem\nant,14,4,0,18\nbee,7,11,2,20\n"
    "cow,1,5,19,25\nRazem,22,20,21,63\n",
    "totals without labels": ",ant,bee,cow,\nant,14,4,0,18\nbee,7,11,2,20\ncow,1,5,19,25\n"
    ",22,20,21,\n",
    "totals first": ",All,ant,bee,cow\nant,18,14,4,0\nbee,20,7,11,2\ncow,25,1,5,19\n",
    "totals, then a summary": PLAIN + "Total responses,22,20,21\nPPV,64,55,90\n",
    "totals by a longer name": ",ant,bee,cow,Row sum,Accuracy\nant,14,4,0,18,78\n"
    "bee,7,11,2,20,55\ncow,1,5,19,25,76\n",
    "a sentence that agrees": PLAIN + "Each row is one stimulus of the main set\n",
    "turned, in a title": "Table 2 (rows: predicted; columns: actual)\n,ant,bee,cow\n" + TURNED,
    "a sentence with to": "Number of trials; rows correspond to the true class\n" + PLAIN,
    "turned, versus": "Predicted (rows) vs actual (columns)\n,ant,bee,cow\n" + TURNED,
    "turned, ground truth": "Columns: ground truth\n,ant,bee,cow\n" + TURNED,
    "totals row": PLAIN + "Sum,22,20,21\n",
    "recall and precision": ",ant,bee,cow,Recall\nant,14,4,0,78%\nbee,7,11,2,55%\n"
    "cow,1,5,19,76%\nPrecision,0.64,0.55,0.9,\n",
    "accuracy below": PLAIN + "\nAccuracy,0.698\n",
    "R write.csv": '"","ant","bee","cow"\n"ant",14,4,0\n"bee",7,11,2\n"cow",1,5,19\n',
    "R write.table": '"ant" "bee" "cow"\n"ant" 14 4 0\n"bee" 7 11 2\n"cow" 1 5 19\n',
    "R write.table with commas": "ant,bee,cow\n" + BODY,
    "printed frame": FRAME.to_string(),
    "printed crosstab": FRAME.rename_axis(index="actual", columns="predicted").to_string(),
    "header only": FRAME.to_csv(index=False),
    "index only": FRAME.to_csv(header=False),
    "header and numbered rows": FRAME.reset_index(drop=True).to_csv(),
    "index and numbered columns": pd.DataFrame(COUNTS, CLASSES).to_csv(),
    "title with a role's word": "Human responses to insects\n" + PLAIN,
    "savetxt header": "# ant,bee,cow\n14,4,0\n7,11,2\n1,5,19\n",
    "markdown": "| | ant | bee | cow |\n|---|---|---|---|\n| ant | 14 | 4 | 0 |\n"
    "| bee | 7 | 11 | 2 |\n| cow | 1 | 5 | 19 |\n",
    "corner": "actual" + PLAIN,
    "corner with both": "True \\ Predicted" + PLAIN,
    "title above columns": ",Predicted,,\n" + PLAIN,
    "both titles in a row": "Actual,Predicted,,\n" + PLAIN,
    "pivot table": "Count of trial,response,,\ntruth" + PLAIN,
    "prefixes": FRAME.add_prefix("Pred: ").add_prefix("True: ", axis=0).to_csv(),
    "turned, corner": "predicted,ant,bee,cow\n" + TURNED,
    "turned, corner with both": "Response/Stimulus,ant,bee,cow\n" + TURNED,
    "turned, arrows": "actual → / predicted ↓,ant,bee,cow\n" + TURNED,
    "turned, title above": ",True class,,\n,ant,bee,cow\n" + TURNED,
    "turned, both titles in a row": "Predicted,Actual,,\n,ant,bee,cow\n" + TURNED,
    "turned, title beside": ",,ant,bee,cow\n" + indented(TURNED, "Prediction"),
    "turned, in words": "Rows = predicted; columns = actual\n,ant,bee,cow\n" + TURNED,
    "turned, in words below": ",ant,bee,cow\n" + TURNED + "True classes are in columns\n",
    "turned, prefixes": FRAME.T.add_prefix("true_").add_prefix("pred_", axis=0).to_csv(),
    "turned, printed": FRAME.T.rename_axis(index="pred", columns="true").to_string(),
    "turned, caret": "          Reference\nPrediction ant bee cow\n" + TURNED.replace(",", " "),
    "turned, pandas columns name": "actual,ant,bee,cow\npredicted,,,\n" + TURNED,
    "long": FRAME.stack().rename_axis(["truth", "response"]).rename("n").to_csv(),
    "long, caret": FRAME.T.stack().rename_axis(["Prediction", "Reference"]).rename("Freq").to_csv(),
}


@pytest.mark.parametrize("name", LABELLED)
def test_a_labelled_matrix_as_people_save_it(write, name):
    assert cells(read(write(LABELLED[name]))) == expected()


@pytest.mark.parametrize("name", [name for name in LABELLED if "," in LABELLED[name][-12:]])
def test_the_same_in_a_workbook(tmp_path, name):
    rows = [line.replace('"', "").split(",") for line in LABELLED[name].splitlines()]
    rows = [[int(cell) if cell.isdigit() else cell for cell in row] for row in rows]
    assert cells(read(workbook(tmp_path / "m.xlsx", Sheet=rows))) == expected()


NUMBERED = pd.DataFrame(COUNTS)
UNLABELLED = {
    "bare": NUMBERED.to_csv(index=False, header=False),
    "savetxt": "\n".join(" ".join(f"{count:.18e}" for count in row) for row in COUNTS),
    "aligned": "14   4   0\n 7  11   2\n 1   5  19\n",
    "pandas": NUMBERED.to_csv(),
    "pandas, no index": NUMBERED.to_csv(index=False),
    "pandas, no header": NUMBERED.to_csv(header=False),
    "pandas, floats as labels": NUMBERED.rename(columns=float).to_csv(),
    "crosstab": NUMBERED.rename_axis(index="row_0").to_csv(),
    "printed": NUMBERED.to_string(),
    "zero in the corner": "0" + NUMBERED.to_csv(),
    "shuffled": NUMBERED[[2, 0, 1]].to_csv(),
    "blank for zero": "14,4,\n7,11,2\n1,5,19\n",
    "trailing separator": "14,4,0,\n7,11,2,\n1,5,19,\n",
    "title": "Pilot\nSubjects,12\n\n14,4,0\n7,11,2\n\n1,5,19\n",
    "both totals": "14,4,0,18\n7,11,2,20\n1,5,19,25\n22,20,21,63\n",
    "labelled totals": ",0,1,2,All\n0,14,4,0,18\n1,7,11,2,20\n2,1,5,19,25\nAll,22,20,21,63\n",
    "turned, in words": "rows: responses\n14,7,1\n4,11,5\n0,2,19\n",
    "turned, corner": NUMBERED.T.rename_axis(index="y_pred").to_csv(),
}


@pytest.mark.parametrize("name", UNLABELLED)
def test_a_matrix_with_numbers_or_nothing_for_labels(write, name):
    assert cells(read(write(UNLABELLED[name]))) == expected("012")


def test_r_names_the_columns_of_a_bare_matrix_itself(write):
    path = write('"","V1","V2","V3"\n"1",14,4,0\n"2",7,11,2\n"3",1,5,19\n')
    assert cells(read(path)) == expected("123")
    assert cells(read(path, labels=CLASSES)) == expected()


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        (",3,1\n2,5,\n1,,7\n", [[0, 3, 1], [2, 5, 0], [1, 0, 7]]),
        ("5,,\n2,4,\n3,3,\n", [[5, 0, 0], [2, 4, 0], [3, 3, 0]]),
        ("9,1,2\n1,9,0\n2,0,9\n", [[9, 1, 2], [1, 9, 0], [2, 0, 9]]),
        ("5,5\n5,5\n", [[5, 5], [5, 5]]),
    ],
)
def test_counts_are_not_mistaken_for_labels_or_totals(write, text, counts):
    assert cells(read(write(text))) == expected("012", np.array(counts))


@pytest.mark.parametrize("first", [[1, 0, 2, 3, 4], [92, 1, 0, 4, 2]])
def test_a_first_column_of_small_counts_is_no_index(write, first):
    counts = np.column_stack([first, np.eye(5, dtype=int)[:, 1:] * 9])
    path = write(pd.DataFrame(counts).to_csv(index=False))
    assert cells(read(path)) == expected("01234", counts)


def test_a_lone_row_that_adds_up_by_chance_is_a_class(write):
    assert total(read(write("truth,ant\nant,5\nbee,3\ncow,8\n")), "used") == 16
    assert total(read(write("truth,a,b,late\na,40,5,5\nb,6,38,6\n")), "off_list") == 11


def test_proportions_are_not_pooled_with_counts(write):
    files = [write("0.8,0.2\n0.3,0.7\n", "p1.csv"), write("8,2\n3,7\n", "p2.csv")]
    assert "p1.csv: It holds proportions" in refusal(files, name="humans=p?.csv")
    assert total(read(files, name="humans=p?.csv", trials_per_class=10), "used") == 40


@pytest.mark.parametrize(
    "text",
    [
        "Terms\n=====\nCopyright 2018, the authors\n=====\nPart, 2\n=====\n",
        "Notes on the pilot\nthe rig broke on day 2\npilot runs took 3 days\non balance fine\n",
    ],
)
def test_prose_in_a_folder_is_skipped(write, text):
    write(text, "notes.txt")
    trials = read(write(PLAIN).parent)
    assert cells(trials) == expected()
    assert [source.layout for source in trials.sources].count("skipped") == 1


def test_the_source_says_which_axis_is_the_truth(write):
    def understood(text, **options):
        return read(write(text), **options).sources[0].understood

    assert "true classes in its rows, by default" in understood(PLAIN)
    assert "in its columns, as 'predicted' says" in understood("predicted" + PLAIN)
    assert "in its columns, as `rows=` says" in understood(PLAIN, rows="response")
    assert "against its own 'actual'" in understood("actual" + PLAIN, rows="response")
    assert cells(read(write(PLAIN), rows="response")) == expected(counts=COUNTS.T)


@pytest.mark.parametrize("text", ["8,3\n2,7\n", ",a,b,c\na,0,0,0\nb,3,9,1\nc,1,2,7\n"])
def test_totals_that_speak_against_unnamed_axes_are_refused(write, text):
    assert "--rows response" in refusal(write(text))
    assert cells(read(write(text), rows="truth")) != cells(read(write(text), rows="response"))


def test_an_array_keeps_its_truth_in_rows_with_a_doubt():
    assert "`rows='response'`" in read([[8, 3], [2, 7]]).notes[0]
    assert not read([[8, 2], [3, 7]]).notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",Actual,,\nactual" + PLAIN, "--rows"),
        ("Actual\n" + PLAIN, "--rows"),
        (",Stimulus set A\n" + PLAIN, "--rows"),
        (PLAIN + "Rows sum to 50 responses\n", "--rows"),
        ("Responses (% of row)\n" + PLAIN, "--rows"),
        ("Each column gives the responses to one animal\n" + PLAIN, "--rows"),
        ("Each row has the responses to a stimulus; columns sum over days\n" + PLAIN, "--rows"),
        ("truth ant bee cow\nant 14 4\nbee 7 11 2\ncow 1 5 19\n", "'ant' has too few cells"),
        (PLAIN.replace("bee,7,", "bee,"), "'bee' has too few cells"),
        (PLAIN + "Intrusions,8,9,2\n", "'Intrusions' is on one axis"),
        (PLAIN + "Reliability,64,55,90\n", "'Reliability' is on one axis"),
        (",Shown n,ant,bee,cow\nant,18,14,4,0\nbee,20,7,11,2\ncow,25,1,5,19\n", "'Shown n' is on"),
        (PLAIN.replace("11", "-11"), "Row 'bee', column 'bee' holds '-11'"),
        (PLAIN.replace("11", "inf"), "finite"),
        (PLAIN.replace("11", "NaN"), "not a number"),
        (PLAIN.replace("11", "#DIV/0!"), "not a number"),
        (PLAIN.replace("11", "about 11"), "'about 11'"),
        (PLAIN.replace("11", '"1,100"'), "thousands or decimals"),
        (PLAIN.replace("11", "1.100"), "thousands or decimals"),
        (PLAIN.replace("11", "1e300"), "too large"),
        (PLAIN + "Total,22,20,99\n", "'Total' is not the sum"),
        (PLAIN + "\nSubjects,12\n", "'Subjects' is on one axis"),
        (PLAIN.replace("bee,7", "bees,7"), "'bees' has no column"),
        (",1,2,3\n0,5,1,1\n1,2,6,0\n2,1,1,9\n", "'0' has no column"),
        (",10,20,30\n0,5,1,1\n1,2,6,0\n2,1,1,9\n", "first cell is blank"),
        (PLAIN + ",3,3,3\n", "without a label"),
        (PLAIN + "\n" + PLAIN, "Line 6 repeats the header"),
        (",a,b,c\n" + BODY, "matched by name"),
        (",ant,bee,cow\nant,,4,0\nbee,7,,2\ncow,1,5,\n", "diagonal is blank"),
        (",ant,bee\nant,0,0\nbee,0,0\n", "every count is zero"),
        ("14,4,0\n7,11,2\n", "2 rows and 3 columns"),
        ("14,4,0\n7,11,2\n1,5,19\n3,3,3\n", "4 rows and 3 columns"),
        ("Pilot\n14,4,0\n7,x,2\n1,5,19\n", "'x'"),
        ("14,x,0\n7,11,2\n1,5,19\n", "'x'"),
        ("0.9,0.3\n0.1,0.7\n", "--rows"),
    ],
)
def test_a_wrong_or_ambiguous_matrix_is_refused(write, text, cause):
    message = refusal(write(text, "m.csv"))
    assert "m.csv" in message
    assert cause in message


def test_thousands_that_cannot_be_decimals_are_read(write):
    for big in ("1 200 000", '"1,200,000"', "1.200.000", "1'200'000"):
        assert cells(read(write(PLAIN.replace("11", big))))["bee", "bee"] == 1_200_000


def test_an_extra_response_is_off_list_and_an_empty_class_is_named(write):
    trials = read(write(",cow,ant,bee,late,NA\ncow,9,1,1,2,1\nbee,0,0,0,0,0\nant,2,8,0,0,3\n"))
    (block,) = split_blocks(trials)
    assert block.confusion.labels == ("cow", "ant")
    assert block.absent == ("bee",)
    assert block.off_list == {"late": 2, "bee": 1}
    assert (total(trials, "rows"), total(trials, "unanswered")) == (27, 4)


def test_numbered_classes_with_an_extra_row_and_an_extra_column(write):
    trials = read(write(",1,2,3,99\n1,5,1,0,1\n2,2,6,0,0\n3,1,1,7,0\n4,1,1,1,0\n"))
    assert (total(trials, "rows"), total(trials, "off_list")) == (27, 1)


def test_three_decimals_are_no_thousands_where_rows_sum_to_100(write):
    assert cells(read(write("52.125,47.875\n30.250,69.750\n")))["0", "0"] == 52.125


def test_a_class_that_was_never_a_response_needs_no_column(write):
    path = write("truth,ant\nant,5\nbee,3\ncow,4\n")
    assert cells(read(path)) == {("ant", "ant"): 5, ("bee", "ant"): 3, ("cow", "ant"): 4}


@pytest.mark.parametrize(
    "labels", [["all", "none", "n"], ["true", "false", "NA"], ["007", "7", "x"]]
)
def test_awkward_labels_are_classes(write, labels):
    assert cells(read(write(pd.DataFrame(COUNTS, labels, labels).to_csv()))) == expected(labels)


@pytest.mark.parametrize(
    "text",
    [
        "0.8,0.2\n0.35,0.65\n",
        "0,8;0,2\n0,35;0,65\n",
        "80%,20%\n35%,65%\n",
        "80.0 %\t20.0 %\n35.0 %\t65.0 %\n",
        ",0,1,Total\n0,0.8,0.2,1\n1,0.35,0.65,1\n",
        "truth,response,count\n0,0,0.8\n0,1,0.2\n1,0,0.35\n1,1,0.65\n",
    ],
)
def test_proportions_have_no_weight_until_it_is_given(write, text):
    bare = read(write(text))
    assert bare.table["unweighted"].all()
    assert "`trials_per_class=`" in bare.sources[0].understood
    weighted = read(write(text), trials_per_class=20)
    assert not weighted.table["unweighted"].any()
    assert cells(weighted) == expected("01", np.array([[16, 4], [7, 13]]))


@pytest.mark.parametrize("text", ["80,20\n35,65\n", "n = 12 (81%)\n,a,b\na,80,20\nb,35,65\n"])
def test_whole_numbers_whose_rows_sum_to_100_are_ambiguous_in_a_file(write, text):
    assert "percentages or counts" in refusal(write(text))
    assert total(read(write(text), trials_per_class=100), "used") == 200
    assert total(read(write(text), trials_per_class=20), "used") == 40
    assert total(read(write(PLAIN), trials_per_class=20), "used") == 63
    assert total(read(np.array([[80, 20], [35, 65]])), "used") == 200


@pytest.mark.parametrize(
    ("title", "proportions"),
    [
        ("Percent of responses (%)", True),
        ("Row percentages", True),
        ("Table 2: counts", False),
        ("Number of trials", False),
    ],
)
def test_words_settle_whether_whole_numbers_are_percentages(write, title, proportions):
    body = "truth,a,b\na,80,21\nb,35,65\n"
    for text in (f"{title}\n{body}", f"{body}{title}\n"):
        assert read(write(text)).table["unweighted"].all() == proportions
        assert total(read(write(text), trials_per_class=200), "used") == (
            402 if proportions else 201
        )


def test_words_about_something_else_settle_nothing(write):
    body = "truth,a,b\na,80,20\nb,35,65\n"
    for text in ("Number of trials,20\n" + body, "Counts as percentages\n" + body):
        assert "percentages or counts" in refusal(write(text))
    assert total(read(write("Accuracy in percent is below\n" + PLAIN)), "used") == 63


def test_percentages_of_each_response_are_turned_only_if_nothing_names_the_axes(write):
    assert "--rows response" in refusal(write(",a,b\na,80,35\nb,20,65\n"))
    assert "--rows" not in refusal(write("truth,a,b\na,0.8,0.35\nb,0.2,0.65\n"))


def test_a_matrix_without_its_hits_is_refused(write):
    errors = COUNTS * (1 - np.eye(3, dtype=int))
    for given in (errors, [COUNTS, errors], write(pd.DataFrame(errors, CLASSES, CLASSES).to_csv())):
        assert "hits" in refusal(given)
    assert total(read(Confusion(errors)), "used") == 19


def test_formulas_that_were_never_calculated(tmp_path):
    def saved(*rows):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(tmp_path / "f.xlsx")
        return tmp_path / "f.xlsx"

    assert "Cell C2" in refusal(saved(["truth", "a", "b"], ["a", 5, "=1+1"], ["b", 1, 4]))
    header = ["truth", "response", "correct"]
    assert "Cell B3" in refusal(saved(header, ["a", "a"], ["b", "=A3"]))
    assert total(read(saved(header, ["a", "a", "=A2=B2"], ["b", "a", "=A3=B3"])), "used") == 2


def test_mean_counts_are_no_number_of_trials(write):
    assert read(write("8.5,2\n3,7.25\n")).table["unweighted"].all()


def test_labels_name_a_bare_matrix_and_order_a_labelled_one(write):
    assert cells(read(write(UNLABELLED["bare"]), labels="ant,bee,cow")) == expected()
    assert cells(read(write(UNLABELLED["pandas"]), labels="ant,bee,cow")) == expected()
    ordered = read(write(PLAIN), labels="cow,ant,bee")
    assert cells(ordered) == expected()
    assert split_blocks(ordered)[0].labels == ("cow", "ant", "bee")
    assert "3 classes" in refusal(COUNTS, labels="a,b")


def test_matrices_in_memory_and_in_binary_files(tmp_path, write):
    np.save(tmp_path / "m.npy", COUNTS)
    FRAME.to_parquet(tmp_path / "m.parquet")
    packed = write(gzip.compress(PLAIN.encode()), "m.csv.gz")
    turned = FRAME.T.rename_axis(columns="actual")
    for given in (FRAME, FRAME[["cow", "ant", "bee"]], turned, Confusion(FRAME), packed):
        assert cells(read(given)) == expected()
    assert cells(read(tmp_path / "m.parquet")) == expected()
    nested = write(str(COUNTS.tolist()), "m.json")
    for given in (COUNTS, COUNTS.tolist(), NUMBERED, tmp_path / "m.npy", nested):
        assert cells(read(given)) == expected("012")


def test_a_crosstab_with_margins(write):
    truth, response = [1, 1, 2, 2, 3, 3], [1, 2, 2, 2, 1, 2]
    table = pd.crosstab(pd.Series(response, name="y_pred"), truth, margins=True)
    assert cells(read(table)) == cells(read((truth, response)))
    assert cells(read(write(table.to_csv()))) == cells(read((truth, response)))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (np.ones((2, 3)), "square"),
        (np.ones((1, 1)), "two or more"),
        (np.array([[1, np.nan], [0, 1]]), "row '0', column '1'"),
        (np.array([[1, -1], [0, 1]]), "not negative"),
        (np.array([["a", "b"], ["c", "d"]]), "numbers"),
        (FRAME.where(FRAME > 0), "NaN"),
        ([[1, 2], [3]], "not a path"),
        (None, "not a path"),
    ],
)
def test_wrong_matrices_in_memory(given, cause):
    assert cause in refusal(given)


def test_merged_titles_in_a_workbook(tmp_path):
    rows = [["", "", "Actual"], ["", "", *CLASSES]]
    rows += [["", label, *counts] for label, counts in zip(CLASSES, COUNTS.T.tolist(), strict=True)]
    rows[2][0] = "Predicted"
    path = workbook(tmp_path / "m.xlsx", merged=["C1:E1", "A3:A5"], Sheet=rows)
    assert cells(read(path)) == expected()
