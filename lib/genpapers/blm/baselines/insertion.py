"""The Insertion Transformer (Stern et al., 2019), trained on BLM's bound as in the paper."""

import functools

import torch
from torch import Tensor, nn

from genpapers.blm.canvas import compact, random_order, random_step
from genpapers.blm.model import AnyOrder
from genpapers.blm.search import GAP, Canvas, search
from genpapers.models.transformer import Size
from genpapers.search.rules import ban
from genpapers.text.batches import Sentences, pad
from genpapers.text.special import BOS, EOS, LENGTH, PAD, UNK

OPEN = -2  # in a canvas, a gap that may take more words, and need not


class InsertionTransformer(AnyOrder):
    """It sees no blanks: it may insert a word between any two, and must also decide to stop."""

    stops = True

    def __init__(self, vocabulary: int, size: Size) -> None:
        super().__init__(vocabulary, size)
        self.gap = nn.Linear(2 * size.width, size.width)
        self.location = nn.Linear(size.width, 1, bias=False)
        self.stop = nn.Linear(size.width, 1)

    def encode_gaps(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """Return the states of the n + 1 gaps around (batch, n) words, and log p of each.

        One more column of probabilities, the last, is for stopping.
        """
        rows, counts = torch.arange(len(words), device=words.device), (words != PAD).sum(1)
        edge = words.new_full((len(words), 1), BOS)
        framed = torch.cat([edge, words, torch.full_like(edge, PAD)], dim=1)
        framed[rows, counts + 1] = LENGTH  # any spare token will do for the right edge
        states = self.encode(framed)
        gaps = self.gap(torch.cat([states[:, :-1], states[:, 1:]], dim=-1))
        scores = self.location(gaps)[..., 0].masked_fill(framed[:, 1:] == PAD, -torch.inf)
        stop = self.stop(states[rows, counts + 1])
        return gaps, torch.cat([scores, stop], dim=1).float().log_softmax(-1)

    def hide(self, tokens: Tensor) -> Tensor:
        """Stop a random order at a random step. The last step, with nothing hidden, is to stop."""
        is_word = tokens != PAD
        return (random_order(tokens) >= random_step(is_word.sum(1) + 1)) & is_word

    def action_log_probs(self, tokens: Tensor, hidden: Tensor, scored: Tensor) -> Tensor:
        shown = ~hidden & (tokens != PAD)
        gaps, where = self.encode_gaps(compact(tokens, shown))
        rows, gap = scored.nonzero()[:, 0], shown.cumsum(1)[scored]
        flat = rows * gaps.size(1) + gap
        what = self.embedding.shared_log_probabilities(gaps.flatten(0, 1), flat, tokens[scored])
        actions = where.new_zeros(tokens.shape).masked_scatter(scored, where[rows, gap] + what)
        return torch.cat([actions, where[:, -1:] * ~hidden.any(1, keepdim=True)], dim=1)


def fill(model: InsertionTransformer, templates: Sentences, *, forced: bool) -> list[list[int]]:
    """Insert greedily, into the templates' gaps only.

    If `forced`, the empty gaps come first, and the model may not stop while there is one.
    """
    expand = functools.partial(_next_actions, model, forced)
    return [list(best.tokens) for (best,) in search(expand, list(map(Canvas.start, templates)))]


def _next_actions(
    model: InsertionTransformer, forced: bool, canvases: list[Canvas]
) -> list[list[Canvas]]:
    words = [tuple(token for token in canvas.tokens if token >= 0) for canvas in canvases]
    gaps, where = model.encode_gaps(pad(words).to(model.embedding.weight.device))
    chosen = []  # for each canvas, a gap and its position among the entries; -1 to stop
    for canvas, scores in zip(canvases, where.tolist(), strict=True):
        positions = [position for position, token in enumerate(canvas.tokens) if token < 0]
        options = [(position - before, position) for before, position in enumerate(positions)]
        if forced and GAP in canvas.tokens:
            options = [option for option in options if canvas.tokens[option[1]] == GAP]
        else:
            options = [*options * (canvas.budget > 0), (-1, -1)]
        chosen.append(max((scores[gap], gap, position) for gap, position in options)[1:])
    states = gaps[range(len(canvases)), [gap for gap, _ in chosen]]
    best = ban(model.embedding.logits(states), (UNK, EOS)).argmax(-1).tolist()
    return [
        [Canvas(text, 0) if position < 0 else canvas.write(position, word, -OPEN, -OPEN, 0.0)]
        for canvas, text, (_, position), word in zip(canvases, words, chosen, best, strict=True)
    ]
