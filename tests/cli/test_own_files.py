"""No command deletes or overwrites a file that it did not write, and earlier results stay usable."""

import shutil
from pathlib import Path

import pytest

import harness
from harness.store.record import Manifest, read
from harness.store.written import LEDGER
from tests.records import saved, timed, tuned

RUN = "run --dataset events.txt --model jodie:width=4,time_width=4 --epochs 1 --evals-per-epoch 1 --threads 1"


def planted(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("my own")
    return lambda: [name for name in names if Path(name).read_text() != "my own"] == []


@pytest.mark.usefixtures("drawn")
def test_a_report_leaves_a_users_files_and_removes_its_own_stale_ones(workdir, cli):
    saved(workdir, tuned(timed("a", [2, 2]) + timed("b", [1, 1])))
    saved(workdir, timed("a", [2, 2]), suite="other")
    own = (
        "staleness.csv",
        "accuracy.md",
        "speedups.tex",
        "report.html",
        "tabular/tuning-mine.tex",
        "claims.md",
    )
    figures = ("figures/known/hit_ratio.png", "figures/known/speedups.pdf")
    intact = planted(
        *(f"results/known/{name}" for name in own), *figures, "results/claims.md", "results/claims.csv"
    )
    status, out, error = cli("report results")
    assert status == 0 and intact() and "report.new.html" in out and "speedups.new.tex" in error
    assert Path("results/known/tuning.md").exists()

    edited = planted("results/known/tuning.csv")
    saved(workdir, timed("a", [2, 2]))
    assert cli("report results")[0] == 0 and intact() and edited()
    assert not Path("results/known/tuning.md").exists() and not [*Path().rglob("*.new.new.*")]


@pytest.mark.usefixtures("drawn")
def test_the_report_of_a_release_that_kept_no_ledger_is_replaced(workdir, cli):
    saved(workdir, tuned(timed("a", [2, 2]) + timed("b", [1, 1])))
    cli("report results/known")
    for ledger in [*Path().rglob(LEDGER)]:
        ledger.unlink()
    Path("results/known/scored_runs.csv").unlink()  # no such release wrote it
    intact = planted("results/known/staleness.md", "figures/known/hit_ratio.png")
    saved(workdir, timed("a", [3, 3]))
    assert cli("report results/known")[0] == 0 and intact() and not [*Path().rglob("*.new.*")]
    assert not Path("results/known/tuning.md").exists()


def test_a_ledger_cannot_name_a_file_outside_its_folder(workdir, cli):
    saved(workdir, timed("a", [2, 2]))
    cli("report results/known")
    shutil.copy("results/known/speedups.csv", "thesis.csv")
    ledger = Path("results/known", LEDGER)
    ledger.write_text(ledger.read_text() + ledger.read_text().replace('"speedups.csv', '"../../thesis.csv'))
    assert cli("report results/known")[0] == 0 and Path("thesis.csv").exists()


@pytest.mark.parametrize("name", ["manifest.json", "profiles.json"])
def test_a_folder_with_anothers_manifest_is_refused(workdir, cli, name):
    intact = planted(f"results/thesis/{name}")
    status, _, error = cli(f"{RUN} --name thesis")
    assert status == 2 and "--name" in error and intact()


def test_earlier_results_still_predict_after_a_second_run_even_if_that_fails(workdir, cli):
    cli(f"{RUN} --name mine")
    first = harness.restore("results/mine")
    assert "--name mine" in read(Manifest, Path("results/mine/manifest.json")).command
    Path("bad.py").write_text(
        "from harness import *\nclass Bad(Strategy):\n name='bad'\n def next_end(s, _): 1/0"
    )
    assert cli(f"{RUN} --name mine --plugin bad.py --strategy bad")[0] == 1
    status, _, error = cli("predict results/mine --source 3")
    assert status == 0 and "earlier/1" in error and first.record.id in error
    cli(f"{RUN} --name mine --lr 0.01")
    assert harness.restore("results/mine").record.lr == 0.01
    assert harness.restore("results/mine/earlier/1").top_k(3).equals(first.top_k(3))


def test_missing_weights_are_made_again(workdir, cli):
    cli(RUN)
    shutil.rmtree("results/adhoc/weights")
    error = cli("predict results/adhoc --source 3")[2]
    assert "weights" in error and "--publish" not in error
    assert cli(RUN)[0] == cli("predict results/adhoc --source 3")[0] == 0


def test_an_edit_survives_in_a_copy_of_the_folder_that_lacks_the_hidden_ledger(workdir, cli):
    folders = saved(workdir, timed("a", [2, 2]) + timed("b", [1, 1]))
    assert cli("report results/known")[0] == 0
    (folders.results / LEDGER).unlink()
    table = folders.results / "speedups.md"
    written = table.read_bytes()
    table.write_bytes(written + b"my own remark")
    status, _, error = cli("report results/known")
    [copy] = folders.state.rglob("speedups.md")
    assert status == 0 and copy.read_bytes().endswith(b"my own remark") and copy.parent.name in error
    assert table.read_bytes() == written and not [*folders.results.glob("*.new.*")]
