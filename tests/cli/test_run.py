import json
import shlex

import pandas as pd
import pytest

from harness.store.folders import Folders
from tests.streams import SMALL

CELL = f"--dataset events.txt --model tgn:{SMALL} --epochs 2 --threads 1"


@pytest.mark.usefixtures("drawn")
def test_run_writes_a_report_that_report_rebuilds(workdir, cli):
    status, out, _ = cli(f"run {CELL} --strategy fixed:size=50 --strategy cascade:size=50 --out there")
    results, figures = workdir / "there/results/adhoc", workdir / "there/figures/adhoc"
    assert status == 0 and str(results) in out and "cascade:size=50" in out
    assert pd.read_csv(results / "curves.csv").epoch.tolist().count(2) == 2
    built = {
        path: path.read_bytes()
        for path in [*results.glob("*.csv"), results / "speedups.md", *figures.iterdir()]
    }
    for path in built:
        path.unlink()
    assert cli("report there")[0] == 0
    assert {path: path.read_bytes() for path in built} == built
    assert not (workdir / "there/results/published").exists()


def test_the_reports_command_repeats_the_runs(workdir, cli):
    (workdir / "far").mkdir()
    (workdir / "events.txt").rename(workdir / "far/events.txt")
    more = "--data-dir far --set untrained=true --set controls=matched --pilots 1 --name mine"
    assert cli(f"run {CELL} --strategy fixed:size=50 --strategy cascade:size=50 {more}")[0] == 0
    command = json.loads((workdir / "results/mine/manifest.json").read_bytes())["command"]
    assert cli([*shlex.split(command)[1:], "--name", "again"])[0] == 0

    def runs(name):
        return pd.read_csv(f"results/{name}/runs.csv")[["role", "strategy", "seed", "lr"]]

    assert runs("again").equals(runs("mine")) and set(runs("mine").role) == {"pilot", "result", "control"}
    assert pd.read_csv("results/again/curves.csv").epoch.min() == 0


def test_a_comparison_of_two_strategies_says_little(workdir, cli):
    status, out, error = cli(f"run {CELL} --strategy fixed:size=50 --strategy cascade:size=50")
    assert status == 0 and len((out + error).splitlines()) < 25


def test_a_run_is_scored_at_each_of_several_targets(workdir, cli):
    assert (
        cli(f"run {CELL} --strategy fixed:size=50 --strategy fixed:size=70 --target 0.6 --target 0.5")[0] == 0
    )
    rows = pd.read_csv("results/adhoc/scored_runs.csv")
    assert rows.groupby("series").target.agg(list).tolist() == [[0.5, 0.6]] * 2 and rows.run.nunique() == 2


def test_a_later_run_leaves_the_earlier_report_reachable(workdir, cli):
    results = workdir / "results/adhoc"
    for _ in range(2):
        cli(f"run {CELL} --strategy fixed:size=50")
    assert not (results / "earlier").exists()
    page, table = ((results / name).read_bytes() for name in ("report.html", "speedups.csv"))
    error = cli(f"run {CELL} --strategy fixed:size=70")[2]
    kept = results / "earlier/1"
    assert (kept / "report.html").read_bytes() == page and "earlier/1" in error
    assert 'href="earlier/1/report.html"' in (results / "report.html").read_text(encoding="utf-8")
    (kept / "speedups.csv").unlink()
    assert cli(f"report {kept}")[0] == 0 and (kept / "speedups.csv").read_bytes() == table


@pytest.mark.usefixtures("drawn")
def test_a_failed_run_exits_with_one(workdir, cli):
    (workdir / "stuck.py").write_text(
        "from harness import Strategy\n"
        "class Stuck(Strategy):\n name = 'stuck'\n def next_end(self, start): return start\n"
    )
    status, out, _ = cli(f"run {CELL} --plugin stuck.py --strategy stuck")
    [(_, record)] = Folders.of_suite(workdir, "adhoc").recorded()[1]
    assert (status, record.crashed) == (1, True) and record.reason in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run quik", "Did you mean 'quick'"),
        ("run --strategy casade", "Did you mean 'cascade'"),
        ("run --strategy fixed:sise=3", "Did you mean 'size'"),
        ("run --strategy fixed:size=0", "size='0'"),
        ("run --strategy fixed:size", "key=value"),
        ("run --strategy fixed+cascade", "both set the batch boundaries"),
        ("run --strategy fixed:refresh=2+orca:refresh=3", "disagree on refresh"),
        ("run --model tgn:heads=3", "not a multiple"),
        ("run --model tgn:layers=99", "less than or equal to 5"),
        ("run --dataset nowhere.txt", "nowhere.txt"),
        ("run --lr nan", "finite"),
        ("run --threads 100000", "available"),
        ("run --engine fast", "'tuned' or 'reference'"),
        ("run --plugin absent.py", "absent.py"),
        ("run --crossing last", "'held' or 'first'"),
        ("run --target 0.5 --target 2", "target"),
        ("run --precision 15", "less than or equal to 1"),
        ("run --name ../up", "--name '../up'"),
        ("run --name published", "--name 'published'"),
        ("run --set epochs", "KEY=VALUE"),
        ("run --set epoch=3", "Did you mean 'epochs'"),
        ("run --tune --set tune_trials=2", "fewer than the 4 rates"),
        ("run --strategy cascade:next_end=no", "true or false"),
        ("report", "no results"),
    ],
)
def test_bad_usage_is_one_message_and_writes_nothing(workdir, cli, line, message):
    status, out, error = cli(line)
    assert (status, out) == (2, "") and message in error and error.count("\n") == 1
    assert not (workdir / "results").exists()


def test_plan_prints_the_ends(workdir, cli):
    status, out, _ = cli("plan --dataset events.txt --strategy fixed:size=250 --json")
    assert (status, json.loads(out)) == (0, {"ends": [250, 500, 600]})


def test_only_a_published_record_is_written_on_one_line(workdir, cli):
    assert cli(f"run {CELL} --name mine")[0] == cli(f"run {CELL} --name mine --publish")[0] == 0
    [own], [published] = (
        [path.read_text() for path in workdir.glob(f"{folder}/mine/runs/*.json")]
        for folder in ("results", "results/published")
    )
    assert published.count("\n") == 1 < own.count("\n")
    assert json.loads(published).keys() == json.loads(own).keys()
