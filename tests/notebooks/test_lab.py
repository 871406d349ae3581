"""The lab in a real IPython shell: its parameters, its models, and what it shows and returns."""

from dataclasses import replace

import nbformat
import pytest
import torch
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from matplotlib.figure import Figure
from traitlets.config import Config

from genpapers.errors import UserError
from genpapers.glat import NAT, System, ctc, plots, profiles
from genpapers.glat.paper import PAPER
from genpapers.report import source
from genpapers.report.lab import Lab
from genpapers.training import Schedule, fit
from helpers import TINY, small_grammar


@pytest.fixture(autouse=True)
def small(monkeypatch):
    setup = replace(profiles.SETUPS["demo"], corpus=small_grammar(12), size=TINY)
    monkeypatch.setitem(profiles.SETUPS, "demo", setup)
    monkeypatch.setattr("genpapers.report.lab.show_messages", lambda: None)


@pytest.fixture
def cell(tmp_path, monkeypatch):
    """Return a function that runs a notebook's cell, and returns what it showed."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    names = {"Lab": Lab, "PAPER": PAPER, "folder": tmp_path / "out"}
    shell = InteractiveShell.instance(
        user_ns=names, config=Config(HistoryManager={"enabled": False})
    )

    def run(code):
        with capture_output() as shown:
            result = shell.run_cell(code, store_history=True)
        result.raise_error()
        return shown

    yield run
    shell.restore_sys_module_state()
    shell.cleanup()
    InteractiveShell.clear_instance()


def test_training_steps_in_the_parameter_cell_are_taken(tmp_path):
    lab = Lab(PAPER, training_steps=20, experiments="glat_ratio", ratios=0, out=tmp_path)
    lab.run("glat_ratio")
    [training] = lab.records("glat_ratio")["this run"].data("Training", "adaptive", "0.3")
    assert training["steps"] == 20


@pytest.mark.parametrize(
    "edit", ["# Parameters\nepochs = 1 + 1\nseeds = None", "epochs = 2", "epochs = epochs + 1"]
)
def test_an_edited_parameter_cell_says_what_to_run(cell, edit):
    cell("# Parameters\nepochs = 1")
    cell("lab = Lab(PAPER, epochs=epochs, out=folder)")
    cell("out = torch_output = len('a name that is only borrowed')")
    cell("# Parameters of my own model\nwidth = 48")
    cell("lab.records('glat_main')")
    cell(edit)
    with pytest.raises(UserError, match=r"epochs is now 2.*lab = Lab"):
        cell("lab.run('glat_main')")


def test_a_misspelt_parameter_is_refused(cell):
    cell("# Parameters\nepoch = 1")
    with pytest.raises(UserError, match="Unknown parameter 'epoch'"):
        cell("Lab(PAPER, out=folder)")


def test_a_model_is_a_plain_module_and_the_cache_keeps_its_own(tmp_path):
    lab = Lab(PAPER, training_steps=2, out=tmp_path)
    model, data, passes = lab.model("glat"), lab.data("glat"), []
    assert type(model) is NAT
    assert len(list(tmp_path.glob("cache/training-*/model.safetensors"))) == 1
    model.decoder.blocks[0].self_attention.register_forward_hook(lambda *_: passes.append(1))
    System(model).translate(data.test[0][:1])
    assert passes == [1]
    before = model.embedding.weight.clone()
    fit(model, data, Schedule(1, 64, 0.01))
    assert not torch.equal(model.embedding.weight, before)
    assert torch.equal(lab.model("glat").embedding.weight, before)


def test_a_patched_library_gives_a_model_of_its_own(tmp_path, monkeypatch):
    lab = Lab(PAPER, training_steps=2, out=tmp_path)
    plain = lab.model("nat").length_head.weight
    with monkeypatch.context() as patch:
        patch.setattr("genpapers.glat.model.LENGTH_LOSS_WEIGHT", 0.0)
        assert not torch.equal(lab.model("nat").length_head.weight, plain)
    assert torch.equal(lab.model("nat").length_head.weight, plain)


def test_a_wrong_name_gets_the_choices(tmp_path):
    lab = Lab(PAPER, out=tmp_path)
    for call, choice in (
        (lambda: lab.model("GLAT"), "glat_ctc"),
        (lambda: lab.table("main"), "glat_lengths"),
        (lambda: lab.table("glat_main", "chrf"), "speedup"),
        (lambda: lab.table("glat_main", systems=["gatl"]), "glat_ctc"),
        (lambda: lab.verdict(99), "15"),
        (lambda: lab.run("glat"), "glat_ratio"),
    ):
        with pytest.raises(UserError, match=f"Choose from: .*{choice}"):
            call()


def test_what_is_shown_is_returned(tmp_path):
    lab = Lab(PAPER, profile="reference", out=tmp_path)
    scores = lab.table("glat_distance", "bleu", systems=["hamming"])
    assert scores.groupby("source")["label"].agg(list)["reference"] == ["Hamming", "Hamming + NPD"]
    assert lab.verdict(13)["number"].tolist() == [13]
    assert isinstance(lab.plot(plots.PASSES), Figure)


def test_a_returned_table_is_shown_once_and_can_be_shown_again(cell):
    cell("lab = Lab(PAPER, profile='reference', out=folder)")
    shown = cell("(scores := lab.table('glat_distance', 'bleu'))")
    assert (len(shown.outputs), "Hamming" in shown.stdout) == (1, False)
    assert "Hamming" in cell("scores").stdout


@pytest.mark.parametrize(("profile", "printed"), [("reference", "saved\n"), ("demo", "trained\n")])
def test_the_reference_profile_replays_a_hands_on_cell(
    cell, tmp_path, monkeypatch, profile, printed
):
    output = nbformat.v4.new_output("stream", name="stdout", text="saved\n")
    saved = nbformat.v4.new_code_cell("print('trained')", execution_count=1, outputs=[output])
    saved.metadata.tags = ["hands-on"]
    nbformat.write(nbformat.v4.new_notebook(cells=[saved]), tmp_path / "02_glat.ipynb")
    monkeypatch.setattr("genpapers.report.lab.NOTEBOOKS", tmp_path)
    cell(f"lab = Lab(PAPER, profile={profile!r}, out=folder)")
    assert cell("print('trained')").stdout == printed


def test_an_equation_is_typeset_above_its_code():
    prose, code = source.markdown(ctc.sum_alignments).split("```python")
    assert r"$\log \sum_{a \to Y}" in prose
    assert "math:" not in prose + code
    assert "slots: (batch, slots), false on padding." in code
    assert r"$$\alpha_t(s) = " in source.markdown(ctc.alignment_table)
    compile(code.removesuffix("```"), "the lesson", "exec")
