"""With ids, negatives, cuts and the cache plan held, changing event j or later ones moves no score before j."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from harness.built_in.baselines.orca.mrd import Mrd

from harness.kernels.engine import ENGINES
from tests.streams import STILL, STILL_NEWER, TALLY, random_stream, train_epoch, trainer_of

CASCADE = "cascade:size=10,max_r=14"
TGN, TGAT = STILL["tgn"], STILL["tgat"]
CASES = [
    *(
        (model, strategy)
        for model in (*STILL.values(), *STILL_NEWER.values(), *TALLY)
        for strategy in ("fixed:size=25", CASCADE)
    ),
    (f"{TGN},layers=2", "fixed:size=25"),
    (f"{TGN},layers=2", "fixed:size=25+orca"),
    (f"{TGN},layers=3", "fixed:size=25+orca"),
    (f"{TGN},layers=3", "fixed:size=25+orca:budget=3"),
    (f"{TGN},layers=3", "fixed:size=25+orca:renew=3"),
    (f"{TGN},layers=2", f"{CASCADE}+orca:budget=3"),
    (TGN, "prism:size=25"),
    (STILL["jodie"], "prism:size=25"),
    (f"{TGN},layers=2", "prism:size=25+orca:budget=3,policy=2q"),
    (TGAT, "fixed:size=25+orca"),
    (f"{TGAT},layers=3", "fixed:size=25+orca:budget=3"),
]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("model", "strategy"), CASES)
def test_later_events_move_no_earlier_score(model, strategy, engine, monkeypatch):
    stream = random_stream(0, edge_width=2)
    monkeypatch.setattr(
        Mrd, "order", lambda self, rows, _: rows.nodes.argsort()
    )  # a plan that is the same for both streams
    original = trainer_of(stream, model, strategy, engine)
    batches, expected = train_epoch(original)
    ends = {batch.start: batch.end for batch in batches}
    for j in (40, 62, 63, 99):
        changed = replace(
            stream, **{n: getattr(stream, n).copy() for n in ("src", "dst", "time", "edge_features")}
        )
        rng = np.random.default_rng(j)
        changed.src[j:], changed.dst[j:] = rng.integers(stream.num_nodes, size=(2, len(stream) - j))
        changed.edge_features[j:] += 1
        changed.time[j:] += 50 * (j % 2)
        trainer = trainer_of(changed, model, strategy, engine)
        trainer.negatives = original.negatives
        trainer.next_end = lambda trainer=trainer: ends[trainer.position]
        logits = train_epoch(trainer)[1]
        torch.testing.assert_close(logits[:, :j], expected[:, :j], rtol=0, atol=2e-6)
        assert not torch.allclose(logits[:, j:], expected[:, j:], atol=1e-3)
