from collections import Counter

import numpy as np
import pytest

from genpapers.backend.device import Hardware
from genpapers.decoding.experiments import degeneration
from genpapers.decoding.experiments.common import PURE
from genpapers.decoding.paper import PAPER
from genpapers.decoding.profiles import DecodingContext
from genpapers.metrics import diversity
from genpapers.runs import scheduler
from genpapers.runs.job import with_needs

CONTEXT = DecodingContext(PAPER.check({"training_steps": 1}), Hardware(), 1, True)


def test_a_decoder_that_stops_early_is_held_against_as_much_human_text(tmp_path, monkeypatch):
    [(_, _, job)] = degeneration.continued([PURE], CONTEXT)
    scheduler.compute_all(tmp_path, with_needs([job.passages]), Hardware(), 1)
    _, human = job.passages.load(tmp_path)
    halves = [text[: len(text) // 2] for text in human]
    monkeypatch.setattr(degeneration, "generate", lambda *_: halves)
    data = job.compute(tmp_path)
    assert data["zipf"] == data["human_zipf"]
    whole = diversity.zipf(Counter(np.ravel(human).tolist()))
    assert np.mean(data["zipf"]) != pytest.approx(whole, abs=0.02)
