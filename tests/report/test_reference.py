"""The committed files agree with the committed records, and with each other."""

import functools

import jupytext
import nbformat
import pandas as pd
import pytest
from sacrebleu.metrics import BLEU

from genpapers.cli.papers import PAPERS
from genpapers.datasets import parallel
from genpapers.files import NOTEBOOKS, REFERENCE, REFERENCES
from genpapers.glat.report import measures
from genpapers.report.claims import judge
from genpapers.runs import records
from genpapers.runs.parameters import DEFAULTS
from helpers import REPORTS


@functools.cache
def load(folder):
    return {record.experiment: record for record in map(records.load, folder.glob("records/*"))}


@pytest.mark.parametrize(("name", "paper"), [("quick", "glat"), *(("main", p) for p in REPORTS)])
def test_scores_and_verdicts_follow_from_the_records(name, paper):
    folder, report = REFERENCES[name], REPORTS[paper]
    found = load(folder)
    frames = [t.frame(found[t.experiment]) for t in report.tables if t.experiment in found]
    expected = pd.concat(frames).sort_values("table", kind="stable", ignore_index=True)
    summary = pd.read_csv(folder / "summary.csv", dtype={"setting": str}).fillna({"setting": ""})
    own = summary[summary["table"].isin(expected["table"])].reset_index(drop=True)
    pd.testing.assert_frame_equal(own, expected, check_dtype=False, atol=2e-3)
    verdicts = [judge(claim, found.get(claim.experiment)).verdict for claim in report.claims]
    assert (
        pd.read_csv(folder / "claims.csv").query("paper == @paper")["verdict"].tolist() == verdicts
    )


def test_every_experiment_has_a_real_record_and_every_claim_a_verdict():
    assert load(REFERENCE).keys() == {name for paper in PAPERS for name in paper.experiments}
    claims = pd.read_csv(REFERENCE / "claims.csv")
    counts = {"decoding": 17, "glat": 15, "ctrl": 12, "blm": 13}
    numbers = {paper: list(range(1, count + 1)) for paper, count in counts.items()}
    assert claims.groupby("paper")["number"].agg(list).to_dict() == numbers
    assert not claims["evidence"].str.contains("not run|no evidence").any()


def test_the_main_tables_outputs_get_their_scores_from_sacrebleu(real_corpora):
    record, references = load(REFERENCE)["glat_main"], parallel.load("multi30k")["test"].targets
    metric = BLEU(references=[references])
    for system in ("at", "nat", "glat", "glat_ctc"):
        runs = record.data("Evaluation", system)
        scores = [metric.corpus_score(run["test"]["outputs"], None).score for run in runs]
        assert measures.bleu(record, system).value == pytest.approx(sum(scores) / len(scores))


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
    assert defaults == DEFAULTS | dict.fromkeys(paper.sweeps)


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
