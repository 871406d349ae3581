"""Each notebook's closing section, on a reader's files. The experiments' cells are left out."""

import html
import json
import re

import jupytext
import pytest

from genpapers.cli.papers import by_notebook
from genpapers.datasets import grammar
from genpapers.errors import UserError
from genpapers.files import NOTEBOOKS
from genpapers.glat import glancing
from genpapers.report import own_files

SENTENCES = grammar.sample(30, seed=3)
LINES = [f"<i> {sentence.text}" for sentence in SENTENCES]


@pytest.fixture
def close(tmp_path, monkeypatch):
    """Return a function that runs the section with some parameters, and returns what it showed."""
    shown = []
    monkeypatch.setattr(own_files, "display", shown.append)
    monkeypatch.setattr("genpapers.report.lab.show_messages", lambda: None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my text, 1.txt").write_text("\n".join(LINES), "utf-8")
    (tmp_path / "de.txt").write_text("\n".join(s.translations[0] for s in SENTENCES), "utf-8")
    rows = [f'{s.topic},"{line}","{line}",x' for s, line in zip(SENTENCES, LINES, strict=True)]
    (tmp_path / "table.csv").write_text("\n".join(["code,text,source,target", *rows]), "utf-8")

    def run(paper, **given):
        script = jupytext.read(NOTEBOOKS / f"{by_notebook([paper])[0].notebook}.py")
        _, parameters, imports, *_, section = (c for c in script.cells if c.cell_type == "code")
        namespace = {}
        exec(parameters.source, namespace)
        namespace |= {"epochs": 1, "out": tmp_path / "out"} | given
        exec(f"{imports.source}\n{section.source}", namespace)
        return shown.pop().data if shown else None

    return run


@pytest.mark.parametrize(
    ("paper", "given", "row"),
    [
        ("decoding", {"own_text": "my text, 1.txt"}, "nucleus 0.9"),
        ("glat", {"own_source": "my text, 1.txt", "own_target": "de.txt"}, "with NPD"),
        ("glat", {"own_source": "table.csv"}, "with NPD"),
        ("ctrl", {"own_coded": "table.csv"}, "under music"),
        ("blm", {"own_text": "my text, 1.txt"}, "BLM"),
    ],
)
def test_the_section_trains_on_the_readers_files_and_shows_them_as_text(close, paper, given, row):
    page = close(paper, **given)
    assert "Examples: 30," in page
    assert re.search(f">{row}</th><td[^>]*>[^<]", page)
    assert "<i>" not in page
    assert "<i>" in html.unescape(page)


def test_the_same_file_trains_nothing_and_an_edited_one_replaces_nothing(close, tmp_path):
    def models():
        close("glat", own_source="my text, 1.txt", own_target="de.txt")
        return {(path, path.stat().st_mtime_ns) for path in tmp_path.rglob("model.safetensors")}

    first = models()
    assert models() == first
    (tmp_path / "de.txt").write_text("\n".join(s.translations[1] for s in SENTENCES), "utf-8")
    assert models() > first


def test_an_edited_training_function_gives_a_new_model(close, tmp_path, monkeypatch):
    close("glat", own_source="my text, 1.txt", own_target="de.txt")
    monkeypatch.setattr(glancing, "glance_counts", lambda distance, ratio: distance * 0)
    close("glat", own_source="my text, 1.txt", own_target="de.txt")
    curves = [json.loads(path.read_bytes())["curve"] for path in tmp_path.rglob("report.json")]
    assert sorted(curve[0]["glanced"] > 0 for curve in curves) == [False, True]


def test_with_no_file_it_says_how_to_name_one(close, capsys):
    assert close("blm") is None
    assert "Set own_text" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"own_source": "lost.txt"}, "own_source names .*lost.txt, which does not exist"),
        ({"own_target": "de.txt"}, "own_target needs own_source"),
        ({"own_source": "de.txt", "profile": "reference", "epochs": None}, "trains nothing"),
    ],
)
def test_a_mistake_is_explained(close, given, message):
    with pytest.raises(UserError, match=message):
        close("glat", **given)
