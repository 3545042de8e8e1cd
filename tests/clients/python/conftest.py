import pytest

from apportion import Limits
from apportion.files import read_instances


@pytest.fixture
def read(tmp_path):
    def read(text, name="day.csv", **limits):
        (tmp_path / name).write_bytes(text.encode())
        return read_instances([tmp_path / name], Limits(**limits))

    return read
