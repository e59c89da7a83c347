import pytest
from hypothesis import settings

from errshape import analyze, read_trials
from errshape.cli import main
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


@pytest.fixture(scope="session")
def gen_trials(gen_folder):
    return read_trials(gen_folder)


@pytest.fixture(scope="session")
def zoo_trials(zoo_folder):
    return read_trials(zoo_folder)


@pytest.fixture(scope="session")
def zoo_results(zoo_trials):
    return analyze(zoo_trials, draws=19, splits=2, jobs=1)


@pytest.fixture
def errshape_cli(capsys):
    """Run the command line in this process. Returns its exit status and all that it printed."""

    def run(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run
