"""Attributes of the images, from the user's table and from image files, and their rows."""

from pathlib import Path

import pandas as pd

from errshape.data import Trials, listed
from errshape.parallel import Workers
from errshape.signatures import image_attributes
from errshape.signatures.attributes import by_image, effects, of_items
from errshape.signatures.comparison import Comparison, Reference
from errshape.signatures.method import CENTRED, SHARE_RIGHT
from errshape.study.image_files import find_file, index_files
from errshape.study.settings import Settings
from errshape.study.signatures_and_zone.rows import Rows
from errshape.study.step import Omission

ANALYSIS = "image attributes"


def attribute_tables(
    trials: Trials, settings: Settings, workers: Workers
) -> tuple[dict[str, list[pd.DataFrame]], list[Omission]]:
    """For each experiment, tables of attributes by image: the user's, then those measured."""
    given = [] if settings.attributes is None else [by_image(settings.attributes)]
    tables = {name: list(given) for name in trials.table["experiment"].unique()}
    if settings.images is None:
        return tables, []
    shown = trials.table[trials.table["system"] == settings.reference]
    shown = shown[["experiment", "image", "truth"]].drop_duplicates().dropna().astype(str)
    files = index_files(Path(settings.images))
    shown["path"] = [find_file(files, *row) for row in shown.itertuples(index=False)]
    paths = sorted(shown["path"].dropna().unique())
    measured = dict(zip(paths, workers.map(_measure, paths, stage="Images"), strict=True))
    for name, rows in shown.dropna().groupby("experiment"):
        rows = rows.drop_duplicates("image", keep=False)
        tables[name].append(pd.DataFrame([measured[path] for path in rows["path"]], rows["image"]))

    omitted = []
    if len(absent := shown["image"][shown["path"].isna()]):
        reason = f"{len(absent):,} images have no single file in the folder: {listed(absent, 3)}"
        omitted.append(Omission(ANALYSIS, reason))
    if unread := [path.name for path in paths if not measured[path]]:
        omitted.append(Omission(ANALYSIS, f"these files are no images: {listed(unread)}"))
    return tables, omitted


def add_attributes(
    rows: Rows, reference: Reference, system: str, found: Comparison, tables: list[pd.DataFrame]
) -> list[str]:
    """Add a system's rows, and return the reasons for any that it lacks."""
    reasons = []
    if not found.scores["I1c"].usable:
        plain = Reference(reference.experiment, reference.name, reference.method, jackknife=False)
        more = plain.compare(system, [SHARE_RIGHT])
        found = Comparison(found.overlap, found.scores | more.scores, found.halves | more.halves)
    for metric in CENTRED:
        if metric not in found.scores or not found.scores[metric].defined:
            continue
        own, theirs = found.halves[metric]
        values = pd.concat([of_items(table, own.choices.items) for table in tables], axis=1)
        values = values.loc[:, ~values.columns.duplicated()]
        result = effects(own, theirs, metric, values, reference.method)
        keys = {"experiment": reference.experiment.name, "system": system, "metric": metric}
        rows.extend("attribute_bins", result.bins, **keys)
        rows.extend("attribute_shares", result.shares, **keys)
        reasons += [result.note] if result.bins.empty else []
    return reasons


def _measure(path: Path) -> dict[str, float]:
    from errshape.networks.images import UnreadableImageError, read_image

    try:
        return image_attributes(read_image(path))
    except UnreadableImageError:
        return {}
