"""Our GPT-2 and our searches, against transformers: on small random weights, and on real ones."""

import pytest
import torch
import transformers

from genpapers.errors import UserError
from genpapers.models import continuation, gpt2
from genpapers.models.causal import LanguageModel
from genpapers.models.continuation import Continuation, generate, pad_left
from genpapers.search.beam import beam_search
from genpapers.search.strategy import Strategy
from genpapers.text import pretrained
from helpers import TINY, VOCABULARY, sentences

END = 6
PROMPTS = [
    "The",
    "In a shocking finding, scientists discovered a herd of",
    "Thanks for reading!\n\nFollow me on Twitter",
    "Grüße aus Köln: 1 + 1 =",
]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """With twelve tokens, beams meet the end token all the time."""
    torch.manual_seed(1)
    config = transformers.GPT2Config(
        vocab_size=12,
        n_positions=32,
        n_embd=16,
        n_layer=2,
        n_head=2,
        bos_token_id=END,
        eos_token_id=END,
    )
    peer, folder = transformers.GPT2LMHeadModel(config).eval(), tmp_path_factory.mktemp("gpt2")
    for parameter in peer.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    peer.save_pretrained(folder)
    prompts = [torch.randint(1, 12, (1 + row % 5,)).tolist() for row in range(24)]
    return gpt2.load(folder).fix(), peer, prompts, folder


@pytest.fixture(scope="module")
def real():
    try:
        folder = pretrained.locate(pretrained.DISTILGPT2)
    except UserError as error:
        pytest.skip(str(error))
    peer = transformers.GPT2LMHeadModel.from_pretrained(folder).eval()
    return gpt2.load(folder).fix(), peer, pretrained.Tokenizer(folder).encode(PROMPTS), folder


@pytest.fixture(params=["small", "real"])
def pair(request):
    return request.getfixturevalue(request.param)[:3]


def peer_generate(peer, prompts, limit, **options):
    batch, end = pad_left(prompts, 0), peer.config.eos_token_id
    if options.get("num_beams", 1) > 1:
        options["early_stopping"] = "never"
    written = peer.generate(
        batch.where(batch >= 0, end), attention_mask=(batch >= 0).long(),
        max_new_tokens=limit, pad_token_id=end, do_sample=False, **options,
    )  # fmt: skip
    return [row[: [*row, end].index(end)] for row in written[:, batch.size(1) :].tolist()]


@torch.inference_mode()
def test_logits_match(pair):
    ours, peer, prompts = pair
    tokens = torch.tensor([max(prompts, key=len)])
    torch.testing.assert_close(
        ours.logits(ours(tokens)[0]), peer(tokens).logits[0], atol=3e-4, rtol=1e-5
    )


@pytest.mark.parametrize(("beam", "alpha"), [(1, 1.0), (3, 0.0), (4, 1.0)])
def test_a_left_padded_batch_gives_the_same_tokens_as_generate(pair, beam, alpha):
    ours, peer, prompts = pair
    options = {"num_beams": beam, "length_penalty": alpha} if beam > 1 else {}
    expected = peer_generate(peer, prompts, 12, **options)
    assert generate(ours, prompts, 12, Strategy(beam=beam, alpha=alpha)) == expected


@pytest.mark.parametrize("beam", [1, 3])
def test_blocking_gives_the_same_tokens_as_generate(small, beam):
    ours, peer, prompts, _ = small
    prompts = [prompt for prompt in prompts if len(prompt) == 4]  # the peer counts padding as text
    expected = peer_generate(peer, prompts, 15, num_beams=beam, no_repeat_ngram_size=2)
    assert generate(ours, prompts, 15, Strategy(beam=beam, block=2)) == expected


@torch.inference_mode()
def test_n_best_lists_match(small):
    ours, peer, prompts, _ = small
    batch = pad_left(prompts, 0)
    beams = beam_search(
        Continuation(ours, batch, 9), batch, [9] * len(batch), END, width=4, n_best=4
    )
    expected = peer_generate(peer, prompts, 9, num_beams=4, num_return_sequences=4)
    assert [output.tokens for outputs in beams for output in outputs] == expected
    assert 9 in map(len, expected)
    assert min(map(len, expected)) < 9


def test_the_tokenizer_matches_and_keeps_special_names_as_text(real):
    *_, prompts, folder = real
    ours, peer = pretrained.Tokenizer(folder), transformers.AutoTokenizer.from_pretrained(folder)
    assert prompts == peer(PROMPTS)["input_ids"]
    assert ours.decode(ours.encode(["a <|endoftext|> b"])) == ["a <|endoftext|> b"]


def test_an_empty_prompt_starts_a_new_text(small):
    ours, peer, *_ = small
    assert generate(ours, [[], [3, 4]], 8, Strategy()) == peer_generate(peer, [[END], [3, 4]], 8)
    assert generate(ours, [], 8, Strategy()) == []


@pytest.mark.parametrize("prompts", ["The sea", ["The sea"], [3, 4]])
def test_prompts_are_lists_of_token_ids(small, prompts):
    with pytest.raises(UserError, match="Each prompt takes a list of token ids"):
        generate(small[0], prompts, 8, Strategy())


def test_the_context_can_be_filled_but_not_passed(small):
    assert len(generate(small[0], [[1] * 30], 3, Strategy(banned=(END,)))[0]) == 3
    for prompt, limit in ((30, 4), (33, 1), (1, 10**9)):
        with pytest.raises(UserError, match="context holds 32"):
            generate(small[0], [[1] * prompt], limit, Strategy())


def test_small_batches_give_the_same_outputs(small, monkeypatch):
    whole = generate(small[0], small[2], 6, Strategy(beam=2))
    monkeypatch.setattr(continuation, "CACHE_BYTES", 20_000)
    assert generate(small[0], small[2], 6, Strategy(beam=2)) == whole


@torch.inference_mode()
def test_our_own_model_decodes_with_its_cache_as_it_scores_without():
    model, prompts = LanguageModel(VOCABULARY, TINY).eval(), sentences(1, 4, 2)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    batch = pad_left(prompts, model.start)
    beams = beam_search(Continuation(model, batch, 6), batch, [6] * 3, None, width=3, alpha=0)
    scores = model.log_probabilities(prompts, [best.tokens for (best,) in beams])
    assert [best.score for (best,) in beams] == pytest.approx(list(map(sum, scores)), abs=1e-4)
