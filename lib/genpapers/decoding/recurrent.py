"""A recurrent encoder-decoder, with a fixed context vector or with attention."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.decoding.output_layers import FullSoftmax, OutputLayer
from genpapers.models.lstm import BidirectionalLSTM
from genpapers.text.batches import with_end
from genpapers.text.special import BOS, PAD, UNK


@dataclass(frozen=True)
class Shape:
    """Embeddings have `width` features, and states twice as many."""

    width: int
    dropout: float = 0.0


@dataclass(frozen=True)
class Encoded:
    """What the encoder made of a batch of sources."""

    tokens: Tensor  # (batch, source time)
    states: Tensor  # (batch, source time, 2 width): h_i
    keys: Tensor  # (batch, source time, width): W_h h_i
    summary: Tensor  # (batch, 2 width): the last state of each direction

    def select(self, rows: Tensor) -> "Encoded":
        """Return these rows of the batch, in this order."""
        return Encoded(*(tensor[rows] for tensor in vars(self).values()))


@dataclass(frozen=True)
class DecoderState:
    """What the decoder carries from one step to the next."""

    hidden: Tensor  # (batch, 2 width)
    cell: Tensor
    coverage: Tensor  # (batch, source time): the attention paid so far

    def select(self, rows: Tensor) -> "DecoderState":
        """Return these rows of the batch, in this order."""
        return DecoderState(self.hidden[rows], self.cell[rows], self.coverage[rows])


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

    def forward(self, source: Encoded, states: Tensor, coverage: Tensor) -> Tensor:
        r"""Return how much each decoder state :math:`s_t` attends to each source state :math:`h_i`.

        .. math:: a_t = \mathrm{softmax}_i(v \cdot \tanh(W_h h_i + W_s s_t + w_c c_{ti}))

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

    The decoder attends to the source at each step. `output` is by default a full softmax. A token
    id beyond the vocabulary stands for a word of that row's source, and is read as UNK.
    """

    HIDDEN = ("encoder", "bridge", "decoder", "attention", "readout")

    def __init__(self, vocabulary: int, shape: Shape, output: OutputLayer | None = None) -> None:
        super().__init__()
        width, self.vocabulary = shape.width, vocabulary
        output = output or FullSoftmax(width, vocabulary)
        self.words = nn.Embedding(vocabulary, width)
        nn.init.normal_(self.words.weight, std=0.3)
        self.encoder = BidirectionalLSTM(width)
        self.bridge = nn.Linear(2 * width, 4 * width)
        self.decoder = nn.LSTM(width, 2 * width, batch_first=True)
        self.attention = Attention(width)
        self.readout = nn.Linear(4 * width, width)
        self.dropout = nn.Dropout(shape.dropout)
        self.output = output

    @property
    def device(self) -> torch.device:
        return self.words.weight.device

    def known(self, tokens: Tensor) -> Tensor:
        """Replace the ids beyond the vocabulary by UNK."""
        return tokens.masked_fill(tokens >= self.vocabulary, UNK)

    def encode(self, tokens: Tensor) -> tuple[Encoded, DecoderState]:
        """Encode (batch, source time); return the result, and the decoder's first state."""
        rows, last = torch.arange(len(tokens), device=tokens.device), (tokens != PAD).sum(1) - 1
        inputs = self.dropout(self.words(self.known(tokens)))
        states = self.encoder(inputs, inputs, tokens != PAD)
        rightward, leftward = states.chunk(2, dim=-1)
        summary = torch.cat([rightward[rows, last], leftward[:, 0]], dim=-1)
        hidden, cell = self.bridge(summary).chunk(2, dim=-1)
        source = Encoded(tokens, states, self.attention.key(states), summary)
        return source, DecoderState(
            hidden.tanh(), cell, torch.zeros_like(tokens, dtype=torch.float32)
        )

    def decode(
        self, source: Encoded, tokens: Tensor, state: DecoderState
    ) -> tuple[Decoded, DecoderState]:
        """Run the decoder over (batch, time) further target tokens, starting from `state`."""
        inputs = self.dropout(self.words(self.known(tokens)))
        start = (state.hidden[None].contiguous(), state.cell[None].contiguous())
        states, (hidden, cell) = self.decoder(inputs, start)
        attention, context = self.attend(source, states, state.coverage)
        readout = self.dropout(self.readout(torch.cat([states, context], dim=-1)))
        state = DecoderState(hidden[0], cell[0], state.coverage + attention.sum(1))
        return Decoded(inputs, states, attention, context, readout), state

    def attend(self, source: Encoded, states: Tensor, coverage: Tensor) -> tuple[Tensor, Tensor]:
        r"""Return the attention, and each step's context :math:`h^*_t = \sum_i a_{ti} h_i`."""
        attention = self.attention(source, states, coverage)  # (batch, time, source time)
        return attention, attention.to(states.dtype) @ source.states

    def teacher_force(self, source: Tensor, target: Tensor) -> tuple[Encoded, Decoded, Tensor]:
        """Read BOS and the target; also return what each step predicts: the target and EOS."""
        encoded, state = self.encode(source)
        decoded, _ = self.decode(encoded, F.pad(target, (1, 0), value=BOS), state)
        return encoded, decoded, with_end(target)

    def log_probability(self, source: Encoded, decoded: Decoded, gold: Tensor) -> Tensor:
        """Return log P of each token of (batch, time) that is no padding, as (tokens,)."""
        mask = gold != PAD
        return self.output.log_probability(decoded.readout[mask], self.known(gold)[mask])

    def log_distribution(self, source: Encoded, decoded: Decoded) -> Tensor:
        """Return log P of every token after the last step, as (batch, vocabulary)."""
        return self.output.log_distribution(decoded.readout[:, -1])

    def loss(self, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        r"""Return the cross-entropy under teacher forcing, in nats per target token.

        .. math:: \mathcal{L} = -\frac{1}{T} \sum_{t=1}^{T} \log p(y_t \mid y_{<t}, x)

        There is no label smoothing, which would distort sampling.
        """
        encoded, decoded, gold = self.teacher_force(source, target)
        return {"loss": -self.log_probability(encoded, decoded, gold).mean()}


class FixedContext(Recurrent):
    """The encoder-decoder without attention: one vector must hold the whole source."""

    def attend(self, source: Encoded, states: Tensor, coverage: Tensor) -> tuple[Tensor, Tensor]:
        no_attention = torch.zeros_like(coverage)[:, None].expand(-1, states.size(1), -1)
        return no_attention, source.summary[:, None].expand_as(states)


class RecurrentSteps:
    """A recurrent model's decoding of one batch, as the searches want it."""

    def __init__(self, model: Recurrent, tokens: Tensor) -> None:
        self._model = model
        self._source, self._state = model.encode(tokens)
        self._sentences = torch.arange(len(tokens), device=tokens.device)

    def step(self, tokens: Tensor) -> Tensor:
        """Read one token a row, (rows,); return the next token's logits, (rows, vocabulary)."""
        decoded, self._state = self._model.decode(self._source, tokens[:, None], self._state)
        return self._model.log_distribution(self._source, decoded)

    def reorder(self, rows: Tensor) -> None:
        """Go on with these rows only, in this order. Each keeps its own state and coverage."""
        self._state, sentences = self._state.select(rows), self._sentences[rows]
        if not torch.equal(sentences, self._sentences):
            self._source, self._sentences = self._source.select(rows), sentences
