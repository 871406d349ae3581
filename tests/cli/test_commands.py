"""The commands, in processes of their own, as a user runs them."""

import os
import subprocess
import sys
import time

import pytest
from typer.testing import CliRunner

from genpapers.cli import papers, publish
from genpapers.cli.main import app
from genpapers.errors import UserError
from genpapers.files import NOTEBOOKS
from genpapers.runs import records, written

SHORT = ["glat_distance", "-p", "epochs", "1", "-p", "device", "cpu"]


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def weights(cache):
    return {path.parent.name: path.read_bytes() for path in cache.glob("*/model.safetensors")}


def test_a_killed_experiment_resumes_to_the_same_weights_without_jupyter(tmp_path):
    script = (
        "import sys\n"
        "for name in 'IPython papermill matplotlib pandas pooch torchtext'.split():\n"
        "    sys.modules[name] = None\n"
        "from genpapers.backend import monitor\n"
        "monitor.CHECKPOINT_SECONDS = 0.1\n"
        "from genpapers.cli.main import main\n"
        "main()"
    )
    command = ["-c", script, "experiment", *SHORT, "--out", str(tmp_path / "out")]
    whole = python(*command, GENPAPERS_CACHE=str(tmp_path / "whole"))
    assert whole.stdout == f"{records.path(tmp_path / 'out', 'glat_distance')}\n", whole.stderr

    with subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(tmp_path.glob("cache/*/*/resume.safetensors")):
            time.sleep(0.01)
        process.kill()
    assert "Resuming training hamming" in python(*command).stderr
    assert len(weights(tmp_path / "cache")) == 3
    assert weights(tmp_path / "cache") == weights(tmp_path / "whole")


def test_several_processes_compute_each_job_once(tmp_path):
    result = python("-m", "genpapers", "experiment", *SHORT, "--out", tmp_path, "--jobs", 2)
    assert result.returncode == 0, result.stderr
    record = records.load(records.path(tmp_path, "glat_distance"))
    assert result.stderr.count("Finished") == len(record.jobs) == 8


def test_two_runs_in_one_folder_share_the_work(tmp_path):
    command = [sys.executable, "-m", "genpapers", "experiment", "glat_distance", "--out", tmp_path]
    command += ["-p", "training_steps", "3", "-p", "device", "cpu"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    runs = [
        subprocess.Popen(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, **pipes) for _ in "ab"
    ]
    paths, messages = zip(*(run.communicate() for run in runs), strict=True)
    assert set(paths) == {f"{records.path(tmp_path, 'glat_distance')}\n"}, messages
    record = records.load(records.path(tmp_path, "glat_distance"))
    assert "".join(messages).count("Finished") == len(record.jobs) == 8


def test_a_failed_cell_names_the_notebook_the_cell_and_the_cause(tmp_path):
    arguments = ["run", "glat", "--profile", "quick", "--out", tmp_path / "out"]
    earlier = written.write(
        tmp_path / "out", "notebooks/02_glat.ipynb", b"an earlier run's notebook"
    )
    result = python("-m", "genpapers", *arguments, GENPAPERS_CORPORA=str(tmp_path))
    assert earlier.read_bytes() == b"an earlier run's notebook"
    assert b"is missing" in earlier.with_suffix(".unfinished.ipynb").read_bytes()
    assert result.returncode == 1
    assert "02_glat failed in cell In [" in result.stderr
    assert 'lab.run("glat_main")' in result.stderr
    assert result.stderr.count("train.en.gz is missing") == 1
    assert "Traceback" not in result.stderr


def test_plain_papermill_refuses_a_misspelt_parameter(tmp_path):
    notebooks = [NOTEBOOKS / "02_glat.ipynb", tmp_path / "out.ipynb"]
    result = python("-m", "papermill", *notebooks, "-p", "epoch", 1, "-p", "out", tmp_path)
    assert result.returncode != 0
    assert "Unknown parameter 'epoch'. The valid ones: profile" in result.stderr


def test_each_paper_gets_its_own_parameters_and_experiments():
    given = {"experiments": "glat_ratio,blm_infilling", "ratios": "0.25", "epochs": "1"}
    assert [(paper.name, share) for paper, share in papers.share_out(papers.PAPERS, given)] == [
        ("glat", {"experiments": ["glat_ratio"], "ratios": "0.25", "epochs": "1"}),
        ("blm", {"experiments": ["blm_infilling"], "epochs": "1"}),
    ]


def test_publishing_never_shrinks_the_reference(tmp_path, monkeypatch):
    monkeypatch.setitem(publish.REFERENCES, "main", tmp_path / "reference")

    def adopt(profile, seeds):
        rows = [{"system": "at", "setting": "", "seed": seed} for seed in range(seeds)]
        records.save(tmp_path / "run", records.Record("glat_main", profile, "", rows, {}))
        publish.adopt(tmp_path / "run", "main")

    adopt("quick", 1)
    adopt("full", 3)
    with pytest.raises(UserError, match="systems or seeds that yours lacks"):
        adopt("quick", 1)
    with pytest.raises(UserError, match="takes no demo records"):
        adopt("demo", 3)
    assert records.load(records.path(tmp_path / "reference", "glat_main")).profile == "full"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "ctlr"], "Unknown notebook 'ctlr'. Choose from: decoding, glat, ctrl, blm"),
        (["run", "-p", "epochs"], "a name and a value"),
        (["run", "--epochs", "2"], "Unknown option --epochs"),
        (["run", "-p", "device", "tpu"], "no device 'tpu'"),
        (["run", "--out", str(NOTEBOOKS.parent)], "would replace notebooks/01_decoding.ipynb"),
        (["run", "-p", "reference", "best"], "main, quick or a results folder"),
        (["run", "-p", "experiments", "glat_mian"], "cannot be 'glat_mian'.*blm_sentiment"),
        (["run", "blm", "-p", "thetas", "2"], "Unknown parameter 'thetas'"),
        (["run", "-p", "thetas", "0.5"], "thetas takes numbers from 1"),
        (["run", "decoding", "-p", "gpt2", "nowhere"], "nowhere has no config.json"),
        (["experiment", "ctrl", "-p", "code", "Legal"], "Unknown code 'Legal'. The known ones"),
        (["experiment", "main"], "Unknown experiment 'main'.*glat_main"),
        (["experiment", "--profile", "reference"], "computes nothing"),
        (["experiment", "-p", "epochs", "1", "-p", "training_steps", "5"], "Give one of them"),
        (["fetch", "anywhere", "--corpus", "wmt"], "Unknown corpus 'wmt'"),
        (["publish", "nowhere"], "holds no records"),
    ],
)
def test_a_mistake_is_explained(arguments, message):
    with pytest.raises(UserError, match=message):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
