"""The committed files agree with the committed records, and with each other."""

import functools
import itertools

import jupytext
import nbformat
import pandas as pd
import pytest
from sacrebleu.metrics import BLEU

from genpapers.cli.papers import PAPERS
from genpapers.datasets import parallel
from genpapers.files import NOTEBOOKS, REFERENCE, REFERENCES
from genpapers.glat.experiments import common
from genpapers.report import scores
from genpapers.runs import records
from genpapers.runs.claims import judge
from genpapers.runs.parameters import DEFAULTS


@functools.cache
def load(folder):
    return {record.experiment: record for record in map(records.load, folder.glob("records/*"))}


@pytest.mark.parametrize(("name", "index"), [("quick", 1), *(("main", i) for i in range(4))])
def test_scores_and_verdicts_follow_from_the_records(name, index):
    folder, paper = REFERENCES[name], PAPERS[index]
    kept = load(folder)
    frames = [scores.frame(table, kept[e.name]) for e, table in paper.tables if e.name in kept]
    expected = pd.concat(frames).sort_values("table", kind="stable", ignore_index=True)
    summary = pd.read_csv(folder / "summary.csv", dtype={"setting": str}).fillna({"setting": ""})
    own = summary[summary["table"].isin(expected["table"])].reset_index(drop=True)
    pd.testing.assert_frame_equal(own, expected, check_dtype=False, atol=2e-3)
    verdicts = [judge(claim, e.name, kept.get(e.name)).verdict for e, claim in paper.claims]
    written = pd.read_csv(folder / "claims.csv").query("paper == @paper.name")
    assert written["verdict"].tolist() == verdicts


def test_every_experiment_has_a_real_record_and_every_claim_a_verdict():
    assert load(REFERENCE).keys() == {name for paper in PAPERS for name in paper.experiments}
    claims = pd.read_csv(REFERENCE / "claims.csv")
    counts = {"decoding": 17, "glat": 15, "ctrl": 12, "blm": 13}
    numbers = {paper: list(range(1, count + 1)) for paper, count in counts.items()}
    assert claims.groupby("paper")["number"].agg(list).to_dict() == numbers
    assert not claims["evidence"].str.contains("not run|no evidence").any()


def test_the_main_tables_outputs_get_their_scores_from_sacrebleu(real_corpora):
    record, references = (
        load(REFERENCE)["glat_main"],
        parallel.MULTI30K.load().held_out["test"].targets,
    )
    metric = BLEU(references=[references])
    for system in ("at", "nat", "glat", "glat_ctc"):
        runs = record.data("Evaluation", system)
        theirs = [metric.corpus_score(run["test"]["outputs"], None).score for run in runs]
        assert common.BLEU(record, system).value == pytest.approx(sum(theirs) / len(theirs))


@pytest.mark.parametrize("paper", PAPERS, ids=lambda paper: paper.name)
def test_a_committed_notebook_is_its_script_with_clean_outputs(paper):
    script = jupytext.read(NOTEBOOKS / f"{paper.notebook}.py")
    notebook = nbformat.read(NOTEBOOKS / f"{paper.notebook}.ipynb", as_version=4)
    cells = [[(c.cell_type, c.source) for c in each.cells] for each in (script, notebook)]
    assert cells[0] == cells[1], "run `genpapers publish`"
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]

    [cell] = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    defaults = {}
    exec(cell.source, {}, defaults)
    assert defaults == DEFAULTS | dict.fromkeys(paper.parameters)


@pytest.mark.parametrize("paper", PAPERS, ids=lambda paper: paper.name)
def test_a_notebook_trains_a_model_by_hand_before_it_uses_the_cache(paper):
    cells = nbformat.read(NOTEBOOKS / f"{paper.notebook}.ipynb", as_version=4).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    before = itertools.takewhile(lambda cell: "lab.run(" not in cell.source, code)
    by_hand = [cell for cell in before if "hands-on" in cell.metadata.get("tags", [])]
    for step in (".backward()", ".step()", "fit("):
        assert any(step in cell.source and cell.outputs for cell in by_hand), step


@pytest.mark.parametrize(
    ("score", "above", "below"),
    [
        ("degeneration greedy - repetition", 50, 101),
        ("degeneration nucleus 0.95 repetition", -1, 5),
        ("pointer pointer - rouge1_over_attention", 3, 100),
        ("decoding_layer_time classes 150000 one_word_speedup", 5, 1e6),
        ("control ctrl - accuracy", 85, 101),
        ("control gpt2_tuned - accuracy", 90, 101),
        ("attribution uniform - accuracy", 90, 101),
        ("perplexity blm ptb perplexity", 1, 170),
        ("infilling blm 0.1 bleu_over_no_infill", 5, 100),
        ("infilling blm 0.5 bleu_over_no_infill", 8, 100),
        ("sentiment blm attention accuracy", 75, 101),
    ],
)
def test_the_reference_shows_each_papers_main_effect(score, above, below):
    summary = pd.read_csv(REFERENCE / "summary.csv", dtype={"setting": str}).fillna(
        {"setting": "-"}
    )
    values = summary.set_index(["table", "system", "setting", "metric"])["value"]
    assert above < values[tuple(score.split())] < below
