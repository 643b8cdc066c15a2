import pytest

from sonarfuse.assistant.training import train
from tests.assistant.support import CLASSES, gaussians


@pytest.fixture(scope="session")
def assistant():
    return train(gaussians(), CLASSES, 32)
