"""Left-to-right language models: what ours and GPT-2 share, and ours."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.errors import UserError
from genpapers.models.embedding import TiedEmbedding
from genpapers.models.transformer import MAX_POSITIONS, KVCache, Rotation, Size, Stack, causal_mask
from genpapers.text.batches import Sentences, cut, pad
from genpapers.text.special import BOS, EOS, PAD, UNK

SCORING_TOKENS = 1024


class CausalModel(nn.Module, ABC):
    """A causal (decoder-only) language model: blocks whose attention sees only the past.

    Attributes:
        context: the most tokens that it can read.
        start: the token that stands for an empty prompt.
        end: the token that ends a text.
    """

    blocks: nn.ModuleList
    norm: nn.LayerNorm
    size: Size
    context: int
    start: int
    end: int

    @abstractmethod
    def embed(self, tokens: Tensor, position_ids: Tensor) -> tuple[Tensor, Rotation | None]:
        """Turn tokens and their positions, each (batch, time), into (batch, time, width)."""

    @abstractmethod
    def logits(self, states: Tensor) -> Tensor:
        """Apply the LM head: turn hidden states, (rows, width), into (rows, vocabulary)."""

    @property
    def device(self) -> torch.device:
        return self.norm.weight.device

    def forward(self, tokens: Tensor) -> Tensor:
        """Read whole sequences, (batch, time), padded on the right; return their states."""
        self.check_length(tokens.size(1))
        states, rotation = self.embed(
            tokens, torch.arange(tokens.size(1), device=self.device)[None]
        )
        return self.transform(states, rotation, causal_mask(states), [None] * len(self.blocks))

    def transform(
        self,
        states: Tensor,
        rotation: Rotation | None,
        mask: Tensor | None,
        cache: Sequence[KVCache | None],
    ) -> Tensor:
        """Run the blocks, each with its own part of the cache."""
        for block, past in zip(self.blocks, cache, strict=True):
            states = block(states, rotation, mask, past)
        return self.norm(states)

    def cross_entropy(self, states: Tensor, tokens: Tensor) -> Tensor:
        """Return the mean loss of predicting each of (batch, time) tokens from its state."""
        return F.cross_entropy(self.logits(states.flatten(0, 1)).float(), tokens.flatten())

    def check_length(self, tokens: int) -> None:
        """Refuse a text that does not fit."""
        if tokens > self.context:
            raise UserError(
                f"The model would have to read {tokens} tokens, and its context holds "
                f"{self.context}. Shorten the prompt, or ask for fewer new tokens."
            )

    @torch.inference_mode()
    def states_before(self, prompts: Sentences, texts: Sentences) -> list[Tensor]:
        """Return the states that predict the tokens of each text after its prompt."""
        pairs = zip(prompts, texts, strict=True)
        wholes = [[*(prompt or [self.start]), *text[:-1]] for prompt, text in pairs]
        order = sorted(range(len(wholes)), key=lambda row: len(wholes[row]))
        predicting = {}
        for run in cut([len(wholes[row]) for row in order], SCORING_TOKENS):
            batch = self(pad([wholes[row] for row in order[run]]).to(self.device))
            for row, states in zip(order[run], batch, strict=True):
                predicting[row] = states[len(wholes[row]) - len(texts[row]) : len(wholes[row])]
        return [predicting[row] for row in range(len(wholes))]

    @torch.inference_mode()
    def log_probabilities(self, prompts: Sentences, texts: Sentences) -> list[list[float]]:
        r"""Return :math:`\log p(y_t \mid \text{prompt}, y_{<t})` for each token of each text."""
        states = torch.cat(self.states_before(prompts, texts))
        tokens = torch.tensor([t for text in texts for t in text], device=self.device).long()
        parts = zip(states.split(256), tokens[:, None].split(256), strict=True)
        scores = torch.cat([self.logits(s).log_softmax(-1).gather(1, t)[:, 0] for s, t in parts])
        return [row.tolist() for row in scores.split([len(text) for text in texts])]


class LanguageModel(CausalModel):
    """Our own Transformer, as a language model. It has `size.decoder_layers` blocks."""

    def __init__(self, vocabulary: int, size: Size) -> None:
        super().__init__()
        self.size, self.context, self.start, self.end = size, MAX_POSITIONS, BOS, EOS
        self.embedding = TiedEmbedding(vocabulary, size.width, emits=(UNK, EOS))
        stack = Stack(size, size.decoder_layers, cross_attends=False)
        self.positions, self.dropout = stack.positions, stack.dropout
        self.blocks, self.norm = stack.blocks, stack.norm

    def embed(self, tokens: Tensor, position_ids: Tensor) -> tuple[Tensor, Rotation]:
        states, rotation = self.positions.at(self.embedding(tokens), position_ids)
        return self.dropout(states), rotation

    def logits(self, states: Tensor) -> Tensor:
        return self.embedding.logits(states)

    def cross_entropy(self, states: Tensor, tokens: Tensor) -> Tensor:
        """Return the mean loss of predicting (batch, time) tokens, but for their padding."""
        return self.embedding.cross_entropy(states, tokens, tokens != PAD, smooth=0.0)

    def loss(self, tokens: Tensor) -> dict[str, Tensor]:
        r"""Return :math:`-\sum_t \log p(x_t \mid x_{<t})` per token of (batch, time)."""
        states = self(F.pad(tokens[:, :-1], (1, 0), value=BOS))
        return {"loss": self.cross_entropy(states, tokens)}
