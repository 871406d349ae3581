"""How a notebook is started, with one of a single cell in place of a paper's."""

import json
import sys

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from genpapers.cli import notebooks
from genpapers.cli.papers import CTRL
from genpapers.files import write_atomically
from genpapers.runs import written


def test_our_python_runs_it_whatever_the_kernels_and_the_paths(tmp_path, monkeypatch):
    stale = {"argv": [str(tmp_path / "gone")], "display_name": "Stale", "language": "python"}
    write_atomically(tmp_path / "kernels" / "python3" / "kernel.json", json.dumps(stale).encode())
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))

    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cell = new_code_cell("import sys; print(sys.prefix, out)")
    source = nbformat.writes(new_notebook(cells=[cell], metadata={"kernelspec": kernel}))
    write_atomically(tmp_path / "{0} }" / "03_ctrl.ipynb", source.encode())
    monkeypatch.setattr(notebooks, "NOTEBOOKS", tmp_path / "{0} }")

    out = tmp_path / "r {x} it's 100% é"
    assert notebooks.execute(CTRL, {"out": out}) == out
    executed = nbformat.read(notebooks.executed_path(out, CTRL), as_version=4)
    assert executed.cells[-1].outputs[0].text == f"{sys.prefix} {out}\n"

    (out / written.LEDGER).unlink()  # what it wrote is known even without the ledger
    assert [run.folder for run in notebooks.prepare([(CTRL, {"out": out})])] == [out]
