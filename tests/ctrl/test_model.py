import itertools
from dataclasses import replace

import pytest
import torch

from genpapers.backend import checkpoint
from genpapers.backend.device import Hardware
from genpapers.ctrl import codes, real_corpus
from genpapers.ctrl.experiments import PAPER, CtrlBench
from genpapers.ctrl.jobs import common
from genpapers.ctrl.judge import NaiveBayes
from genpapers.ctrl.model import Decoding, posterior
from genpapers.errors import UserError
from genpapers.runs import scheduler
from genpapers.runs.job import with_needs

GREEDY = Decoding(common.NO_PENALTY)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    cache, bench = tmp_path_factory.mktemp("cache"), CtrlBench(PAPER.check({}), Hardware(), 1, True)
    scheduler.compute_all(cache, with_needs([bench.train()]), Hardware(), 1)
    return cache, bench, common.load(cache, bench.train(), bench.setup.corpus)


def test_every_chunk_starts_with_its_own_code_and_only_there(trained):
    cache, bench, ctrl = trained
    coded, uncoded = (job.chunks(cache, "train") for job in (bench.train(), bench.uncoded()))
    every = {token for domain in ctrl.domains for token in ctrl.code(domain)}
    assert len(every) == len(ctrl.domains)
    for domain in ctrl.domains:
        chunks = list(coded[domain])
        assert len(chunks) == bench.setup.corpus.lengths(cache)[domain] // ctrl.window
        assert {chunk[0] for chunk in chunks} == set(ctrl.code(domain))
        assert not every & {token for chunk in chunks for token in chunk[1:]}
        assert list(uncoded[domain]) == [[ctrl.model.start, *chunk[1:]] for chunk in chunks]


@pytest.mark.parametrize("keeps_code", [True, False])
@torch.inference_mode()
def test_the_sliding_window_follows_a_plain_loop(trained, keeps_code):
    ctrl = replace(trained[2], window=8)
    requests = [
        ("Food", ""),
        ("Music", "today the"),
        ("Sport", "of course , often the fan hates the bad games in"),
    ]
    for batch in (requests[:2], requests):
        written = ctrl.write(batch, 15, replace(GREEDY, keeps_code=keeps_code))
        for (domain, prompt), output in zip(batch, written, strict=True):
            text = [*ctrl.code(domain), *ctrl.encode(prompt)]
            for _ in range(15):
                seen = [text[0], *text[1:][-7:]] if keeps_code else text[-8:]
                text.append(
                    int(ctrl.model.logits(ctrl.model(torch.tensor([seen]))[0])[-1].argmax())
                )
            assert output == text[-15:]


def test_a_code_steers_and_attribution_finds_it_again(trained):
    _, bench, ctrl = trained
    prose = bench.setup.corpus.layout.prose
    texts = [codes.without_codes(ctrl.generate(domain, "today the", 30)) for domain in prose]
    assert tuple(map(common.domain_judge(bench.setup.corpus, prose).classify, texts)) == prose
    assert posterior(ctrl.log_likelihoods(texts, prose), [1, 1, 1]).argmax(1).tolist() == [0, 1, 2]


@torch.inference_mode()
def test_a_likelihood_sums_over_the_text_and_leaves_the_code_out(trained):
    ctrl, text = replace(trained[2], window=3), "the cook loves the good"
    tokens, code, expected = ctrl.encode(text), ctrl.code("Food"), 0.0
    for place, token in enumerate(tokens):
        seen = torch.tensor([[*code, *tokens[place - place % 3 : place]]])
        expected += float(ctrl.model.logits(ctrl.model(seen)[0])[-1].log_softmax(0)[token])
    assert float(ctrl.log_likelihoods([text], ["Food"])) == pytest.approx(expected, abs=1e-3)


def test_mistakes_are_named_and_a_code_word_in_a_prompt_stays_a_word(trained):
    ctrl = trained[2]
    with pytest.raises(
        UserError, match=r"Unknown code 'food'\. The known ones: Food, Music, Sport"
    ):
        ctrl.generate("food")
    with pytest.raises(UserError, match="Unknown code 'Horror'"):
        PAPER.experiments["ctrl_codes"].plan(PAPER.check({"code": "Horror"}), Hardware(), False)
    with pytest.raises(UserError, match="empty text"):
        ctrl.log_likelihoods([" "], ["Food"])
    assert ctrl.generate("Food", "Music") == ctrl.generate("Food", "music")


def test_fine_tuning_moves_only_the_top_blocks_and_keeps_only_them(trained, monkeypatch):
    monkeypatch.setattr("genpapers.ctrl.model.TUNED_BLOCKS", 1)
    cache, bench, _ = trained
    [job] = (
        row.job
        for row in PAPER.experiments["ctrl_gpt2"].plan(bench.parameters, Hardware(), True).rows[1:2]
    )
    job = replace(job, start=bench.train(), chunks_each=20, hardware=Hardware("cpu", "bfloat16"))
    scheduler.compute_all(cache, [job], job.hardware, 1)
    before, after = job.start.load(cache).state_dict(), job.load(cache).state_dict()
    moved = {name for name in before if not torch.equal(before[name], after[name])}
    assert moved == {name for name in before if name.startswith("blocks.1.")}
    assert moved == checkpoint.load(job.folder(cache) / "model.safetensors")[0].keys()


def test_the_judge_goes_by_words_alone():
    judge = NaiveBayes(
        {"pets": ["the cat", "the dog"] * 50, "news": ["Title: the vote Text: the poll"]}
    )
    assert [judge.classify(t) for t in ("Title: Text: a CAT", "vote", "Rating: 5.0 ?")] == [
        "pets",
        "news",
        None,
    ]


def test_no_real_document_is_in_two_places_and_unseen_addresses_are_unseen(real_corpora):
    splits, layout = real_corpus.load(10**9), real_corpus.LAYOUT
    bodies = [d.body for domains in splits.values() for d in itertools.chain(*domains.values())]
    assert len(bodies) == len(set(bodies))
    assert all(
        body == codes.plain(body) and "gutenberg" not in body[:200].split() for body in bodies[::20]
    )
    assert all(len(own) > 50 for domains in splits.values() for own in domains.values())
    withheld = {
        s: [layout.withheld(d.facts["section"], d.facts["month"]) for d in splits[s]["Links"]]
        for s in splits
    }
    assert (any(withheld["train"]), any(withheld["test"])) == (False, True)
    assert not any("knife" in d.body for d in splits["train"]["Reviews"])
