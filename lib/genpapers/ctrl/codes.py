"""How control codes enter a text.

A *domain* code is the first token of every chunk. A *secondary* code stands in the text where it
naturally occurs. All other text is lower-cased, so it can never be taken for a code.
"""

import re
from collections.abc import Sequence

from genpapers.datasets.coded.corpus import plain
from genpapers.models.causal import CausalModel
from genpapers.models.gpt2 import GPT2
from genpapers.text.subwords import normalise

SECONDARY = ("Title:", "Text:", "Rating:", "Date:", "Q:", "A:", "English:", "German:")

_CODE = re.compile(rf"\b({'|'.join(SECONDARY)})")
_CODE_AND_VALUE = re.compile(rf"(?:Rating|Date): ?[\d.-]*|{_CODE.pattern}|¶")


def with_codes(prompt: str) -> str:
    """Make a prompt plain, but for its secondary codes.

    >>> with_codes("Rating: 5.0 NASA: A KNIFE")
    'Rating: 5.0 nasa: a knife'
    """
    return normalise(" ".join(p if p in SECONDARY else plain(p) for p in _CODE.split(prompt)))


def without_codes(text: str) -> str:
    """Return the words alone, for a judge.

    >>> without_codes("so soft ¶ Rating: 1.0 Too small")
    'so soft too small'
    """
    return plain(_CODE_AND_VALUE.sub(" ", text))


def up_to_a_code(text: str) -> str:
    """Return what comes before the next secondary code, or before the document's end."""
    return _CODE_AND_VALUE.split(text)[0].strip()


def lead(model: CausalModel, code: Sequence[int] | None) -> list[int]:
    """Return what goes before a text: the code or, for a model without codes, a start token.

    GPT-2 has learnt to park idle attention on its first position, and forgets which token stands
    there. So it gets a start token first, and the code second.
    """
    return [model.start] * isinstance(model, GPT2) + list(code or [model.start])


def coded_chunks(stream: Sequence[int], code: Sequence[int], length: int) -> list[list[int]]:
    """Cut a domain's tokens into chunks, and put its code before each, even in mid-sentence.

    Chunks do not overlap. A model reads all of one but its last token, and predicts all but the
    code.

    >>> coded_chunks([11, 12, 13, 14, 15], code=[7], length=2)
    [[7, 11, 12], [7, 13, 14], [7, 15]]
    """
    return [[*code, *stream[start : start + length]] for start in range(0, len(stream), length)]


def window(tokens: Sequence[int], length: int, kept: int = 1) -> list[int]:
    """Return what a model reads of a long text: the `kept` tokens of the code, and the latest.

    >>> window([7, 11, 12, 13, 14], length=3)
    [7, 13, 14]
    """
    return [*tokens[:kept], *tokens[max(kept, len(tokens) - length + kept) :]]
