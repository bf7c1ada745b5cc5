import pytest

from harness.data import limits

MIB = 2**20


@pytest.fixture
def groups(tmp_path, monkeypatch):
    for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"):
        monkeypatch.delenv(f"SLURM_{name}", raising=False)
    monkeypatch.setattr(limits, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "GROUPS", tmp_path)


@pytest.mark.usefixtures("groups")
@pytest.mark.parametrize(
    "files",
    [
        {"own": "0::/job/step", "job/step/memory.max": "max", "job/memory.max": 64 * MIB},
        {"own": "5:cpu:/other\n4:memory:/job", "memory/job/memory.limit_in_bytes": 64 * MIB},
    ],
)
def test_a_control_groups_limit_counts(write, files):
    assert limits.total_memory() > 64 * MIB
    for name, content in files.items():
        write(f"{content}\n", name)
    assert limits.total_memory() == 64 * MIB


@pytest.mark.usefixtures("groups")
@pytest.mark.parametrize("variables", [{"MEM_PER_NODE": 96}, {"MEM_PER_CPU": 24, "CPUS_ON_NODE": 4}])
def test_a_slurm_jobs_limit_counts(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert limits.total_memory() == 96 * MIB
