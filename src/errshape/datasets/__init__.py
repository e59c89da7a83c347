"""Public data sets, downloaded from their sources at pinned commits."""

from errshape.datasets.catalogue import DATASETS, Archive, Dataset
from errshape.datasets.download import DownloadError, fetch

__all__ = ["DATASETS", "Archive", "Dataset", "DownloadError", "fetch"]
