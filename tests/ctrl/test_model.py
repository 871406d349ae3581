import itertools
from dataclasses import replace

import pytest
import torch

from genpapers import ctrl
from genpapers.backend import checkpoint
from genpapers.backend.device import Hardware
from genpapers.ctrl import CTRL, Decoding, codes, penalty, posterior
from genpapers.ctrl.jobs import packed_model
from genpapers.ctrl.judge import NaiveBayes, domain_judge
from genpapers.ctrl.paper import PAPER
from genpapers.ctrl.profiles import CtrlContext
from genpapers.datasets.coded import downloaded
from genpapers.datasets.coded.corpus import plain
from genpapers.errors import UserError
from genpapers.models import gpt2
from genpapers.runs import scheduler
from genpapers.runs.fingerprint import code_behind
from genpapers.runs.job import with_needs
from genpapers.runs.pretrained import Pretrained
from genpapers.search.sampling import greedy_search
from genpapers.training import Schedule, fit
from genpapers.training.optimiser import Optimiser
from helpers import TINY, save_gpt2

CONTEXT = CtrlContext(PAPER.check({}), Hardware(), 1, True)
TRAINING = CONTEXT.train()
GREEDY = Decoding(penalty.NO_PENALTY)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    scheduler.compute_all(folder, with_needs([TRAINING]), Hardware(), 1)
    return folder


@pytest.fixture
def model(cache):
    return TRAINING.packed(cache)


def last_logits(model, tokens):
    return model.language_model.logits(model.language_model(torch.tensor([tokens]))[0])[-1]


