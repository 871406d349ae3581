import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from genpapers.backend import softmax
from genpapers.models.embedding import TiedEmbedding
from genpapers.text.special import EOS, FIRST_WORD


@pytest.fixture(autouse=True)
def several_parts(monkeypatch):
    monkeypatch.setattr(softmax, "logit_rows", lambda weight: 4)


@pytest.mark.parametrize("smooth", [0.0, 0.1])
def test_loss_and_gradients_match_torchs_cross_entropy(smooth):
    words, states = TiedEmbedding(30, 8), torch.randn(3, 5, 8, requires_grad=True)
    tokens, keep = torch.randint(30, (3, 5)), torch.rand(3, 5) < 0.7
    ours = words.cross_entropy(states, tokens, keep, smooth)
    theirs = F.cross_entropy(states[keep] @ words.weight.T, tokens[keep], label_smoothing=smooth)
    assert_close(ours, theirs)
    assert_close(
        *(torch.autograd.grad(3 * loss, [states, words.weight]) for loss in (ours, theirs))
    )


def test_decoding_scores_only_words_and_what_the_model_emits():
    words, states = TiedEmbedding(10, 8, emits=(EOS,)), torch.randn(7, 9, 8)
    allowed = torch.tensor([EOS, *range(FIRST_WORD, 10)])
    scores, index = (states @ words.weight[allowed].T).log_softmax(-1).max(-1)
    assert_close(words.best(states), allowed[index])
    assert_close(words.best_with_log_probability(states), (allowed[index], scores))
    assert_close(words.log_probability(states, allowed[index]), scores)


def test_shared_softmaxes_match_autograd_through_the_logits():
    words, states = TiedEmbedding(30, 8, emits=(EOS,)), torch.randn(6, 8, requires_grad=True)
    rows, tokens = torch.tensor([4, 1, 4, 4, 0]), torch.tensor([EOS, 12, 29, 29, FIRST_WORD])
    ours = words.shared_log_probabilities(states, rows, tokens)
    theirs = words.logits(states).log_softmax(-1)[rows, tokens]
    assert_close(ours, theirs)
    upstream, leaves = torch.randn(5), [states, words.weight]
    assert_close(*(torch.autograd.grad(x, leaves, upstream) for x in (ours, theirs)))


def test_a_common_tokens_gradient_adds_up_in_bfloat16():
    words = TiedEmbedding(30, 4).bfloat16()
    words(torch.full((1024,), 9)).sum().backward()
    assert words.weight.grad[9].tolist() == [1024 * 4**0.5] * 4
