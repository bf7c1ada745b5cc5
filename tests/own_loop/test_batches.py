"""`harness.batches`, which gives a strategy's batches to a loop of the user's own."""

import pickle
import subprocess
import sys
import warnings
from itertools import pairwise

import numpy as np
import pytest
import torch

import harness
from harness import InputError, Strategy
from tests.gpu import pretend
from tests.streams import DEVICE, STILL, examples, random_stream, trainer_of

STREAM = random_stream(0, events=900, nodes=200)
COLUMNS = (STREAM.src, STREAM.dst, STREAM.time)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize(
    "spec",
    [
        "cascade:size=10",
        "cascade:size=10,endurance=per-node,lr_scale=sqrt",
        "cascade:variant=released,size=10,max_r=8",
        "etc:size=30",
        "chunks:size=100",
        "independent",
    ],
)
def test_the_batches_and_rates_equal_the_harnesss_own_for_the_same_feedback(spec):
    trainer, trained, factors = trainer_of(STREAM, STILL["tgn"], spec, seed=3), [], []
    update = trainer.learner.update
    trainer.learner.update = lambda factor: factors.append(factor) or update(factor)
    trainer.train_until(2 * len(STREAM), trained.append)

    own_ids = np.random.default_rng(0).permutation(10**6)[: STREAM.num_nodes] * 10**9
    batches = harness.batches(spec, own_ids[STREAM.src], own_ids[STREAM.dst], STREAM.time, seed=3)
    expected = iter(zip(trained, factors, strict=True))
    for _ in range(2):
        for span in batches:
            batch, factor = next(expected)
            assert (span, batches.rate_factor) == ((batch.start, batch.end), factor)
            if batch.writes:
                nodes, before, after = (torch.cat([field, field]) for field in batch.writes[0])
                batches.observe(batch.loss_on_device, own_ids[nodes.numpy()], before, after)
            else:
                batches.observe(batch.loss)
    assert next(expected, None) is None
    np.testing.assert_equal(batches.metrics(), trainer.metrics())


def test_feedback_changes_cascades_batches():
    def count(change):
        batches, steps = harness.batches("cascade:size=10", *COLUMNS), 0
        for start, end in batches:
            nodes = np.concatenate([STREAM.src[start:end], STREAM.dst[start:end]])
            batches.observe(1.0, nodes, np.ones((len(nodes), 2)), 2 * change * np.ones((len(nodes), 2)))
            steps += 1
        return steps

    assert count(change=1) < count(change=-1) / 2


def test_every_form_of_events_gives_the_same_batches():
    from torch_geometric.data import TemporalData

    src, dst, time = map(torch.tensor, COLUMNS)
    dates = np.datetime64("2020-01-01") + STREAM.time.astype("timedelta64[s]")
    forms = [
        (src.int(), dst.int(), time.long()),
        (TemporalData(src=src, dst=dst, t=time),),
        (STREAM,),
        [column.tolist() for column in COLUMNS],
        (STREAM.src.astype(str), STREAM.dst.astype(str), dates),
    ]
    expected = list(harness.batches("etc:size=30", *COLUMNS))
    assert expected[0][0] == 0 and expected[-1][1] == 900 and all(a[1] == b[0] for a, b in pairwise(expected))
    for form in forms:
        assert list(harness.batches("etc:size=30", *form)) == expected


@pytest.mark.skipif(DEVICE.type == "cuda", reason="there is a real device")
def test_tensors_on_a_gpu(monkeypatch):
    with pretend.installed(monkeypatch.setattr) as device:
        src, dst, time = (torch.tensor(column).to(pretend.CUDA) for column in COLUMNS)
        batches = harness.batches("cascade:size=10", src, dst, time)
        for start, end in batches:
            memory = torch.ones(end - start, 2, device=pretend.CUDA)
            batches.observe(memory.mean(), src[start:end], memory, 2 * memory)
        assert not device.faults and batches.metrics()["stable_share"] == 1


def test_your_own_strategy_as_a_class_or_an_instance():
    busiest = examples().strategies["busiest"]
    assert (
        len([*harness.batches(busiest, *COLUMNS)]) == 1 < len([*harness.batches(busiest(limit=5), *COLUMNS)])
    )


def test_a_schedule_of_the_rate_needs_the_number_of_epochs():
    cosine = examples().strategies["cosine"](warmup=1)
    with pytest.raises(InputError, match=r"reads step\.progress\. Pass `epochs`"):
        next(iter(harness.batches(cosine, *COLUMNS)))
    batches = harness.batches(cosine, *COLUMNS, epochs=2)
    assert [batches.rate_factor for _ in range(3) for _ in batches] == pytest.approx([1, 0.55, 0.1])


