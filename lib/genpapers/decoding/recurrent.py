"""A recurrent encoder-decoder, with a fixed context vector or with attention."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.decoding.output_layers import OutputLayer
from genpapers.models.lstm import BidirectionalLSTM
from genpapers.text.batches import with_end
from genpapers.text.special import BOS, PAD, UNK


@dataclass(frozen=True)
class Shape:
    """Embeddings have `width` features, and states twice as many."""

    width: int
    dropout: float = 0.0


@dataclass(frozen=True)
class Source:
    """An encoded batch."""

    tokens: Tensor  # (batch, source time)
    states: Tensor  # (batch, source time, 2 width): h_i
    keys: Tensor  # (batch, source time, width): W_h h_i
    summary: Tensor  # (batch, 2 width): the last state of each direction

    def select(self, rows: Tensor) -> "Source":
        """Return these rows of the batch, in this order."""
        return Source(*(tensor[rows] for tensor in vars(self).values()))


@dataclass(frozen=True)
class Carried:
    """What the decoder carries from one step to the next."""

    hidden: Tensor  # (batch, 2 width)
    cell: Tensor
    coverage: Tensor  # (batch, source time): the attention paid so far

    def select(self, rows: Tensor) -> "Carried":
        """Return these rows of the batch, in this order."""
        return Carried(self.hidden[rows], self.cell[rows], self.coverage[rows])


@dataclass(frozen=True)
class Decoded:
    """What the decoder computed at each step, all (batch, time, ...)."""

    inputs: Tensor  # x_t
    states: Tensor  # s_t
    attention: Tensor  # a_t, over the source
    context: Tensor  # h*_t
    readout: Tensor  # what the output layer reads


class Attention(nn.Module):
    """Additive attention (Bahdanau et al., 2015). With `covers`, it also sees its own past."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.key = nn.Linear(2 * width, width)
        self.query = nn.Linear(2 * width, width, bias=False)
        self.v = nn.Parameter(torch.randn(width) / width**0.5)
        self.w_c = nn.Parameter(torch.zeros(width))
        self.covers = False

    def forward(self, source: Source, states: Tensor, coverage: Tensor) -> Tensor:
        r"""Return :math:`a_t = \mathrm{softmax}_i(v \cdot \tanh(W_h h_i + W_s s_t + w_c c_{ti}))`.

        `states` are (batch, time, 2 width), and the result is (batch, time, source time).
        """

        def weigh(features: Tensor) -> Tensor:  # (batch, time, source time, width)
            scores = (features.tanh() @ self.v).float()
            return scores.masked_fill(source.tokens[:, None] == PAD, -torch.inf).softmax(-1)

        features = source.keys[:, None] + self.query(states)[:, :, None]
        if not self.covers:
            return weigh(features)
        steps = []
        for step in features.split(1, dim=1):  # each step depends on the attention before it
            steps.append(weigh(step + coverage[:, None, :, None].to(step.dtype) * self.w_c))
            coverage = coverage + steps[-1][:, 0]
        return torch.cat(steps, dim=1)


