"""The conventions of the Geirhos laboratory's trial files."""

import re

_IMAGE = re.compile(r"(n\d{8}_)?[^_]*$")


def image_name(file_name: str, truth: str) -> str:
    """The name under which people's and networks' trials of one image join."""
    found = _IMAGE.search(file_name)
    return f"{truth}/{found[0] if found else file_name}"
