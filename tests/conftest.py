import pytest
from hypothesis import settings

from tests.reference_data import DATA, unpacked

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"no reference data at {DATA}; set ERRSHAPE_TEST_DATA")
    return DATA


@pytest.fixture(scope="session")
def gen_folder(data):
    return unpacked("gen") / "raw-data"


@pytest.fixture(scope="session")
def zoo_folder(data):
    return unpacked("model-vs-human") / "raw-data"


@pytest.fixture(scope="session")
def stimuli_folder(data):
    return unpacked("stimuli")
