"""ONNX Runtime writes a device id and a telemetry queue under the home directory unless it is disabled."""

import os
import subprocess
import sys

import pytest

import leafdx

CLUSTER_PROGRAM = """
import sys
import distributed
import leafdx

options = dict(host="127.0.0.1", dashboard_address=None)
options |= dict(scheduler_kwargs={"dashboard_address": "127.0.0.1:0"})
with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
    # The worker starts first, so it cannot inherit the variable that leafdx sets in this process.
    assert "leafdx.graphs.execution" not in sys.modules
    results = leafdx.diagnose([sys.argv[1]], scheduler=cluster.scheduler_address, cache=False)
    assert results and all(result.best_match for result in results)
"""


@pytest.mark.parametrize("process", ["command", "worker"])
def test_no_file_is_written_to_the_home_directory(process, drawn_unseen, tmp_path):
    leafdx.diagnose(drawn_unseen / "rust", cache=False)  # puts the backbone's graph in LEAFDX_CACHE
    # An allowlist: an inherited variable such as CI or ORT_DISABLE_TELEMETRY could hide telemetry.
    inherited_names = {"PATH", "PYTHONPATH", "SYSTEMROOT", "LEAFDX_CACHE"} & os.environ.keys()
    environment = {name: os.environ[name] for name in inherited_names}
    environment |= dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(tmp_path))
    arguments = ["-m", "leafdx", "diagnose"] if process == "command" else ["-c", CLUSTER_PROGRAM]
    subprocess.run([sys.executable, *arguments, drawn_unseen / "rust"], env=environment, check=True)
    assert list(tmp_path.rglob("*")) == []
