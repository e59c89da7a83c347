"""The conventions of the Geirhos laboratory's trial files."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from errshape.data.codes import distinct_rows
from errshape.data.roles import name_key
from errshape.data.spelling import NO_ANSWER, label_key
from errshape.reading.coded import Coded, cell_text
from errshape.reading.formats import stem
from errshape.reading.parsed_input import ParsedInput

COLUMNS = {
    "subject": "subj",
    "response": "objectresponse",
    "truth": "category",
    "condition": "condition",
    "image": "imagename",
}
PEOPLE = "humans"
SUMMED = "object_response_sums"
TWO_RESPONSES = (
    "Some files have two response columns, and 'object_response' was read. Geirhos et al. (2018) "
    f"used the other, which sums ImageNet's outputs within a class: give `response='{SUMMED}'`."
)
_PERSON = re.compile(r"subject-\d+", re.IGNORECASE)


def is_geirhos(header: Sequence[str]) -> bool:
    return set(COLUMNS.values()) <= set(map(name_key, header))


def image_name(file_name: str, truth: str) -> str:
    """The name under which people's and networks' trials of one image join.

    It is the class, then the last part of the file's name with any WordNet id before it.

    Examples
    --------
    >>> image_name("0001_edg_s01_0_oven_00_oven10.png", "oven")
    'oven/oven10.png'
    >>> image_name("0001_nse_dnn_0.00_knife_10_n03041632_8618.JPEG", "knife")
    'knife/n03041632_8618.JPEG'
    """
    return _image_names(pa.array([file_name]), pa.array([truth]))[0].as_py()


def _image_names(files: pa.Array, classes: pa.Array) -> pa.Array:
    parts = pc.split_pattern(
        pc.binary_join_element_wise("_", files, "_"), "_", max_splits=2, reverse=True
    )
    before, last = pc.list_element(parts, 1), pc.list_element(parts, 2)
    wordnet = pc.match_substring_regex(before, r"^n\d{8}$")
    name = pc.if_else(wordnet, pc.binary_join_element_wise(before, last, "_"), last)
    return pc.if_else(pc.equal(files, ""), "", pc.binary_join_element_wise(classes, name, "/"))


def apply_conventions(parsed: ParsedInput, chosen: set[str]) -> None:
    """Fill in what these files imply, except for the roles that the user has ``chosen``."""
    columns = parsed.columns
    said = []
    if not chosen & {"system", "subject"} and "system" not in columns:
        columns["system"] = columns["subject"].renamed(
            lambda subject: PEOPLE if _PERSON.fullmatch(subject) else subject
        )
        said.append(f"subject-NN are '{PEOPLE}' and any other subj is a system")
    if "experiment" not in chosen | set(columns) and parsed.origins[0].file:
        names = [cell_text(stem(origin.file)) for origin in parsed.origins if origin.file]
        columns["experiment"] = parsed.by_origin(
            [name.partition("_")[0].removesuffix("-experiment") for name in names]
        )
        said.append("the file's name gives the experiment")
    if "image" not in chosen:
        image, truth = columns["image"], columns["truth"]
        codes, example = distinct_rows(image.codes, truth.codes)
        files, classes = (column.names.take(column.codes[example]) for column in (image, truth))
        columns["image"] = Coded(codes, _image_names(files, classes))
    if "condition" not in chosen:
        columns["condition"] = _single_as_zero(columns["condition"], parsed)
    if SUMMED in parsed.header and "response" not in chosen:
        parsed.notes.append(TWO_RESPONSES)
    parsed.describe("Geirhos style" + (f": {', '.join(said)}" if said else ""))


def _single_as_zero(condition: Coded, parsed: ParsedInput) -> Coded:
    """Files of the sets with one condition call it 0 or NaN."""
    if not condition.where(lambda text: label_key(text) in NO_ANSWER).any():
        return condition
    varied = np.zeros(len(parsed.origins), bool)
    varied[
        parsed.origin[condition.where(lambda text: label_key(text) not in {*NO_ANSWER, "0"})]
    ] = 1
    codes = np.where(varied[parsed.origin], condition.codes.astype(np.int32), len(condition.names))
    return Coded.of(codes, [*condition.texts(), "0"])
