"""Two CPU processes under torchrun, which talk over the loopback interface only."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


def torchrun(*arguments, **environment):
    """Run a script, or `-m` and a module; return the finished process."""
    if sys.platform == "win32":
        pytest.skip("the loopback interface has no fixed name on Windows")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    paths = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment |= {
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "OMP_NUM_THREADS": "1",
        "PYTHONPATH": os.pathsep.join(paths),
    }
    command = [*launcher, *meeting, "--rdzv-conf=is_host=1", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
