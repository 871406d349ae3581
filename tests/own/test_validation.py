"""The numbers that a training reports, against ones that are worked out apart from it."""

import math
from dataclasses import replace

import pytest
import torch

from genpapers import own
from genpapers.metrics.bleu import bleu_and_chrf
from genpapers.models.causal import LanguageModel
from genpapers.models.transformer import Size
from genpapers.own import corpus, folder
from genpapers.own.examples import Skipped
from genpapers.text.special import EOS
from genpapers.text.subwords import Subwords

ONCE = own.Options(size="tiny", device="cpu", precision="float32", epochs=1)


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def test_perplexity_is_of_each_token_once(files, tmp_path):
    lines = list(own.read_lines(files / "en"))[-9:]
    valid = [("food", lines[0]), ("food", "the"), ("music", " ".join(lines))]
    table = write(tmp_path / "valid", ["code\ttext", *map("\t".join, valid)])
    report = own.train_ctrl(files / "few/coded.csv", tmp_path / "m", ONCE, valid=table)

    saved = folder.load(tmp_path / "m", "ctrl")
    vocabulary, settings = saved.vocabulary, saved.settings
    first_code, codes = settings["first_code"], settings["codes"]
    model = LanguageModel(first_code + len(codes), Size(**settings["size"])).eval()
    model.load_state_dict(saved.weights)
    scores = []
    for code, text in valid:
        tokens = [EOS, *Subwords(vocabulary).encode([text])[0], EOS]
        for place, token in enumerate(tokens[1:]):
            seen = [first_code + codes.index(code), *tokens[place - place % 63 : place + 1]]
            logits = model.logits(model(torch.tensor([seen]))[:, -1])
            scores.append(logits.log_softmax(-1)[0, token].item())
    assert len(tokens) > 64  # the last text takes several windows
    perplexity = math.exp(-sum(scores) / len(scores))
    assert report["validation"]["perplexity"] == pytest.approx(perplexity, rel=1e-4)
    assert "No text validates these codes: sport." in report["warnings"]


def test_codes_are_counted_and_two_spellings_are_pointed_out(tmp_path, messages):
    counts = {"Garden": 70, "Kitchen": 12, "kitchen": 2}
    rows = [f"{code},{code} text {n}" for code, count in counts.items() for n in range(count)]
    report = own.train_ctrl(write(tmp_path / "t", ["code,text", *rows]), tmp_path / "m", ONCE)
    assert {code: each["examples"] for code, each in report["codes"].items()} == counts
    assert all(each["validation"] for each in report["codes"].values())
    assert "Code kitchen: read 2, validating on 1" in messages.messages
    [warning] = report["warnings"]
    assert warning.startswith("The codes 'Kitchen' and 'kitchen' are nearly the same")
    assert warning in messages.messages


def test_a_long_validation_file_loses_no_code(monkeypatch):
    monkeypatch.setattr(corpus, "MAX_VALIDATION", 2)
    examples = list(enumerate(zip("aaabb", "vwxyz", strict=True)))
    assert [number for number, _ in corpus.distinct(examples, True, Skipped())] == [0, 1, 3]
    assert len(corpus.distinct(examples, False, Skipped())) == 2


def test_unknown_tokens_and_an_overlap_are_reported(tmp_path, messages):
    text = write(tmp_path / "text", [f"a b c rare{n}" for n in range(50)])
    valid = write(tmp_path / "valid", ["a b c rare49", "new words b c"])
    options = replace(ONCE, vocabulary=3)
    report = own.train_infiller(text, tmp_path / "m", options, valid=valid)
    assert report["unknown_share"] == {"training": 1 / 4, "validation": 3 / 8}
    assert report["validation_overlap"] == 1
    assert "25.0% of the training text and 37.5% of the validation text" in messages.text
    assert "holds 1 of the validation examples" in messages.text


@pytest.mark.parametrize(
    "references", [["ja", "Guten Tag"], ["你好", "好"], ["他每天早上都在公园里跑步和唱歌"]]
)
def test_a_perfect_translation_scores_100_in_any_script_and_at_any_length(references):
    assert list(bleu_and_chrf(references, references).values()) == pytest.approx([100, 100])
    assert 0 < bleu_and_chrf([text[:-1] for text in references], references)["chrf"] < 100


def test_ctc_keeps_the_penalty_with_the_best_chrf(files, tmp_path, monkeypatch):
    scores = iter({"bleu": 0, "chrf": chrf} for chrf in (1, 2, 9, 3, 2, 1))
    monkeypatch.setattr("genpapers.metrics.bleu.bleu_and_chrf", lambda *_: next(scores))
    pair = files / "few/en", files / "few/de"
    assert own.train_translator(pair, tmp_path, ONCE, method="ctc")["validation"]["chrf"] == 9
    assert folder.load(tmp_path, "translator").settings["blank_penalty"] == 1.0


@pytest.mark.parametrize(("method", "skipped"), [("glat", 2), ("mask-predict", 2), ("at", 0)])
def test_a_length_that_cannot_be_predicted_is_skipped(method, skipped, tmp_path):
    sources = ["a"] * 100 + ["a " * 66, "a", "a"]
    targets = ["a a"] * 100 + ["a", "a " * 66, "a " * 65]
    pair = write(tmp_path / "sources", sources), write(tmp_path / "targets", targets)
    report = own.train_translator(pair, tmp_path / "m", ONCE, method=method)
    assert report["skipped"].get("sides that differ by more than 64 tokens", 0) == skipped
