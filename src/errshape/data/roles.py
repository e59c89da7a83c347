"""The usual names of each column of a trial table, and of the axes of a matrix."""

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=2**14)
def name_key(name: str) -> str:
    """A column's name without case, spaces and punctuation: ``True label`` is ``true_label``."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def _words(*texts: str) -> frozenset[str]:
    return frozenset(name_key(word) for text in texts for word in text.split())


def _qualified(
    words: str, endings: str = "label labels class classes category value values"
) -> str:
    return " ".join(word + ending for word in words.split() for ending in ("", *endings.split()))


IMAGE_NAMES = _words("image image_id image_name stimulus_id")
ITEM_NAMES = _words("item item_id item_name item_number")
QUESTION_NAMES = _words("question question_id question_number qid problem_id")
OPTION_NAMES = ("noptions", "numoptions", "nchoices", "numchoices", "options", "choices")

# A wrong guess changes results, so the roles beyond truth and response have few spellings.
SPELLINGS = {
    "truth": _words(
        _qualified("true actual ground_truth target expected gold reference"),
        "truth y_true label labels class category sample sample_obj stimulus stimuli presented",
        "correct_response correct_answer corr_ans correct_label correct_class",
    ),
    "response": _words(
        _qualified("predicted pred prediction response"),
        "y_pred y_hat predictions preds responses resp choice guess object_response",
        "reported perceived",
    ),
    "system": _words("system model model_name classifier"),
    "group": _words("group"),
    "subject": _words(
        _qualified("subject subj participant observer", "id nr no num number code"), "WorkerID"
    ),
    "experiment": _words("experiment"),
    "condition": _words("condition"),
    "image": IMAGE_NAMES | ITEM_NAMES | QUESTION_NAMES,
    "distractor": _words("distractor dist_obj"),
    "count": _words("count counts freq n"),
}


# On an axis these words could mean either side.
NEUTRAL = {"label", "labels", "class", "category"}
AXIS_ROLES = dict.fromkeys(
    SPELLINGS["truth"] - NEUTRAL | {"stim", "spoken", "shown", "sent"}, "truth"
) | dict.fromkeys(SPELLINGS["response"] | {"answer", "output", "heard", "chosen"}, "response")
