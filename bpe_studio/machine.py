"""What this process may use: child processes, and memory and cores within their limits."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

CHILD_OPTION = "--run-module"
"""A frozen app has no `python -m`. Given this and a module's name, it calls that one's `main`."""

_THIS_PROCESS = Path("/proc/self")
# A control group's file with a limit, and the lines of `memory.stat` that cannot be reclaimed.
_MEMORY_LIMITS = {
    "memory.max": ("anon", "shmem"),
    "memory.high": ("anon", "shmem"),
    "memory.limit_in_bytes": ("total_rss", "total_shmem"),
}
_CPU_QUOTAS = (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])


def child_command(module: str) -> list[str]:
    """The command that runs one of this package's modules as a program."""
    entry = [CHILD_OPTION] if getattr(sys, "frozen", False) else ["-P", "-m"]
    return [sys.executable, *entry, module]


def free_memory() -> int:
    """The bytes that this process can still take, under the tightest of its limits."""
    return max(min(_room_under_limits()), 0)


def _room_under_limits() -> Iterator[int]:
    yield psutil.virtual_memory().available
    for limit_file in _memory_limit_files():
        with suppress(OSError, ValueError):  # The group has gone, or its limit is now "max".
            limit, lines = int(limit_file.read_text()), _MEMORY_LIMITS[limit_file.name]
            stat = limit_file.with_name("memory.stat").read_text()
            used = dict(map(str.split, stat.splitlines()))
            yield limit - sum(int(used.get(line, 0)) for line in lines)
    process = psutil.Process()
    taken = process.memory_info()
    if sys.platform == "linux":
        for kind, size in (psutil.RLIMIT_AS, taken.vms), (psutil.RLIMIT_DATA, taken.data):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - size
    # Slurm may enforce its limit by watching the job, without a control group.
    if mebibytes := _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE"):
        yield (mebibytes << 20) - taken.rss


@cache
def _memory_limit_files() -> list[Path]:
    """Those that set a real limit. Trying them all took 2 ms, several times in each run."""
    files, installed = [], psutil.virtual_memory().total
    for group in _control_groups():
        for name in _MEMORY_LIMITS:
            with suppress(OSError, ValueError):  # There is no such file, or it says "max".
                if int((group / name).read_text()) <= installed:
                    files.append(group / name)
    return files


def usable_cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)
    cores = len(allowed(0)) if allowed else os.cpu_count() or 1
    return min(cores, _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE") or cores, *_cpu_quotas())


@cache
def _cpu_quotas() -> list[int]:
    quotas = []
    for group in _control_groups():
        for files in _CPU_QUOTAS:
            with suppress(OSError, ValueError):
                quota, period = " ".join((group / name).read_text() for name in files).split()
                if int(quota) > 0:
                    quotas.append(math.ceil(int(quota) / int(period)))
    return quotas


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


@cache
def _control_groups() -> list[Path]:
    """The folders of this process's cgroups, version 1 and 2, and of all the groups above them."""
    folders = []
    with suppress(OSError, ValueError):
        # Lines such as "4:cpu,cpuacct:/slurm/job_7". Version 2 names no controller.
        groups = [line.split(":", 2) for line in _lines("cgroup")]
        # Lines such as "33 32 0:30 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct".
        for mount in map(str.split, _lines("mountinfo")):
            root, mounted_at, kind, options = mount[3], mount[4], mount[-3], mount[-1].split(",")
            for _, controllers, group in groups:
                matches = controllers.split(",")[0] in options if controllers else kind == "cgroup2"
                if kind.startswith("cgroup") and matches and Path(group).is_relative_to(root):
                    inside = Path(group).relative_to(root)
                    folders += [Path(mounted_at, level) for level in (inside, *inside.parents)]
    return folders


def _lines(name: str) -> list[str]:
    return os.fsdecode((_THIS_PROCESS / name).read_bytes()).splitlines()