@pytest.mark.parametrize(
    ("spec", "feedback", "expected"),
    [
        ("cascade:size=50", None, ["cascade that read the loss or updates of node memory are off"]),
        ("cascade:size=50,filter=false", None, ["cascade that read the loss are off"]),
        ("cascade:size=50", (1.0,), ["cascade that reads updates of memory is off"]),
        ("cascade:size=50,filter=false", (1.0,), []),
        ("fixed:size=50,lr_scale=linear", None, ["rate_factor was not read"]),
        ("etc:size=50", None, []),
    ],
)
def test_what_is_off_is_said_once_and_at_the_users_line(spec, feedback, expected):
    batches = harness.batches(spec, *COLUMNS)
    with warnings.catch_warnings(record=True, action="always") as said:
        for _ in range(2):
            for _ in batches:
                if feedback:
                    batches.observe(*feedback)
    assert [each.filename for each in said] == [__file__] * len(expected)
    assert all(words in str(each.message) for words, each in zip(expected, said, strict=True))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("orca", "orca uses embedding_cache"),
        ("cascade+taser", "taser uses scored_events"),
        ("sprint", "sprint uses .*make_optimiser"),
        ("prism", "prism uses memory_versions"),
        ("mspipe", "mspipe uses the option lag"),
        ("cascade:refresh=100", "cascade uses the option refresh"),
    ],
)
def test_a_strategy_that_needs_more_of_the_loop_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        harness.batches(spec, *COLUMNS)


@pytest.mark.parametrize(
    ("hook", "field", "message"),
    [
        ("prepare", "weights", "Only the harness's own loop"),
        ("begin_epoch", "negatives", "Only the harness's own loop"),
        ("observe", "logits", "Pass `logits`"),
    ],
)
def test_a_strategy_that_reads_what_the_loop_lacks_is_stopped(hook, field, message):
    reading = type(
        "Reading",
        (Strategy,),
        {"name": "reading", "__module__": __name__, hook: lambda _, shown: getattr(shown, field)},
    )
    with pytest.raises(InputError, match=rf"reads \w+\.{field}\. {message}"):
        batches = harness.batches(reading, *COLUMNS)
        for _ in batches:
            batches.observe(1.0)


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (([0, 1, 2], [1, 2, 3], [5, 7, 6]), "Event 2 is earlier than event 1"),
        (([0, 1], [1], [5, 7]), r"shapes are \(2,\), \(1,\) and \(2,\)"),
        (([], [], []), "at least one event"),
        (([0], [1], ["noon"]), "numbers or dates"),
        (([0, 1], [1, 2], [0, np.nan]), "finite"),
        (([0], [1]), "Give src, dst and time"),
        ((np.zeros((4, 3)),), "not one ndarray"),
    ],
)
def test_bad_events_are_refused(events, message):
    with pytest.raises(InputError, match=message):
        harness.batches("cascade", *events)


MEMORY = torch.ones(2, 4)


@pytest.mark.parametrize(
    ("feedback", "message"),
    [
        ((torch.ones(3),), "mean loss"),
        ((1.0, [0, 1], MEMORY), "together"),
        ((1.0, [0], MEMORY, MEMORY.clone()), "a row for each of the 1 nodes"),
        ((1.0, [0, 1], MEMORY, MEMORY[:]), "Copy memory_before"),
        ((1.0, [0, 1], MEMORY, MEMORY.clone()), "same node ids"),
        ((1.0, [0, 1], (MEMORY, MEMORY), MEMORY), "memory_before must be a tensor.*not a tuple"),
    ],
)
def test_bad_feedback_is_refused(feedback, message):
    batches = harness.batches("cascade", *COLUMNS)
    next(iter(batches))
    with pytest.raises(InputError, match=message):
        batches.observe(*feedback)


def test_nodes_without_an_event_in_the_batch_are_not_taken_for_stable():
    batches, everyone = harness.batches("cascade:size=10", *COLUMNS), np.arange(-3, STREAM.num_nodes)
    for start, end in batches:
        before = np.ones((len(everyone), 2))
        is_updated = np.isin(everyone, [STREAM.src[start:end], STREAM.dst[start:end]])
        batches.observe(1.0, everyone, before, np.where(is_updated[:, None], -before, before))
    assert batches.metrics()["stable_share"] == 0


def test_memory_that_was_copied_after_its_update_is_refused():
    batches, memory = harness.batches("cascade:size=10", *COLUMNS), torch.ones(STREAM.num_nodes, 2)
    with pytest.raises(InputError, match="equalled memory_after in every batch"):
        for _ in batches:
            batches.observe(1.0, np.arange(STREAM.num_nodes), memory.clone(), memory)


def test_observe_belongs_to_one_batch_and_loops_do_not_overlap():
    batches = harness.batches("fixed:size=100", *COLUMNS)
    with pytest.raises(InputError, match="once for each batch"):
        batches.observe(1.0)
    first = iter(batches)
    next(first)
    batches.observe(1.0)
    with pytest.raises(InputError, match="once for each batch"):
        batches.observe(1.0)
    assert next(iter(batches)) == (0, 100)
    with pytest.raises(InputError, match="overlap"):
        next(first)


def test_pickled_batches_go_on_where_they_were():
    def epoch(batches):
        return [(span, batches.observe(1.0)) for span in batches]

    for spec in ("chunks:size=100", "cascade:size=10,filter=false"):
        batches = harness.batches(spec, *COLUMNS)
        first = (epoch(batches), batches.metrics())
        restored = pickle.loads(pickle.dumps(batches))
        assert (
            str((epoch(restored), restored.metrics()))
            == str((epoch(batches), batches.metrics()))
            != str(first)
        )


def test_no_trainer_is_imported():
    program = (
        "import sys, harness; list(harness.batches('fixed', [0, 1], [1, 2], [0, 1]));"
        "print([name for name in sys.modules if name.startswith(('harness.training', 'harness.experiments'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
