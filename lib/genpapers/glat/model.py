"""The non-autoregressive Transformer. Vanilla NAT, GLAT and Mask-Predict are all this network."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.errors import UserError, check_rule
from genpapers.glat.glancing import Glance, Glancing, Masking
from genpapers.glat.inputs import Encoded, uniform_copy
from genpapers.models.attention import padding_mask
from genpapers.models.embedding import cross_entropy
from genpapers.models.transformer import Size
from genpapers.models.translator import LABEL_SMOOTHING, EncoderDecoder
from genpapers.text.special import LENGTH, PAD

MAX_LENGTH_DIFFERENCE = 64
LENGTH_LOSS_WEIGHT = 0.1


def make_slots(lengths: Tensor, time: int | None = None) -> Tensor:
    """Give each sentence its own number of slots; the rest of its row is padding.

    >>> make_slots(torch.tensor([3, 1])).int().tolist()
    [[1, 1, 1], [1, 0, 0]]
    """
    return torch.arange(time or int(lengths.max()), device=lengths.device) < lengths[:, None]


def unglanced_loss(
    states: Tensor, embeddings: Tensor, target: Tensor, slots: Tensor, shown: Tensor, smooth: float
) -> Tensor:
    r"""Return the cross-entropy of the slots that were not shown, as a mean over all the batch's.

    .. math:: -\frac{1}{M} \sum_{t \notin G} \log p(y_t \mid y_G, X)
              \qquad p = \mathrm{softmax}(W h_t)

    Args:
        states: (batch, time, width), h above.
        embeddings: (vocabulary, width), W above.
        target: (batch, time), the reference tokens y.
        slots: (batch, time), false on padding.
        shown: (batch, time), true in the glanced set G. M slots are left.
        smooth: the share of each target's probability that is spread over the whole vocabulary.
    """
    return cross_entropy(states, embeddings, target, slots & ~shown, smooth)


class NonAutoregressive(EncoderDecoder):
    """An encoder, and a decoder that fills every slot at once.

    Masks named `slots` are (batch, time), and false on padding.

    Args:
        glancing: how tokens of the reference are shown in training. None shows none.
        inputs: a rule from `glat.inputs`. A class, for a rule with weights, is given the width.
    """

    EMITS: tuple[int, ...] = ()  # the special tokens that it may write

    def __init__(
        self,
        vocabulary: int,
        size: Size,
        glancing: Glancing | Masking | None = None,
        inputs: Callable = uniform_copy,
    ) -> None:
        super().__init__(vocabulary, size, self.EMITS)
        if glancing is not None and not hasattr(glancing, "glance"):
            raise UserError(f"glancing takes a Glancing, a Masking or None, not {glancing!r}.")
        self.glancing = glancing
        self.inputs = inputs(size.width) if isinstance(inputs, type) else inputs
        check_rule("inputs", self.inputs, "embedding", "encoded", "slots")

    def encode(self, source: Tensor) -> Encoded:
        """Encode [LENGTH] and the source, (batch, source time)."""
        states, memory = self.run_encoder(source, LENGTH)
        return Encoded(source, states[:, 1:], states[:, 0], memory)

    def decoder_inputs(self, encoded: Encoded, slots: Tensor) -> Tensor:
        """Return H, (batch, time, width)."""
        return self.inputs(self.embedding, encoded, slots)

    def reveal(self, inputs: Tensor, tokens: Tensor, shown: Tensor) -> Tensor:
        """Return H': the inputs, with the embeddings of `tokens` where `shown` is true."""
        return torch.where(shown[:, :, None], self.embedding(tokens), inputs)

    def decode(self, encoded: Encoded, inputs: Tensor, slots: Tensor) -> Tensor:
        """Run one pass, in which each slot sees all the others; return (batch, time, width)."""
        return self.decoder(inputs, padding_mask(slots, inputs.dtype), encoded.memory)

    def align(self, states: Tensor, target: Tensor, slots: Tensor) -> Tensor:
        """Return the token that belongs in each slot. Here each token of the target has one."""
        return target

    def training_pass(
        self, encoded: Encoded, target: Tensor, slots: Tensor, progress: Tensor | float
    ) -> Glance:
        """Decode with as much of the reference shown as `glancing` allows."""
        if self.glancing:
            return self.glancing.glance(self, encoded, target, slots, progress)
        states = self.decode(encoded, self.decoder_inputs(encoded, slots), slots)
        return Glance(states, torch.zeros_like(slots), slots)


class NAT(NonAutoregressive):
    """Predicts the target's length, and then one token for each of so many slots.

    With `glancing=Glancing()` this is GLAT.
    """

    def __init__(
        self,
        vocabulary: int,
        size: Size,
        glancing: Glancing | Masking | None = None,
        inputs: Callable = uniform_copy,
    ) -> None:
        super().__init__(vocabulary, size, glancing, inputs)
        self.length_head = nn.Linear(size.width, 2 * MAX_LENGTH_DIFFERENCE + 1)

    def loss(
        self, source: Tensor, target: Tensor, progress: Tensor | float = 0.0
    ) -> dict[str, Tensor]:
        r"""Return the glancing language model's loss per token, plus a little for the length.

        .. math:: -\sum_{t \notin G} \log p(y_t \mid y_G, X)

        With nothing shown this is vanilla NAT; with a uniform count it is Mask-Predict.
        """
        encoded = self.encode(source)
        slots = target != PAD  # training always uses the true length
        step = self.training_pass(encoded, target, slots, progress)
        weight = self.embedding.weight
        words = unglanced_loss(step.states, weight, target, slots, step.shown, LABEL_SMOOTHING)
        length = self.length_loss(encoded, slots.sum(1))
        return {"loss": words + LENGTH_LOSS_WEIGHT * length, **step.shares()}

    def predict_lengths(self, encoded: Encoded) -> Tensor:
        """Return each sentence's likeliest target length T, (batch,).

        The state of [LENGTH] feeds a softmax. Our choice: its classes are differences T - N, not
        lengths, so that sentences of every length teach the same few classes.
        """
        logits = self.length_head(encoded.length_state)  # (batch, differences)
        differences = torch.arange(logits.size(1), device=logits.device) - MAX_LENGTH_DIFFERENCE
        lengths = encoded.lengths[:, None] + differences
        best = logits.masked_fill(lengths < 1, -torch.inf).argmax(1, keepdim=True)
        return lengths.gather(1, best)[:, 0]

    def length_loss(self, encoded: Encoded, lengths: Tensor) -> Tensor:
        """Return the cross-entropy of the true target lengths, (batch,)."""
        limit = MAX_LENGTH_DIFFERENCE
        classes = (lengths - encoded.lengths).clamp(-limit, limit) + limit
        return F.cross_entropy(self.length_head(encoded.length_state).float(), classes)