def test_every_chunk_starts_with_its_own_code_and_only_there(cache, model):
    coded, uncoded = (list(job.data(cache).train[0]) for job in (TRAINING, CONTEXT.uncoded()))
    domain_of = {token: domain for domain, [token] in model.codes.items()}
    lengths = TRAINING.vocabulary.lengths(cache)
    assert [domain_of[chunk[0]] for chunk in coded] == [
        domain for domain in TRAINING.domains for _ in range(lengths[domain] // model.window)
    ]
    assert not domain_of.keys() & {token for chunk in coded for token in chunk[1:]}
    assert uncoded == [[model.language_model.start, *chunk[1:]] for chunk in coded]


def test_the_data_by_hand_is_the_experiments_however_much_is_cut_at_once(cache, monkeypatch):
    cached = TRAINING.data(cache)
    expected = [list(cached.train[0])], cached.test, cached.codes
    monkeypatch.setattr(codes, "CHUNKS_AT_ONCE", 7)
    data = ctrl.data("grammar", TRAINING.vocabulary.size, TRAINING.window)
    assert (data.train, data.test, data.codes) == expected


@pytest.mark.parametrize("code", [[20], [2, 20]])
@pytest.mark.parametrize("is_gpt2", [False, True])
def test_the_loss_is_that_of_the_text_and_not_of_the_code(code, is_gpt2):
    language_model = gpt2.GPT2(30, TINY, 16, end=2) if is_gpt2 else ctrl.LanguageModel(30, TINY)
    model, text = CTRL(language_model.eval(), None, {"a": code}, window=4), [11, 12, 13, 14]
    table = language_model.words if is_gpt2 else language_model.embedding
    expected = 0.0
    for position, token in enumerate(text):
        state = language_model(torch.tensor([code + text[:position]]))[0, -1]
        expected -= (table.weight @ state).log_softmax(0)[token].item() / len(text)
    loss = model.loss(torch.tensor([code + text]))["loss"]
    assert loss.item() == pytest.approx(expected, rel=1e-4)


def test_muon_takes_our_blocks_and_none_of_gpt2s():
    def muon(language_model):
        state = Optimiser(CTRL(language_model, None, {}, 4), 0.1, torch.float32).state()
        return any(name.startswith("momenta") for name in state)

    assert muon(ctrl.LanguageModel(30, TINY))
    assert not muon(gpt2.GPT2(30, TINY, 16, end=2))


def test_a_loaded_model_writes_and_learns_on(cache, model):
    loaded = TRAINING.load(cache)
    assert loaded.generate("Food", "today the", 8) == model.generate("Food", "today the", 8)
    text = "the cook loves the good cakes"
    before = loaded.log_likelihoods([text], ["Music"])
    chunk = loaded.prompt_tokens("Music", f"{text} " * 9)[: 1 + loaded.window]
    fit(loaded, codes.CodedData([[chunk]]), Schedule(10, 64, 1e-2))
    assert loaded.log_likelihoods([text], ["Music"]) > before + 1


def test_no_search_or_penalty_is_in_a_trainings_key():
    hashed = code_behind(TRAINING, "compute")
    assert CTRL.loss.__code__ in hashed
    assert not hashed & {f.__code__ for f in (penalty.by_length, greedy_search, posterior)}


@pytest.mark.parametrize("keeps_code", [True, False])
@torch.inference_mode()
def test_the_sliding_window_follows_a_plain_loop(model, keeps_code):
    model.window = 8
    requests = [
        ("Food", ""),
        ("Music", "today the"),
        ("Sport", "of course , often the fan hates the bad games in"),
    ]
    for batch in (requests[:2], requests):
        written = model.generate_tokens(batch, 15, replace(GREEDY, keeps_code=keeps_code))
        for request, output in zip(batch, written, strict=True):
            text = model.prompt_tokens(*request)
            for _ in range(15):
                seen = [text[0], *text[1:][-7:]] if keeps_code else text[-8:]
                text.append(int(last_logits(model, seen).argmax()))
            assert output == text[-15:]


def test_a_code_steers_and_attribution_finds_it_again(model):
    corpus = TRAINING.corpus.load()
    prose = corpus.layout.prose
    texts = [codes.without_codes(model.generate(domain, "today the", 30)) for domain in prose]
    assert tuple(map(domain_judge(corpus, prose).classify, texts)) == prose
    assert posterior(model.log_likelihoods(texts, prose), [1, 1, 1]).argmax(1).tolist() == [0, 1, 2]


@torch.inference_mode()
def test_a_likelihood_sums_over_the_text_and_leaves_the_code_out(model):
    model.window, text = 3, "the cook loves the good"
    tokens, expected = model.encode(text), 0.0
    for position, token in enumerate(tokens):
        seen = [*model.codes["Food"], *tokens[position - position % 3 : position]]
        expected += float(last_logits(model, seen).log_softmax(0)[token])
    assert float(model.log_likelihoods([text], ["Food"])) == pytest.approx(expected, abs=1e-3)


def test_mistakes_are_named_and_a_code_word_in_a_prompt_stays_a_word(model):
    with pytest.raises(
        UserError, match=r"Unknown code 'food'\. The known ones: Food, Music, Sport"
    ):
        model.generate("food")
    with pytest.raises(UserError, match="Unknown code 'Horror'"):
        PAPER.experiments["ctrl_codes"].plan(PAPER.check({"code": "Horror"}), Hardware(), False)
    with pytest.raises(UserError, match="empty text"):
        model.log_likelihoods([" "], ["Food"])
    with pytest.raises(UserError, match="penalty takes a function"):
        Decoding("paper")
    assert model.generate("Food", "Music") == model.generate("Food", "music")


def fine_tuning(start, **changes):
    job = PAPER.experiments["ctrl_gpt2"].plan(CONTEXT.parameters, Hardware(), True).rows[1].job
    return replace(job, start=start, chunks_each=20, **changes)


def test_fine_tuning_moves_only_the_top_blocks_and_keeps_only_them(cache, monkeypatch):
    monkeypatch.setattr("genpapers.ctrl.model.TUNED_BLOCKS", 1)
    job = fine_tuning(TRAINING, hardware=Hardware("cpu", "bfloat16"))
    scheduler.compute_all(cache, [job], job.hardware, 1)
    before, after = job.start.load(cache).state_dict(), job.load(cache).state_dict()
    moved = {name for name in before if not torch.equal(before[name], after[name])}
    assert moved == {name for name in before if name.startswith("language_model.blocks.1.")}
    assert moved == checkpoint.load(job.folder(cache) / "model.safetensors")[0].keys()


def test_gpt2_reads_a_start_token_and_then_the_code_as_a_word(tmp_path):
    save_gpt2(tmp_path / "gpt2")
    start = Pretrained.named(str(tmp_path / "gpt2"), Hardware())
    job = fine_tuning(start, window=16)
    scheduler.compute_all(tmp_path, with_needs([job]), Hardware(), 1)
    untuned, tuned = (packed_model(tmp_path, each, job.domains) for each in (start, job))
    [word] = untuned.tokenizer.encode([" Food"])
    assert untuned.codes["Food"] == tuned.codes["Food"] == [tuned.language_model.start, *word]
    texts = [document.text for document in job.corpus.load().splits["test"]["Food"][:3]]
    untuned.window = tuned.window
    before, after, plain_module = (
        each.log_likelihoods(texts, ["Food"]) for each in (untuned, tuned, job.load(tmp_path))
    )
    assert (after > before).all()
    torch.testing.assert_close(after, plain_module, atol=1e-2, rtol=0)


def test_the_judge_goes_by_words_alone():
    judge = NaiveBayes(
        {"pets": ["the cat", "the dog"] * 50, "news": ["Title: the vote Text: the poll"]}
    )
    texts = ("Title: Text: a CAT", "vote", "Rating: 5.0 ?")
    assert list(map(judge.classify, texts)) == ["pets", "news", None]


def test_no_real_document_is_in_two_places_and_unseen_addresses_are_unseen(real_corpora):
    splits, layout = downloaded.read(10**9).splits, downloaded.LAYOUT
    bodies = [d.body for domains in splits.values() for d in itertools.chain(*domains.values())]
    assert len(bodies) == len(set(bodies))
    assert all(
        body == plain(body) and "gutenberg" not in body[:200].split() for body in bodies[::20]
    )
    assert all(len(documents) > 50 for domains in splits.values() for documents in domains.values())
    withheld = {
        s: [layout.withheld(d.facts["section"], d.facts["month"]) for d in splits[s]["Links"]]
        for s in splits
    }
    assert (any(withheld["train"]), any(withheld["test"])) == (False, True)
    assert not any("knife" in d.body for d in splits["train"]["Reviews"])
