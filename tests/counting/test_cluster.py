"""A real scheduler and real workers, on loopback."""

import json
import socket
import subprocess
import sys
import time

import pytest
from dask.sizeof import sizeof
from distributed import Client, LocalCluster

import bpe_studio as bpe
from bpe_studio.counting import cluster
from bpe_studio.counting.in_memory import count_texts
from bpe_studio.plan import make_plan
from bpe_studio.progress import run_to_end
from tests.references import made_up_text, saved_files


class Cluster:
    def __init__(self, folder, *options):
        self.processes, self._folder = [], folder
        contact = folder / "scheduler.json"
        self._start("scheduler", "--port", "0", "--scheduler-file", contact, *options)
        deadline = time.monotonic() + 120
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        self.address = json.loads(contact.read_text())["address"]

    def _start(self, *arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *local]
        self.processes.append(
            subprocess.Popen(command, cwd=self._folder, stderr=subprocess.DEVNULL)
        )
        return self.processes[-1]

    def add_workers(self, count):
        workers = [
            self._start("worker", self.address, "--nthreads", "1", "--no-nanny")
            for _ in range(count)
        ]
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)
        return workers

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture
def dask(tmp_path):
    with Cluster(tmp_path) as started:
        yield started


@pytest.fixture
def corpus(tmp_path):
    folder = tmp_path / "corpus"
    folder.mkdir()
    (folder / "large.txt").write_bytes(made_up_text(0, 300_000).encode() * 100)
    lines = made_up_text(1, 50_000).split("\n")
    (folder / "records.jsonl").write_text("\n".join(json.dumps({"text": line}) for line in lines))
    return folder


def test_workers_give_the_local_model_also_when_one_is_killed(tmp_path, dask, corpus, monkeypatch):
    victim, _ = dask.add_workers(2)
    expected = saved_files(bpe.train(corpus, vocab_size=2000), tmp_path / "model")
    bpe.count(corpus, tmp_path / "local.parquet")

    def kill_midway(report):
        if 0 < report.done < report.total:
            victim.kill()

    monkeypatch.setattr(cluster, "REPORT_SECONDS", 0.001)
    for name, progress in [("calm.parquet", None), ("killed.parquet", kill_midway)]:
        bpe.count(corpus, tmp_path / name, scheduler=dask.address, progress=progress)
        assert (tmp_path / name).read_bytes() == (tmp_path / "local.parquet").read_bytes()
        assert (
            saved_files(bpe.train(tmp_path / name, vocab_size=2000), tmp_path / "model") == expected
        )
    assert victim.wait(10) != 0


def test_trouble_on_the_cluster_is_named(tmp_path, dask, corpus, monkeypatch):
    def count(**options):
        bpe.count(corpus, tmp_path / "c.parquet", scheduler=dask.address, **options)

    with monkeypatch.context() as patch, pytest.raises(bpe.BpeError, match="has no workers"):
        patch.setattr(cluster, "WORKERLESS_SECONDS", 0.2)
        count()
    dask.add_workers(1)
    with pytest.raises(bpe.BpeError, match=r"a worker cannot see .*records\.jsonl"):
        count(
            progress=lambda step: step.total and (corpus / "records.jsonl").unlink(missing_ok=True)
        )
    with pytest.raises(bpe.BpeError, match=r"scheduler .* was lost"):
        count(progress=lambda step: step.total and dask.processes[0].kill())
    assert not (tmp_path / "c.parquet").exists()


def test_an_unreachable_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    (tmp_path / "a.txt").write_text("some text")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(bpe.BpeError, match=f"cannot reach a Dask scheduler at {address}"):
            bpe.count(tmp_path / "a.txt", tmp_path / "c.parquet", scheduler=address)


def test_an_adaptive_cluster_is_waited_for(tmp_path, corpus, monkeypatch):
    monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0.5)
    reports, records = [], corpus / "records.jsonl"
    with LocalCluster(n_workers=0, threads_per_worker=1, dashboard_address=None) as local:
        local.adapt(minimum=0, maximum=1, interval="50ms")
        address = local.scheduler_address
        bpe.count(records, tmp_path / "remote.parquet", scheduler=address, progress=reports.append)
    bpe.count(records, tmp_path / "local.parquet")
    assert (tmp_path / "remote.parquet").read_bytes() == (tmp_path / "local.parquet").read_bytes()
    assert "waiting for workers" in {report.phase for report in reports}


def test_a_scheduler_without_the_package(tmp_path, corpus):
    hidden = "import sys; sys.modules['bpe_studio'] = None"
    with (
        Cluster(tmp_path, "--preload", hidden) as dask,
        pytest.raises(bpe.BpeError, match="install BPE Studio on the scheduler"),
    ):
        bpe.count(corpus, tmp_path / "c.parquet", scheduler=dask.address)


def test_dask_sees_the_size_of_counts():
    counted = run_to_end(count_texts([made_up_text(0, 300_000)], make_plan(bpe.Project())))
    assert sizeof(counted) > counted.counts.data.nbytes + counted.counts.counts.nbytes > 10_000
