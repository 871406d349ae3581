import json

import pytest

from genpapers.backend.device import Hardware
from genpapers.datasets import articles, registry
from genpapers.decoding import brown, output_layers, pointer
from genpapers.decoding.experiments import degeneration
from genpapers.decoding.paper import PAPER
from genpapers.errors import UserError
from genpapers.report import scores
from genpapers.runs.fingerprint import code_behind
from genpapers.runs.job import with_needs
from genpapers.runs.run import Run
from genpapers.runs.scores import Row
from genpapers.search import beam, rules
from genpapers.search.strategy import Strategy


def planned(experiment):
    return PAPER.experiment(experiment).plan(PAPER.check({}), Hardware(), whole=True).rows


def keyed_on(function, jobs):
    return any(function.__code__ in code_behind(job, "compute") for job in with_needs(jobs))


@pytest.mark.parametrize(
    ("experiment", "function", "systems"),
    [
        ("decoding_layer_quality", brown.brown_clusters, {"brown"}),
        ("decoding_layer_quality", output_layers.huffman_paths, {"huffman"}),
        ("decoding_pointer", pointer.mix, {"pointer", "coverage_input", "coverage"}),
    ],
)
def test_a_model_is_keyed_on_its_own_method_alone(experiment, function, systems):
    def trainings(row):
        return [job for job in with_needs([row.job]) if job.trains]

    rows = planned(experiment)
    assert {row.system for row in rows if keyed_on(function, trainings(row))} == systems


@pytest.mark.parametrize("experiment", ["decoding_beam", "decoding_pointer", "decoding_tradeoff"])
@pytest.mark.parametrize("function", [beam.beam_step, rules.nucleus, rules.min_p])
def test_editing_a_search_decodes_again_and_trains_nothing(experiment, function):
    jobs = with_needs([row.job for row in planned(experiment)])
    assert keyed_on(function, jobs)
    assert not keyed_on(function, [job for job in jobs if job.trains])


def top_two(logits, history):
    return rules.top_k(logits, 2)


def test_a_new_sampler_is_one_function_and_one_row(tmp_path, monkeypatch):
    mine = Row("mine", "my rule", Strategy(rule=top_two))
    monkeypatch.setattr(degeneration, "SAMPLERS", [degeneration.SAMPLERS[3], mine])
    given = {"experiments": "decoding_tradeoff", "training_steps": 1, "top_ks": "2"}
    run = Run(PAPER, PAPER.check(given | {"out": tmp_path / "out"}))
    run.compute(["decoding_tradeoff"])
    table = scores.frame(PAPER.table("decoding_tradeoff")[1], run.record("decoding_tradeoff"))
    values = table.groupby("system")["value"].apply(list)
    assert values["mine"] == values["top_k"]


def webtext(folder, *lines):
    (folder / articles.WEBTEXT_FILE).write_text("".join(f"{line}\n" for line in lines))
    return registry.find(articles.TASK, folder).load()


def test_webtexts_one_file_gives_passages_and_text_for_a_draft(tmp_path):
    corpus = webtext(tmp_path, json.dumps({"text": "One.\n\nTwo."}), "", '{"text": "Three."}')
    assert corpus.articles("test") == corpus.articles("train") == [["One.", "Two."], ["Three."]]


@pytest.mark.parametrize("line", ["Plain text.", '{"body": "x"}', "[1]", '{"text": 5}'])
def test_a_line_that_is_no_webtext_is_refused(tmp_path, line):
    with pytest.raises(UserError, match=r'Line 3 of .* must be JSON with a "text"'):
        webtext(tmp_path, '{"text": "One."}', "", line)
