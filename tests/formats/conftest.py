import pytest

from tests.support import hush_libraries


@pytest.fixture(autouse=True)
def _quiet_libraries():
    hush_libraries()
