"""Left-to-right language models of one width: a Transformer, an LSTM and a TCN."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.models.causal import LanguageModel
from genpapers.models.embedding import TiedEmbedding
from genpapers.models.transformer import Size
from genpapers.text.special import BOS, EOS, PAD, UNK


def transformer(vocabulary: int, size: Size) -> LanguageModel:
    """Return a Transformer with as many layers as BLM's encoder."""
    size = replace(size, encoder_layers=0, decoder_layers=size.encoder_layers)
    return LanguageModel(vocabulary, size)


def states_before(model: nn.Module, tokens: Tensor) -> Tensor:
    """Return the state from which a left-to-right model predicts each token of (batch, time)."""
    return model(F.pad(tokens[:, :-1], (1, 0), value=BOS))


class LeftToRight(nn.Module):
    """Called on (batch, time) tokens, it returns states that have seen no later token."""

    def __init__(self, vocabulary: int, size: Size) -> None:
        super().__init__()
        self.embedding = TiedEmbedding(vocabulary, size.width, emits=(UNK, EOS))

    def loss(self, tokens: Tensor) -> dict[str, Tensor]:
        """Return the nats per token."""
        states = states_before(self, tokens)
        return {"loss": self.embedding.cross_entropy(states, tokens, tokens != PAD, smooth=0.0)}


class LSTM(LeftToRight):
    """One layer with twice the embeddings' width, between tied embeddings."""

    HIDDEN = ("lstm", "down")

    def __init__(self, vocabulary: int, size: Size) -> None:
        super().__init__(vocabulary, size)
        self.lstm = nn.LSTM(size.width, 2 * size.width, batch_first=True)
        self.down = nn.Linear(2 * size.width, size.width)
        self.norm, self.dropout = nn.LayerNorm(size.width), nn.Dropout(size.dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        states, _ = self.lstm(self.dropout(self.embedding(tokens)))
        return self.norm(self.down(self.dropout(states)))


class TCN(LeftToRight):
    """Residual blocks of two causal convolutions, whose dilation doubles (Bai et al., 2018)."""

    def __init__(self, vocabulary: int, size: Size) -> None:
        super().__init__(vocabulary, size)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(size.width),
                _Convolution(size.width, 2**layer),
                nn.ReLU(),
                _Convolution(size.width, 2**layer),
                nn.Dropout(size.dropout),
            )
            for layer in range(size.encoder_layers)
        )
        self.norm, self.dropout = nn.LayerNorm(size.width), nn.Dropout(size.dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        states = self.dropout(self.embedding(tokens))
        for block in self.blocks:
            states = states + block(states)
        return self.norm(states)


class _Convolution(nn.Module):
    """A linear map of positions t, t - d and t - 2d."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation, self.linear = dilation, nn.Linear(3 * width, width)

    def forward(self, states: Tensor) -> Tensor:
        taps = (
            F.pad(states, (0, 0, back * self.dilation, 0))[:, : states.size(1)] for back in range(3)
        )
        return self.linear(torch.cat(list(taps), dim=-1))
