"""The non-autoregressive Transformer. Vanilla NAT, GLAT and Mask-Predict are all this network.

A slot is a position of the decoder. In the equations, X is a source of N tokens, Y its reference
translation of T tokens, and G the set of slots in which the decoder is shown the reference.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.errors import UserError, check_rule
from genpapers.glat.glancing import Glance, Glancing, Masking
from genpapers.glat.inputs import Encoded, uniform_copy
from genpapers.models.embedding import cross_entropy
from genpapers.models.transformer import Size, padding_mask
from genpapers.models.translator import LABEL_SMOOTHING, EncoderDecoder
from genpapers.text.special import LENGTH, PAD

MAX_LENGTH_DIFFERENCE = 64
LENGTH_LOSS_WEIGHT = 0.1


def make_slots(lengths: Tensor, time: int | None = None) -> Tensor:
    """Turn lengths, (batch,), into the mask `slots`, (batch, time), which is false on padding.

    A slot is a position of the decoder. By default, `time` is the longest of the lengths.

    >>> make_slots(torch.tensor([3, 1])).int().tolist()
    [[1, 1, 1], [1, 0, 0]]
    """
    return torch.arange(time or int(lengths.max()), device=lengths.device) < lengths[:, None]


def unglanced_loss(
    states: Tensor, embeddings: Tensor, target: Tensor, slots: Tensor, shown: Tensor, smooth: float
) -> Tensor:
    r"""Return the mean cross-entropy over all the slots of the batch that were not shown.

    .. math:: -\frac{1}{M} \sum_{t \notin G} \log p(y_t \mid y_G, X)
              \qquad p = \mathrm{softmax}(W h_t)

    Args:
        states: (batch, time, width), h above.
        embeddings: (vocabulary, width), W above.
        target: (batch, time), the reference tokens y.
        slots: (batch, time), false on padding.
        shown: (batch, time), true in the glanced set G. M slots are left.
        smooth: label smoothing, the probability that is spread over the whole vocabulary.
    """
    return cross_entropy(states, embeddings, target, slots & ~shown, smooth)


class NonAutoregressive(EncoderDecoder):
    """An encoder, and a decoder that fills every slot at once.

    A slot is a position of the decoder. Masks named `slots` are (batch, time), false on padding.

    Args:
        vocabulary: the number of tokens, which source and target share.
        glancing: how tokens of the reference are shown in training. None shows none.
        inputs: makes the decoder's inputs from the source; see `glat.inputs`. It is a function,
            or the class of a module with weights, which is built as `inputs(size.width)`.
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
        """Run the encoder on a [LENGTH] token followed by the source, (batch, source time)."""
        states, memory = self.run_encoder(source, LENGTH)
        return Encoded(source, states[:, 1:], states[:, 0], memory)

    def decoder_inputs(self, encoded: Encoded, slots: Tensor) -> Tensor:
        """Return H, what the decoder reads in place of a prefix, (batch, time, width)."""
        return self.inputs(self.embedding, encoded, slots)

    def reveal(self, inputs: Tensor, tokens: Tensor, shown: Tensor) -> Tensor:
        """Return the decoder's inputs, with the embeddings of `tokens` where `shown` is true.

        The inputs are (batch, time, width); `tokens` and `shown` are (batch, time).
        """
        return torch.where(shown[:, :, None], self.embedding(tokens), inputs)

    def decode(self, encoded: Encoded, inputs: Tensor, slots: Tensor) -> Tensor:
        """Run one pass, in which each slot sees all the others; return (batch, time, width)."""
        return self.decoder(inputs, padding_mask(slots, inputs.dtype), encoded.memory)

    def align(self, states: Tensor, target: Tensor, slots: Tensor) -> Tensor:
        """Return the right token for each slot, (batch, time): the target itself, but in CTC."""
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
    """The non-autoregressive Transformer: it predicts a length, then that many tokens at once.

    With `glancing=Glancing()` this is GLAT. The arguments are those of `NonAutoregressive`.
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

        G is the set of slots that are shown their reference token. With G empty this is vanilla
        NAT's loss; with a size of G that is drawn uniformly, it is Mask-Predict's.

        Args:
            source: (batch, source time), token ids padded on the right.
            target: (batch, time), their reference translations.
            progress: how far the training has come, from 0 to 1. It sets the glancing ratio.
        """
        encoded = self.encode(source)
        slots = target != PAD  # training always uses the true length
        step = self.training_pass(encoded, target, slots, progress)  # calls `glancing.glance`
        weight = self.embedding.weight
        token_loss = unglanced_loss(step.states, weight, target, slots, step.shown, LABEL_SMOOTHING)
        length_loss = self.length_loss(encoded, slots.sum(1))
        return {"loss": token_loss + LENGTH_LOSS_WEIGHT * length_loss, **step.shares()}

    def predict_lengths(self, encoded: Encoded) -> Tensor:
        """Return each sentence's likeliest target length T, (batch,).

        The state of [LENGTH] feeds a softmax. Our choice: its classes are differences T - N from
        the source's length, so that sentences of every length teach the same few classes.
        """
        logits = self.length_head(encoded.length_state)  # (batch, differences)
        differences = torch.arange(logits.size(1), device=logits.device) - MAX_LENGTH_DIFFERENCE
        lengths = encoded.lengths[:, None] + differences
        best = logits.masked_fill(lengths < 1, -torch.inf).argmax(1, keepdim=True)
        return lengths.gather(1, best)[:, 0]

    def length_loss(self, encoded: Encoded, lengths: Tensor) -> Tensor:
        """Return the length head's mean cross-entropy, given the true `lengths`, (batch,)."""
        limit = MAX_LENGTH_DIFFERENCE
        classes = (lengths - encoded.lengths).clamp(-limit, limit) + limit
        return F.cross_entropy(self.length_head(encoded.length_state).float(), classes)
