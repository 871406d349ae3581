"""The encoder-decoder Transformer, and its autoregressive form."""

import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.models.attention import causal_mask, padding_mask
from genpapers.models.lexicon import Lexicon
from genpapers.models.transformer import Decoder, Encoder, Memory, Size
from genpapers.text.batches import with_end
from genpapers.text.special import BOS, EOS, PAD

LABEL_SMOOTHING = 0.1


class EncoderDecoder(nn.Module):
    """The network that every translator shares. Token tensors are (batch, time)."""

    def __init__(self, vocabulary: int, size: Size, emits: tuple[int, ...]) -> None:
        super().__init__()
        self.lexicon = Lexicon(vocabulary, size.width, emits)
        self.encoder = Encoder(size)
        self.decoder = Decoder(size)

    def encode(self, source: Tensor, first: int) -> tuple[Tensor, Memory]:
        """Put the token `first` before the source; return their states, and the memory of them."""
        source = F.pad(source, (1, 0), value=first)
        inputs = self.lexicon(source)
        mask = padding_mask(source != PAD, inputs.dtype)
        states = self.encoder(inputs, mask)  # (batch, 1 + source time, width)
        return states, self.decoder.remember(states, mask)


class Translator(EncoderDecoder):
    """The autoregressive Transformer (AT): each token is predicted from those before it."""

    def __init__(self, vocabulary: int, size: Size, emits: tuple[int, ...] = (EOS,)) -> None:
        super().__init__(vocabulary, size, emits)

    def remember(self, source: Tensor) -> Memory:
        """Encode the source."""
        return self.encode(source, BOS)[1]

    def teacher_force(self, memory: Memory, target: Tensor) -> tuple[Tensor, Tensor]:
        """Read BOS and the target; return the states, and what they predict: the target and EOS."""
        inputs = self.lexicon(F.pad(target, (1, 0), value=BOS))
        return self.decoder(inputs, causal_mask(inputs), memory), with_end(target)

    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        r"""Return :math:`-\sum_t \log p(y_t \mid y_{<t}, X)`, per token and label-smoothed."""
        states, following = self.teacher_force(self.remember(source), target)
        return self.lexicon.cross_entropy(states, following, following != PAD, LABEL_SMOOTHING)
