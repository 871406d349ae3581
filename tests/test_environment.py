"""The scripts' `.venv`, made by stand-ins for Python that install nothing."""

import os
import shutil
import subprocess
import sys

import pytest

from genpapers.files import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are Unix scripts")

# Like the real venv module, it keeps an environment's old Python unless told to clear it.
STAND_IN = """#!/usr/bin/env bash
case "$*" in
  "- "*) exit 1 ;;
  "-c "*) [ {name} != ancient ] && echo {name} ;;
  "-m venv "*)
    if [ "$3" = --clear ]; then rm -rf "$4"; fi
    programs="${{!#}}/{programs}"
    mkdir -p "$programs"
    [ -e "$programs/python" ] || cp "$0" "$programs/python" ;;
  "-m pip install "*) echo {name} >> "$INSTALLS"; [ {name} != wheelless ] ;;
  *) echo {name} ;;
esac
"""


@pytest.fixture(params=["bin", "Scripts"])
def run_all(request, tmp_path):
    """Return a function that runs the script, and returns the name of the Python that it used."""
    checkout, tools = tmp_path / "a checkout", tmp_path / "tools"
    shutil.copytree(ROOT / "scripts", checkout / "scripts")
    for name in ("run_all.sh", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, checkout)
    tools.mkdir()
    for name in ("python", "python3", "other", "wheelless", "ancient"):
        (tools / name).write_text(STAND_IN.format(name=name, programs=request.param), "utf-8")
        (tools / name).chmod(0o755)

    def run(**variables):
        variables |= {"PATH": f"{tools}:{os.environ['PATH']}", "INSTALLS": tmp_path / "installs"}
        done = subprocess.run(checkout / "run_all.sh", env=variables, capture_output=True)
        return (done.stderr if done.returncode else done.stdout).decode().strip()

    return run


def test_the_named_python_is_used_and_then_kept(run_all, tmp_path):
    assert run_all() == "python3"
    assert run_all(PYTHON="other") == run_all() == run_all(PYTHON="other") == "other"
    assert (tmp_path / "installs").read_text("utf-8").split() == ["python3"] * 2 + ["other"] * 2


@pytest.mark.parametrize(("then", "used"), [({"PYTHON": "other"}, "other"), ({}, "python3")])
def test_a_python_that_torch_has_no_wheel_for_is_not_kept(run_all, then, used):
    assert "could not install torch for wheelless" in run_all(PYTHON="wheelless")
    assert run_all(**then) == used


@pytest.mark.parametrize("python", ["ancient", "missing"])
def test_an_unusable_python_costs_no_environment(run_all, python):
    run_all(PYTHON="other")
    assert "needs Python 3.11 or later" in run_all(PYTHON=python)
    assert run_all() == "other"


def test_jupyterlab_is_given_our_kernel_before_a_stale_one(tmp_path):
    (tmp_path / "kernels" / "python3").mkdir(parents=True)
    (tmp_path / "kernels" / "python3" / "kernel.json").write_bytes(b"{}")
    find = "import jupyter_client.kernelspec as k; print(k.find_kernel_specs()['python3'])"
    script = 'source scripts/environment.sh; prefer_our_kernel; python -c "$0"'
    variables = {"PATH": f"{sys.prefix}/bin:{os.environ['PATH']}", "JUPYTER_PATH": tmp_path}
    kernel = subprocess.check_output(["bash", "-c", script, find], cwd=ROOT, env=variables)
    assert kernel.decode().startswith(sys.prefix)
