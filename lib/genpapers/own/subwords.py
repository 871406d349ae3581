"""A subword vocabulary that suits a text of any script and any size."""

from genpapers.errors import UserError
from genpapers.text.special import FIRST_WORD
from genpapers.text.subwords import Subwords

BYTES = 256
CHARACTERS_PER_MERGE = 100  # with more merges, most would be too rare to learn
LONGEST_PART = 1000  # characters; SentencePiece passes over a sentence of more than 4,192 bytes


def learn_subwords(texts: list[str], entries: int) -> Subwords:
    """Learn about `entries` pieces: fewer for a short text, and more for a large alphabet."""
    parts = [t[at : at + LONGEST_PART] for t in texts for at in range(0, len(t), LONGEST_PART)]
    alphabet = FIRST_WORD + BYTES + len(set().union(*parts)) + 1  # and the mark for a space
    merges = min(
        max(entries - alphabet, entries // 4), sum(map(len, parts)) // CHARACTERS_PER_MERGE
    )
    try:
        return Subwords.learn(parts, alphabet + merges)
    except RuntimeError as error:
        cause = " ".join(str(error).split())
        raise UserError(f"No subwords can be learnt from this text: {cause}") from error
