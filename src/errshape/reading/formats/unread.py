"""Formats that labs have and errshape does not read, each with the way to a file that it does."""

from pathlib import Path

from errshape.reading.formats import extension

_AS_CSV = "save it as CSV"
_FORMATS = {
    ".xls .xlsb": ("an Excel workbook of an older or binary format", "save it as .xlsx"),
    ".ods .numbers": ("an OpenDocument or Numbers spreadsheet", "save it as .xlsx"),
    ".edat .edat2 .edat3 .emrg .emrg2 .emrg3": (
        "an E-Prime data file",
        "export it from E-DataAid as tab-separated text",
    ),
    ".psydat": ("PsychoPy's pickled data", "give the .csv file that PsychoPy saved beside it"),
    ".sav .zsav .por": ("an SPSS file", _AS_CSV),
    ".dta": ("a Stata file", _AS_CSV),
    ".sas7bdat .xpt": ("a SAS file", _AS_CSV),
    ".arff": ("Weka's ARFF", "save it as CSV, from Weka's Explorer or with its CSVSaver"),
    ".rds .rdata .rda": ("an R data file", "save it with write.csv"),
    ".jasp .omv": ("a JASP or jamovi file", "export its data as CSV"),
    ".npz": ("a NumPy archive", "save the matrix with numpy.save, or pass the arrays from Python"),
    ".h5 .hdf5 .nwb": ("an HDF5 file", "save its trials as CSV"),
    ".feather .arrow": ("an Arrow file", "save it as Parquet"),
    ".db .sqlite .sqlite3": ("a database", "export its table as CSV"),
    ".zip .tar .tgz .xz .bz2 .7z .rar .jrzip": ("an archive", "unpack it, and give its folder"),
    ".pdf .doc .docx .html .htm .xml": ("a document", "copy its table into a spreadsheet"),
    ".png .jpg .jpeg .tif .tiff .svg": ("a picture", "give the numbers behind it as CSV"),
}
UNREAD = {end: words for ends, words in _FORMATS.items() for end in ends.split()}
EPRIME_LOG = (
    "It is E-Prime's raw log, which errshape does not read. Open the .edat file beside it in "
    "E-DataAid (E-Recovery makes one from the log), and export it as tab-separated text."
)


def reason_unread(file: Path) -> str:
    if words := UNREAD.get(extension(file)):
        return f"{words[0]}, not of a format that errshape reads; {words[1]}"
    return "not of a format that errshape reads"


def is_unread(file: Path, start: bytes) -> bool:
    """The first bytes count too, since experiments write plain text under names such as .xls."""
    wide_text = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    is_binary = (b"\0" in start and not wide_text) or start.lstrip().startswith((b"%PDF", b"<"))
    return extension(file) in UNREAD and (is_binary or b"@relation" in start.lower())
