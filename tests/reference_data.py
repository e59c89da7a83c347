"""The reference data that tests and benchmarks read in place, and its unpacked archives."""

import os
import tarfile
import tempfile
from pathlib import Path

import pooch

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("ERRSHAPE_TEST_DATA", ROOT.parent / "shared" / "data"))


def unpacked(name):
    """The folder that holds the contents of NAME.tar.xz, unpacked once into the user's cache."""
    archive = DATA / f"{name}.tar.xz"
    target = pooch.os_cache("errshape-tests") / f"{name}-{pooch.file_hash(archive)[:12]}"
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(dir=target.parent))
        with tarfile.open(archive) as contents:
            contents.extractall(staging, filter="data")
        staging.rename(target)
    return target
