"""A masked language model, which must be told how many words each gap holds."""

from torch import Tensor

from genpapers.blm.canvas import hide_at_random
from genpapers.blm.model import Bidirectional
from genpapers.text.special import MASK


class MaskedModel(Bidirectional):
    """BLM's encoder and word head, with one MASK for each hidden word."""

    def loss(self, tokens: Tensor) -> Tensor:
        """Return the nats per hidden word. The masks are drawn as BLM's are."""
        hidden = hide_at_random(tokens)
        states = self.encode(tokens.masked_fill(hidden, MASK))
        share = (hidden / hidden.sum(1, keepdim=True) / len(tokens))[hidden]  # as in BLM's loss
        right = (states[hidden] * self.embedding(tokens[hidden])).sum(-1) / states.size(-1) ** 0.5
        return self.embedding.log_normaliser(states[hidden], share) - share @ right.float()
