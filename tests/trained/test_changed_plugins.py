"""A saved model is restored only with the code and the inputs that its plugins had in training."""

import json
import shutil
from pathlib import Path

import pytest

import harness
from harness import InputError
from harness.trained.plugin_code import ACCEPT
from tests.streams import SMALL

MODEL = '''
from pathlib import Path
from harness import TGN, TGNNetwork

class Scaled(TGN):
    """Scales the embeddings."""

    name = "scaled"

    def build(self, graph):
        network = ScaledNetwork(graph, self)
        network.factor = float(Path(__file__).with_name("factor.txt").read_text())
        return network

class ScaledNetwork(TGNNetwork):
    def embed(self, roots, step):
        return super().embed(roots, step) * self.factor
'''
SECOND_CLASS = """
import math
from harness import Strategy

class Second(Strategy):
    name = "second"

    def next_end(self, start):
        return start + math.isqrt(900)
"""


def scores(folder="own"):
    return harness.restore("results/adhoc", plugins=[f"{folder}/scaled.py"]).top_k(0, k=3).score.tolist()


@pytest.fixture
def trained(workdir):
    """The scores of a model that has just been trained."""
    Path("own").mkdir()
    Path("own/scaled.py").write_text(MODEL)
    Path("own/factor.txt").write_text("2")
    harness.run(
        datasets="events.txt",
        models=f"scaled:{SMALL}",
        plugins=["own/scaled.py"],
        epochs=1,
        threads=1,
        quiet=True,
    )
    return scores()


def test_comments_a_second_plugin_and_a_move_change_nothing(trained, capsys):
    edited = MODEL.replace("Scales the", "Multiplies the").replace(
        "    def build", "    # Why.\n    def build"
    )
    Path("own/scaled.py").write_text(edited + SECOND_CLASS)
    shutil.move("own", "moved")
    assert scores("moved") == trained and not capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scaled.py", MODEL.replace("* self.factor", "/ self.factor"), "other code"),
        ("factor.txt", "30", "factor.txt, which has changed"),
    ],
)
def test_a_changed_plugin_is_refused_until_the_user_accepts_it(
    trained, cli, monkeypatch, name, content, cause
):
    Path("own", name).write_text(content)
    monkeypatch.setenv(ACCEPT, "another")
    with pytest.raises(InputError, match=cause):
        scores()
    for command in ("evaluate results/adhoc", "predict results/adhoc --source 0"):
        status, out, error = cli(f"{command} --plugin own/scaled.py")
        assert (status, out) == (2, "") and cause in error and f"{ACCEPT}=scaled" in error
    monkeypatch.setenv(ACCEPT, "another,scaled")
    assert scores() != trained


def test_a_record_of_0_3_0_is_held_to_the_bytes_of_its_plugin(trained):
    [path] = Path("results/adhoc/runs").iterdir()
    record = json.loads(path.read_text())
    del record["own_logic"], record["inputs"]
    path.write_text(json.dumps(record))
    assert scores() == trained
    Path("own/scaled.py").write_text(MODEL.replace("* self.factor", "/ self.factor"))
    with pytest.raises(InputError, match="other code"):
        scores()


def test_a_plugin_cannot_stand_in_for_the_built_in_model_of_its_name(workdir):
    harness.run(datasets="events.txt", models="recency", threads=1, quiet=True)
    Path("mine.py").write_text(
        "from harness.models.recency import Recency\nclass Mine(Recency):\n    name = 'recency'\n"
    )
    with pytest.raises(InputError, match="built-in"):
        harness.restore("results/adhoc", plugins=["mine.py"])
