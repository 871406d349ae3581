import pytest

from genpapers.glat.paper import PAPER
from genpapers.metrics import bleu
from genpapers.runs import cache, scheduler
from genpapers.runs.job import with_needs
from genpapers.runs.run import Run


@pytest.mark.real_training
def test_one_epoch_of_multi30k_clears_a_bleu_floor(tmp_path):
    """The floor is a few points under what one epoch gives, and far above any broken model."""
    run = Run(PAPER, PAPER.check({"profile": "quick", "epochs": 1, "out": tmp_path}))
    [job] = [row.job for row in run.asked_for("glat_main").rows if row.system == "at"]
    scheduler.compute_all(run.cache, with_needs([job]), run.hardware, processes=1)
    assert bleu.estimate([cache.load(run.cache, job)["data"]["valid"]["bleu"]]).value > 23
