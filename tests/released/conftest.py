import shutil

import pytest

from harness.evaluation import evaluator
from harness.evaluation.carrying import Carried
from harness.evaluation.protocols import PROTOCOLS


@pytest.fixture(autouse=True)
def _in_a_copy(request, tmp_path, monkeypatch):
    """Work in a copy of the folder that the test's module names as PINNED."""
    monkeypatch.chdir(shutil.copytree(request.module.PINNED, tmp_path / "copy"))


@pytest.fixture
def replayed_memory(monkeypatch):
    """Evaluate as releases before 0.4.0 did, so that a new run's results can be set beside an old record's."""
    carried = evaluator.Evaluator.carried

    def only_under_tgl(self, graph):
        return carried(self, graph) if self.protocol is PROTOCOLS["tgl"] else Carried(set(), [])

    monkeypatch.setattr(evaluator.Evaluator, "carried", only_under_tgl)