class Recurrent(nn.Module):
    """A bidirectional LSTM reads the source, and an LSTM writes the target.

    A token id beyond the vocabulary stands for a word of that row's source, and is read as UNK.
    """

    HIDDEN = ("encoder", "bridge", "decoder", "attention", "readout")

    def __init__(self, vocabulary: int, shape: Shape, output: OutputLayer, attends: bool) -> None:
        super().__init__()
        width, self.vocabulary, self.attends = shape.width, vocabulary, attends
        self.words = nn.Embedding(vocabulary, width)
        nn.init.normal_(self.words.weight, std=0.3)
        self.encoder = BidirectionalLSTM(width)
        self.bridge = nn.Linear(2 * width, 4 * width)
        self.decoder = nn.LSTM(width, 2 * width, batch_first=True)
        self.attention = Attention(width)
        self.readout = nn.Linear(4 * width, width)
        self.dropout = nn.Dropout(shape.dropout)
        self.output = output

    def known(self, tokens: Tensor) -> Tensor:
        """Replace the ids beyond the vocabulary by UNK."""
        return tokens.masked_fill(tokens >= self.vocabulary, UNK)

    def encode(self, tokens: Tensor) -> tuple[Source, Carried]:
        """Read (batch, source time); return it encoded, and the decoder's first state."""
        rows, last = torch.arange(len(tokens), device=tokens.device), (tokens != PAD).sum(1) - 1
        inputs = self.dropout(self.words(self.known(tokens)))
        states = self.encoder(inputs, inputs, tokens != PAD)
        rightward, leftward = states.chunk(2, dim=-1)
        summary = torch.cat([rightward[rows, last], leftward[:, 0]], dim=-1)
        hidden, cell = self.bridge(summary).chunk(2, dim=-1)
        source = Source(tokens, states, self.attention.key(states), summary)
        return source, Carried(hidden.tanh(), cell, torch.zeros_like(tokens, dtype=torch.float32))

    def decode(self, source: Source, tokens: Tensor, carried: Carried) -> tuple[Decoded, Carried]:
        """Read (batch, time) further target tokens."""
        inputs = self.dropout(self.words(self.known(tokens)))
        start = (carried.hidden[None].contiguous(), carried.cell[None].contiguous())
        states, (hidden, cell) = self.decoder(inputs, start)
        if self.attends:  # a new context at each step: a weighted mean of the source's states
            attention = self.attention(source, states, carried.coverage)
            context = attention.to(states.dtype) @ source.states
        else:  # one vector must hold the whole source
            attention = carried.coverage[:, None].expand(-1, tokens.size(1), -1)
            context = source.summary[:, None].expand_as(states)
        readout = self.dropout(self.readout(torch.cat([states, context], dim=-1)))
        carried = Carried(hidden[0], cell[0], carried.coverage + attention.sum(1))
        return Decoded(inputs, states, attention, context, readout), carried

    def teacher_force(self, tokens: Tensor, target: Tensor) -> tuple[Source, Decoded, Tensor]:
        """Read BOS and the target; also return what each step predicts: the target and EOS."""
        source, carried = self.encode(tokens)
        decoded, _ = self.decode(source, F.pad(target, (1, 0), value=BOS), carried)
        return source, decoded, with_end(target)

    def log_probability(self, source: Source, decoded: Decoded, gold: Tensor) -> Tensor:
        """Return log P of each token of (batch, time) that is no padding, as (tokens,)."""
        return self.output.log_probability(
            decoded.readout[gold != PAD], self.known(gold)[gold != PAD]
        )

    def log_distribution(self, source: Source, decoded: Decoded) -> Tensor:
        """Return log P of every token after the last step, as (batch, vocabulary)."""
        return self.output.log_distribution(decoded.readout[:, -1])

    def loss(self, tokens: Tensor, target: Tensor) -> Tensor:
        """Return the nats per target token. No label smoothing: it would distort sampling."""
        return -self.log_probability(*self.teacher_force(tokens, target)).mean()


class RecurrentSteps:
    """A recurrent model's decoding of one batch, as the searches want it."""

    def __init__(self, model: Recurrent, tokens: Tensor) -> None:
        self._model = model
        self._source, self._carried = model.encode(tokens)
        self._sentences = torch.arange(len(tokens), device=tokens.device)

    def step(self, tokens: Tensor) -> Tensor:
        """Read one token a row, (rows,); return the next token's logits, (rows, vocabulary)."""
        decoded, self._carried = self._model.decode(self._source, tokens[:, None], self._carried)
        return self._model.log_distribution(self._source, decoded)

    def reorder(self, rows: Tensor) -> None:
        """Go on with these rows only, in this order. Each keeps its own state and coverage."""
        self._carried, sentences = self._carried.select(rows), self._sentences[rows]
        if not torch.equal(sentences, self._sentences):
            self._source, self._sentences = self._source.select(rows), sentences
