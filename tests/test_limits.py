"""Limits on memory and cores, with made-up control groups."""

import os
import re
import subprocess
import sys

import pytest

from bpe_studio import BpeError, limits, machine
from bpe_studio.counting.memory import Footprint, sample_advice
from bpe_studio.parallel import thread_count
from bpe_studio.sizes import byte_size, parse_size

MB = 1_000_000


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Call it with the process's `cgroup` file, its mounts, and the files under those."""

    def forget():
        machine._control_groups.cache_clear()
        machine._cpu_quotas.cache_clear()
        machine._memory_limit_files.cache_clear()

    def make(cgroup, mounts, files):
        lines = [
            f"1 1 0:1 {root} {tmp_path / at} rw shared:9 - {kind}" for root, at, kind in mounts
        ]
        for name, text in (files | {"cgroup": cgroup, "mountinfo": "\n".join(lines)}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        forget()

    monkeypatch.setattr(machine, "_THIS_PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    forget()
    yield make
    forget()


def test_version_2_with_the_limits_further_up(groups):
    files = {
        "v2/job/memory.max": 90 * MB,
        "v2/job/memory.stat": f"anon {20 * MB}\nfile {60 * MB}\nshmem {MB}",
        "v2/job/cpu.max": "250000 100000",
        "v2/job/step/task/memory.max": "max",
        "v2/job/step/task/cpu.max": "max 100000",
        "v2/other/memory.max": 1,
    }
    groups("0::/job/step/task", [("/", "v2", "cgroup2 cgroup2 rw")], files)
    assert (machine.free_memory(), thread_count(None), thread_count(9)) == (69 * MB, 3, 9)


@pytest.mark.parametrize(("root", "inside"), [("/", "docker/1"), ("/docker/1", ".")])
def test_version_1_on_the_host_and_in_a_container(groups, root, inside):
    mounts = [(root, "m", "cgroup cgroup rw,memory"), (root, "c", "cgroup cgroup rw,cpu,cpuacct")]
    files = {
        f"m/{inside}/memory.limit_in_bytes": 50 * MB,
        f"m/{inside}/memory.stat": f"rss 1\ntotal_rss {10 * MB}",
        f"c/{inside}/cpu.cfs_quota_us": 50_000,
        f"c/{inside}/cpu.cfs_period_us": 100_000,
        f"c/{inside}/app/cpu.cfs_quota_us": -1,
        f"c/{inside}/app/cpu.cfs_period_us": 100_000,
    }
    groups("4:memory:/docker/1/app\n3:cpu,cpuacct:/docker/1/app\n0::/", mounts, files)
    assert (machine.free_memory(), thread_count(None)) == (40 * MB, 1)


def test_slurm_without_control_groups(groups, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")  # All of the node's.
    assert machine.free_memory() > 100 * MB and thread_count(None) == 64
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "10")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "6")
    assert machine.free_memory() < 60 * MB and thread_count(None) == 6
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "2")
    assert thread_count(None) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce these")
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_ulimit(kind):
    code = f"import resource as r; r.setrlimit(r.{kind}, ({300 * MB},) * 2)\n"
    code += "from bpe_studio.machine import free_memory; print(free_memory())"
    assert 100 * MB < int(subprocess.check_output([sys.executable, "-c", code])) < 300 * MB


def test_a_refusal_gives_the_amounts(monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 500 * MB)
    limits.require_memory(100 * MB)
    expected = r"take less \(2.27 GB more needed, 500 MB free\)"
    with pytest.raises(BpeError, match=expected), limits.memory_advice("take less"):
        limits.require_memory(2000 * MB)


def test_sizes():
    typed = ["2GB", "1.5 mb", "100M", "64KiB", "5_000", "7B", byte_size(95_100_000)]
    assert list(map(parse_size, typed)) == [2000 * MB, 1_500_000, 100 * MB, 65536, 5000, 7, 95.1e6]
    for bad in "", "-1", "GB", "1,5GB", "2 gigs", "1e999":
        with pytest.raises(BpeError, match="not a size"):
            parse_size(bad)


@pytest.mark.parametrize(("free", "least", "most"), [(1000, 30, 50), (400, 15, 25), (300, 1, 4)])
def test_the_advised_sample_follows_the_shortfall(monkeypatch, free, least, most):
    """The footprint is a real one of many languages, which took 240 MB."""
    monkeypatch.setattr(limits, "free_memory", lambda: free * MB)
    with (
        pytest.raises(BpeError) as refusal,
        sample_advice(lambda: Footprint(69 * MB, 587_000, 13_500_000)),
    ):
        raise MemoryError
    [sample] = re.findall("a sample of (.*) in all would fit", str(refusal.value))
    assert least * MB < parse_size(sample) < most * MB
