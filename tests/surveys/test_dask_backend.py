import os
import socket

import pytest

from leafdx import diagnose, load
from leafdx.data.samples import Sample
from leafdx.runtime.errors import LeafdxError

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")
CONNECT_TIMEOUT_KEY = "distributed.comm.timeouts.connect"
CLUSTER_OPTIONS = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    "silence_logs": 50,
}
pytestmark = pytest.mark.usefixtures("temporary_working_directory")


@pytest.fixture(scope="module")
def cluster():
    """A scheduler and two worker processes, on the loopback interface."""
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **CLUSTER_OPTIONS) as local_cluster:
        yield local_cluster


def test_killed_worker_does_not_change_results(cluster, small_photo_directory, photo_model_path, monkeypatch):
    monkeypatch.setattr(type(load(photo_model_path).pipeline.extractor), "task_size", 2)
    inputs = [small_photo_directory, "typo.jpg", small_photo_directory]
    worker_pid, rows = cluster.workers[0].pid, []

    def kill_worker_after_third_result(result):
        rows.append(result)
        if len(rows) == 3:
            psutil.Process(worker_pid).kill()

    diagnose(
        inputs,
        photo_model_path,
        scheduler=cluster.scheduler_address,
        each=kill_worker_after_third_result,
        cache=False,
    )
    assert rows == diagnose(inputs, photo_model_path)
    assert cluster.workers[0].pid != worker_pid


def test_restarted_workers_receive_the_model(
    cluster, spectra_table, spectra_model_path, cli, monkeypatch, tmp_path
):
    monkeypatch.setattr(type(load(spectra_model_path).pipeline.extractor), "task_size", 4)
    with distributed.Client(cluster) as client:
        rows = []

        def restart_workers_after_first_result(result):
            rows.append(result)
            if len(rows) == 1:
                client.restart_workers(list(client.nthreads()))

        diagnose(
            spectra_table,
            spectra_model_path,
            scheduler=cluster.scheduler_address,
            each=restart_workers_after_first_result,
        )
        assert rows == diagnose(spectra_table, spectra_model_path)
    cli(
        "diagnose",
        spectra_table,
        "-m",
        spectra_model_path,
        "-o",
        "cluster.csv",
        "--scheduler",
        cluster.scheduler_address,
    )
    cli("diagnose", spectra_table, "-m", spectra_model_path, "-o", "local.csv")
    assert (tmp_path / "cluster.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()
    assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("leafdx")]


def test_photo_unreadable_only_on_workers_raises(cluster, photo_model_path, tmp_path, monkeypatch):
    missing, client_only = Sample("a", tmp_path / "typo/a.jpg"), Sample("b", tmp_path / "b.jpg")
    assert diagnose(missing, photo_model_path, scheduler=cluster.scheduler_address) == diagnose(
        missing, photo_model_path
    )
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: path == client_only.source or access(path, mode))
    with pytest.raises(LeafdxError, match=r"A worker cannot see .*b\.jpg"):
        diagnose(client_only, photo_model_path, scheduler=cluster.scheduler_address)


def test_only_orphaned_plugins_are_unregistered(cluster, spectra_table, spectra_model_path):
    with distributed.Client(cluster) as client:
        for name in ("leafdx-Client-killed", f"leafdx-{client.id}"):
            client.register_plugin(distributed.WorkerPlugin(), name=name)
        diagnose(spectra_table, spectra_model_path, scheduler=cluster.scheduler_address)
        assert [name for name in cluster.scheduler.worker_plugins if name.startswith("leafdx")] == [name]


def test_empty_cluster_warns_and_lost_scheduler_raises(spectra_table, spectra_model_path, monkeypatch):
    monkeypatch.setattr("leafdx.surveys.dask_backend.WORKER_POLL_SECONDS", 0.05)
    with (
        distributed.LocalCluster(n_workers=0, **CLUSTER_OPTIONS) as empty_cluster,
        dask.config.set({CONNECT_TIMEOUT_KEY: "2s"}),
    ):
        warnings = []
        monkeypatch.setattr(
            "leafdx.surveys.dask_backend.logger.warning",
            lambda *arguments: (warnings.append(arguments), empty_cluster.close()),
        )
        with pytest.raises(LeafdxError, match="was lost"):
            diagnose(spectra_table, spectra_model_path, scheduler=empty_cluster.scheduler_address)
    assert "no workers" in warnings[0][0]


def test_unreachable_scheduler_exits_with_message(spectra_table, spectra_model_path, cli):
    with socket.socket() as unlistening_socket, dask.config.set({CONNECT_TIMEOUT_KEY: "0.2s"}):
        unlistening_socket.bind(("127.0.0.1", 0))
        for address in ("x://y", f"tcp://127.0.0.1:{unlistening_socket.getsockname()[1]}"):
            process = cli(
                "diagnose", spectra_table, "-m", spectra_model_path, "--scheduler", address, status=2
            )
            assert "No Dask scheduler" in process.stderr
