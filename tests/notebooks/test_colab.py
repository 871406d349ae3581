"""The first cell, with stand-ins for Colab and for pip."""

import importlib.util
import subprocess
import sys
from unittest.mock import Mock

import jupytext
import pytest

from genpapers.files import NOTEBOOKS

ADDRESS = "https://example.org/a b/genpapers.git"
[CELL] = {
    next(cell.source for cell in jupytext.read(path).cells if cell.cell_type == "code")
    for path in NOTEBOOKS.glob("*.py")
}  # the same in every notebook


@pytest.fixture
def pip(monkeypatch):
    monkeypatch.setattr(subprocess, "run", run := Mock(return_value=Mock(returncode=0)))
    return run


@pytest.fixture
def colab(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", module := Mock())
    return module


def run_cell(address, monkeypatch, found=None):
    with monkeypatch.context() as patch:
        patch.setattr(importlib.util, "find_spec", lambda _: found)
        exec(CELL.replace('repository = ""', f"repository = {address!r}"), {})


def test_elsewhere_it_does_nothing(pip, monkeypatch):
    run_cell(ADDRESS, monkeypatch)
    pip.assert_not_called()


def test_on_colab_it_installs_once_from_the_address(pip, colab, monkeypatch):
    run_cell(f" {ADDRESS} ", monkeypatch, found=Mock(origin=None))  # a clone in the folder
    run_cell("", monkeypatch, found=Mock(origin="__init__.py"))
    [call] = pip.call_args_list
    assert call.args == ([sys.executable, "-m", "pip", "install", f"git+{ADDRESS}"],)
    assert colab.output.enable_custom_widget_manager.call_count == 2


def test_a_missing_or_wrong_address_is_explained(pip, colab, monkeypatch):
    with pytest.raises(ValueError, match="Set `repository`"):
        run_cell("", monkeypatch)
    pip.return_value = Mock(returncode=1, stderr="repository not found")
    with pytest.raises(RuntimeError, match="repository not found"):
        run_cell(ADDRESS, monkeypatch)
