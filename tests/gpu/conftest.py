import pytest

from tests.gpu import graphs
from tests.streams import DEVICE


@pytest.fixture
def cpu_graphs(monkeypatch):
    graphs.install(monkeypatch.setattr)


@pytest.fixture
def device_graphs(request):
    """The real ones on a GPU."""
    if DEVICE.type == "cpu":
        request.getfixturevalue("cpu_graphs")
