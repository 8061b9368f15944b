import pytest

from skcopula.datasets import read_station


@pytest.fixture
def read(tmp_path):
    """Write text or bytes to a file, and read that."""

    def read(content, saved_as="utf-8", **options):
        path = tmp_path / "station.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(saved_as))
        return read_station(path, **options)

    return read
