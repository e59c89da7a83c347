"""The images on which each system departs most from the reference, and small copies of them."""

import io
from pathlib import Path

import pandas as pd

from errshape.designs.departures import departing_images, departure_table, leading, obstacle
from errshape.study.image_files import find_file, index_files
from errshape.study.step import Findings, Study

SHOWN = 3
"""The report shows so many images of a system in each direction."""
PIXELS = 96


def find_departures(study: Study) -> Findings:
    """The table ``departures`` and, with a folder of images, ``thumbnails``."""
    assert study.trials is not None
    reference, folder = study.settings.reference, study.settings.images
    parts = [
        departing_images(each, system, reference)
        for each in (study.experiments if reference else ())
        for system in each.decisions
        if reference in each.decisions and system != reference
        if not obstacle(each, system, reference)
    ]
    tables = {"departures": departure_table(parts)}
    if folder is not None and len(tables["departures"]):
        files = index_files(Path(folder))
        shown = leading(tables["departures"], SHOWN)[["experiment", "image", "truth"]]
        shown = shown.drop_duplicates()
        pictures = [_thumbnail(find_file(files, *row)) for row in shown.itertuples(index=False)]
        tables["thumbnails"] = shown.assign(jpeg=pd.Series(pictures, shown.index, object)).dropna()
    return Findings(tables)


def _thumbnail(path: Path | None) -> bytes | None:
    from PIL import Image

    from errshape.networks.images import UnreadableImageError, read_image

    if path is None:
        return None
    try:
        picture = Image.fromarray((255 * read_image(path)).round().astype("uint8"))
    except UnreadableImageError:
        return None
    picture.thumbnail((PIXELS, PIXELS))
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return jpeg.getvalue()
