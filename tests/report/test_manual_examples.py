"""The manual's examples of training by hand, and of the lab, run as they are written."""

import re

import pytest

from genpapers.files import ROOT


@pytest.mark.parametrize("page", ["architecture", "notebooks"])
def test_a_pages_first_example_leaves_a_trained_model(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("genpapers.runs.folder.results_root", lambda: tmp_path)
    monkeypatch.setattr("genpapers.report.lab.show_messages", lambda: None)
    text, names = (ROOT / "docs" / f"{page}.md").read_text("utf-8"), {}
    exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0], names)
    batch = next(names["data"].batches(512))
    assert names["model"].loss(*batch)["loss"] < 4  # an untrained model's is over 6
