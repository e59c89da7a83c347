import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file below the test's folder, and return its path."""

    def written(content, name="trials.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return written
