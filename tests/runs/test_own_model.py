"""A GPT-2 in a folder of the user's, and texts as parameters."""

import pytest

from genpapers.cli.papers import by_notebook
from genpapers.errors import UserError
from genpapers.runs.folder import claim_folder
from genpapers.runs.run import Run
from helpers import save_gpt2

DECODING, CTRL = by_notebook(["decoding", "ctrl"])


def drift(folder, out):
    run = Run(
        DECODING, DECODING.check({"gpt2": folder, "experiments": "decoding_drift", "out": out})
    )
    return run.compute(["decoding_drift"]), run.record("decoding_drift")


def test_new_weights_in_a_folder_give_new_results_and_the_record_keeps_no_path(tmp_path):
    save_gpt2(folder := tmp_path / "my model")
    jobs, record = drift(folder, tmp_path / "out")
    assert (len(jobs), record.about.split(" on ")[0]) == (4, "my model")
    assert str(tmp_path) not in repr(record)
    assert drift(folder, tmp_path / "out") == ([], record)
    save_gpt2(folder)
    assert len(drift(folder, tmp_path / "out")[0]) == 4


def test_a_tokenizer_that_does_not_fit_its_model_is_refused(tmp_path):
    save_gpt2(tmp_path / "model", vocabulary=100)
    with pytest.raises(UserError, match="more tokens than its model"):
        drift(tmp_path / "model", tmp_path / "out")


def test_any_sentence_gets_a_folder_of_its_own_inside_the_results(tmp_path):
    sentences = ["plain", "../../a/b: c?", "../../a/b: c!", "가" * 5000]
    folders = [
        claim_folder("ctrl", CTRL.check({"sentence": s, "out": tmp_path})) for s in sentences
    ]
    assert len(set(folders)) == 4
    assert {folder.parent for folder in folders[1:]} == {tmp_path}
    with pytest.raises(UserError, match="1 to 10,000 characters"):
        CTRL.check({"sentence": "x" * 10_001})
